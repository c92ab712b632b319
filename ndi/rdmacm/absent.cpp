// The rdmacm fabric in a build without rdma-core.
#include <ndi/detail/fabric.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/native.hpp>
#include <ndi/rdmacm/probe.hpp>

namespace ndcm::ndi {
namespace {

[[noreturn]] void fail_as_absent(Errc code)
{
    detail::fail(code, "this build of ndcm has no rdmacm fabric; use roce, or build it with "
                       "-DNDCM_WITH_RDMACM=ON");
}

} // namespace

std::unique_ptr<detail::Provider> detail::start_rdmacm(Runtime&)
{
    fail_as_absent(Errc::no_device);
}

bool detail::hardware_claims(const Address&)
{
    return false;
}

std::vector<std::string> rdmacm::usable_devices()
{
    fail_as_absent(Errc::no_device);
}

void native::attach(Connector&, ibv_qp&)
{
    fail_as_absent(Errc::not_supported);
}

ibv_context* native::handle(const Adapter&)
{
    return nullptr;
}

ibv_pd* native::handle(const ProtectionDomain&)
{
    return nullptr;
}

ibv_cq* native::handle(const CompletionQueue&)
{
    return nullptr;
}

ibv_qp* native::handle(const QueuePair&)
{
    return nullptr;
}

} // namespace ndcm::ndi
