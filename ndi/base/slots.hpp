#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>

namespace ndcm::ndi::inline base {

/// Memory for a queue: equal slots in one block. Nothing is written to it here, so a slot takes no
/// resident memory until its owner uses it.
class Slots {
public:
    Slots(std::size_t count, std::size_t size, std::pmr::memory_resource& memory)
        : stride_{(size + alignment - 1) / alignment * alignment},
          block_{count == 0 ? nullptr : static_cast<std::byte*>(memory.allocate(count * stride_)),
                 {&memory, count * stride_}}
    {}

    [[nodiscard]] std::size_t stride() const { return stride_; }
    [[nodiscard]] std::byte* begin() const { return block_.get(); }
    [[nodiscard]] std::byte* operator[](std::size_t index) const
    {
        return begin() + index * stride_;
    }
    [[nodiscard]] std::pmr::memory_resource& memory() const { return *block_.get_deleter().memory; }

private:
    static constexpr std::size_t alignment = alignof(std::max_align_t);

    struct GiveBack {
        void operator()(std::byte* block) const { memory->deallocate(block, bytes); }

        std::pmr::memory_resource* memory;
        std::size_t bytes;
    };

    std::size_t stride_;
    std::unique_ptr<std::byte, GiveBack> block_;
};

} // namespace ndcm::ndi::inline base
