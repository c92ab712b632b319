#pragma once

#include <algorithm>
#include <memory_resource>

namespace ndcm::cli {

/// The heap, with a count of what is taken from it.
class Meter final : public std::pmr::memory_resource {
public:
    [[nodiscard]] std::size_t bytes() const { return bytes_; }
    [[nodiscard]] std::size_t peak() const { return peak_; }
    [[nodiscard]] std::size_t allocations() const { return allocations_; }

private:
    void* do_allocate(std::size_t size, std::size_t alignment) override
    {
        ++allocations_;
        bytes_ += size;
        peak_ = std::max(peak_, bytes_);
        return std::pmr::new_delete_resource()->allocate(size, alignment);
    }

    void do_deallocate(void* block, std::size_t size, std::size_t alignment) override
    {
        bytes_ -= size;
        std::pmr::new_delete_resource()->deallocate(block, size, alignment);
    }

    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override
    {
        return this == &other;
    }

    std::size_t bytes_ = 0;
    std::size_t peak_ = 0;
    std::size_t allocations_ = 0;
};

} // namespace ndcm::cli
