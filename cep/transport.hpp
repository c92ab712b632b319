// InfiniBand's transport packets, from the base transport header (BTH) to the invariant CRC (ICRC):
// the datagram that carries a MAD, and those of the reliable connection (RC). On RoCE v2 each is
// the payload of one UDP datagram. framing.hpp has what goes around them, and computes the ICRC.
#pragma once

#include <cep/wire.hpp>

#include <array>
#include <optional>

namespace ndcm::cep::transport {

/// Every packet begins with a BTH of this size,
inline constexpr std::size_t bth_size = 12;
/// and ends with an ICRC of this.
inline constexpr std::size_t icrc_size = 4;

/// Whether `packet` is a congestion notification packet (CNP).
constexpr bool is_congestion_notice(Bytes packet)
{
    return !packet.empty() && packet.front() == std::byte{0x81};
}

/// For a capture: the QP that is to slow down, if `head` is the start of a CNP.
[[nodiscard]] std::optional<Qpn> peek_congestion_notice(Bytes head);

// The management QP

/// BTH, datagram header, MAD and ICRC.
using CmPacket = std::array<std::byte, 280>;

/// Wraps a MAD for the management QP. No receiver checks `psn`. The ICRC is left at 0.
[[nodiscard]] CmPacket cm_packet(const wire::Mad& mad, Psn psn = {});

/// The MAD in `packet`, if that is a whole datagram for the management QP, in the default
/// partition. The ICRC is not checked.
[[nodiscard]] std::optional<Bytes> mad_in(Bytes packet);

/// For a capture: as much of the MAD as `head` has, which is the start of a packet in any
/// partition.
[[nodiscard]] std::optional<Bytes> peek_mad(Bytes head);

// The reliable connection

/// What a packet does. The responses come last.
enum class Kind : std::uint8_t {
    send,
    write,
    read_request,
    compare_swap,
    fetch_add,
    unsupported_request, ///< Any other RC opcode. It cannot be encoded.
    read_response,
    acknowledge, ///< NAKs too.
    atomic_acknowledge,
};

/// Whether it is the request for an atomic.
constexpr bool is_atomic(Kind kind)
{
    return kind == Kind::compare_swap || kind == Kind::fetch_add;
}

/// What a response says. The low 5 bits of the first two are credits and an RnrTimer.
enum class Syndrome : std::uint8_t {
    ack = 0x1f,
    receiver_not_ready = 0x20,
    sequence_error = 0x60,
    invalid_request = 0x61,
    access_error = 0x62,
    operational_error = 0x63,
};

/// `syndrome` without its credits or its timer, so that it equals an enumerator unless it is
/// reserved.
constexpr Syndrome kind_of(Syndrome syndrome)
{
    if (syndrome <= Syndrome::ack) return Syndrome::ack;
    return syndrome < Syndrome{0x40} ? Syndrome::receiver_not_ready : syndrome;
}

/// An RC packet. Members with no comment are the specification's fields.
struct Packet {
    Kind kind = Kind::send;
    bool first = true; ///< Of its message.
    bool last = true;  ///< Likewise.
    bool solicited = false;
    bool wants_ack = false;
    Qpn dest_qpn{};
    Psn psn{};

    RemoteAddress remote;                   ///< Of a read, an atomic, and a write's first packet.
    std::uint32_t message_length = 0;       ///< Of a read, and a write's first packet.
    Syndrome syndrome = Syndrome::ack;      ///< Of a response.
    std::uint32_t msn = 0;                  ///< Likewise.
    std::optional<std::uint32_t> immediate; ///< Of a last packet.
    std::optional<RemoteKey> invalidate;    ///< Of a send's last packet.
    std::uint64_t swap_or_add = 0;          ///< Of an atomic.
    std::uint64_t compare = 0;              ///< Likewise.
    std::uint64_t original = 0;             ///< Of an atomic's acknowledgement.

    Bytes payload; ///< Without the padding.

    /// Whether it is the request for an atomic.
    [[nodiscard]] bool is_atomic() const { return transport::is_atomic(kind); }
    /// Whether it is for the receiver's requester, and so has one of the receiver's own PSNs.
    [[nodiscard]] bool is_response() const { return kind >= Kind::read_response; }
};

/// No packet is larger.
inline constexpr std::size_t largest_packet = 4096 + 64;
/// Room for any packet.
using PacketRoom = std::span<std::byte, largest_packet>;

/// A packet in such room.
struct Encoded {
    std::span<std::byte> whole;   ///< With its ICRC, which is left at 0.
    std::span<std::byte> payload; ///< For the caller to fill.
};

/// Writes the headers and the padding. `packet` must be one that an opcode stands for, and
/// `payload_size` at most 4096. `packet.payload` is not used.
Encoded encode(const Packet& packet, std::size_t payload_size, PacketRoom room);

/// Empty unless `bytes` is a well-formed RC packet in the default partition. The ICRC is not
/// checked. The result's payload points into `bytes`.
[[nodiscard]] std::optional<Packet> decode(Bytes bytes);

/// The headers of an RC packet.
struct Headers {
    Packet packet;            ///< With no payload.
    std::size_t overhead = 0; ///< The bytes that are not payload: headers, padding and ICRC.
};

/// For a capture: reads `head`, which is the start of an RC packet in any partition. Empty if it
/// is none, or ends before the end of the BTH or of a syndrome. Other fields that are cut off are
/// 0.
[[nodiscard]] std::optional<Headers> peek(Bytes head);

/// How many packets, and so PSNs, a message of `length` bytes takes.
constexpr std::size_t packets_in(std::size_t length, Mtu mtu)
{
    return length == 0 ? 1 : (length - 1) / to_bytes(mtu) + 1;
}

} // namespace ndcm::cep::transport
