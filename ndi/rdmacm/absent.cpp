// The rdmacm fabric in a build without rdma-core.
#include <ndi/rdmacm/fabric.hpp>

#include <ndi/base/failure.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

[[noreturn]] void fail_as_absent()
{
    fail(Errc::no_device, "this build of ndcm has no rdmacm fabric; use roce, or build it with "
                          "-DNDCM_WITH_RDMACM=ON");
}

} // namespace

std::unique_ptr<cm::Provider> start(cm::Runtime&)
{
    fail_as_absent();
}

bool claims(const Address&)
{
    return false;
}

std::vector<std::string> usable_devices()
{
    fail_as_absent();
}

} // namespace ndcm::ndi::rdmacm
