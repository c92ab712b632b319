// How unregistered memory reaches a device without on-demand paging: by a copy.
//
// The caller's pages are never registered behind its back. A registration would have to be cached
// to pay, and a cached one goes on naming the old pages after munmap, so that a send succeeds with
// other bytes.
#pragma once

#include <ndi/base/work.hpp>
#include <ndi/rdmacm/device.hpp>

#include <list>

namespace ndcm::ndi::rdmacm {

/// One registration, which holds bounce buffers of one size.
struct Slab {
    std::unique_ptr<std::byte[]> memory;
    std::shared_ptr<ibv_mr> region;
    std::size_t out = 0;
    bool was_used = false; // Since the last free_stale().
};

/// Registered memory that stands in for the unregistered buffers of one request, end to end.
struct Bounce {
    std::span<std::byte> memory;
    std::uint32_t key = 0;
    Slab* slab = nullptr;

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
    bool free_idle()
    {
        return free_slabs([](const Slab& slab) { return slab.out == 0; });
    }

    /// Frees those that have been idle since the last call. False if no idle one is left.
    bool free_stale();

    /// Frees the device's side. Buffers that are out stay readable.
    void deregister();

private:
    struct SizeClass {
        std::vector<Bounce> free;
        std::size_t total = 0;
    };

    void grow(std::size_t size, std::unique_lock<os::Mutex>& held);
    bool free_slabs(bool (*is_spare)(const Slab&));

    Pd& pd_;
    std::list<Slab> slabs_;
    std::array<SizeClass, 21> classes_; // By the logarithm of their size.
};

} // namespace ndcm::ndi::rdmacm
