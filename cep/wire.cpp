#include <cep/wire.hpp>

#include <cep/detail/inlining.hpp>
#include <cep/detail/mad_layout.hpp>

namespace ndcm::cep::wire {
namespace {

using big_endian::Reader;
using big_endian::Writer;
using detail::attribute_of;
using detail::mad_header_size;

constexpr std::size_t sidr_req = 0x17;
constexpr std::size_t sidr_rep = 0x18;

struct Header {
    std::uint64_t tid = 0;
    std::size_t attribute = 0;
};

/// Empty unless `bytes` is a MAD of the CM, in the version that we speak.
inline std::optional<Header> header_of(Bytes bytes)
{
    if (bytes.size() != sizeof(Mad)) return std::nullopt;
    const Reader in{bytes};
    std::uint32_t signature = 0;
    Header header;
    in.number(0, 4, signature);
    in.number(8, 8, header.tid);
    in.number(16, 2, header.attribute);
    return signature == detail::mad_signature ? std::optional{header} : std::nullopt;
}

template <class Message>
std::optional<Packet> read(std::uint64_t tid, Bytes body)
{
    static constexpr Message blank{};
    std::optional<Packet> packet{std::in_place, tid, CommId{}, CommId{}, blank};
    detail::Ids ids;
    detail::layout(Reader{body}, ids, *std::get_if<Message>(&packet->body));
    packet->local_id = ids.local;
    packet->remote_id = ids.remote;
    return packet;
}

} // namespace

Mad encode(const Packet& packet)
{
    Mad mad;
    const detail::Ids ids{packet.tid, packet.local_id, packet.remote_id};
    std::visit([&](const auto& body) { detail::write_mad(mad, ids, body); }, packet.body);
    return mad;
}

NDCM_CEP_FLAT std::optional<Packet> decode(Bytes bytes)
{
    const std::optional<Header> header = header_of(bytes);
    if (!header) return std::nullopt;
    const Bytes body = bytes.subspan(mad_header_size);
    switch (header->attribute) {
    case attribute_of<Req>: return read<Req>(header->tid, body);
    case attribute_of<Mra>: return read<Mra>(header->tid, body);
    case attribute_of<Rej>: return read<Rej>(header->tid, body);
    case attribute_of<Rep>: return read<Rep>(header->tid, body);
    case attribute_of<Rtu>: return read<Rtu>(header->tid, body);
    case attribute_of<Dreq>: return read<Dreq>(header->tid, body);
    case attribute_of<Drep>: return read<Drep>(header->tid, body);
    default: return std::nullopt;
    }
}

std::optional<Mad> refuse_sidr(Bytes bytes)
{
    const std::optional<Header> header = header_of(bytes);
    if (!header || header->attribute != sidr_req) return std::nullopt;

    constexpr std::uint8_t unsupported = 1;
    const Bytes request = bytes.subspan(mad_header_size);
    Mad mad;
    const Writer out = detail::begin_mad(mad, header->tid, sidr_rep);
    out.data(0, 4, request.subspan(0, 4)); // The request's id.
    out.number(4, 1, unsupported);
    out.data(12, 8, request.subspan(8, 8)); // The service id.
    return mad;
}

} // namespace ndcm::cep::wire
