// A verdict as a whole: the ending, and what was not seen.
#include <cli/explain/verdict.hpp>

#include <cep/describe.hpp>
#include <cli/output.hpp>

#include <fmt/format.h>

namespace ndcm::cli::explain {
namespace {

using cep::Side;

void judge_disconnect(const Connection& connection, Findings& findings)
{
    const auto first_dreq = [&](Side side) {
        const Tally& dreqs = connection[side].sent(Kind::dreq);
        // Without the DREQ, the DREP shows who sent one.
        const Tally& dreps = connection[opposite(side)].sent(Kind::drep);
        return dreqs ? dreqs.first.packet : dreps ? dreps.first.packet : UINT64_MAX;
    };
    const Side side =
        first_dreq(Side::active) < first_dreq(Side::passive) ? Side::active : Side::passive;
    const End& ender = connection[side];
    const End& other = connection[opposite(side)];
    findings.push_back(
        {Outcome::ok, "disconnected",
         fmt::format("{} disconnected{}", ender.name(),
                     other.sent(Kind::dreq) ? ", and so did its peer before it knew" : "")});

    const Tally& dreqs = ender.sent(Kind::dreq);
    if (dreqs.count < 2) return;
    if (other.sent(Kind::drep).count > 1) {
        findings.push_back({Outcome::warning, "slow_disconnect",
                            fmt::format("{} sent its DREQ {} times, as the DREP was lost or late",
                                        ender.name(), dreqs.count),
                            "look for packet loss on the path"});
    } else if (other.sent(Kind::drep) || other.sent(Kind::dreq)) {
        findings.push_back({Outcome::warning, "slow_disconnect",
                            fmt::format("{} sent its DREQ {} times before it was answered",
                                        ender.name(), dreqs.count),
                            "Linux answers only when its application disconnects too; otherwise "
                            "look for packet loss"});
    } else {
        findings.push_back(
            {Outcome::warning, "disconnect_unanswered",
             fmt::format("{} sent its DREQ {} times, and the capture has no answer", ender.name(),
                         dreqs.count),
             fmt::format(
                 "check that {} is alive, and that its application disconnects when it is told to",
                 other.name())});
    }
}

void judge_ending(const Connection& connection, Findings& findings)
{
    for (const End& end : connection.ends) {
        if (!connection.was_established || !end.icmp || end.icmp == Icmp::too_big) continue;
        if (end.sent(Kind::dreq) || end.sent(Kind::drep)) continue;
        findings.push_back(
            {Outcome::failed, "peer_gone",
             fmt::format("{} went away without disconnecting: ICMP says that {}", end.name(),
                         end.icmp == Icmp::unreachable ? "it cannot be reached"
                                                       : "its socket is closed"),
             "look there for a crash, a kill or a lost route"});
    }
    if (connection.is_disconnected()) return judge_disconnect(connection, findings);
    const bool has_failed = std::ranges::count(findings, Outcome::failed, &Finding::outcome) != 0;
    if (connection.was_established && !has_failed)
        findings.push_back({Outcome::ok, "established",
                            "it was established, and the capture does not show its end"});
}

void add_unseen_data(const Connection& connection, std::vector<std::string>& unseen)
{
    for (const End& end : connection.ends) {
        const Flow::Counts& counts = end.requests.counts();
        if (end.is_qpn_inferred) {
            unseen.push_back(fmt::format("a message that names QP {}; it is taken for this "
                                         "connection's, since no other lacks a QP number",
                                         describe(*end.qpn)));
        }
        if (counts.skipped != 0 && counts.retries + counts.sequence_naks == 0)
            unseen.push_back(fmt::format("{} from {}, which the capture missed",
                                         counted(counts.skipped, "packet"), end.name()));
    }
}

std::vector<std::string> unseen_in(const Connection& connection, const Surroundings& surroundings)
{
    std::vector<std::string> unseen;
    const End& active = connection[Side::active];
    const End& passive = connection[Side::passive];
    for (const End* end : {&active, &passive}) {
        const bool must_have_sent =
            end == &active || connection.was_established || connection.is_disconnected();
        if (end->last_heard || (surroundings.has_both_directions && !must_have_sent)) continue;
        unseen.push_back(fmt::format("any packet from {}{}", end->name(),
                                     surroundings.has_both_directions ? ""
                                     : must_have_sent
                                         ? ": the capture holds one direction only"
                                         : ": the capture may hold one direction only"));
    }
    const std::string_view why =
        active.last_heard && passive.last_heard ? ": the capture begins midway" : "";
    if (!connection.request && !connection.reply && !connection.reject) {
        unseen.push_back(
            "the handshake, and so the ports, the depths and who connected: the capture "
            "begins after it, or the programs connect without the CM");
    } else if (!connection.request) {
        unseen.push_back(fmt::format("the REQ, and so the ports and the MTU{}", why));
    } else if (!connection.reply && connection.was_established) {
        unseen.emplace_back("the REP, and so the final depths");
    }
    add_unseen_data(connection, unseen);
    if (connection.may_have_cut_batches)
        unseen.emplace_back("the later packets in roce's batches, which the snap length cut off; "
                            "the counts of data are estimates");
    if (connection.is_cut_short)
        unseen.emplace_back("the ends of its CM messages: the snap length cut them off");
    return unseen;
}

} // namespace

Verdict judge(const Connection& connection, const Surroundings& surroundings)
{
    Findings findings;
    judge_handshake(connection, surroundings, findings);
    for (const Side side : {Side::active, Side::passive}) judge_data(connection, side, findings);
    judge_ending(connection, findings);
    if (findings.empty())
        findings.push_back(
            {Outcome::unknown, "incomplete", "the capture has too little of it to tell"});

    // Among equals the earlier comes first, as it is the likelier cause.
    Findings sorted;
    for (Finding& finding : findings) {
        const auto place = std::ranges::upper_bound(sorted, finding.outcome, {}, &Finding::outcome);
        sorted.insert(place, std::move(finding));
    }
    return {std::move(sorted), unseen_in(connection, surroundings)};
}

std::string counted(std::uint64_t count, std::string_view noun)
{
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string times(std::uint64_t count)
{
    return count == 1 ? "once" : counted(count, "time");
}

std::string elapsed(cep::Duration time)
{
    const double seconds = std::max(in_seconds(time), 0.0);
    return seconds < 1 ? fmt::format("{:.3g} ms", std::min(1000 * seconds, 999.0))
                       : fmt::format("{:.1f} s", seconds);
}

} // namespace ndcm::cli::explain
