#pragma once

#include <cli/arguments.hpp>
#include <cli/report.hpp>

#include <array>

namespace ndcm::cli {

using Clock = std::chrono::steady_clock;

/// Times the operations of one benchmark, in fixed memory, and shows its progress.
class Stopwatch {
public:
    /// Starts it. It runs for --count operations, or else for --seconds.
    Stopwatch(const Arguments& args, const Report& report);

    /// Whether to begin `count` more operations.
    [[nodiscard]] bool may_begin(std::uint64_t count = 1);

    /// `count` operations have ended, which began at `start` and ran one after the other.
    void record(cep::Time start, std::uint64_t count = 1);

    /// All but `value` and `unit`, with the times divided by `parts`.
    [[nodiscard]] Measurement result(std::string_view bench, double parts = 1) const;

private:
    /// Each bin is 0.5% wider than the last, from 1 ns to a minute.
    static constexpr double bins_per_doubling = 128;

    [[nodiscard]] double percentile_us(double part) const;

    const Arguments& args_;
    const Report& report_;
    std::array<std::uint64_t, std::size_t{36} * 128> bins_{}; // Cleared before the clock starts.
    cep::Time start_;
    cep::Time last_ = start_;
    cep::Time next_progress_ = start_ + std::chrono::seconds{1};
    std::uint64_t begun_ = 0;
    std::uint64_t done_ = 0;
};

} // namespace ndcm::cli
