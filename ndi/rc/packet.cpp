#include <ndi/rc/packet.hpp>

#include <cep/big_endian.hpp>

namespace ndcm::ndi::rc {
namespace {

/// What an opcode says.
struct Shape {
    Kind kind = Kind::unsupported_request;
    bool first = true;
    bool last = true;
    bool immediate = false;
    bool invalidate = false;

    friend bool operator==(const Shape&, const Shape&) = default;

    [[nodiscard]] bool has_reth() const
    {
        return kind == Kind::read_request || (kind == Kind::write && first);
    }
    [[nodiscard]] bool has_aeth() const { return kind >= Kind::read_response && (first || last); }

    [[nodiscard]] std::size_t header_size() const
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

/// All but the opcode and the padding.
void layout(const auto& io, const Shape& shape, auto& packet)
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

} // namespace

Frame encode(const Packet& packet, std::size_t payload_size, PacketRoom buffer)
{
    const Shape shape{packet.kind, packet.first, packet.last, packet.immediate.has_value(),
                      packet.invalidate.has_value()};
    const std::size_t header = shape.header_size();
    const std::size_t pad = -payload_size % 4;
    const auto whole = buffer.first(header + payload_size + pad + icrc_size);
    std::ranges::fill(whole.first(header), std::byte{});
    std::ranges::fill(whole.last(pad + icrc_size), std::byte{});

    const cep::big_endian::Writer out{whole};
    out.number(0, 1, std::ranges::find(shapes, shape) - shapes.begin());
    out.bits(1, 5, 4, pad);
    out.number(2, 2, 0xffff); // The default partition.
    layout(out, shape, packet);
    return {whole, whole.subspan(header, payload_size)};
}

std::optional<Packet> decode(cep::Bytes bytes)
{
    if (bytes.size() < bth_size + icrc_size) return std::nullopt;
    const cep::big_endian::Reader in{bytes};
    std::size_t opcode = 0;
    std::size_t pad = 0;
    unsigned version = 0;
    unsigned partition = 0;
    in.number(0, 1, opcode);
    in.bits(1, 5, 4, pad);
    in.bits(1, 3, 0, version);
    in.bits(2, 14, 0, partition);
    if (opcode >= shapes.size() || version != 0 || partition != 0x7fff) return std::nullopt;

    const Shape& shape = shapes[opcode];
    const std::size_t overhead = shape.header_size() + pad + icrc_size;
    if (bytes.size() < overhead) return std::nullopt;

    Packet packet{shape.kind, shape.first, shape.last};
    if (shape.immediate) packet.immediate.emplace();
    if (shape.invalidate) packet.invalidate.emplace();
    layout(in, shape, packet);
    packet.payload = bytes.subspan(shape.header_size(), bytes.size() - overhead);
    return packet;
}

} // namespace ndcm::ndi::rc
