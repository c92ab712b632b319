#pragma once

#include <cep/types.hpp>

namespace ndcm::cep {

/// The states that a connection takes its QP through.
/// Up to `rts`, these have the numbers that InfiniBand and the verbs give them.
enum class QpState : std::uint8_t { reset, init, rtr, rts, error };

/// A QP's state and attributes, under their verbs names. A move to a state applies the members
/// listed for that state; those of earlier states keep their values.
struct QpAttributes {
    QpState state = QpState::reset;

    // INIT, and RTR again: only the reply settles whether the initiator serves reads and atomics.
    bool remote_write = false;
    bool remote_read = false;
    bool remote_atomic = false; ///< Leave it out on a device that has no atomics.

    // RTR
    Qpn dest_qpn{};
    Psn rq_psn{};
    Mtu path_mtu = Mtu::b1024;
    std::uint8_t traffic_class = 0;
    std::uint8_t max_dest_rd_atomic = 0; ///< resp_res
    RnrTimer min_rnr_timer{};

    // RTS
    Psn sq_psn{};
    std::uint8_t max_rd_atomic = 0; ///< init_depth
    TimeoutCode timeout{};
    std::uint8_t retry_cnt = 0;
    std::uint8_t rnr_retry = 0; ///< 7 means for ever.

    friend constexpr bool operator==(const QpAttributes&, const QpAttributes&) = default;
};

/// What the peer must know of our QP.
struct LocalQp {
    Qpn qpn{};        ///< Its number.
    Psn psn{};        ///< The first PSN that it expects to receive. Choose it at random.
    bool srq = false; ///< Whether it takes its receives from a shared queue.

    friend constexpr bool operator==(const LocalQp&, const LocalQp&) = default;
};

} // namespace ndcm::cep
