#pragma once

#include <cep/types.hpp>

namespace ndcm::cep {

/// One connection's retries and timeouts. A REQ, REP or DREQ is sent again after `first_retry`,
/// then at doubling intervals up to `response_timeout`, and given up after `max_retries + 1`
/// response timeouts: 17 s by default. An MRA from the peer extends that.
struct Timing {
    /// Jittered by up to a quarter, so that a burst of clients spreads out.
    Duration first_retry = std::chrono::milliseconds{100};
    /// 1.07 s. The passive side takes the REQ's, held between 67 ms and 4.3 s.
    TimeoutCode response_timeout{18};
    /// 0 to 15. The passive side takes the REQ's.
    std::uint8_t max_retries = 15;
    /// How long our own user may take over a request, a reply or a QP move.
    Duration answer_timeout = std::chrono::minutes{10};

    friend constexpr bool operator==(const Timing&, const Timing&) = default;
};

} // namespace ndcm::cep
