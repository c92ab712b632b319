// Where each field of each message lies in a MAD.
#pragma once

#include <cep/big_endian.hpp>
#include <cep/private_data.hpp>
#include <cep/wire.hpp>

namespace ndcm::cep::detail {

inline constexpr std::size_t mad_header_size = 24;
/// Base version 1, the CM's management class, class version 2, the method "send".
inline constexpr std::uint32_t mad_signature = 0x01'07'02'03;
/// The REQ's attribute id is 0x10, and the others follow in the order of `wire::Body`.
template <class Body>
inline constexpr std::size_t attribute_of = 0x10 + wire::Body{Body{}}.index();
inline constexpr DataLimits mad_data;

/// Writers see a message as const, and readers fill it in.
template <class T, class Message>
concept Is = std::same_as<std::remove_const_t<T>, Message>;

// The IP CM header has IPv4 addresses behind zeros, where a GID has them behind ::ffff.

inline void header_address(const auto io, std::size_t offset, std::uint8_t ip_version, auto& ip)
{
    ip_version == 4 ? io.ipv4_address(offset + 12, ip) : io.address(offset, ip);
}

// `io` is a copy, as one behind a reference would be loaded again after each byte written.
// Offsets count from the start of the body, whose first 8 bytes are the communication ids.

inline void layout(const auto io, Is<wire::Req> auto& req)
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
    io.data(176, mad_data.request, req.terms.data);
}

inline void layout(const auto io, Is<wire::Rep> auto& rep)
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
    io.data(36, mad_data.reply, rep.terms.data);
}

inline void layout(const auto io, Is<wire::Mra> auto& mra)
{
    io.bits(8, 7, 6, mra.subject);
    io.bits(9, 7, 3, mra.service_timeout);
}

inline void layout(const auto io, Is<wire::Rej> auto& rej)
{
    io.bits(8, 7, 6, rej.subject);
    io.bits(9, 7, 1, rej.info_length);
    io.number(10, 2, rej.terms.reason);
    io.number(12, 8, rej.ca_guid);
    io.data(84, mad_data.reject, rej.terms.data);
}

inline void layout(const auto io, Is<wire::Dreq> auto& dreq)
{
    io.number(8, 3, dreq.remote_qpn);
}

inline void layout(const auto, Is<wire::Rtu> auto&) {}
inline void layout(const auto, Is<wire::Drep> auto&) {}

/// What a wire::Packet has besides its body.
struct Ids {
    std::uint64_t tid = 0;
    CommId local{};
    CommId remote{};
};

template <class Body>
inline void layout(const auto io, Is<Ids> auto& ids, Body& body)
{
    io.number(0, 4, ids.local);
    // In a REQ these bytes offer vendor options, which we neither make nor take up.
    if constexpr (!Is<Body, wire::Req>) io.number(4, 4, ids.remote);
    layout(io, body);
}

/// Clears `mad`, and writes its header. Returns the writer of its body.
inline big_endian::Writer begin_mad(wire::Mad& mad, std::uint64_t tid, std::size_t attribute)
{
    // Pieces become plain stores. The whole would take a string instruction, which is slow to
    // start.
    constexpr std::size_t piece = 64;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < mad.size(); at += piece) std::memset(&mad[at], 0, piece);

    const big_endian::Writer out{mad};
    out.number(0, 4, mad_signature);
    out.number(8, 8, tid);
    out.number(16, 2, attribute);
    return big_endian::Writer{std::span{mad}.subspan(mad_header_size)};
}

/// As wire::encode(), but in place, for a body whose type is known.
template <class Body>
void write_mad(wire::Mad& mad, const Ids& ids, const Body& body)
{
    layout(begin_mad(mad, ids.tid, attribute_of<Body>), ids, body);
}

} // namespace ndcm::cep::detail
