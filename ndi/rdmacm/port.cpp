#include <ndi/rdmacm/port.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/rdmacm/link.hpp>

#include <climits>

namespace ndcm::ndi::rdmacm {

namespace {

/// The backlog also sizes an iWARP driver's queue of TCP connections. When that overflows, siw
/// strands a connection, and later frees the listener in its place. So the driver gets room.
bool listen_on(const Id& id, int backlog)
{
    constexpr int roomy = 1024;
    if (rdma_listen(id.get(), std::max(backlog, roomy)) != 0) return false;
    // A second call is refused, but only after it has set the limit on unread requests.
    if (backlog < roomy) rdma_listen(id.get(), backlog);
    return true;
}

} // namespace

Port::Port(Provider& provider, const Address& address, const Options& options)
    : provider_{provider},
      options_{options},
      channel_{open_channel()},
      watch_{provider.runtime(), channel_->fd, [this] {
                 watch_.enable(false);
                 signal_ready();
             }}
{
    const Id id = bind_next(address);
    address_ = address.with_port(local_address(id).port);
    if (!address.ip.is_wildcard()) {
        const Device device{provider, id};
        device.hardware().add_connection(*this);
        if (!device.hardware().is_iwarp() && options.mtu < device.info().mtu) {
            detail::fail(Errc::not_supported,
                         "the path MTU here is {}, and the kernel will not lower it to {}; lower "
                         "the interface's MTU instead",
                         to_bytes(device.info().mtu), to_bytes(options.mtu));
        }
    }

    // IPv4 gets an id of its own, since iWARP drivers lose its requests on one for both.
    if (address.ip == cep::IpAddress{})
        bind_next({{cep::IpAddress::v4(0, 0, 0, 0), address_.port}});

    // The kernel holds the backlog to net.rdma_ucm.max_backlog.
    const auto backlog = static_cast<int>(std::min<std::size_t>(options.backlog, INT_MAX));
    for (const Id& bound : ids_) {
        if (listen_on(bound, backlog)) continue;
        if (errno == EADDRINUSE) throw Error{detail::port_in_use(address)};
        detail::fail_with_errno("listen on " + address.to_string());
    }
    provider.ports.insert(address_);
}

Id Port::bind_next(const Address& address)
{
    Id id = ids_.emplace_back(create_id(channel_));
    set_option(id, RDMA_OPTION_ID_AFONLY, 1);
    if (options_.tos) set_option(id, RDMA_OPTION_ID_TOS, *options_.tos);
    bind_id(id, address);
    return id;
}

std::shared_ptr<detail::Link> Port::take_request()
{
    while (const std::optional<Event> event = next_event(channel_)) {
        if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) set_error(Errc::device_removed);
        if (event->type != RDMA_CM_EVENT_CONNECT_REQUEST) continue;
        if (auto link = admit(*event)) return link;
    }
    watch_.enable(true);
    return nullptr;
}

/// Null if the request cannot be served. Destroying its id then rejects it.
std::shared_ptr<detail::Link> Port::admit(const Event& request)
{
    // The connection must outlive this listener and its channel.
    const bool migrated = rdma_migrate_id(request.id, provider_.channel().get()) == 0;
    Id id = adopt_id(request.id, migrated ? provider_.channel() : channel_);
    if (!migrated) return nullptr;

    try {
        const auto link = std::make_shared<Link>(provider_.device_of(id), cep::Side::passive, id,
                                                 peer_address(id), options_);
        id.reset();
        link->on_event(request);
        return link->endpoint().state() == cep::State::req_rcvd ? link : nullptr;
    } catch (const Error&) {
        return nullptr;
    }
}

} // namespace ndcm::ndi::rdmacm
