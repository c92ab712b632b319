// What carries a transport packet: UDP, IP and Ethernet, or InfiniBand's own headers. Also the
// invariant CRC (ICRC), which covers a part of them.
#pragma once

#include <cep/transport.hpp>

namespace ndcm::cep::framing {

/// The UDP port to which Linux and every adapter send all their RoCE v2 packets.
inline constexpr std::uint16_t standard_port = 4791;

/// The path for Manager::receive(), of a datagram that came along `path`. A peer that sends to the
/// standard port expects its answers there too. It varies its own port only to spread flows.
[[nodiscard]] constexpr Path answering(Path path)
{
    if (path.local.port == standard_port) path.remote.port = standard_port;
    return path;
}

/// Continues `crc`, which is 0 at first, over `bytes`. It is Ethernet's CRC-32, as zlib's crc32().
using Crc32 = std::uint32_t (*)(std::uint32_t crc, const std::uint8_t* bytes, std::size_t size);

/// The Crc32 that is used unless you supply one. It is small, and fast enough for MADs.
[[nodiscard]] std::uint32_t crc32(std::uint32_t crc, const std::uint8_t* bytes, std::size_t size);

// On a UDP socket, which neither shows the IP header nor lets us write it

/// Fills in the ICRC of `packet`, which must have room for a BTH and an ICRC. On IPv4 it is right
/// for id 0 with "don't fragment". Linux sends that from an unconnected socket with IP_PMTUDISC_DO.
void seal(const Address& source, const Address& destination, std::span<std::byte> packet,
          Crc32 crc = crc32);

/// Whether `packet` is long enough and its ICRC right. The IPv4 id may be any, which leaves 16 bits
/// of the check.
[[nodiscard]] bool is_intact(const Address& source, const Address& destination, Bytes packet,
                             Crc32 crc = crc32);

// In whole frames

/// An Ethernet address.
using Mac = std::array<std::uint8_t, 6>;

/// Where a frame comes from and goes to.
struct Route {
    Mac source_mac{};
    Mac destination_mac{};
    std::optional<std::uint16_t> vlan{}; ///< The tag: 3 bits of priority, one flag, and the id.
    Address source{};                    ///< The ports are UDP's. Without IP it is a GID, if any.
    Address destination{};
    std::uint8_t traffic_class = 0;
};

/// The most that write_ethernet() puts around a packet.
inline constexpr std::size_t most_overhead = 18 + 40 + 8;

/// Writes a RoCE v2 frame with a copy of `packet` into `room`, and fills in its ICRC. Returns the
/// frame, which has no FCS. Empty if it does not fit, if `packet` has no room for a BTH and an
/// ICRC, or if only one address is IPv4.
[[nodiscard]] std::span<std::byte> write_ethernet(const Route& route, Bytes packet,
                                                  std::span<std::byte> room, Crc32 crc = crc32);

/// What lies below the transport.
enum class Protocol : std::uint8_t { roce_v2, roce_v1, infiniband };

/// A frame that was read. Its views point into that frame.
struct Frame {
    Protocol protocol = Protocol::roce_v2; ///< Any UDP datagram passes for v2: check the port.
    Route route{};                         ///< With several VLAN tags, it has the outermost.
    std::uint16_t source_lid = 0;          ///< On InfiniBand.
    std::uint16_t destination_lid = 0;     ///< Likewise.
    Bytes headers{};                       ///< IP and UDP, or the global routing header (GRH).
    Bytes packet{};                        ///< From the BTH on, without Ethernet's padding.
    std::size_t size = 0; ///< The packet's, by the headers. It is more if the frame was cut short.
};

/// Reads an Ethernet frame, which is untrusted. Empty unless it has RoCE v1's header, or whole IP
/// and UDP headers as RoCE v2 has them: no options, extension headers or fragments.
[[nodiscard]] std::optional<Frame> read_ethernet(Bytes frame);

/// Likewise for what follows an EtherType of `type`.
[[nodiscard]] std::optional<Frame> read_after_ether_type(std::uint16_t type, Bytes rest);

/// Likewise for an IPv4 or IPv6 packet.
[[nodiscard]] std::optional<Frame> read_ip(Bytes bytes);

/// Likewise for an InfiniBand packet, from its local routing header (LRH) on.
[[nodiscard]] std::optional<Frame> read_infiniband(Bytes bytes);

/// What lies inside a frame's VLAN tags.
struct Untagged {
    std::uint16_t type = 0; ///< The EtherType. It is a tag's own if that tag is cut off.
    Bytes rest{};
    std::optional<std::uint16_t> vlan{}; ///< The outermost tag.
};

/// Skips any tags in `rest`, which follows an EtherType of `type`.
[[nodiscard]] Untagged skip_tags(std::uint16_t type, Bytes rest);

/// Whether a frame is RoCE, is whole, and has the right ICRC.
[[nodiscard]] bool is_intact(const Frame& frame, Crc32 crc = crc32);

/// The MAD in a frame, for Manager::receive(). Empty unless the frame is intact RoCE v2 to the
/// standard port, and for the management QP.
[[nodiscard]] std::optional<Bytes> mad_in(const Frame& frame, Crc32 crc = crc32);

} // namespace ndcm::cep::framing
