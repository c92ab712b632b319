#include <ndi/adapter.hpp>

#include <ndi/adapter_monitor.hpp>
#include <ndi/cm/monitor.hpp>
#include <ndi/detail/asio_operation.hpp>
#include <ndi/rdmacm/fabric.hpp>

namespace ndcm::ndi {
namespace {

/// `find_local(runtime)` gives the address.
auto open_source(const Executor& executor, std::optional<Fabric> fabric, const auto& find_local)
{
    cm::Runtime& runtime = detail::runtime_of(executor);
    const Fabric wish = fabric ? *fabric : runtime.default_options().fabric;
    const Locked held{runtime};
    return runtime.open(find_local(runtime), wish);
}

} // namespace

Adapter::Adapter(const Executor& executor, const Address& local, std::optional<Fabric> fabric)
    : Adapter{executor, open_source(executor, fabric, [&](cm::Runtime&) { return local; })}
{}

Adapter Adapter::reaching(const Executor& executor, const Address& peer,
                          std::optional<Fabric> fabric)
{
    return {executor, open_source(executor, fabric, [&](cm::Runtime& runtime) {
                return runtime.route_to(peer).source;
            })};
}

Fabric Adapter::fabric() const
{
    return core_->fabric();
}

AdapterInfo Adapter::info() const
{
    core_->context().reactor().check_fork();
    return core_->info();
}

Counters Adapter::counters() const
{
    core_->context().publish_counters();
    return locked(cm::Runtime::of(core_->context()))->provider(fabric()).counters(core_->context());
}

cep::Mtu Adapter::mtu_to(const Address& peer) const
{
    return std::min(core_->context().reactor().machine().route_to(peer, core_->address()).mtu,
                    info().mtu);
}

PortReservation::PortReservation(const Adapter& adapter, std::uint16_t port, Sharing sharing)
{
    const verbs::SourceAddress& source = *detail::Handles::core(adapter);
    held_ = locked(cm::Runtime::of(source.context()))
                ->provider(source.fabric())
                .reserve_port(source.address().with_port(port), sharing == Sharing::none);
}

std::vector<Address> local_addresses()
{
    std::vector<Address> addresses;
    const std::vector<os::Interface> interfaces = os::Machine::current().interfaces();
    for (const bool loopback : {false, true}) {
        for (const os::Interface& interface : interfaces) {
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

AdapterMonitor::AdapterMonitor(const Adapter& adapter)
    : executor_{adapter.get_executor()}, core_{os::within_memory("monitor an adapter", [&] {
          return std::make_shared<cm::Monitor>(detail::Handles::core(adapter), capacity);
      })}
{}

void AdapterMonitor::start_next(const AdapterMonitor& self, detail::Handler<AdapterEvent> done)
{
    const auto pending =
        detail::make_pending(self.core_->runtime(), self.executor_, std::move(done));
    locked(*self.core_)->next(pending);
}

void AdapterMonitor::cancel()
{
    locked(*core_)->cancel();
}

} // namespace ndcm::ndi
