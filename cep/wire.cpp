#include <cep/wire.hpp>

#include <cep/detail/mad_layout.hpp>

namespace ndcm::cep::wire {
namespace {

using big_endian::Reader;
using big_endian::Writer;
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
    detail::Ids ids{tid};
    Message message;
    detail::layout(Reader{body}, ids, message);
    return std::optional<Packet>{std::in_place, tid, ids.local, ids.remote, message};
}

} // namespace

Mad encode(const Packet& packet)
{
    Mad mad;
    const detail::Ids ids{packet.tid, packet.local_id, packet.remote_id};
    std::visit([&](const auto& body) { detail::write_mad(mad, ids, body); }, packet.body);
    return mad;
}

std::optional<Packet> decode(Bytes bytes)
{
    static constexpr std::array readers{read<Req>, read<Mra>,  read<Rej>, read<Rep>,
                                        read<Rtu>, read<Dreq>, read<Drep>};
    const std::optional<Header> header = header_of(bytes);
    if (!header) return std::nullopt;
    const std::size_t index = header->attribute - detail::first_attribute;
    if (index >= readers.size()) return std::nullopt;
    return readers[index](header->tid, bytes.subspan(mad_header_size));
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
