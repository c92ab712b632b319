#include <cep/wire.hpp>

#include <cep/big_endian.hpp>
#include <cep/private_data.hpp>

namespace ndcm::cep::wire {
namespace {

using big_endian::Reader;
using big_endian::Writer;

constexpr std::size_t header_size = 24;
/// Base version 1, the CM's management class, class version 2, the method "send".
constexpr std::uint32_t signature = 0x01'07'02'03;
/// The REQ's attribute id. The others follow in the order of `Body`.
constexpr std::size_t first_attribute = 0x10;
constexpr std::size_t sidr_req = 0x17;
constexpr std::size_t sidr_rep = 0x18;
constexpr DataLimits max_data;

/// Writers see a message as const, and readers fill it in.
template <class T, class Message>
concept Is = std::same_as<std::remove_const_t<T>, Message>;

// The IP CM header has IPv4 addresses behind zeros, where a GID has them behind ::ffff.

void header_address(const auto& io, std::size_t offset, std::uint8_t ip_version, auto& ip)
{
    ip_version == 4 ? io.ipv4_address(offset + 12, ip) : io.address(offset, ip);
}

// Offsets count from the start of the body, whose first 8 bytes are the communication ids.

void layout(const auto& io, Is<Req> auto& req)
{
    io.number(8, 8, req.service_id);
    io.number(16, 8, req.ca_guid);
    io.number(32, 3, req.terms.qp.qpn);
    io.number(35, 1, req.terms.depths.resp_res);
    io.number(39, 1, req.terms.depths.init_depth);
    io.bits(43, 7, 3, req.remote_response_timeout);
    io.bits(43, 2, 1, req.transport);
    io.bits(43, 0, 0, req.flow_control);
    io.number(44, 3, req.terms.qp.psn);
    io.bits(47, 7, 3, req.local_response_timeout);
    io.bits(47, 2, 0, req.terms.retry_count);
    io.number(48, 2, req.pkey);
    io.bits(50, 7, 4, req.terms.mtu);
    io.bits(50, 2, 0, req.terms.rnr_retry);
    io.bits(51, 7, 4, req.max_cm_retries);
    io.bits(51, 3, 3, req.terms.qp.srq);
    io.number(52, 2, req.local_lid);
    io.number(54, 2, req.remote_lid);
    io.address(56, req.local_gid);
    io.address(72, req.remote_gid);
    io.bits(88, 23, 4, req.flow_label);
    io.number(92, 1, req.terms.traffic_class);
    io.number(93, 1, req.hop_limit);
    io.bits(94, 7, 4, req.service_level);
    io.bits(95, 7, 3, req.terms.ack_timeout);
    io.number(96, 2, req.alternate_lid);
    io.number(140, 1, req.ip.version);
    io.bits(141, 7, 4, req.ip.ip_version);
    io.number(142, 2, req.ip.source_port);
    header_address(io, 144, req.ip.ip_version, req.ip.source);
    header_address(io, 160, req.ip.ip_version, req.ip.destination);
    io.data(176, max_data.request, req.terms.data);
}

void layout(const auto& io, Is<Rep> auto& rep)
{
    io.number(12, 3, rep.terms.qp.qpn);
    io.number(20, 3, rep.terms.qp.psn);
    io.number(24, 1, rep.terms.depths.resp_res);
    io.number(25, 1, rep.terms.depths.init_depth);
    io.bits(26, 7, 3, rep.target_ack_delay);
    io.bits(26, 0, 0, rep.flow_control);
    io.bits(27, 7, 5, rep.terms.rnr_retry);
    io.bits(27, 4, 4, rep.terms.qp.srq);
    io.number(28, 8, rep.ca_guid);
    io.data(36, max_data.reply, rep.terms.data);
}

void layout(const auto& io, Is<Mra> auto& mra)
{
    io.bits(8, 7, 6, mra.subject);
    io.bits(9, 7, 3, mra.service_timeout);
}

void layout(const auto& io, Is<Rej> auto& rej)
{
    io.bits(8, 7, 6, rej.subject);
    io.bits(9, 7, 1, rej.info_length);
    io.number(10, 2, rej.terms.reason);
    io.number(12, 8, rej.ca_guid);
    io.data(84, max_data.reject, rej.terms.data);
}

void layout(const auto& io, Is<Dreq> auto& dreq)
{
    io.number(8, 3, dreq.remote_qpn);
}

void layout(const auto&, Is<Rtu> auto&) {}
void layout(const auto&, Is<Drep> auto&) {}

void layout(const auto& io, Is<Packet> auto& packet)
{
    io.number(0, 4, packet.local_id);
    // In a REQ these bytes offer vendor options, which we neither make nor take up.
    if (!std::holds_alternative<Req>(packet.body)) io.number(4, 4, packet.remote_id);
    std::visit([&](auto& body) { layout(io, body); }, packet.body);
}

struct Header {
    std::uint64_t tid = 0;
    std::size_t attribute = 0;
};

Mad mad_with(const Header& header)
{
    Mad mad{};
    const Writer out{mad};
    out.number(0, 4, signature);
    out.number(8, 8, header.tid);
    out.number(16, 2, header.attribute);
    return mad;
}

/// Empty unless `bytes` is a MAD of the CM, in the version that we speak.
std::optional<Header> header_of(Bytes bytes)
{
    if (bytes.size() != sizeof(Mad)) return std::nullopt;
    const Reader in{bytes};
    std::uint32_t found_signature = 0;
    Header header;
    in.number(0, 4, found_signature);
    in.number(8, 8, header.tid);
    in.number(16, 2, header.attribute);
    return found_signature == signature ? std::optional{header} : std::nullopt;
}

} // namespace

Mad encode(const Packet& packet)
{
    Mad mad = mad_with({packet.tid, first_attribute + packet.body.index()});
    layout(Writer{std::span{mad}.subspan(header_size)}, packet);
    return mad;
}

std::optional<Packet> decode(Bytes bytes)
{
    static constexpr std::array<Body, 7> blanks{Req{}, Mra{}, Rej{}, Rep{}, Rtu{}, Dreq{}, Drep{}};
    const std::optional<Header> header = header_of(bytes);
    if (!header || header->attribute - first_attribute >= blanks.size()) return std::nullopt;

    Packet packet{.tid = header->tid, .body = blanks[header->attribute - first_attribute]};
    layout(Reader{bytes.subspan(header_size)}, packet);
    return packet;
}

std::optional<Mad> refuse_sidr(Bytes bytes)
{
    const std::optional<Header> header = header_of(bytes);
    if (!header || header->attribute != sidr_req) return std::nullopt;

    constexpr std::uint8_t unsupported = 1;
    const Bytes request = bytes.subspan(header_size);
    Mad mad = mad_with({header->tid, sidr_rep});
    const Writer out{std::span{mad}.subspan(header_size)};
    out.data(0, 4, request.subspan(0, 4)); // The request's id.
    out.number(4, 1, unsupported);
    out.data(12, 8, request.subspan(8, 8)); // The service id.
    return mad;
}

} // namespace ndcm::cep::wire
