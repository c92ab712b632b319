// Regions and windows. Each has a mutex, since posts use them without the device's.
#pragma once

#include <ioctl/objects/adapter.hpp>
#include <ndi/queue_pair.hpp>

#include <shared_mutex>

struct ndcm_mr {};
struct ndcm_mw {};

namespace ndcm::ioctl {

/// The caller's memory. Only the adapter ever follows the pointer.
[[nodiscard]] inline std::span<std::byte> memory_at(std::uint64_t address, std::uint64_t length)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return {reinterpret_cast<std::byte*>(static_cast<std::uintptr_t>(address)),
            static_cast<std::size_t>(length)};
}

/// Registers memory, which may take long. It needs no lock.
[[nodiscard]] ndi::MemoryRegion register_memory(const Pd& pd, std::uint64_t address,
                                                std::uint64_t length, ndi::Access access,
                                                std::uint64_t remote_start);

/// A region, which may be registered, deregistered, and registered again.
class Mr : public Object, public ndcm_mr {
public:
    static constexpr const char* noun = "memory region";

    explicit Mr(Pd& pd) : pd_{share(pd)} {}

    [[nodiscard]] const Pd& pd() const { return *pd_; }
    void require_unregistered() const;

    /// Takes what register_memory() gave for `access`. @throws StatusError if it has one already.
    ndcm_nd_mr_tokens adopt(ndi::MemoryRegion region, ndi::Access access);
    void deregister();

private:
    friend class Mw;

    std::shared_ptr<Pd> pd_;
    std::shared_mutex mutex_; // Binds share it. A writer also holds device_mutex.
    std::optional<ndi::MemoryRegion> region_;
    ndi::Access access_{};
};

class Mw : public Object, public ndcm_mw, public AutoUnlink {
public:
    static constexpr const char* noun = "memory window";

    explicit Mw(Pd& pd);

    /// For fork(). With device_mutex and every window's held, no region's is held either.
    static void lock_all();
    static void unlock_all();

    /// As ndcm_post_bind(). Needs no lock.
    ndcm_status bind(ndi::QueuePair& qp, std::uint64_t context, Mr& mr, ndi::MutableBuffer part,
                     ndi::Access access, const ndi::PostOptions& options, std::uint32_t& token);

    /// As ndcm_post_invalidate(). Needs no lock.
    ndcm_status invalidate(ndi::QueuePair& qp, std::uint64_t context,
                           const ndi::PostOptions& options);

private:
    std::shared_ptr<Pd> pd_;
    std::mutex mutex_;
    // ND may bind again before the invalidate has completed, and ndi may not; a spare window is
    // then used.
    std::vector<ndi::MemoryWindow> windows_;
    std::optional<std::size_t> bound_;
};

} // namespace ndcm::ioctl
