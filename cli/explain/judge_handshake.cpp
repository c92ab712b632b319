// What the CM messages up to the RTU say.
#include <cli/explain/verdict.hpp>

#include <cep/describe.hpp>

#include <fmt/format.h>

namespace ndcm::cli::explain {
namespace {

using cep::RejectReason;
using cep::Side;

/// An application that takes longer than this to answer is called slow.
constexpr std::chrono::seconds slow{1};

constexpr std::string_view loss_advice = "look for packet loss, a busy host, or a round trip that "
                                         "is longer than the first wait before a retry";

/// Whether the reply takes more reads than the request offered to serve.
bool is_greedy(const Connection& connection)
{
    const auto& [request, reply] = std::tie(connection.request, connection.reply);
    return request && request->depths && reply && reply->depths &&
           reply->depths->init_depth > request->depths->resp_res;
}

std::string both_depths(const Connection& connection)
{
    return fmt::format(
        "{} offered to serve {} at once, and {} replied that it will have {} in flight",
        connection[Side::active].name(), counted(connection.request->depths->resp_res, "read"),
        connection[Side::passive].name(), connection.reply->depths->init_depth);
}

constexpr std::string_view depths_advice =
    "have the server accept with an init_depth no greater than the request's resp_res, or raise "
    "the client's resp_res";

Finding judge_reject(const Connection& connection)
{
    const Message& reject = *connection.reject;
    const std::string rejecter = connection[connection.rejecter].name();
    const std::string cause = reject.reason ? describe(*reject.reason) : "the reason was cut off";
    const std::string data = reject.data ? cep::quote(*reject.data) : "\"\"";
    const bool of_reply = connection.rejecter == Side::active && connection.are_roles_known;
    const std::string message =
        fmt::format("{} rejected the {}: {}{}", rejecter,
                    connection.was_established || !connection.are_roles_known ? "connection"
                    : of_reply                                                ? "reply"
                                                                              : "request",
                    cause, data == "\"\"" ? "" : ", with private data " + data);
    const auto failure = [&](std::string_view code, std::string_view advice,
                             const std::string& more = {}) {
        return Finding{Outcome::failed, code, message + more, std::string{advice}};
    };

    const RejectReason reason = reject.reason.value_or(RejectReason::consumer);
    if (reason == RejectReason::invalid_service_id)
        return failure("no_listener",
                       "start the server, and check its port, and that it listens on this address");
    if (reason == RejectReason::stale_connection) {
        return failure("stale_connection",
                       "connect again, since the older connection is ended now; if it "
                       "keeps happening, look for two adapters with one GUID");
    }
    if (reason == RejectReason::invalid_comm_id && !of_reply)
        return failure(
            "stale_connection",
            fmt::format("look for a restart of {}, or for a DREQ that was lost", rejecter));
    if (reason == RejectReason::invalid_mtu) {
        return failure("mtu_too_large", "give both interfaces one MTU, or lower the client's",
                       connection.mtu() ? "; the request asked for " + describe(*connection.mtu())
                                        : "");
    }
    if (reason == RejectReason::insufficient_resp_res)
        return failure("depths_disagree", depths_advice,
                       is_greedy(connection) ? "; " + both_depths(connection) : "");
    if (reason == RejectReason::invalid_gid)
        return failure(
            "rejected",
            "look for NAT on the path, and check each side's GID index and RoCE version");
    if (reason == RejectReason::no_resources || reason == RejectReason::no_qp)
        return failure(
            "rejected",
            fmt::format("check the limits on memory, locked memory and QPs at {}", rejecter));
    if (reason == RejectReason::timeout || reason == RejectReason::invalid_comm_id)
        return failure(
            "rejected",
            fmt::format("raise the timeout at {}, or find why its peer was slow", rejecter));
    return failure(
        "rejected",
        fmt::format("read the log of the application at {}; Linux also sends reason 28 when "
                    "that closes the request, or cannot set up its QP",
                    rejecter));
}

std::string advice_on_silence(const End& sender, const End& peer, Kind kind)
{
    if (sender.bad_icrcs != 0)
        return fmt::format("mend the ICRC of {}, for which its peer drops its packets",
                           sender.name());
    if (kind == Kind::rep)
        return fmt::format("check the way back to {}, and that it is still running", peer.name());
    return fmt::format("check that {} is up and has RDMA on that address, and the route, the VLAN, "
                       "the RoCE version and any firewall on UDP port 4791",
                       peer.name());
}

/// `kind` is the REQ or the REP, which `side` sent, and which had no final answer.
Finding judge_silence(const Connection& connection, Side side, Kind kind,
                      const Surroundings& surroundings)
{
    const End& sender = connection[side];
    const End& peer = connection[opposite(side)];
    const Tally& sent = sender.sent(kind);
    const bool is_request = kind == Kind::req;
    const std::string_view what = is_request ? "REQ" : "REP";
    const bool gave_up = connection.reject.has_value();
    const cep::Duration waited =
        (gave_up ? sender.sent(Kind::rej).first.time : sent.last.time) - sent.first.time;
    const std::string effort =
        fmt::format("{} sent {}{}{}", sender.name(), counted(sent.count, what),
                    gave_up || sent.count > 1 ? " in " + elapsed(waited) : "",
                    gave_up ? ", and then gave up" : "");

    if (peer.sent(Kind::mra) && connection.is_backlog_full) {
        return {gave_up ? Outcome::failed : Outcome::warning, "backlog_full",
                fmt::format("the backlog of {} was full: {}", peer.name(), effort),
                "have the server take its requests sooner, or raise its backlog"};
    }
    if (peer.sent(Kind::mra)) {
        return {gave_up ? Outcome::failed : Outcome::warning,
                is_request ? "never_accepted" : "never_completed",
                fmt::format("{} had the {}, but its application did not answer: {}", peer.name(),
                            what, effort),
                fmt::format("find what holds up the application at {}", peer.name())};
    }
    if (peer.icmp == Icmp::port_unreachable && is_request) {
        return {Outcome::failed, "no_listener",
                fmt::format("nothing has the UDP port open at {}, says ICMP", peer.name()),
                "start the server, and check its port; for port 4791, check that the host has a "
                "RoCE device"};
    }
    if (sent.count == 1 && !gave_up && !peer.icmp) {
        return {Outcome::unknown, "incomplete",
                fmt::format("{}, and the capture ends {} later with neither an answer nor a retry",
                            effort, elapsed(surroundings.end - sent.last.time)),
                "capture for longer, in both directions, and with ICMP"};
    }
    // Linux gives up without a word, after at most 15 retries.
    const bool is_over = gave_up || peer.icmp || sent.count > 15;
    return {is_over ? Outcome::failed : Outcome::warning,
            is_request ? "never_answered" : "never_completed",
            fmt::format("{} {}: {}{}", peer.name(),
                        is_over ? "never answered" : "has not answered by the end of the capture",
                        effort, peer.icmp ? "; ICMP says that it cannot be reached" : ""),
            advice_on_silence(sender, peer, kind)};
}

/// How `side`'s message of `kind` fared, which got an `answer`.
void judge_wait(const Connection& connection, Side side, Kind kind, const Tally& answer,
                Findings& findings)
{
    const Tally& sent = connection[side].sent(kind);
    const End& peer = connection[opposite(side)];
    if (!sent || !answer) return;
    const bool is_request = kind == Kind::req;
    const std::string_view what = is_request ? "REQ" : "REP";
    const cep::Duration waited = answer.first.time - sent.first.time;

    // A CM that has the message answers a repeat with an MRA.
    if (waited >= slow && (peer.sent(Kind::mra) || sent.count == 1)) {
        findings.push_back(
            {Outcome::warning, is_request ? "slow_accept" : "slow_complete",
             fmt::format("{} took {} to answer the {}", peer.name(), elapsed(waited), what),
             fmt::format("find what its application does before it {}; a peer with a shorter "
                         "timeout would give up",
                         is_request ? "accepts" : "completes")});
    } else if (is_request && connection.was_reply_lost) {
        findings.push_back({Outcome::warning, "lost_reply",
                            "the REP was lost or late, and the REQ was sent again",
                            std::string{loss_advice}});
    } else if (!is_request && connection.was_rtu_lost) {
        findings.push_back({Outcome::warning, "lost_rtu",
                            "the RTU was lost or late, and the REP was sent again",
                            std::string{loss_advice}});
    } else if (sent.count > 1 && !peer.sent(Kind::mra) && !connection.was_reply_lost) {
        findings.push_back(
            {Outcome::warning, is_request ? "lost_request" : "lost_rtu",
             fmt::format(
                 "the {} was sent {} times, and answered after {}: it or its {} was lost or late",
                 what, sent.count, elapsed(waited), is_request ? "answer" : "RTU"),
             std::string{loss_advice}});
    }
}

/// The active side gave up without knowing of the REP.
Finding judge_missed_reply(const Connection& connection)
{
    const std::string active = connection[Side::active].name();
    if (!connection.was_reply_lost) {
        return {Outcome::failed, "never_accepted",
                active + " gave up just before the REP reached it",
                "raise the client's timeout, or find whether the path or the server's application "
                "is slow"};
    }
    return {Outcome::failed, "lost_reply",
            fmt::format("none of {} reached {}, which kept sending its REQ and then gave up",
                        counted(connection[Side::passive].sent(Kind::rep).count, "REP"), active),
            fmt::format(
                "check the way back to {}: the route, the VLAN, and any firewall on UDP port 4791",
                active)};
}

/// Whether the REJ is its sender's way to stop waiting for an answer to its own REQ or REP.
bool is_giving_up(const Connection& connection)
{
    if (connection.was_established) return false;
    if (connection.rejecter == Side::active)
        return connection.request && !connection.reply &&
               connection.reject->subject != cep::wire::Subject::rep;
    return connection.reply && connection.reject->reason == RejectReason::timeout;
}

} // namespace

void judge_handshake(const Connection& connection, const Surroundings& surroundings,
                     Findings& findings)
{
    const End& active = connection[Side::active];
    const End& passive = connection[Side::passive];
    const bool is_waiting = !connection.was_established && !connection.is_disconnected();
    if (connection.reject && connection.reply && connection.rejecter == Side::active &&
        connection.reject->remote_id == cep::CommId{})
        return findings.push_back(judge_missed_reply(connection));

    if (connection.reject && !is_giving_up(connection)) {
        // An RTU that crosses a disconnect may be rejected, and nothing is wrong then.
        if (!connection.is_disconnected()) findings.push_back(judge_reject(connection));
    } else if (is_waiting && passive.sent(Kind::rep) &&
               (active.last_heard || surroundings.has_both_directions || connection.reject)) {
        findings.push_back(judge_silence(connection, Side::passive, Kind::rep, surroundings));
    } else if (is_waiting && active.sent(Kind::req)) {
        findings.push_back(judge_silence(connection, Side::active, Kind::req, surroundings));
    }

    if (is_greedy(connection) && !connection.reject) {
        findings.push_back(
            {Outcome::warning, "depths_disagree",
             both_depths(connection) + "; unless the client raises its own, reads may fail",
             std::string{depths_advice}});
    }
    judge_wait(connection, Side::active, Kind::req,
               passive.sent(connection.reply ? Kind::rep : Kind::rej), findings);
    judge_wait(connection, Side::passive, Kind::rep, active.sent(Kind::rtu), findings);
    if (connection.reply && connection.was_established && !active.sent(Kind::rtu)) {
        findings.push_back(
            {Outcome::warning, "lost_rtu", "data follows the REP, but the capture has no RTU",
             "look for packet loss; Soft-RoCE tells its application nothing until an RTU comes"});
    }
}

} // namespace ndcm::cli::explain
