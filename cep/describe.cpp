#include <cep/describe.hpp>

#include <cep/detail/overloaded.hpp>

#include <ostream>

namespace ndcm::cep {
namespace {

using detail::Overloaded;

std::string hex(std::uint32_t value, unsigned digits)
{
    std::string text;
    while (digits-- > 0) text += "0123456789abcdef"[value >> (4 * digits) & 15U];
    return text;
}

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
        text += ": max_dest_rd_atomic " + std::to_string(qp.max_dest_rd_atomic) + ", peer QP 0x" +
                hex(static_cast<std::uint32_t>(qp.dest_qpn), 6) + ", MTU " +
                std::to_string(to_bytes(qp.path_mtu));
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

std::ostream& operator<<(std::ostream& out, State state)
{
    return out << name(state);
}

std::ostream& operator<<(std::ostream& out, Ending ending)
{
    return out << name(ending);
}

std::ostream& operator<<(std::ostream& out, Notice notice)
{
    return out << name(notice);
}

std::ostream& operator<<(std::ostream& out, QpState state)
{
    return out << name(state);
}

std::ostream& operator<<(std::ostream& out, Depths depths)
{
    return out << describe(depths);
}

} // namespace ndcm::cep
