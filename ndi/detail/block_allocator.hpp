// Asio recycles an operation's memory only on the threads that run its context. But a post may set
// the alarm from any thread, and must not allocate.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>

namespace ndcm::ndi::detail {

struct Block {
    alignas(std::max_align_t) std::array<std::byte, 256> bytes;
    std::atomic_flag taken;
};

/// Enough for one wait, and for those it has cancelled that the context has yet to see.
using Blocks = std::array<Block, 4>;

/// Hands out the blocks from any thread, and then turns to the heap.
template <class T>
struct BlockAllocator {
    using value_type = T;

    explicit BlockAllocator(std::shared_ptr<Blocks> shared) : blocks{std::move(shared)} {}

    template <class Other>
    BlockAllocator(const BlockAllocator<Other>& other) : blocks{other.blocks}
    {}

    // With no move, as Asio may free through one that it has moved from.
    BlockAllocator(const BlockAllocator&) = default;
    BlockAllocator& operator=(const BlockAllocator&) = default;

    T* allocate(std::size_t count)
    {
        for (Block& block : *blocks) {
            if (count * sizeof(T) <= block.bytes.size() && !block.taken.test_and_set())
                return reinterpret_cast<T*>(block.bytes.data());
        }
        return std::allocator<T>{}.allocate(count);
    }

    void deallocate(T* memory, std::size_t count)
    {
        for (Block& block : *blocks) {
            if (memory == reinterpret_cast<T*>(block.bytes.data())) return block.taken.clear();
        }
        std::allocator<T>{}.deallocate(memory, count);
    }

    friend bool operator==(const BlockAllocator&, const BlockAllocator&) = default;

    std::shared_ptr<Blocks> blocks;
};

} // namespace ndcm::ndi::detail
