#pragma once

#include <cep/messages.hpp>

#include <map>
#include <string>
#include <vector>

namespace ndcm::ndi {

/// What the application's requests on one QP have done, silent and awaited ones included. The
/// peer's reads, writes and atomics are left out, since an adapter does not report them.
struct QpCounters {
    std::uint64_t bytes_sent = 0;     ///< By sends and writes that succeeded.
    std::uint64_t bytes_received = 0; ///< By receives, reads and atomics that succeeded.
    std::uint64_t successful_completions = 0;
    std::uint64_t failed_completions = 0;  ///< With any error but Status::flushed.
    std::uint64_t flushed_completions = 0; ///< Also after an orderly disconnect.

    /// Each under its name, for a log or a metrics system.
    [[nodiscard]] std::vector<std::pair<std::string, std::uint64_t>> by_name() const;
};

/// What one execution context has seen on one device, with the sum of its QPs' counters. On rdmacm
/// the packets are the kernel's and the adapter's business, so they do not count there;
/// `rdma statistic` has them.
struct Counters : QpCounters {
    /// Packets that arrived and had no effect, by cause.
    struct Drops {
        std::uint64_t bad_icrc = 0;        ///< Damaged, rewritten by NAT, or not RoCE at all.
        std::uint64_t malformed = 0;       ///< Intact, but nothing that we speak.
        std::uint64_t no_connection = 0;   ///< For a QP or an id that is not connected.
        std::uint64_t wrong_sender = 0;    ///< For a QP whose peer is somebody else.
        std::uint64_t out_of_sequence = 0; ///< Ahead of the PSN that was due.
        std::uint64_t listener_full = 0;   ///< Requests that their sender must repeat.
        std::uint64_t no_memory = 0;       ///< Likewise: there was no memory to take them in.
        std::uint64_t injected = 0;        ///< Lost to Faults, in either direction.
    };

    std::uint64_t established = 0;
    std::uint64_t open_connections = 0; ///< Established, and not yet closed. It also goes down.
    std::uint64_t peers_lost = 0;       ///< Connections that found their peer dead.
    /// By reason. On roce, reason 0 takes those that InfiniBand does not define.
    std::map<cep::RejectReason, std::uint64_t> rejects_sent;
    std::map<cep::RejectReason, std::uint64_t> rejects_received;

    std::uint64_t packets_sent = 0;
    std::uint64_t packets_received = 0;
    std::uint64_t handshake_retries = 0;    ///< REQs, REPs and DREQs that we sent again.
    std::uint64_t handshake_duplicates = 0; ///< REQs and REPs that we had already.
    std::uint64_t data_retries = 0;         ///< Packets of requests that we sent again.
    std::uint64_t data_duplicates = 0;      ///< Those that we had already.
    std::uint64_t receiver_not_ready = 0;   ///< Times that the peer had no receive for us.
    std::uint64_t half_open_evicted = 0;    ///< Accepts that timed out early, to make room.
    Drops dropped;

    /// Connections that ended because the peer used a key, range or right that it was not given.
    std::uint64_t access_violations = 0;

    /// Congestion notification packets from an adapter. roce does not slow down for them.
    std::uint64_t congestion_notices = 0;

    /// Each under its name, for a log or a metrics system: "established", "dropped.bad_icrc",
    /// "rejects_sent.28".
    [[nodiscard]] std::vector<std::pair<std::string, std::uint64_t>> by_name() const;
};

} // namespace ndcm::ndi
