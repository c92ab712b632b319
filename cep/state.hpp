#pragma once

#include <cstdint>

namespace ndcm::cep {

/// Where a connection stands. In a `_pending` state the message waits for the QP to be moved.
enum class State : std::uint8_t {
    idle,        ///< No request has been made or received.
    req_pending, ///< The REQ waits for the QP to reach INIT.
    req_sent,    ///< It waits for the REP.
    req_rcvd,    ///< It waits for the caller to accept or reject.
    rep_pending, ///< The REP waits for the QP to reach RTS.
    rep_sent,    ///< It waits for the RTU, or for the first data.
    rep_rcvd,    ///< It waits for the caller to complete or reject.
    rtu_pending, ///< The RTU waits for the QP to reach RTS.
    established, ///< Both sides may send.
    dreq_sent,   ///< It waits for the DREP.
    dreq_rcvd,   ///< The DREP waits for the caller. Only with Settings::as_linux.
    closed,      ///< It has ended, by a disconnect, a reject, a failure or its destruction.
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
