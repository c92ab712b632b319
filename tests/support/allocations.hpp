#pragma once

#include <cstddef>

namespace ndcm::tests {

/// How often this thread has allocated. Link counted_allocations.
std::size_t allocations();

} // namespace ndcm::tests
