#include <ndi/queue_pair.hpp>

#include <ndi/detail/access.hpp>
#include <ndi/detail/fabric.hpp>

namespace ndcm::ndi {

QueuePair::QueuePair(const Adapter& adapter) : executor_{adapter.get_executor()}
{
    detail::Device& device = *detail::Access::core(adapter);
    const auto held = device.runtime().lock();
    core_ = device.runtime().share(device.create_qp());
}

QueuePair::QueuePair(Executor executor, std::shared_ptr<detail::Qp> core)
    : executor_{std::move(executor)}, core_{std::move(core)}
{}

cep::Qpn QueuePair::number() const
{
    return core_->identity().qpn;
}

cep::QpAttributes QueuePair::query() const
{
    const auto held = core_->device()->runtime().lock();
    return core_->query();
}

void QueuePair::flush()
{
    const auto held = core_->device()->runtime().lock();
    core_->stop();
    core_->report(cep::QpFailed{});
}

} // namespace ndcm::ndi
