// How unregistered memory reaches a device without on-demand paging: by a copy.
//
// The caller's pages are never registered behind its back. A registration would have to be cached
// to pay, and a cached one goes on naming the old pages after munmap, so that a send succeeds with
// other bytes.
#pragma once

#include <ndi/base/work.hpp>
#include <ndi/rdmacm/device.hpp>

namespace ndcm::ndi::rdmacm {

/// Registered memory that stands in for the unregistered buffers of one request, end to end.
struct Bounce {
    std::span<std::byte> memory;
    std::uint32_t key = 0;
    std::uint32_t slab = 0; // For its pool.

    [[nodiscard]] bool in_use() const { return !memory.empty(); }

    void copy_in(std::span<const Sge> buffers) const;

    /// Copies out what belongs to the first `length` bytes of the request.
    void copy_out(std::span<const Sge> buffers, std::size_t length) const;
};

/// Bounce buffers in powers of two, for local use only. It grows to what is in flight at once, and
/// frees what has been idle for a second or two, since locked memory is scarce.
///
/// take() and give_back() take the device lock, and the other calls need it.
class BouncePool {
public:
    static constexpr std::size_t largest = std::size_t{1} << 20U;

    explicit BouncePool(Pd& pd) : pd_{pd} {}

    [[nodiscard]] error_code take(std::size_t size, Bounce& bounce);

    /// True if its slab is idle now.
    bool give_back(Bounce& bounce);

    /// Frees every slab of which no buffer is out. False if there is none.
    bool free_idle();

    /// Frees those that have been idle since the last call. False if no idle one is left.
    bool free_stale();

    /// Frees the device's side. Buffers that are out stay readable.
    void deregister();

private:
    /// Empty once it is freed, until its place is used again.
    struct Slab {
        std::unique_ptr<std::byte[]> memory;
        std::shared_ptr<ibv_mr> region;
        std::size_t out = 0;
        bool was_used = false; // Since the last free_stale().

        [[nodiscard]] bool is_idle() const { return memory && out == 0; }
    };

    struct SizeClass {
        std::vector<Bounce> free;
        std::size_t total = 0;
    };

    [[nodiscard]] Slab register_slab(std::size_t size) const;
    void add(Slab slab, std::size_t size);
    bool free_slabs(bool (*is_spare)(const Slab&));

    Pd& pd_;
    std::vector<Slab> slabs_;
    std::vector<std::uint32_t> vacant_;
    std::array<SizeClass, 21> classes_; // By the logarithm of their size.
};

} // namespace ndcm::ndi::rdmacm
