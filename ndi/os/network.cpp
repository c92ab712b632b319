#include <ndi/os/network.hpp>

#include <ndi/os/errors.hpp>

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <memory>

namespace ndcm::ndi::os {
namespace {

/// Linux leaves this much of a link's MTU for the IP, UDP and RoCE headers.
constexpr std::size_t header_room = 96;

cep::Mtu path_mtu_within(int link_mtu)
{
    auto mtu = cep::Mtu::b4096;
    while (mtu != cep::Mtu::b256 && std::cmp_greater(to_bytes(mtu) + header_room, link_mtu))
        mtu = static_cast<cep::Mtu>(static_cast<int>(mtu) - 1);
    return mtu;
}

bool is_multicast(const cep::IpAddress& ip)
{
    return ip.is_v4() ? ip.bytes[12] >> 4U == 0xe : ip.bytes[0] == 0xff;
}

/// Returns an errno. Connecting a UDP socket only looks up the route.
int connect_socket(const Descriptor& socket, const Address& peer)
{
    const sockaddr_storage target = peer.to_sockaddr();
    const auto* address = reinterpret_cast<const sockaddr*>(&target);
    return ::connect(socket.get(), address, sizeof target) == 0 ? 0 : errno;
}

/// All zero if there is no such interface.
ifreq ask_interface(const std::string& interface, unsigned long question)
{
    ifreq request{};
    interface.copy(request.ifr_name, IFNAMSIZ - 1);
    const Descriptor socket = udp_socket({{cep::IpAddress::v4(0, 0, 0, 0)}});
    return ioctl(socket.get(), question, &request) == 0 ? request : ifreq{};
}

Failure no_single_host(const Address& peer)
{
    return failure(Errc::bad_address, Phase::address,
                   "{} names no single host; give the peer's own, as in localhost:7471", peer);
}

} // namespace

std::vector<Interface> interfaces()
{
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) fail_with_errno("list the network interfaces");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, freeifaddrs};

    std::vector<Interface> result;
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr) continue;
        const std::string_view label = entry->ifa_name; // An alias is labelled "eth0:1".
        if (const auto address = Address::from_sockaddr(*entry->ifa_addr)) {
            result.push_back({*address, std::string{label.substr(0, label.find(':'))},
                              (entry->ifa_flags & IFF_UP) != 0});
        }
    }
    return result;
}

cep::Mtu mtu_of(const std::string& interface)
{
    return path_mtu_within(ask_interface(interface, SIOCGIFMTU).ifr_mtu);
}

std::array<std::uint8_t, 6> link_address_of(const std::string& interface)
{
    std::array<std::uint8_t, 6> address{};
    std::copy_n(ask_interface(interface, SIOCGIFHWADDR).ifr_hwaddr.sa_data, 6, address.begin());
    return address;
}

bool is_running(const std::string& interface)
{
    return (ask_interface(interface, SIOCGIFFLAGS).ifr_flags & IFF_RUNNING) != 0;
}

Descriptor open_network_changes()
{
    Descriptor socket{::socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)};
    const sockaddr_nl groups{.nl_family = AF_NETLINK,
                             .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
    if (socket.get() < 0 ||
        ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0)
        fail_with_errno("watch the network interfaces");
    return socket;
}

void discard_network_changes(const Descriptor& socket)
{
    // ENOBUFS only says that there were more.
    while (recv(socket.get(), nullptr, 0, MSG_TRUNC) > 0 || errno == ENOBUFS) errno = 0;
}

bool has_ipv6()
{
    const Descriptor socket{::socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
    if (socket.get() < 0 && is_shortage(errno)) fail_with_errno("open a UDP socket");
    return socket.get() >= 0;
}

bool is_group(const Address& address)
{
    if (is_multicast(address.ip) || address.ip == cep::IpAddress::v4(255, 255, 255, 255))
        return true;
    if (!address.ip.is_v4()) return false;

    // Only the routing table knows a subnet's broadcast address, and lets no socket use it unasked.
    const Descriptor probe = udp_socket(address);
    const int on = 1;
    return connect_socket(probe, address) == EACCES &&
           setsockopt(probe.get(), SOL_SOCKET, SO_BROADCAST, &on, sizeof on) == 0 &&
           connect_socket(probe, address) == 0;
}

void check_destination(const Address& peer, const std::optional<Address>& source)
{
    // Linux would take the wildcard for this host.
    if (peer.ip.is_wildcard() || is_multicast(peer.ip)) throw Error{no_single_host(peer)};
    if (source && source->ip.is_v4() != peer.ip.is_v4()) {
        throw Error{failure(Errc::bad_address, Phase::route,
                            "cannot reach {} from {}: one is IPv4 and the other IPv6", peer,
                            source->host())};
    }
}

Route route_to(const Address& peer, const std::optional<Address>& source)
{
    check_destination(peer, source);
    const Descriptor probe = udp_socket(peer);
    if (source) bind_socket(probe, source->with_port(0));
    if (const int error = connect_socket(probe, peer); error != 0) {
        throw Error{is_group(peer)
                        ? no_single_host(peer)
                        : unreachable(Phase::route, peer, error == EINVAL ? ENETUNREACH : error)};
    }

    const bool v4 = peer.ip.is_v4();
    int mtu = 0;
    socklen_t size = sizeof mtu;
    if (getsockopt(probe.get(), v4 ? SOL_IP : SOL_IPV6, v4 ? IP_MTU : IPV6_MTU, &mtu, &size) != 0)
        fail_with_errno("read the route's MTU");
    return {local_address(probe).with_port(0), path_mtu_within(mtu)};
}

Descriptor udp_socket(const Address& address)
{
    const int family = address.ip.is_v4() ? AF_INET : AF_INET6;
    Descriptor socket{::socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (socket.get() < 0) fail_with_errno("open a UDP socket");
    return socket;
}

void bind_socket(const Descriptor& socket, const Address& address)
{
    const sockaddr_storage local = address.to_sockaddr();
    if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&local), sizeof local) == 0) return;

    const int error = errno;
    if (error == EADDRINUSE) throw Error{port_in_use(address)};
    if (error == EADDRNOTAVAIL || error == ENODEV) throw Error{not_local(address)};
    Failure failure = system_failure(Phase::setup, "use " + address.to_string(), error);
    if (error == EACCES && address.port != 0 && address.port < 1024)
        failure.message += "; ports below 1024 need privilege";
    throw Error{failure};
}

Address local_address(const Descriptor& socket)
{
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    if (getsockname(socket.get(), address, &size) != 0) fail_with_errno("read a socket's address");
    return Address::from_sockaddr(*address).value_or(Address{});
}

} // namespace ndcm::ndi::os
