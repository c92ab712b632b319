#include <cep/transport.hpp>

#include <cep/big_endian.hpp>
#include <cep/detail/inlining.hpp>

namespace ndcm::cep::transport {
namespace {

/// Either kind of membership, in the top bit, goes with it.
constexpr unsigned default_partition = 0x7fff;
constexpr std::size_t mad_offset = bth_size + 8;

/// The fields of a BTH that say what follows it.
struct Preamble {
    std::size_t opcode = 0;
    std::size_t pad = 0;
    unsigned version = 0;
    bool is_full_member = true;
    unsigned partition = default_partition;
};

inline void preamble_layout(const auto io, auto& preamble)
{
    io.number(0, 1, preamble.opcode);
    io.bits(1, 5, 4, preamble.pad);
    io.bits(1, 3, 0, preamble.version);
    io.bits(2, 7, 7, preamble.is_full_member);
    io.bits(2, 14, 0, preamble.partition);
}

/// `head` must hold a BTH.
inline Preamble preamble_of(Bytes head)
{
    Preamble preamble;
    preamble_layout(big_endian::Reader{head}, preamble);
    return preamble;
}

constexpr std::size_t datagram_send = 0x64;
constexpr std::uint32_t management_qpn = 1;
constexpr std::uint32_t management_qkey = 0x8001'0000;

/// What an opcode says.
struct Shape {
    Kind kind = Kind::unsupported_request;
    bool first = true;
    bool last = true;
    bool immediate = false;
    bool invalidate = false;

    /// Differs from shape to shape.
    [[nodiscard]] constexpr std::size_t key() const
    {
        return static_cast<std::size_t>(kind) << 4U | (first ? 8U : 0U) | (last ? 4U : 0U) |
               (immediate ? 2U : 0U) | (invalidate ? 1U : 0U);
    }

    [[nodiscard]] constexpr bool has_reth() const
    {
        return kind == Kind::read_request || (kind == Kind::write && first);
    }
    [[nodiscard]] constexpr bool has_aeth() const
    {
        return kind >= Kind::read_response && (first || last);
    }

    [[nodiscard]] constexpr std::size_t header_size() const
    {
        return bth_size + (has_reth() ? 16 : 0) + (has_aeth() ? 4 : 0) +
               (is_atomic(kind) ? 28 : 0) + (kind == Kind::atomic_acknowledge ? 8 : 0) +
               (immediate || invalidate ? 4 : 0);
    }
};

/// By opcode. The RC opcodes that are left out are requests that we do not serve.
constexpr auto shapes = [] {
    using enum Kind;
    std::array<Shape, 0x20> table{};
    for (const auto& [opcode, kind] : {std::pair{0x00U, send}, std::pair{0x06U, write}}) {
        table[opcode + 0] = {kind, true, false};
        table[opcode + 1] = {kind, false, false};
        table[opcode + 2] = {kind, false, true};
        table[opcode + 3] = {kind, false, true, true};
        table[opcode + 4] = {kind, true, true};
        table[opcode + 5] = {kind, true, true, true};
    }
    table[0x0c] = {read_request};
    table[0x0d] = {read_response, true, false};
    table[0x0e] = {read_response, false, false};
    table[0x0f] = {read_response, false, true};
    table[0x10] = {read_response};
    table[0x11] = {acknowledge};
    table[0x12] = {atomic_acknowledge};
    table[0x13] = {compare_swap};
    table[0x14] = {fetch_add};
    table[0x16] = {send, false, true, false, true};
    table[0x17] = {send, true, true, false, true};
    return table;
}();

/// By Shape::key(). A shape that no opcode stands for gets one that decode() refuses.
constexpr auto opcodes = [] {
    std::array<std::uint8_t, Shape{Kind::atomic_acknowledge, true, true, true, true}.key() + 1>
        table{};
    table.fill(shapes.size());
    for (std::uint8_t opcode = shapes.size(); opcode-- != 0;) table[shapes[opcode].key()] = opcode;
    return table;
}();

/// All but the Preamble.
void layout(const auto io, const Shape& shape, auto& packet)
{
    io.bits(1, 7, 7, packet.solicited);
    io.number(5, 3, packet.dest_qpn);
    io.bits(8, 7, 7, packet.wants_ack);
    io.number(9, 3, packet.psn);
    if (shape.has_reth() || is_atomic(shape.kind)) {
        io.number(12, 8, packet.remote.address);
        io.number(20, 4, packet.remote.key);
    }
    if (shape.has_reth()) io.number(24, 4, packet.message_length);
    if (is_atomic(shape.kind)) {
        io.number(24, 8, packet.swap_or_add);
        io.number(32, 8, packet.compare);
    }
    if (shape.kind == Kind::atomic_acknowledge) io.number(16, 8, packet.original);
    if (shape.has_aeth()) {
        io.number(12, 1, packet.syndrome);
        io.number(13, 3, packet.msn);
    }
    if (shape.immediate) io.number(shape.header_size() - 4, 4, *packet.immediate);
    if (shape.invalidate) io.number(shape.header_size() - 4, 4, *packet.invalidate);
}

/// `bytes` must hold the headers of `shape`.
void read_headers(Bytes bytes, const Shape& shape, Packet& packet)
{
    packet.kind = shape.kind;
    packet.first = shape.first;
    packet.last = shape.last;
    if (shape.immediate) packet.immediate.emplace();
    if (shape.invalidate) packet.invalidate.emplace();
    layout(big_endian::Reader{bytes}, shape, packet);
}

} // namespace

std::optional<Qpn> peek_congestion_notice(Bytes head)
{
    if (head.size() < bth_size || !is_congestion_notice(head)) return std::nullopt;
    Qpn qpn{};
    big_endian::Reader{head}.number(5, 3, qpn);
    return qpn;
}

CmPacket cm_packet(const wire::Mad& mad, Psn psn)
{
    constexpr Preamble preamble{.opcode = datagram_send};
    CmPacket packet;
    std::ranges::fill(std::span{packet}.first<mad_offset>(), std::byte{});
    std::ranges::fill(std::span{packet}.last<icrc_size>(), std::byte{});
    const big_endian::Writer out{packet};
    preamble_layout(out, preamble);
    out.number(5, 3, management_qpn);
    out.number(9, 3, psn);
    out.number(12, 4, management_qkey);
    out.number(17, 3, management_qpn); // The source.
    std::memcpy(&packet[mad_offset], mad.data(), mad.size());
    return packet;
}

NDCM_CEP_FLAT std::optional<Bytes> mad_in(Bytes packet)
{
    if (packet.size() != sizeof(CmPacket) || preamble_of(packet).partition != default_partition)
        return std::nullopt;
    return peek_mad(packet);
}

std::optional<Bytes> peek_mad(Bytes head)
{
    if (head.size() < mad_offset) return std::nullopt;
    const Preamble preamble = preamble_of(head);
    const big_endian::Reader in{head};
    std::uint32_t qpn = 0;
    std::uint32_t qkey = 0;
    in.number(5, 3, qpn);
    in.number(12, 4, qkey);
    if (preamble.opcode != datagram_send || preamble.version != 0 || qpn != management_qpn ||
        qkey != management_qkey)
        return std::nullopt;
    return head.subspan(mad_offset, std::min(head.size() - mad_offset, sizeof(wire::Mad)));
}

NDCM_CEP_FLAT Encoded encode(const Packet& packet, std::size_t payload_size, PacketRoom room)
{
    const Shape shape{packet.kind, packet.first, packet.last, packet.immediate.has_value(),
                      packet.invalidate.has_value()};
    const Preamble preamble{.opcode = opcodes[shape.key()], .pad = -payload_size % 4};
    const std::size_t header = shape.header_size();
    const auto whole = room.first(header + payload_size + preamble.pad + icrc_size);
    // The fields after the BTH leave no gaps.
    std::ranges::fill(whole.first<bth_size>(), std::byte{});
    std::ranges::fill(whole.last(preamble.pad + icrc_size), std::byte{});

    const big_endian::Writer out{whole};
    preamble_layout(out, preamble);
    layout(out, shape, packet);
    return {whole, whole.subspan(header, payload_size)};
}

NDCM_CEP_FLAT std::optional<Packet> decode(Bytes bytes)
{
    std::optional<Packet> packet; // Returned on every path, so that it is made in place.
    if (bytes.size() < bth_size) return packet;
    const Preamble preamble = preamble_of(bytes);
    if (preamble.opcode >= shapes.size() || preamble.version != 0 ||
        preamble.partition != default_partition)
        return packet;

    const Shape shape = shapes[preamble.opcode];
    const std::size_t header = shape.header_size();
    const std::size_t overhead = header + preamble.pad + icrc_size;
    if (bytes.size() < overhead) return packet;

    packet.emplace().payload = bytes.subspan(header, bytes.size() - overhead);
    read_headers(bytes, shape, *packet);
    return packet;
}

std::optional<Headers> peek(Bytes head)
{
    if (head.size() < bth_size) return std::nullopt;
    const Preamble preamble = preamble_of(head);
    if (preamble.opcode >= shapes.size() || preamble.version != 0) return std::nullopt;
    const Shape& shape = shapes[preamble.opcode];
    if (shape.has_aeth() && head.size() == bth_size) return std::nullopt;

    std::array<std::byte, Shape{Kind::fetch_add}.header_size()> longest{};
    std::copy_n(head.begin(), std::min(head.size(), longest.size()), longest.begin());
    Headers headers{.overhead = shape.header_size() + preamble.pad + icrc_size};
    read_headers(longest, shape, headers.packet);
    return headers;
}

} // namespace ndcm::cep::transport
