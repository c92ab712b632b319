// What became of a connection, why, and what to try.
#pragma once

#include <cli/explain/connection.hpp>

namespace ndcm::cli::explain {

/// The worst first. A connection is `unknown` if the capture does not show how its handshake ended.
enum class Outcome : std::uint8_t { failed, warning, unknown, ok };

struct Finding {
    Outcome outcome{};
    std::string_view code; // docs/captures.md lists them.
    std::string message;
    std::string advice;
};

using Findings = std::vector<Finding>;

struct Verdict {
    Findings findings;               // The worst first. There is at least one.
    std::vector<std::string> unseen; // What the capture does not show.

    [[nodiscard]] Outcome outcome() const { return findings.front().outcome; }
};

/// What the rest of the capture says.
struct Surroundings {
    cep::Duration end{};             // The time of its last packet.
    bool has_both_directions = true; // Between the connection's two hosts.
};

[[nodiscard]] Verdict judge(const Connection& connection, const Surroundings& surroundings);

// Its parts
void judge_handshake(const Connection& connection, const Surroundings& surroundings,
                     Findings& findings);
void judge_data(const Connection& connection, cep::Side requester, Findings& findings);

/// "1 read", "2 reads".
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);
/// "once", "2 times".
[[nodiscard]] std::string times(std::uint64_t count);
/// "250 ms", "4.6 s".
[[nodiscard]] std::string elapsed(cep::Duration time);

} // namespace ndcm::cli::explain
