#pragma once

#include <ndi/counters.hpp>

#include <array>
#include <atomic>

namespace ndcm::ndi::inline base {

/// What one execution context counts on one device.
struct Statistics {
    /// Counted under the context lock.
    Counters counters;

    /// Counted by any thread.
    std::atomic<std::uint64_t> access_violations, packets_sent, data_retries, data_duplicates,
        receiver_not_ready, out_of_sequence, injected;

    /// A QP's counters have gone from `before` to `now`. Any thread may call it.
    void add(const QpCounters& before, const QpCounters& now)
    {
        for (std::size_t i = 0; i < of_qp.size(); ++i)
            qp_sums_[i] += now.*of_qp[i] - before.*of_qp[i];
    }

    /// All together. Needs the context lock.
    [[nodiscard]] Counters snapshot() const
    {
        Counters all = counters;
        all.access_violations += access_violations;
        all.packets_sent += packets_sent;
        all.data_retries += data_retries;
        all.data_duplicates += data_duplicates;
        all.receiver_not_ready += receiver_not_ready;
        all.dropped.out_of_sequence += out_of_sequence;
        all.dropped.injected += injected;
        for (std::size_t i = 0; i < of_qp.size(); ++i) all.*of_qp[i] = qp_sums_[i];
        return all;
    }

private:
    static constexpr std::array of_qp{
        &QpCounters::bytes_sent, &QpCounters::bytes_received, &QpCounters::successful_completions,
        &QpCounters::failed_completions, &QpCounters::flushed_completions};
    std::array<std::atomic<std::uint64_t>, of_qp.size()> qp_sums_{};
};

} // namespace ndcm::ndi::inline base
