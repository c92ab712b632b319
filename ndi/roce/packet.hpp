// RoCEv2 packets, from the base transport header (BTH) to the ICRC.
#pragma once

#include <cep/wire.hpp>
#include <ndi/rc/packet.hpp>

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

/// Wraps a MAD for the management QP. The ICRC is left to the socket.
CmPacket cm_packet(const cep::wire::Mad& mad, cep::Psn psn);

/// Whether it is a congestion notification packet (CNP).
inline bool is_congestion_notice(cep::Bytes packet)
{
    return !packet.empty() && packet.front() == std::byte{0x81};
}

/// The MAD in `packet`, if that is a datagram for the management QP.
std::optional<cep::Bytes> mad_in(cep::Bytes packet);

} // namespace ndcm::ndi::roce
