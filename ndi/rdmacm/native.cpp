#include <ndi/native.hpp>

#include <ndi/detail/connection.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/handles.hpp>
#include <ndi/rdmacm/qp.hpp>

namespace ndcm::ndi::native {
namespace {

using detail::Handles;

/// The verbs object of `core` if that is an `Ours`, else null.
template <class Ours>
auto handle_of(detail::Runtime& runtime, const auto& core)
{
    const auto held = runtime.lock();
    const auto* ours = dynamic_cast<const Ours*>(core.get());
    return ours != nullptr ? ours->handle().get() : nullptr;
}

} // namespace

void attach(Connector& connector, ibv_qp& qp)
{
    detail::Connection& connection = *Handles::connection(connector);
    const auto held = connection.runtime().lock();
    connection.attach_made_by([&qp](detail::Device& device) -> std::shared_ptr<detail::Qp> {
        const auto ours = std::dynamic_pointer_cast<rdmacm::Device>(device.shared_from_this());
        if (!ours) {
            detail::fail(Errc::not_supported,
                         "an ibv_qp needs the rdmacm fabric, and {} is on roce", device.address());
        }
        return std::make_shared<rdmacm::QpBase>(ours, qp);
    });
}

ibv_context* handle(const Adapter& adapter)
{
    const auto& nic = Handles::core(adapter)->nic();
    return handle_of<rdmacm::Hardware>(nic->runtime(), nic);
}

ibv_pd* handle(const ProtectionDomain& domain)
{
    return handle_of<rdmacm::Domain>(Handles::core(domain)->runtime(), Handles::core(domain));
}

ibv_cq* handle(const CompletionQueue& queue)
{
    return handle_of<rdmacm::Cq>(Handles::core(queue)->runtime(), Handles::core(queue));
}

ibv_qp* handle(const QueuePair& qp)
{
    return handle_of<rdmacm::QpBase>(Handles::core(qp)->runtime(), Handles::core(qp));
}

} // namespace ndcm::ndi::native
