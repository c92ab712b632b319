#include <ndi/native.hpp>

#include <ndi/cm/connection.hpp>
#include <ndi/detail/handles.hpp>

namespace ndcm::ndi::native {

using detail::Handles;

void attach(Connector& connector, ibv_qp& qp)
{
    locked(*Handles::connection(connector))->attach_made_by([&qp](verbs::SourceAddress& source) {
        return source.wrap_qp(qp);
    });
}

ibv_context* handle(const Adapter& adapter)
{
    return Handles::core(adapter)->context().device().native();
}

ibv_pd* handle(const ProtectionDomain& domain)
{
    return Handles::core(domain)->native();
}

ibv_cq* handle(const CompletionQueue& queue)
{
    return locked(*Handles::core(queue))->native();
}

ibv_qp* handle(const QueuePair& qp)
{
    return locked(*Handles::core(qp))->native();
}

} // namespace ndcm::ndi::native
