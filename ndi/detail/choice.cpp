#include <ndi/detail/choice.hpp>

#include <ndi/detail/environment.hpp>
#include <ndi/detail/failure.hpp>

namespace ndcm::ndi::detail {

Fabric choose_fabric(Runtime& runtime, const Address& local, Fabric wish)
{
    apply_environment(runtime);
    if (wish == Fabric::automatic)
        wish = runtime.hardware_claims(local) ? Fabric::rdmacm : Fabric::roce;
    if (wish == Fabric::rdmacm && runtime.is_capturing()) {
        fail(Errc::not_supported,
             "cannot capture on rdmacm, whose packets never pass through ndcm; "
             "use the roce fabric, or tcpdump on the device");
    }
    if (wish == Fabric::rdmacm && runtime.has_faults()) {
        fail(Errc::not_supported,
             "cannot inject faults on rdmacm, whose packets never pass through ndcm; "
             "use the roce fabric, or leave out NDCM_FAULTS");
    }
    return wish;
}

std::shared_ptr<Device> open_device(Runtime& runtime, const Address& local, Fabric wish)
{
    if (local.ip.is_wildcard())
        fail(Errc::bad_address, "an adapter needs one address, and {} stands for all",
             local.host());
    return runtime.provider(choose_fabric(runtime, local, wish)).open(local);
}

} // namespace ndcm::ndi::detail
