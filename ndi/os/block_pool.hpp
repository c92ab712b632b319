#pragma once

#include <ndi/os/mutex.hpp>

#include <map>
#include <memory_resource>
#include <span>
#include <utility>

namespace ndcm::ndi::os {

/// Memory for queues, which are large and mostly empty. It never touches a block, so only the pages
/// that a queue has used are resident. The heap cannot promise that: it writes beside each block,
/// and later cuts small objects out of a free one. Any thread may use it.
class BlockPool final : public std::pmr::memory_resource, Pinned {
private:
    /// Pages from the system.
    class Mapping {
    public:
        explicit Mapping(std::size_t size);
        Mapping(Mapping&& other) noexcept : bytes_{std::exchange(other.bytes_, {})} {}
        ~Mapping();

        [[nodiscard]] std::byte* start() const { return bytes_.data(); }

    private:
        std::span<std::byte> bytes_;
    };

    struct Size;

    /// A Mapping that is cut into at most 64 blocks of one Size.
    struct Slab : ListHook {
        [[nodiscard]] bool is_empty() const { return free == all; }

        Mapping mapping;
        Size* size;
        std::uint64_t all;  // A bit for each block,
        std::uint64_t free; // and for each that is not in use.
    };

    struct Size {
        List<Slab> with_room; // Only the last may be empty.
        std::size_t slabs = 0;
    };

    void* do_allocate(std::size_t wanted, std::size_t alignment) override;
    void do_deallocate(void* block, std::size_t size, std::size_t alignment) override;
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override
    {
        return this == &other;
    }

    Slab& add_slab(std::size_t block_size);

    Mutex mutex_{Rank::list};
    std::map<std::size_t, Size> sizes_;
    std::map<std::byte*, Slab, std::greater<>> slabs_; // By their first byte.
};

} // namespace ndcm::ndi::os
