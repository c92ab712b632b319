// What one side's requests, and the responses to them, say.
#include <cli/explain/verdict.hpp>

#include <cep/describe.hpp>

#include <fmt/format.h>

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

/// Whether the requester was still retrying one PSN when it fell silent.
bool has_stalled(const Direction& way)
{
    const std::optional<Flow::Stall>& stall = way.flow.stall();
    const std::optional<Message>& request = way.connection.request;
    const int allowed = request ? request->retry_count.value_or(7) : 7;
    // Without the responses, only a new PSN shows that the old ones got through.
    return stall && std::cmp_greater_equal(stall->retries, std::clamp(allowed, 1, 3)) &&
           (way.responder.last_heard || !stall->has_moved_on);
}

Finding judge_stall(const Direction& way)
{
    const Flow::Stall& stall = *way.flow.stall();
    const std::string message =
        fmt::format("{} retried PSN {} {}, and the capture has no acknowledgement",
                    way.requester.name(), describe(stall.psn), times(stall.retries));
    const bool only_large_are_lost =
        stall.largest_payload > std::max(way.flow.largest_delivered(), fits_ethernet);
    const bool is_responder_alive =
        way.responder.last_heard && way.responder.last_heard->packet > stall.since;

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
    if (const auto payload = way.flow.misfit()) {
        findings.push_back({way.flow.refusal() ? Outcome::failed : Outcome::warning,
                            "mtus_disagree",
                            fmt::format("a packet has {} bytes of payload, which does not fit the "
                                        "request's path MTU of {}",
                                        *payload, describe(*connection.mtu())),
                            "set both QPs to the request's path MTU"});
    }
    if (way.flow.refusal()) {
        findings.push_back(judge_refusal(way));
    } else if (has_stalled(way)) {
        findings.push_back(judge_stall(way));
    } else if (way.flow.missing() && way.flow.stall()) {
        findings.push_back(judge_gap(way));
    } else if (counts.retries + counts.sequence_naks != 0) {
        findings.push_back(
            {Outcome::warning, "retries",
             fmt::format("{} went back {} and sent {} again; its peer sent {}",
                         way.requester.name(), times(counts.retries),
                         counted(counts.resent, "packet"),
                         counted(counts.sequence_naks, "sequence NAK")),
             "look for loss or reordering on the path, and check its flow control (PFC, ECN)"});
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
