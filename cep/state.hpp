#pragma once

#include <cstdint>

namespace ndcm::cep {

/// Where a connection stands. In a `_pending` state the message waits for the QP to be moved.
enum class State : std::uint8_t {
    idle,
    req_pending,
    req_sent,
    req_rcvd,
    rep_pending,
    rep_sent,
    rep_rcvd,
    rtu_pending,
    established,
    dreq_sent,
    closed,
};

/// Why a connection or an attempt ended. The first cause stands.
enum class Ending : std::uint8_t {
    none,              ///< It has not.
    disconnected,      ///< We disconnected.
    peer_disconnected, ///< The peer did.
    rejected,          ///< We rejected the request or the reply.
    peer_rejected,     ///< The peer sent a REJ.
    mtu_too_large,     ///< The request's path MTU is above ours, or is no MTU.
    reply_too_greedy,  ///< The peer would issue more reads than our device can serve.
    timed_out,         ///< The handshake or our disconnect was not answered.
    qp_failed,         ///< Our QP could not be moved, or went into error.
    destroyed,         ///< Our user destroyed the endpoint.
};

/// InfiniBand and RoCE share one handshake. iWARP's has no RTU, and its driver moves the QP.
enum class Handshake : std::uint8_t { ib, iwarp };

} // namespace ndcm::cep
