#pragma once

#include <functional>

namespace ndcm::ndi::detail {

/// Runs `job` on one of at most 16 threads, which exist only while there is work. Nothing ever
/// waits for them: a name lookup cannot be interrupted, and must not hold up a close.
void run_elsewhere(std::function<void()> job);

} // namespace ndcm::ndi::detail
