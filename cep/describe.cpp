#include <cep/describe.hpp>

#include <cep/detail/overloaded.hpp>
#include <cep/detail/text.hpp>

namespace ndcm::cep {
namespace {

using detail::hex;
using detail::Overloaded;

Bytes without_padding(Bytes data)
{
    while (!data.empty() && data.back() == std::byte{0}) data = data.first(data.size() - 1);
    return data;
}

std::string with_data(const std::string& text, Bytes data)
{
    return without_padding(data).empty() ? text : text + ", " + quote(data);
}

std::string_view cause_of(RejectReason reason)
{
    switch (reason) {
    case RejectReason::no_qp: return "its QP could not be set up";
    case RejectReason::no_resources: return "it has no room for the connection";
    case RejectReason::timeout: return "it gave up waiting";
    case RejectReason::invalid_comm_id: return "it no longer knows the connection";
    case RejectReason::invalid_service_id: return "nobody listens on that port";
    case RejectReason::invalid_transport: return "it does not offer that transport";
    case RejectReason::stale_connection: return "it holds an older connection to that QP";
    case RejectReason::invalid_gid: return "the addresses in the request are not the path's";
    case RejectReason::invalid_alternate_gid: return "it cannot use the alternate path";
    case RejectReason::invalid_mtu: return "it cannot use that path MTU";
    case RejectReason::insufficient_resp_res: return "it cannot serve that many reads";
    case RejectReason::consumer: return "consumer reject";
    }
    return "its connection manager refused";
}

} // namespace

std::string_view name(State state)
{
    switch (state) {
    case State::idle: return "idle";
    case State::req_pending: return "req_pending";
    case State::req_sent: return "req_sent";
    case State::req_rcvd: return "req_rcvd";
    case State::rep_pending: return "rep_pending";
    case State::rep_sent: return "rep_sent";
    case State::rep_rcvd: return "rep_rcvd";
    case State::rtu_pending: return "rtu_pending";
    case State::established: return "established";
    case State::dreq_sent: return "dreq_sent";
    case State::dreq_rcvd: return "dreq_rcvd";
    case State::closed: return "closed";
    }
    return "?";
}

std::string_view name(Ending ending)
{
    switch (ending) {
    case Ending::none: return "none";
    case Ending::disconnected: return "disconnected";
    case Ending::peer_disconnected: return "peer_disconnected";
    case Ending::rejected: return "rejected";
    case Ending::peer_rejected: return "peer_rejected";
    case Ending::mtu_too_large: return "mtu_too_large";
    case Ending::reply_too_greedy: return "reply_too_greedy";
    case Ending::timed_out: return "timed_out";
    case Ending::qp_failed: return "qp_failed";
    case Ending::destroyed: return "destroyed";
    }
    return "?";
}

std::string_view name(Notice notice)
{
    switch (notice) {
    case Notice::request: return "request";
    case Notice::reply: return "reply";
    case Notice::established: return "established";
    case Notice::closed: return "closed";
    case Notice::disconnect: return "disconnect";
    }
    return "?";
}

std::string_view name(Side side)
{
    return side == Side::active ? "active" : "passive";
}

std::string_view name(Handshake handshake)
{
    return handshake == Handshake::ib ? "ib" : "iwarp";
}

std::string_view name(wire::Subject subject)
{
    switch (subject) {
    case wire::Subject::req: return "req";
    case wire::Subject::rep: return "rep";
    case wire::Subject::other: return "other";
    }
    return "?";
}

std::string_view name(transport::Kind kind)
{
    using enum transport::Kind;
    switch (kind) {
    case send: return "send";
    case write: return "write";
    case read_request: return "read_request";
    case compare_swap: return "compare_swap";
    case fetch_add: return "fetch_add";
    case unsupported_request: return "unsupported_request";
    case read_response: return "read_response";
    case acknowledge: return "acknowledge";
    case atomic_acknowledge: return "atomic_acknowledge";
    }
    return "?";
}

std::string_view name(transport::Syndrome syndrome)
{
    using enum transport::Syndrome;
    switch (transport::kind_of(syndrome)) {
    case ack: return "ACK";
    case receiver_not_ready: return "RNR NAK";
    case sequence_error: return "NAK (sequence error)";
    case invalid_request: return "NAK (invalid request)";
    case access_error: return "NAK (remote access error)";
    case operational_error: return "NAK (remote operational error)";
    }
    return "NAK (reserved code)";
}

std::string_view name(framing::Protocol protocol)
{
    switch (protocol) {
    case framing::Protocol::roce_v2: return "RoCE v2";
    case framing::Protocol::roce_v1: return "RoCE v1";
    case framing::Protocol::infiniband: return "InfiniBand";
    }
    return "?";
}

std::string_view name(QpState state)
{
    switch (state) {
    case QpState::reset: return "RESET";
    case QpState::init: return "INIT";
    case QpState::rtr: return "RTR";
    case QpState::rts: return "RTS";
    case QpState::error: return "ERROR";
    }
    return "?";
}

std::string_view name(const wire::Body& body)
{
    static constexpr std::array<std::string_view, std::variant_size_v<wire::Body>> names{
        "REQ", "MRA", "REJ", "REP", "RTU", "DREQ", "DREP"};
    return names[body.index()];
}

std::string quote(Bytes data)
{
    std::string text = "\"";
    for (const std::byte byte : without_padding(data)) {
        const auto code = std::to_integer<std::uint32_t>(byte);
        if (code == '"' || code == '\\') text += '\\';
        if (code >= ' ' && code <= '~') {
            text += static_cast<char>(code);
        } else {
            text += "\\x" + hex(code, 2);
        }
    }
    return text + '"';
}

std::string describe(Depths depths)
{
    return "init_depth " + std::to_string(depths.init_depth) + ", resp_res " +
           std::to_string(depths.resp_res);
}

std::string describe(RejectReason reason)
{
    return std::string{cause_of(reason)} + " (reason " +
           std::to_string(static_cast<unsigned>(reason)) + ")";
}

std::string describe(const QpAttributes& qp)
{
    std::string text = "QP -> " + std::string{name(qp.state)};
    if (qp.state == QpState::rtr) {
        text += ": max_dest_rd_atomic " + std::to_string(qp.max_dest_rd_atomic) + ", peer QP " +
                describe(qp.dest_qpn) + ", MTU " + describe(qp.path_mtu);
    } else if (qp.state == QpState::rts) {
        text += ": max_rd_atomic " + std::to_string(qp.max_rd_atomic) + ", retry_cnt " +
                std::to_string(qp.retry_cnt) + ", rnr_retry " + std::to_string(qp.rnr_retry);
    }
    return text;
}

std::string describe(const Message& message)
{
    return std::visit(
        Overloaded{
            [](const Req& req) { return with_data("REQ " + describe(req.depths), req.data); },
            [](const Rep& rep) { return with_data("REP " + describe(rep.depths), rep.data); },
            [](const Rej& rej) { return with_data("REJ " + describe(rej.reason), rej.data); },
            [](const Rtu&) { return std::string{"RTU"}; },
            [](Dreq) { return std::string{"DREQ"}; },
            [](Drep) { return std::string{"DREP"}; },
        },
        message);
}

std::string describe(const wire::Packet& packet)
{
    return std::visit(
        [&](const auto& body) {
            if constexpr (requires { body.terms; }) {
                return describe(Message{body.terms});
            } else {
                return std::string{name(packet.body)};
            }
        },
        packet.body);
}

} // namespace ndcm::cep
