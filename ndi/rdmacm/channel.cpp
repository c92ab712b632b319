#include <ndi/rdmacm/channel.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/rdmacm/probe.hpp>

#include <fcntl.h>

namespace ndcm::ndi::rdmacm {

void make_non_blocking(int fd)
{
    if (fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) != 0)
        detail::fail_with_errno("make an RDMA descriptor non-blocking");
}

Channel open_channel()
{
    rdma_event_channel* raw = rdma_create_event_channel();
    if (raw == nullptr) throw Error{why_unavailable(errno)};
    Channel channel{raw, rdma_destroy_event_channel};
    make_non_blocking(channel->fd);
    return channel;
}

std::optional<Event> next_event(const Channel& channel)
{
    rdma_cm_event* raw = nullptr;
    if (rdma_get_cm_event(channel.get(), &raw) != 0) return std::nullopt;

    Event event{raw->event, raw->status, raw->id, raw->param.conn};
    if (const auto* data = static_cast<const std::byte*>(event.param.private_data))
        event.data = cep::PrivateData{{data, event.param.private_data_len}};
    event.param.private_data = nullptr;
    rdma_ack_cm_event(raw);
    return event;
}

Id create_id(const Channel& channel)
{
    rdma_cm_id* id = nullptr;
    if (rdma_create_id(channel.get(), &id, nullptr, RDMA_PS_TCP) != 0)
        detail::fail_with_errno("create an RDMA id");
    return adopt_id(id, channel);
}

Id adopt_id(rdma_cm_id* id, const Channel& channel)
{
    return {id, [channel](rdma_cm_id* done) { rdma_destroy_id(done); }};
}

template <class T>
void set_option(const Id& id, int name, T value)
{
    if (rdma_set_option(id.get(), RDMA_OPTION_ID, name, &value, sizeof value) != 0)
        detail::fail_with_errno("set an option of an RDMA id");
}

template void set_option(const Id&, int, int);
template void set_option(const Id&, int, std::uint8_t);

void bind_id(const Id& id, const Address& address)
{
    sockaddr_storage local = address.to_sockaddr();
    const bool bound = rdma_bind_addr(id.get(), reinterpret_cast<sockaddr*>(&local)) == 0;
    const int error = errno;
    // Loopback binds, but to no device, and would fail only later.
    if (bound && (id->verbs != nullptr || address.ip.is_wildcard())) return;
    if (bound || error == ENODEV) throw Error{why_not_served(address)};

    // A clash with a wildcard is EADDRNOTAVAIL, and so is an address of nobody's.
    const bool ours = address.ip.is_wildcard() || !detail::interface_of(address).empty();
    if (error == EADDRNOTAVAIL && !ours) throw Error{detail::not_local(address)};
    if (error == EADDRINUSE || (error == EADDRNOTAVAIL && address.port != 0))
        throw Error{detail::port_in_use(address)};
    if (error == EADDRNOTAVAIL) throw Error{why_not_served(address)};
    throw Error{detail::system_failure(Phase::setup, "use " + address.to_string(), error)};
}

Address local_address(const Id& id)
{
    return Address::from_sockaddr(*rdma_get_local_addr(id.get())).value_or(Address{});
}

Address peer_address(const Id& id)
{
    return Address::from_sockaddr(*rdma_get_peer_addr(id.get())).value_or(Address{});
}

} // namespace ndcm::ndi::rdmacm
