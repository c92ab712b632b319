#pragma once

#include <cep/address.hpp>

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct sockaddr;
struct sockaddr_storage;

namespace ndcm::ndi {

/// An IP address and a port, with the conversions that need an operating system.
struct Address : cep::Address {
    /// The wildcard `::`, with port 0.
    Address() = default;

    /// The same address.
    Address(const cep::Address& address) : cep::Address{address} {}

    /// Reads an address that has no host name in it: "192.0.2.1:7471", "[::1]:7471", "::1",
    /// "fe80::1%eth0". A missing port is 0. ":7471", "*:7471" and "7471" mean the wildcard.
    /// @throws Error with Errc::bad_address.
    [[nodiscard]] static Address parse(std::string_view text);

    /// From a sockaddr_in or sockaddr_in6, such as `*endpoint.data()` of an Asio endpoint. Empty
    /// for any other family.
    [[nodiscard]] static std::optional<Address> from_sockaddr(const sockaddr& address);

    /// As a sockaddr_in or sockaddr_in6.
    [[nodiscard]] sockaddr_storage to_sockaddr() const;

    /// The same host with another port.
    [[nodiscard]] Address with_port(std::uint16_t other) const { return {{ip, other, scope}}; }

    /// The host alone: "192.0.2.1", "fe80::1%eth0".
    [[nodiscard]] std::string host() const;

    /// What parse() reads: "192.0.2.1:7471", "[::1]:7471", or host() if the port is 0.
    [[nodiscard]] std::string to_string() const;
};

/// Prints to_string().
std::ostream& operator<<(std::ostream& out, const Address& address);

/// Like Address::parse(), but also takes a host name, and gives all its addresses, best first.
/// With a name it blocks; Connector looks names up without blocking.
/// @throws Error with Errc::bad_address or Errc::name_not_found.
[[nodiscard]] std::vector<Address> resolve(std::string_view text);

} // namespace ndcm::ndi
