#pragma once

#include <ndi/counters.hpp>

#include <atomic>

namespace ndcm::ndi::inline base {

/// What one execution context counts on one device.
struct Statistics {
    /// Counted under the context lock.
    Counters counters;

    /// Counted by any thread.
    std::atomic<std::uint64_t> access_violations, packets_sent, data_retries, data_duplicates,
        receiver_not_ready, out_of_sequence, injected;

    /// Both kinds together. Needs the context lock.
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
        return all;
    }
};

} // namespace ndcm::ndi::inline base
