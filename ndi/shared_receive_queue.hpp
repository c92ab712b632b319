#pragma once

#include <ndi/memory.hpp>

namespace ndcm::ndi {

namespace detail {
class Srq;
} // namespace detail

/// Receives that several QPs take from. Each completes on the queue of the QP that took it, and
/// those that are left outlast any connection. Copies share the queue, and any thread may use them.
class SharedReceiveQueue {
public:
    /// A queue for `depth` receives of up to `max_buffers` buffers each.
    /// @throws Error if a size is 0 or above its limit, or with Errc::not_supported.
    SharedReceiveQueue(const ProtectionDomain& domain, std::size_t depth,
                       std::size_t max_buffers = 4);

    /// As QueuePair::post_receive().
    [[nodiscard]] error_code post_receive(std::uint64_t context, const Sinks& buffers = {});

private:
    friend detail::Handles;
    std::shared_ptr<detail::Srq> core_;
};

} // namespace ndcm::ndi
