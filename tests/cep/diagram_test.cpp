// The state diagram in the manual has the arrows of the table in the code, and no others.
#include "catch.hpp"

#include <cep/describe.hpp>
#include <cep/detail/transitions.hpp>

#include <fstream>
#include <set>

namespace ndcm::cep {
namespace {

/// The names of the members of `set`. `names` is in the order of the enumeration.
template <class Enum, class Bits>
std::string listed(detail::Set<Enum, Bits> set, std::initializer_list<std::string_view> names)
{
    std::string text;
    for (std::uint8_t number = 0; const std::string_view word : names) {
        if (set.has(static_cast<Enum>(number++)) && !word.empty())
            text += (text.empty() ? "" : ", ") + std::string{word};
    }
    return text;
}

std::string arrow(State from, const detail::Transition& row)
{
    const std::string on =
        listed(row.on, {"connect",    "accept",  "complete",   "reject",    "",
                        "disconnect", "destroy", "REQ",        "unfit REQ", "REP",
                        "greedy REP", "RTU",     "REJ",        "DREQ",      "DREQ as on Linux",
                        "DREP",       "timeout", "first data", "QP moved",  "QP ready",
                        "",           "QP error"});
    const std::string does =
        listed(row.effects, {"move QP", "stop QP", "REQ", "REP", "RTU", "REJ", "DREQ", "DREP"});
    return std::string{name(from)} + " --> " + std::string{name(row.to)} + ": " + on +
           (row.handshakes.has(Handshake::ib) ? "" : " on iWARP") +
           (does.empty() ? "" : " / " + does);
}

TEST_CASE("the manual's state diagram agrees with the table")
{
    // It leaves out the arrows that stay in their state, and those of a handshake that fails.
    std::set<std::string> table;
    for (const detail::Transition& row : detail::transitions) {
        for (int number = 0; number <= static_cast<int>(State::closed); ++number) {
            const auto from = static_cast<State>(number);
            const bool fails = row.to == State::closed && from < State::established;
            if (row.from.has(from) && row.to != from && !fails) table.insert(arrow(from, row));
        }
    }

    std::set<std::string> drawn;
    std::ifstream page{ARCHITECTURE_PAGE};
    for (std::string line; std::getline(page >> std::ws, line);) {
        if (line.find(" --> ") != std::string::npos) drawn.insert(line);
    }
    CHECK(drawn == table);
}

} // namespace
} // namespace ndcm::cep
