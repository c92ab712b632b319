#include <ndi/rdmacm/provider.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/rdmacm/causes.hpp>
#include <ndi/rdmacm/link.hpp>
#include <ndi/rdmacm/move_watch.hpp>
#include <ndi/rdmacm/port.hpp>
#include <ndi/rdmacm/qp.hpp>

namespace ndcm::ndi {

std::unique_ptr<detail::Provider> detail::start_rdmacm(Runtime& runtime)
{
    return std::make_unique<rdmacm::Provider>(runtime);
}

namespace rdmacm {

Provider::Provider(detail::Runtime& runtime) : runtime_{runtime}
{
    channel();
}

const Channel& Provider::channel()
{
    if (channel_) return channel_;
    Channel opened = open_channel();
    watch_.emplace(runtime_, opened->fd, [this] { on_events(); });
    return channel_ = std::move(opened);
}

/// Linux takes no call on an inherited channel. Our copies of the descriptors are closed, so that
/// the parent's ports and connections end when the parent does.
void Provider::on_fork()
{
    watch_.reset();
    channel_.reset();
    devices_.forget();
    while (!ports.empty()) ports.extract(ports.begin()).mapped()->on_fork();
    for (const auto& hardware : std::exchange(hardware_, {})) hardware->on_fork();
}

std::shared_ptr<detail::Device> Provider::open(const Address& local)
{
    return recent_device({local.with_port(0), nullptr, 0}, [&] {
        const Id id = create_id(channel());
        bind_id(id, local.with_port(0));
        return std::make_shared<Device>(*this, id);
    });
}

std::shared_ptr<Device> Provider::device_of(const Id& id)
{
    return recent_device({local_address(id).with_port(0), id->verbs, id->port_num},
                         [&] { return std::make_shared<Device>(*this, id); });
}

std::shared_ptr<Device>
Provider::recent_device(const Place& place, const std::function<std::shared_ptr<Device>()>& make)
{
    if (std::ranges::any_of(hardware_, std::mem_fn(&Hardware::was_removed))) devices_.forget();
    return devices_.get(place, make);
}

std::unique_ptr<detail::Port> Provider::listen(const Address& local, const Options& options)
{
    return std::make_unique<Port>(*this, local, options);
}

std::shared_ptr<Hardware> Provider::hardware_of(const Id& id)
{
    // Not by name: a device that was removed while we were idle may have a namesake by now.
    std::erase_if(hardware_, std::mem_fn(&Hardware::was_removed));
    for (const auto& hardware : hardware_) {
        if (hardware->context()->device == id->verbs->device) return hardware;
    }
    Id sentinel = create_id(channel());
    sockaddr_storage local = local_address(id).with_port(0).to_sockaddr();
    // A request may have come in on a device that does not have its address.
    if (rdma_bind_addr(sentinel.get(), reinterpret_cast<sockaddr*>(&local)) != 0 ||
        sentinel->verbs != id->verbs)
        sentinel.reset();
    return hardware_.emplace_back(
        std::make_shared<Hardware>(runtime_, *id->verbs, std::move(sentinel)));
}

void Provider::on_events()
{
    // So many at a time, so that a flood does not starve the rest of the executor.
    for (int round = 0; round < 64; ++round) {
        const std::optional<Event> event = next_event(channel_);
        if (!event) return;

        if (event->type == RDMA_CM_EVENT_ADDR_CHANGE) on_address_moved();
        if (const auto link = links.find(event->id); link != links.end()) {
            link->second->on_event(*event);
        } else if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
            const auto watched = std::ranges::find_if(hardware_, [&](const auto& hardware) {
                return hardware->is_watched_by(event->id);
            });
            if (watched != hardware_.end()) (*watched)->remove();
        }
    }
}

Device::Device(Provider& provider, const Id& id)
    : detail::Device{provider.hardware_of(id), local_address(id)},
      provider_{provider},
      hardware_{static_cast<Hardware&>(*nic())},
      port_number_{id->port_num},
      port_{hardware_.port(port_number_)},
      transport_{transport_of(*id->verbs->device, port_)},
      source_gid_{id->route.addr.addr.ibaddr.sgid}
{
    if (port_.state != IBV_PORT_ACTIVE)
        throw Error{port_is_down(Phase::setup, hardware_.name(), port_number_)};
}

AdapterInfo Device::info() const
{
    const Abilities& abilities = hardware_.abilities();
    const auto& firmware = abilities.attributes.fw_ver;
    return {.fabric = fabric(),
            .address = address(),
            .interface = detail::interface_of(address()),
            .device = hardware_.name(),
            .transport = transport_,
            .mtu = mtu(),
            .max_depths = hardware_.settings().max_depths,
            .max_private_data = hardware_.settings().max_data,
            .exact_private_data = hardware_.has(Quirk::runs_over_tcp) &&
                                  !hardware_.has(Quirk::lengthens_private_data),
            .has_rtu = !hardware_.has(Quirk::moves_qp_itself),
            .can = hardware_.capabilities(),
            .port = port_number_,
            .port_state = hardware_.was_removed()
                              ? "removed"
                              : ibv_port_state_str(hardware_.port(port_number_).state),
            .gid = preferred_gid(),
            .driver = std::string{abilities.driver.name()},
            .firmware = {firmware, strnlen(firmware, sizeof firmware)},
            .tells_closed_port = tells_closed_port()};
}

bool Device::tells_closed_port() const
{
    return !hardware_.has(Quirk::reset_may_be_closed_port);
}

/// An address has an entry for each version of RoCE, and the kernel's default is the later.
Gid Device::preferred_gid() const
{
    std::optional<ibv_gid_entry> best;
    for (const ibv_gid_entry& entry : hardware_.gids()) {
        const bool ours = entry.port_num == port_number_ &&
                          std::ranges::equal(entry.gid.raw, source_gid_.raw) &&
                          (address().scope == 0 || address().scope == entry.ndev_ifindex);
        if (ours && (!best || entry.gid_type > best->gid_type)) best = entry;
    }
    return best ? to_gid(*best) : Gid{};
}

std::unique_ptr<detail::MoveWatch> Device::watch_moves(const std::function<void()>& on_moved)
{
    return std::make_unique<MoveWatch>(runtime(), address(), on_moved);
}

std::shared_ptr<detail::Qp> Device::create_qp(detail::QpParts parts)
{
    return std::make_shared<Qp>(std::static_pointer_cast<Device>(shared_from_this()),
                                std::move(parts));
}

std::shared_ptr<detail::Link> Device::create_link(std::uint16_t source_port, const Address& peer,
                                                  const Options& options)
{
    hardware_.check_present();
    static_cast<void>(runtime().route_to(peer, address())); // The kernel's own errors say less.

    Id id = create_id(provider_.channel());
    if (options.tos) set_option(id, RDMA_OPTION_ID_TOS, *options.tos);
    if (options.ack_timeout)
        set_option(id, RDMA_OPTION_ID_ACK_TIMEOUT,
                   static_cast<std::uint8_t>(cep::timeout_code(*options.ack_timeout)));
    // The kernel lets initiators share a port with each other, but never with a listener.
    const Address source = address().with_port(source_port);
    const bool listening = std::ranges::any_of(
        provider_.ports, [&](const auto& port) { return port.first.covers(source); });
    if (source_port != 0 && !listening) set_option(id, RDMA_OPTION_ID_REUSEADDR, 1);
    bind_id(id, listening ? address() : source);
    if (id->verbs->device != hardware_.context()->device)
        throw Error{address_moved(Phase::address, address())};
    return std::make_shared<Link>(std::static_pointer_cast<Device>(shared_from_this()),
                                  cep::Side::active, std::move(id), peer, options);
}

} // namespace rdmacm
} // namespace ndcm::ndi
