#include <ndi/adapter.hpp>

#include <ndi/detail/choice.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/rdmacm/probe.hpp>

namespace ndcm::ndi {

Adapter::Adapter(const Executor& executor, const Address& local, Fabric fabric)
    : executor_{executor}
{
    const auto runtime = detail::Runtime::of(executor);
    const auto held = runtime->lock();
    core_ = runtime->share(open_device(*runtime, local, fabric));
}

Adapter::Adapter(Executor executor, std::shared_ptr<detail::Device> device)
    : executor_{std::move(executor)}, core_{std::move(device)}
{}

Adapter Adapter::reaching(const Executor& executor, const Address& peer, Fabric fabric)
{
    const auto runtime = detail::Runtime::of(executor);
    const auto held = runtime->lock();
    return {executor, runtime->route_to(peer).source, fabric};
}

Fabric Adapter::fabric() const
{
    return core_->fabric();
}

AdapterInfo Adapter::info() const
{
    const auto held = core_->runtime().lock();
    return core_->info();
}

Counters Adapter::counters() const
{
    const auto held = core_->runtime().lock();
    return core_->counters();
}

cep::Mtu Adapter::mtu_to(const Address& peer) const
{
    return std::min(detail::route_to(peer, core_->address()).mtu, info().mtu);
}

std::vector<Address> local_addresses()
{
    std::vector<Address> addresses;
    const std::vector<detail::Interface> interfaces = detail::interfaces();
    for (const bool loopback : {false, true}) {
        for (const detail::Interface& interface : interfaces) {
            if (interface.up && interface.address.ip.is_loopback() == loopback)
                addresses.push_back(interface.address);
        }
    }
    return addresses;
}

std::vector<std::string> rdma_devices()
{
    return rdmacm::usable_devices();
}

} // namespace ndcm::ndi
