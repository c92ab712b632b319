#pragma once

#include <ndi/memory.hpp>

namespace ndcm::ndi {

namespace verbs {
class Srq;
} // namespace verbs

/// Receives that several QPs take from. Each completes on the queue of the QP that took it, and
/// those that are left outlast any connection. Copies share the queue, and any thread may use them.
class SharedReceiveQueue {
public:
    /// How many buffers a receive may have by default.
    static constexpr std::size_t default_buffers = default_max_buffers;

    /// A queue for `depth` receives of up to `max_buffers` buffers each. That number is lowered
    /// to the device's, unless it is above the default.
    /// It serves QPs on the execution context of `adapter`, or else of the domain's own adapter.
    /// @throws Error if that is gone, if a size is 0 or above its limit, or with not_supported.
    SharedReceiveQueue(const Adapter& adapter, const ProtectionDomain& domain, std::size_t depth,
                       std::size_t max_buffers = default_buffers);
    SharedReceiveQueue(const ProtectionDomain& domain, std::size_t depth,
                       std::size_t max_buffers = default_buffers);

    /// As QueuePair::post_receive().
    [[nodiscard]] error_code post_receive(std::uint64_t context, const Sinks& buffers = {});

    /// Waits until fewer than `count` receives are posted, or the device is removed. It ends at
    /// once if that is so already. Cancelling it changes nothing.
    template <TokenFor Token = DefaultToken>
    auto async_wait_below(std::size_t count, Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_wait, *this, count);
    }

    /// Cancels every pending wait.
    void cancel();

    /// Changes the depth, and keeps the receives. Of the completion queues, only a QP's own grows.
    /// @throws Error if they would not fit, or with Errc::not_supported if the device cannot grow.
    void resize(std::size_t depth);

    /// How many receives are posted and have not completed.
    [[nodiscard]] std::size_t size() const;

    /// The executor that its operations complete on.
    [[nodiscard]] const Executor& get_executor() const { return executor_; }

private:
    friend detail::Handles;
    static void start_wait(const SharedReceiveQueue& self, std::size_t count,
                           detail::Handler<> done);

    Executor executor_;
    std::shared_ptr<verbs::Srq> core_;
};

} // namespace ndcm::ndi
