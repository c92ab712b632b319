// The invariant CRC that ends every packet. It covers the IP and UDP headers, which a socket
// neither shows nor lets us write, so they are rebuilt here as Linux sends them.
#pragma once

#include <cep/address.hpp>
#include <cep/types.hpp>

#include <boost/container/static_vector.hpp>

namespace ndcm::ndi::roce {

using IpAndUdpHeaders = boost::container::static_vector<std::byte, 48>;

/// The headers of a datagram of `size` bytes from an unconnected socket that forbids
/// fragmentation, which is what makes the IPv4 id 0. The checksums are left at 0.
IpAndUdpHeaders headers_of(const cep::Address& source, const cep::Address& destination,
                           std::size_t size, std::uint8_t traffic_class);

/// Fills in the last 4 bytes of `packet`, which must hold at least a BTH and an ICRC.
void seal(const cep::Address& source, const cep::Address& destination, std::span<std::byte> packet);

/// Whether `packet` is long enough and its ICRC right. The IPv4 id is unknown and may be any, which
/// leaves 16 bits of the check.
bool is_intact(const cep::Address& source, const cep::Address& destination, cep::Bytes packet);

} // namespace ndcm::ndi::roce
