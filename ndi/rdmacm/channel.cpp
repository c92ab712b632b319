#include <ndi/rdmacm/channel.hpp>

#include <ndi/os/machine.hpp>
#include <ndi/os/mutex.hpp>
#include <ndi/rdmacm/causes.hpp>

#include <fcntl.h>

namespace ndcm::ndi::rdmacm {

void make_non_blocking(int fd)
{
    if (fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) != 0)
        os::fail_with_errno("make an RDMA descriptor non-blocking");
}

Channel open_channel()
{
    rdma_event_channel* raw = rdma_create_event_channel();
    if (raw == nullptr) throw Error{why_unavailable(errno)};
    // That only closes the descriptor, so the child of a fork() may do it too.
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

IdHandle open_id(const Channel& channel)
{
    rdma_cm_id* id = nullptr;
    if (rdma_create_id(channel.get(), &id, nullptr, RDMA_PS_TCP) != 0)
        throw Error{why_call_failed(Phase::setup, "create an RDMA id", errno)};
    return adopt_id(id, channel);
}

IdHandle adopt_id(rdma_cm_id* id, const Channel& channel)
{
    return {id, [channel, forks = os::fork_count()](rdma_cm_id* done) {
                if (forks == os::fork_count()) rdma_destroy_id(done);
            }};
}

IdHandle migrate_id(const IdHandle& id, const Channel& channel)
{
    // The id goes before the channel.
    const auto both = std::make_shared<std::pair<Channel, IdHandle>>(channel, id);
    if (rdma_migrate_id(id.get(), channel.get()) != 0)
        throw Error{why_call_failed(Phase::accept, "move the request", errno)};
    return {both, id.get()};
}

void bind_id(const IdHandle& id, const Address& address)
{
    sockaddr_storage local = address.to_sockaddr();
    const bool bound = rdma_bind_addr(id.get(), reinterpret_cast<sockaddr*>(&local)) == 0;
    const int error = errno;
    // Loopback binds, but to no device, and would fail only later.
    if (bound && (id->verbs != nullptr || address.ip.is_wildcard())) return;
    if (bound || error == ENODEV) throw Error{why_not_served(address)};

    // A clash with a wildcard is EADDRNOTAVAIL, and so is an address of nobody's, and no free port.
    const bool ours =
        address.ip.is_wildcard() || !os::Machine::real()->interface_of(address).empty();
    if (error == EADDRNOTAVAIL && !ours) throw Error{os::not_local(address)};
    if (error == EADDRINUSE || (error == EADDRNOTAVAIL && address.port != 0))
        throw Error{os::port_in_use(address)};

    Failure failure = os::system_failure(Phase::setup, "use " + address.to_string(), error);
    if (error == EADDRNOTAVAIL) {
        failure.message += "; either net.ipv4.ip_local_port_range has no free port, or the address "
                           "is not ready, and the kernel does not say which";
    }
    if (error == EACCES && address.port != 0)
        failure.message += "; ports below 1024 need privilege";
    throw Error{failure};
}

int reject(const IdHandle& id, cep::Bytes data)
{
    return errno_of(rdma_reject(id.get(), data.data(), static_cast<std::uint8_t>(data.size())));
}

Address local_address(const IdHandle& id)
{
    return Address::from_sockaddr(*rdma_get_local_addr(id.get())).value_or(Address{});
}

Address peer_address(rdma_cm_id& id)
{
    return Address::from_sockaddr(*rdma_get_peer_addr(&id)).value_or(Address{});
}

} // namespace ndcm::ndi::rdmacm
