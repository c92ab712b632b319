// RoCEv2 packets, from the base transport header (BTH) to the ICRC.
#pragma once

#include <cep/address.hpp>
#include <cep/types.hpp>
#include <cep/wire.hpp>
#include <ndi/rc/packet.hpp>

#include <boost/container/static_vector.hpp>

namespace ndcm::ndi::roce {

/// Where Linux and every adapter send all their packets.
inline constexpr std::uint16_t standard_port = 4791;

using rc::bth_size;
using rc::icrc_size;

/// Whether a path stays on this machine, where no peer is Linux or an adapter.
constexpr bool is_same_host(const cep::Path& path)
{
    return path.remote.ip.is_loopback() || path.remote.ip == path.local.ip;
}

/// BTH, datagram header, MAD and ICRC.
using CmPacket = std::array<std::byte, 280>;

/// Wraps a MAD for the management QP. The ICRC is left to seal().
CmPacket cm_packet(const cep::wire::Mad& mad, cep::Psn psn);

/// Whether it is a congestion notification packet (CNP).
inline bool is_congestion_notice(cep::Bytes packet)
{
    return !packet.empty() && packet.front() == std::byte{0x81};
}

/// The MAD in `packet`, if that is a datagram for the management QP.
std::optional<cep::Bytes> mad_in(cep::Bytes packet);

// The invariant CRC that ends every packet covers the IP and UDP headers. A socket neither shows
// those nor lets us write them, so they are rebuilt here as Linux sends them.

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
