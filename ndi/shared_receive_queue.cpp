#include <ndi/shared_receive_queue.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/verbs/srq.hpp>

namespace ndcm::ndi {

using detail::Handles;

SharedReceiveQueue::SharedReceiveQueue(const ProtectionDomain& domain, std::size_t depth,
                                       std::size_t max_buffers)
    : SharedReceiveQueue{Handles::adapter(domain), domain, depth, max_buffers}
{}

SharedReceiveQueue::SharedReceiveQueue(const Adapter& adapter, const ProtectionDomain& domain,
                                       std::size_t depth, std::size_t max_buffers)
    : executor_{adapter.get_executor()}
{
    verbs::Context& context = Handles::context_of(adapter);
    if (locked(context.reactor())->is_shut_down())
        fail(Errc::wrong_state, "the queue's execution context is gone; pass a live one's adapter");
    if (&Handles::core(domain)->device() != &context.device())
        fail(Errc::bad_argument, "a shared receive queue's domain must be from its own device");
    const Capabilities& can = context.capabilities();
    if (!can.shared_receive_queues)
        fail(Errc::not_supported, "shared receive queues are not supported by this device");
    check_size("a shared receive queue's depth", depth, 1, can.max_shared_depth);
    if (max_buffers <= default_buffers) max_buffers = std::min(max_buffers, can.max_shared_buffers);
    check_size("the number of buffers", max_buffers, 1, can.max_shared_buffers);

    core_ = os::within_memory("create a shared receive queue", [&] {
        return context.create_srq(Handles::core(domain), depth, max_buffers);
    });
}

error_code SharedReceiveQueue::post_receive(std::uint64_t context, const Sinks& buffers)
{
    const SgeList list{buffers.list()};
    return locked(*core_)->post({.context = context}, list);
}

void SharedReceiveQueue::start_wait(const SharedReceiveQueue& self, std::size_t count,
                                    detail::Handler<> done)
{
    const Pending<> pending = detail::make_pending(*self.core_, self.executor_, std::move(done));
    locked(*self.core_)->wait_below(count, pending);
}

void SharedReceiveQueue::cancel()
{
    locked(*core_)->cancel();
}

void SharedReceiveQueue::resize(std::size_t depth)
{
    core_->context().progress(false);
    os::within_memory("resize a shared receive queue", [&] { locked(*core_)->resize(depth); });
}

std::size_t SharedReceiveQueue::size() const
{
    core_->context().progress(false);
    return locked(*core_)->size();
}

} // namespace ndcm::ndi
