#include <cli/explain/print.hpp>

#include <cep/describe.hpp>
#include <cep/ladder.hpp>
#include <cli/output.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ndcm::cli::explain {
namespace {

using cep::Side;

std::string ladder_of(const Connection& connection)
{
    std::string text =
        cep::draw_ladder_head(connection[Side::active].name(), connection[Side::passive].name()) +
        '\n';
    for (std::size_t drawn = 0; const Ladder::Line& line : connection.ladder.lines()) {
        if (drawn++ == Ladder::first_lines && connection.ladder.left_out() != 0)
            text += fmt::format("{:>10} ({} left out)\n", "...",
                                counted(connection.ladder.left_out(), "line"));
        const std::string label =
            line.times == 1 ? line.text : fmt::format("{} ({} times)", line.text, line.times);
        const cep::Duration time =
            std::max(line.place.time - connection.start.time, cep::Duration{});
        text +=
            fmt::format("{} #{}\n", cep::draw({cep::Rung::Kind::message, line.from, label}, time),
                        line.place.packet);
    }
    return text;
}

std::string traffic_of(const End& end)
{
    const Flow::Counts& counts = end.requests.counts();
    std::vector<std::string> parts;
    for (const auto& [count, noun] : {std::pair{counts.sends, "send"},
                                      {counts.writes, "write"},
                                      {counts.reads, "read"},
                                      {counts.atomics, "atomic"}}) {
        if (count != 0) parts.push_back(counted(count, noun));
    }
    if (!end.requests.first_psn()) return {};
    parts.push_back(counted(counts.bytes, "byte"));
    return fmt::format("  data:     from {}: {}\n", end.name(), fmt::join(parts, ", "));
}

} // namespace

void print_text(const Summary& summary)
{
    const auto [failed, warning, unknown, ok] = summary.by_outcome;
    std::string text =
        fmt::format("{} in {}: {} failed, {} with a warning, {} unknown, {} ok\n",
                    counted(summary.connections, "connection"),
                    counted(summary.rdma_packets, "RDMA packet"), failed, warning, unknown, ok);
    for (const std::string& note : summary.notes) text += "note: " + printable(note) + '\n';
    write_text(Stream::out, text);
}

void print_text(const Connection& connection, const Verdict& verdict, bool with_ladder)
{
    std::string text = fmt::format(
        "\n{}: {} {} {}, on {}, from packet {}\n", name_of(verdict.outcome()),
        connection[Side::active].name(), connection.are_roles_known ? "to" : "and",
        connection[Side::passive].name(), cep::name(connection.protocol), connection.start.packet);
    if (with_ladder) {
        text += ladder_of(connection);
        for (const End& end : connection.ends) text += traffic_of(end);
    }
    for (const Finding& finding : verdict.findings) {
        text += fmt::format(
            "  {:<9} {}\n",
            &finding == &verdict.findings.front() ? "verdict:" : "also:", finding.message);
        if (!finding.advice.empty()) text += fmt::format("  try:      {}\n", finding.advice);
    }
    for (const std::string& unseen : verdict.unseen)
        text += fmt::format("  not seen: {}\n", unseen);
    write_text(Stream::out, text);
}

} // namespace ndcm::cli::explain
