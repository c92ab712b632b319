// Regions and windows. Posting uses them without the device's lock, under memory_mutex.
#pragma once

#include <ioctl/objects/adapter.hpp>
#include <ndi/queue_pair.hpp>
#include <uapi/status.h>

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

/// A region, which may be registered, deregistered, and registered again.
class Mr : public Object, public ndcm_mr {
public:
    static constexpr Kind kind = Kind::mr;

    explicit Mr(Pd& pd) : pd_{share(pd)} {}

    ndcm_nd_mr_tokens register_memory(std::uint64_t address, std::uint64_t length,
                                      ndi::Access access, std::uint64_t remote_start);
    void deregister();

private:
    friend class Mw;

    std::shared_ptr<Pd> pd_;
    std::optional<ndi::MemoryRegion> region_;
    ndi::Access access_{};
};

class Mw : public Object, public ndcm_mw {
public:
    static constexpr Kind kind = Kind::mw;

    explicit Mw(Pd& pd);

    /// As ndcm_post_bind().
    ndcm_status bind(ndi::QueuePair& qp, std::uint64_t context, Mr& mr, ndi::MutableBuffer part,
                     ndi::Access access, const ndi::PostOptions& options, std::uint32_t& token);

    /// As ndcm_post_invalidate().
    ndcm_status invalidate(ndi::QueuePair& qp, std::uint64_t context,
                           const ndi::PostOptions& options);

private:
    std::shared_ptr<Pd> pd_;
    // ND may bind again before the invalidate has completed, and ndi may not; a spare window is
    // then used.
    std::vector<ndi::MemoryWindow> windows_;
    std::optional<std::size_t> bound_;
};

} // namespace ndcm::ioctl
