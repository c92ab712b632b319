// What the kernel's IP stack knows: addresses, interfaces and routes. Nothing here sends a packet.
#pragma once

#include <cep/types.hpp>
#include <ndi/address.hpp>
#include <ndi/os/system.hpp>

namespace ndcm::ndi::os {

struct Interface {
    Address address;
    std::string name;
    bool up = false;
};

/// One entry for each address of this machine.
std::vector<Interface> interfaces();

/// The path MTU that the interface's own MTU allows.
cep::Mtu mtu_of(const std::string& interface);

/// The first 6 bytes of its link address.
std::array<std::uint8_t, 6> link_address_of(const std::string& interface);

/// Whether it is up and has a carrier.
bool is_running(const std::string& interface);

/// A socket that becomes readable when an interface or an address changes. Throws.
Descriptor open_network_changes();

/// Reads all that such a socket has.
void discard_network_changes(const Descriptor& socket);

bool has_ipv6();

/// The addresses of the host with that name, best first and with port 0. It blocks. Throws.
std::vector<Address> look_up(const std::string& host);

/// Whether `address` stands for many hosts: multicast, or a broadcast, that of a subnet too.
bool is_group(const Address& address);

struct Route {
    Address source;
    cep::Mtu mtu = cep::Mtu::b256;
};

/// Throws if `peer` is a wildcard or multicast, or of another family than `source`.
void check_destination(const Address& peer, const std::optional<Address>& source);

/// How packets would go to `peer`. Throws if they cannot, or if `peer` is no single host.
Route route_to(const Address& peer, const std::optional<Address>& source = {});

/// A non-blocking UDP socket of the family of `address`.
Descriptor udp_socket(const Address& address);

/// Binds, or throws an error that names the cause.
void bind_socket(const Descriptor& socket, const Address& address);

Address local_address(const Descriptor& socket);

} // namespace ndcm::ndi::os
