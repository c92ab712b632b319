#pragma once

#include <functional>

namespace ndcm::ndi::detail {

/// Runs `job` on one of at most 16 threads, which exist only while there is work.
///
/// A name lookup cannot be interrupted, so neither a close nor exit() waits for a job. dlclose()
/// does, as the code must stay mapped. The child of a fork() starts with no jobs.
void run_elsewhere(std::function<void()> job);

/// Makes dlclose() leave the library that holds this code loaded. It is for a name lookup that has
/// lost its context: dlclose() would wait for it under the loader's lock, which it may need.
void stay_loaded() noexcept;

} // namespace ndcm::ndi::detail
