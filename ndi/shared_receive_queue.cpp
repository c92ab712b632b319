#include <ndi/shared_receive_queue.hpp>

#include <ndi/detail/asio_operation.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/handles.hpp>
#include <ndi/detail/srq.hpp>

namespace ndcm::ndi {

SharedReceiveQueue::SharedReceiveQueue(const ProtectionDomain& domain, std::size_t depth,
                                       std::size_t max_buffers)
    : executor_{domain.get_executor()}
{
    detail::Domain& owner = *detail::Handles::core(domain);
    const Capabilities& can = owner.nic()->capabilities();
    if (!can.shared_receive_queues)
        detail::fail(Errc::not_supported, "shared receive queues are not supported by this device");
    detail::check_size("a shared receive queue's depth", depth, 1, can.max_shared_depth);
    max_buffers = detail::fitted(max_buffers, default_buffers, can.max_shared_buffers);
    detail::check_size("the number of buffers", max_buffers, 1, can.max_shared_buffers);

    const auto held = owner.runtime().lock();
    core_ = detail::within_memory("create a shared receive queue", [&] {
        return owner.runtime().share(owner.create_srq(depth, max_buffers));
    });
}

error_code SharedReceiveQueue::post_receive(std::uint64_t context, const Sinks& buffers)
{
    const detail::SgeList list{buffers.list()};
    const auto held = core_->domain().runtime().lock();
    return core_->post({.context = context}, list);
}

void SharedReceiveQueue::start_wait(const SharedReceiveQueue& self, std::size_t count,
                                    detail::Handler<> done)
{
    detail::Runtime& runtime = self.core_->domain().runtime();
    const auto held = runtime.lock();
    self.core_->wait_below(count, make_pending(runtime, self.executor_, std::move(done)));
}

void SharedReceiveQueue::cancel()
{
    const auto held = core_->domain().runtime().lock();
    core_->cancel();
}

void SharedReceiveQueue::resize(std::size_t depth)
{
    const auto held = core_->domain().runtime().lock();
    detail::within_memory("resize a shared receive queue", [&] { core_->resize(depth); });
}

std::size_t SharedReceiveQueue::size() const
{
    const auto held = core_->domain().runtime().lock();
    return core_->size();
}

} // namespace ndcm::ndi
