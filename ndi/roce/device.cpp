#include <ndi/roce/device.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/detail/settings.hpp>
#include <ndi/roce/link.hpp>
#include <ndi/roce/packet.hpp>
#include <ndi/roce/qp.hpp>

namespace ndcm::ndi::roce {

AdapterInfo Device::info() const
{
    const std::string interface = detail::interface_of(address());
    return {.fabric = fabric(),
            .address = address(),
            .interface = interface,
            .transport = "RoCE",
            .mtu = detail::mtu_of(interface),
            .max_depths = device_settings.max_depths,
            .max_private_data = device_settings.max_data,
            .can = nic()->capabilities(),
            .port_state = nic()->was_removed()
                              ? "removed"
                              : (detail::is_running(interface) ? "active" : "down"),
            .gid = {.type = gid_type},
            .driver = "ndcm"};
}

std::shared_ptr<detail::Qp> Device::create_qp(detail::QpParts parts)
{
    return std::make_shared<Qp>(stack_, shared_from_this(), std::move(parts));
}

std::shared_ptr<detail::Link> Device::create_link(std::uint16_t source_port, const Address& peer,
                                                  const Options& options)
{
    nic()->check_present();
    cep::Settings settings = device_settings;
    settings.mtu = runtime().route_to(peer, address()).mtu;

    // Whoever listens on the standard port answers to the standard port.
    const bool standard = peer.port == standard_port && !is_same_host({address(), peer});
    const auto socket = standard ? stack_.socket_at(address().with_port(standard_port))
                                 : stack_.initiator_socket(address());
    const Address source =
        address().with_port(source_port != 0 ? source_port : stack_.next_source_port());
    const auto id =
        stack_.manager().open({source, peer}, {socket->address(), peer},
                              detail::tuned(settings, options), detail::timing_of(options));
    if (!id) {
        detail::fail(Errc::too_many_connections, "this context has its limit of {} connections",
                     cep::Manager::Config{}.max_endpoints);
    }
    try {
        return std::make_shared<Link>(stack_, shared_from_this(), cep::Side::active, *id);
    } catch (const std::bad_alloc&) {
        stack_.manager().release(detail::now(), *id);
        throw;
    }
}

Port::Port(Stack& stack, const Address& address, const Options& options)
    : stack_{stack},
      socket_{stack.socket_at(address)},
      address_{address.with_port(socket_->address().port)},
      options_{options}
{
    if (!address.ip.is_loopback()) standard_socket_ = stack.standard_socket(address);
    if (!stack.ports.emplace(address_, this).second) throw Error{detail::port_in_use(address_)};
    if (!listen_on(stack.manager())) {
        stack.ports.erase(address_);
        throw Error{detail::port_in_use(address_)};
    }
    stack.nic()->add_connection(*this);
    socket_->try_own();
}

bool Port::listen_on(cep::Manager& manager) const
{
    return !manager.listen(address_, options_.backlog, detail::tuned(device_settings, options_),
                           detail::timing_of(options_));
}

Port::~Port() // NOLINT(bugprone-exception-escape): pump() visits no valueless variant.
{
    stack_.ports.erase(address_);
    stack_.manager().stop_listening(detail::now(), address_);
    stack_.pump();
}

void Port::look_for_parent()
{
    if (!socket_->try_own())
        return wait_for_parent_.set(detail::now() + std::chrono::milliseconds{50});
    on_asked();
    signal_ready();
}

void Port::on_asked()
{
    if (!socket_->is_inherited()) return;
    wait_for_parent_.stop();
    socket_->try_own();
    socket_->set_inherited(false);
    if (standard_socket_) standard_socket_->set_inherited(false);
}

std::shared_ptr<detail::Link> Port::take_request()
{
    cep::Manager& manager = stack_.manager();
    while (const std::optional<cep::CommId> id = manager.take_request(address_)) {
        const cep::Path ends = manager.find(*id)->ends;
        try {
            const auto device = std::make_shared<Device>(stack_, ends.local);
            return std::make_shared<Link>(stack_, device, cep::Side::passive, *id);
        } catch (const std::bad_alloc&) {
            constexpr auto reason = cep::RejectReason::no_resources;
            const Failure cause = detail::out_of_memory(Phase::accept, "take the request");
            manager.handle(detail::now(), *id, cep::QpFailed{reason});
            manager.release(detail::now(), *id);
            stack_.pump_soon();
            refused({ends.remote, reason, cause.message});
        }
    }
    return nullptr;
}

void Port::on_refused(const cep::Manager::Refusal& refusal) const
{
    using cep::RejectReason;
    const auto [ends, reason, mtu] = refusal;
    std::string why = "it is malformed, or asks for what we do not offer";
    if (reason == RejectReason::invalid_mtu && mtu >= cep::Mtu::b256 && mtu <= cep::Mtu::b4096) {
        why = fmt::format("it asks for a path MTU of {}, and our mtu option allows {}",
                          to_bytes(mtu), to_bytes(options_.mtu));
    }
    if (reason == RejectReason::invalid_gid)
        why = "its addresses are not the datagram's, as behind NAT";
    if (reason == RejectReason::stale_connection) why = "we still had a connection to its QP";
    if (reason == RejectReason::no_resources) why = "this context has its limit of connections";
    refused({ends.remote, reason, why});
}

} // namespace ndcm::ndi::roce
