#pragma once

#include <cep/messages.hpp>

#include <array>

namespace ndcm::cep {

/// How many REJs there were, by reason.
struct RejectCounts {
    /// Indexed by the reason's number. Entry 0 takes those that InfiniBand does not define.
    std::array<std::uint64_t, 36> by_number{};

    /// The count for `reason`.
    [[nodiscard]] std::uint64_t operator[](RejectReason reason) const
    {
        return by_number[index(reason)];
    }

    /// Counts one more.
    void add(RejectReason reason) { ++by_number[index(reason)]; }

private:
    [[nodiscard]] std::size_t index(RejectReason reason) const
    {
        const auto number = static_cast<std::size_t>(reason);
        return number < by_number.size() ? number : 0;
    }
};

/// What a Manager has done since it was made.
struct Counters {
    // Datagrams in
    std::uint64_t received = 0;     ///< All that were given to receive().
    std::uint64_t malformed = 0;    ///< Dropped: not a CM message that we speak.
    std::uint64_t unmatched = 0;    ///< Dropped: for no endpoint, or from the wrong address or QP.
    std::uint64_t backlog_full = 0; ///< Dropped: REQs left for their sender to repeat.
    std::uint64_t duplicates = 0;   ///< REQs and REPs that we had already.
    std::uint64_t refused = 0;      ///< REQs, REPs and RTUs rejected without asking the user.

    // Datagrams out
    std::uint64_t sent = 0;       ///< All that were handed out.
    std::uint64_t retries = 0;    ///< Sent again because no answer came.
    std::uint64_t paced = 0;      ///< Queued because of Config::max_in_flight.
    std::uint64_t queue_full = 0; ///< Dropped: too many were waiting for poll_datagram().

    // Endpoints
    std::uint64_t timeouts = 0;          ///< Gave up on the peer, or on our own user.
    std::uint64_t half_open_evicted = 0; ///< Ended early, because of Config::max_half_open.
    std::uint64_t timewait_evicted = 0;  ///< Forgotten early, to make room.
    RejectCounts rejects_sent;           ///< Those of `refused` included, and repeats not.
    RejectCounts rejects_received;       ///< Those that ended an endpoint.
};

} // namespace ndcm::cep
