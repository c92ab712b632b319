// What `ndcm explain` prints, as text or as JSON.
#pragma once

#include <cli/explain/verdict.hpp>

namespace ndcm::cli::explain {

struct Summary {
    std::uint64_t packets = 0;
    std::uint64_t rdma_packets = 0;
    std::size_t connections = 0;
    std::array<std::size_t, 4> by_outcome{};
    std::vector<std::string> notes; // About the capture as a whole.
};

void print_text(const Summary& summary);
void print_text(const Connection& connection, const Verdict& verdict, bool with_ladder);

void print_json(const Summary& summary);
void print_json(const Connection& connection, const Verdict& verdict, bool with_ladder);

constexpr std::string_view name_of(Outcome outcome)
{
    constexpr auto names = std::to_array<std::string_view>({"failed", "warning", "unknown", "ok"});
    return names.at(static_cast<std::size_t>(outcome));
}

} // namespace ndcm::cli::explain
