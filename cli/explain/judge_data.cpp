// What one side's requests, and the responses to them, say.
#include <cli/explain/verdict.hpp>

#include <cep/describe.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ndcm::cli::explain {
namespace {

using cep::Side;
using cep::transport::Syndrome;

/// The largest payload that passes an Ethernet without jumbo frames.
constexpr std::size_t fits_ethernet = 1024;
constexpr std::string_view mtu_advice =
    "raise the MTU of every switch and interface on the path, or lower the path MTU";

/// One direction of a connection.
struct Direction {
    const Connection& connection;
    Side side;
    const End& requester = connection[side];
    const End& responder = connection[opposite(side)];
    const Flow& flow = requester.requests;

    /// The responder's REQ or REP.
    [[nodiscard]] const std::optional<Message>& responders_terms() const
    {
        return side == Side::active ? connection.reply : connection.request;
    }
};

Finding judge_refusal(const Direction& way)
{
    using enum cep::transport::Kind;
    const Flow::Refusal& refusal = *way.flow.refusal();
    const std::string message =
        fmt::format("{} refused the {} with PSN {}: {}", way.responder.name(), refusal.request,
                    describe(refusal.psn), cep::name(refusal.syndrome));
    const auto& terms = way.responders_terms();
    const bool needs_depth = refusal.kind == read_request || is_atomic(refusal.kind.value_or(send));

    if (refusal.syndrome == Syndrome::access_error) {
        return {
            Outcome::failed, "nak_access", message,
            "check the key, that the whole range lies in its region, the region's remote rights, "
            "and that it is still registered in the QP's domain"};
    }
    if (refusal.syndrome != Syndrome::invalid_request) {
        return {Outcome::failed, "nak_operation", message,
                "check the receive's buffer, key and length; Soft-RoCE says this of a send that is "
                "too long for it"};
    }
    if (needs_depth && terms && terms->depths && terms->depths->resp_res == 0) {
        return {Outcome::failed, "depths_disagree",
                message + "; it had offered to serve no reads or atomics",
                fmt::format("give {} a resp_res above 0", way.responder.name())};
    }
    return {
        Outcome::failed, "nak_invalid", message,
        refusal.kind == send ? "post receives that are as long as the sends"
        : needs_depth
            ? "check the responder's resp_res and its QP's remote rights, and that an atomic is "
              "aligned"
            : "check the remote rights of the responder's QP, and that both QPs have one path MTU"};
}

/// Whether the requester has used up its retries on one PSN, or has stopped waiting for it.
bool has_given_up(const Direction& way)
{
    const std::optional<Flow::Stall>& stall = way.flow.stall();
    if (!stall || (stall->is_acknowledged && !stall->is_ack_lost)) return false;
    // Where the capture's responses say nothing, a new PSN shows that the old ones got through.
    if (stall->has_moved_on && (stall->is_acknowledged || !way.responder.last_heard)) return false;
    if (!stall->is_acknowledged && stall->retries >= 3 && way.requester.sent(Kind::dreq))
        return true;

    const std::optional<Message>& request = way.connection.request;
    const int allowed = request ? request->retry_count.value_or(7) : 7;
    if (std::cmp_less(stall->retries, allowed)) return false;
    if (!request || !request->ack_timeout) return !stall->is_acknowledged;
    // Some, ndcm's roce among them, also retry between the timeouts.
    return stall->last.time - stall->first.time >=
           (allowed - 1) * to_duration(*request->ack_timeout) * 9 / 10;
}

Finding judge_stall(const Direction& way)
{
    const Flow::Stall& stall = *way.flow.stall();
    const std::string message = fmt::format(
        "{} retried PSN {} {}, {}", way.requester.name(), describe(stall.psn), times(stall.retries),
        stall.is_acknowledged ? "though it was answered"
                              : "and the capture has no acknowledgement");
    if (stall.is_acknowledged) {
        return {Outcome::failed, "retries_exhausted", message,
                fmt::format("check the way back to {}; for a read, check its MTU too",
                            way.requester.name())};
    }
    const bool only_large_are_lost =
        stall.largest_payload > std::max(way.flow.largest_delivered(), fits_ethernet);
    const bool is_responder_alive =
        way.responder.last_heard && way.responder.last_heard->packet > stall.first.packet;

    if (way.responder.icmp == Icmp::too_big || (only_large_are_lost && is_responder_alive)) {
        return {Outcome::failed, "mtu_too_large",
                fmt::format(
                    "{}; no packet with {} bytes of payload got through, though smaller ones did",
                    message, stall.largest_payload),
                std::string{mtu_advice}};
    }
    if (way.requester.bad_icrcs != 0)
        return {Outcome::failed, "retries_exhausted", message,
                "mend its ICRC, for which the peer drops its packets"};
    return {
        Outcome::failed, "retries_exhausted", message,
        fmt::format("check that {} is alive and its QP not in error, and look for packet loss{}",
                    way.responder.name(),
                    only_large_are_lost
                        ? "; no packet this large had got through, so check the path's MTU too"
                        : "")};
}

/// Seen from the responder's side, a stall is a packet that never comes while later ones come
/// again.
Finding judge_gap(const Direction& way)
{
    const std::string message = fmt::format(
        "{} asked for PSN {}, which the capture never shows, though later ones were sent again",
        way.responder.name(), describe(*way.flow.missing()));
    const std::size_t mtu = to_bytes(way.connection.mtu().value_or(cep::Mtu::b1024));
    if (mtu <= fits_ethernet || way.flow.largest() >= mtu)
        return {Outcome::failed, "retries_exhausted", message, "look for packet loss on the path"};
    return {Outcome::failed, "mtu_too_large",
            fmt::format("{}; no packet with the path MTU's {} bytes got through", message, mtu),
            std::string{mtu_advice}};
}

Finding judge_retries(const Direction& way)
{
    const Flow::Counts& counts = way.flow.counts();
    const std::optional<Flow::Stall>& stall = way.flow.stall();
    std::vector<std::string> parts;
    if (counts.resent != 0)
        parts.push_back(fmt::format("{} from {} came again or out of order",
                                    counted(counts.resent, "packet"), way.requester.name()));
    if (counts.sequence_naks != 0)
        parts.push_back(fmt::format("{} sent {}", way.responder.name(),
                                    counted(counts.sequence_naks, "sequence NAK")));
    if (stall && !stall->is_acknowledged && !stall->has_moved_on)
        parts.push_back("the capture has no acknowledgement of PSN " + describe(stall->psn));
    return {Outcome::warning, "retries", fmt::format("{}", fmt::join(parts, "; ")),
            "look for loss, reordering or a long round trip, and check the path's flow control "
            "(PFC, ECN)"};
}

Finding judge_rnr(const Direction& way)
{
    const std::optional<Flow::NotReady>& waiting = way.flow.not_ready();
    const auto& terms = way.responders_terms();
    constexpr std::uint8_t for_ever = 7;
    const std::uint8_t allowed = terms ? terms->rnr_retry.value_or(for_ever) : for_ever;
    const bool has_failed = waiting && (way.connection.is_disconnected() ||
                                        (allowed != for_ever && waiting->naks > allowed));
    return {has_failed ? Outcome::failed : Outcome::warning, "rnr",
            fmt::format("{} had no receive posted, and sent {}{}", way.responder.name(),
                        counted(way.flow.counts().rnr_naks, "RNR NAK"),
                        waiting ? "; it never took the request with PSN " + describe(waiting->psn)
                                : ""),
            "post its receives earlier, or more of them"};
}

} // namespace

void judge_data(const Connection& connection, Side requester, Findings& findings)
{
    const Direction way{connection, requester};
    const Flow::Counts& counts = way.flow.counts();
    if (const auto payload = way.flow.wrong_size()) {
        findings.push_back({way.flow.refusal() ? Outcome::failed : Outcome::warning,
                            "mtus_disagree",
                            fmt::format("a packet has {} bytes of payload, which does not fit the "
                                        "request's path MTU of {}",
                                        *payload, describe(*connection.mtu())),
                            "set both QPs to the request's path MTU"});
    }
    if (way.flow.refusal()) {
        findings.push_back(judge_refusal(way));
    } else if (has_given_up(way)) {
        findings.push_back(judge_stall(way));
    } else if (way.flow.missing() && way.flow.stall() && way.requester.sent(Kind::dreq)) {
        findings.push_back(judge_gap(way));
    } else if (counts.retries + counts.sequence_naks != 0) {
        findings.push_back(judge_retries(way));
    }
    if (counts.rnr_naks != 0) findings.push_back(judge_rnr(way));
    if (way.requester.congestion_notices != 0) {
        findings.push_back(
            {Outcome::warning, "congestion",
             fmt::format("{} was told to slow down, by {}", way.requester.name(),
                         counted(way.requester.congestion_notices, "congestion notice")),
             "a few are normal under load; if there are many, find the switch port that marks "
             "packets with ECN"});
    }
    if (way.requester.bad_icrcs != 0) {
        findings.push_back(
            {Outcome::warning, "bad_icrc",
             fmt::format("{} from {} had a wrong ICRC", counted(way.requester.bad_icrcs, "packet"),
                         way.requester.name()),
             "look for NAT, or a fault in its framing; a tool that rewrites a capture's addresses "
             "causes this too"});
    }
}

} // namespace ndcm::cli::explain
