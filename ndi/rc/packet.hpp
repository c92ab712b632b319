// The packets of the reliable connection (RC), as values.
#pragma once

#include <cep/types.hpp>
#include <ndi/buffer.hpp>

#include <array>
#include <optional>

namespace ndcm::ndi::rc {

/// Every packet begins with a base transport header (BTH), and ends with an invariant CRC.
inline constexpr std::size_t bth_size = 12;
inline constexpr std::size_t icrc_size = 4;

enum class Kind : std::uint8_t {
    send,
    write,
    read_request,
    compare_swap,
    fetch_add,
    unsupported_request,
    read_response,
    acknowledge,
    atomic_acknowledge,
};

constexpr bool is_atomic(Kind kind)
{
    return kind == Kind::compare_swap || kind == Kind::fetch_add;
}

/// What an acknowledgement says. The low 5 bits of the first two are credits and an RNR timer.
enum class Syndrome : std::uint8_t {
    ack = 0x1f,
    receiver_not_ready = 0x20,
    sequence_error = 0x60,
    invalid_request = 0x61,
    access_error = 0x62,
    operational_error = 0x63,
};

struct Packet {
    Kind kind = Kind::send;
    bool first = true; // Of its message.
    bool last = true;
    bool solicited = false;
    bool wants_ack = false;
    cep::Qpn dest_qpn{};
    cep::Psn psn{};

    RemoteAddress remote; // Of a read request, an atomic, and a write's first packet.
    std::uint32_t message_length = 0;
    Syndrome syndrome = Syndrome::ack; // Of a response.
    std::uint32_t msn = 0;
    std::optional<std::uint32_t> immediate; // Of a last packet.
    std::optional<RemoteKey> invalidate;
    std::uint64_t swap_or_add = 0; // Of an atomic,
    std::uint64_t compare = 0;
    std::uint64_t original = 0; // and of its acknowledgement.

    cep::Bytes payload;

    [[nodiscard]] bool is_atomic() const { return rc::is_atomic(kind); }
    [[nodiscard]] bool is_response() const { return kind >= Kind::read_response; }
};

/// Room for any packet.
inline constexpr std::size_t largest_packet = 4096 + 64;
using PacketRoom = std::span<std::byte, largest_packet>;
using PacketBuffer = std::array<std::byte, largest_packet>;

/// A packet in such room.
struct Frame {
    std::span<std::byte> whole;   // With room for the ICRC. Empty if there is no packet.
    std::span<std::byte> payload; // For the caller to fill.
};

/// Writes the headers and the padding. `packet.payload` is not used.
Frame encode(const Packet& packet, std::size_t payload_size, PacketRoom buffer);

/// Empty unless `bytes` is a well-formed RC packet. The ICRC is not checked.
std::optional<Packet> decode(cep::Bytes bytes);

/// A PSN that never wraps. Only its low 24 bits travel.
using Sequence = std::uint64_t;

constexpr cep::Psn to_psn(Sequence sequence)
{
    return static_cast<cep::Psn>(sequence & 0xff'ffffU);
}

/// The sequence nearest to `near` that has this PSN. The default leaves room below for duplicates.
constexpr Sequence to_sequence(cep::Psn psn, Sequence near = Sequence{1} << 32U)
{
    constexpr Sequence half = 0x80'0000;
    return near - half + ((static_cast<Sequence>(psn) - near + half) & 0xff'ffffU);
}

/// How many packets, and so PSNs, a message takes.
constexpr std::size_t packets_in(std::size_t length, cep::Mtu mtu)
{
    return length == 0 ? 1 : (length - 1) / to_bytes(mtu) + 1;
}

} // namespace ndcm::ndi::rc
