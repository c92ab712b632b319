// Work that is under way needs a little memory to finish, and so does reporting a failure. So the
// process keeps one block in reserve, which it never touches. The first allocation that fails frees
// the block, and no new object is made until the block can be allocated again.
#pragma once

#include <memory_resource>

namespace ndcm::ndi::inline base {

/// Allocates the block, unless it is there. Throws std::bad_alloc.
void hold_reserve();

void release_reserve() noexcept;

/// The heap, for a caller that a failure would leave half done. It draws on the reserve first.
std::pmr::memory_resource& heap_with_reserve();

} // namespace ndcm::ndi::inline base
