// What a simulated network does to packets.
#pragma once

#include <cep/types.hpp>

#include <vector>

namespace ndcm::ndi::testing {

class Host;

/// The way from one host to another. Chances are from 0 to 1, for each packet. It has no limit on
/// bandwidth.
struct Link {
    cep::Duration latency = std::chrono::microseconds{50}; ///< One way.
    double loss = 0;                                       ///< It never arrives.
    double repeat = 0;                                     ///< It arrives twice.
    double reorder = 0; ///< It is held back for up to `max_delay`, and others overtake it.
    cep::Duration max_delay = std::chrono::milliseconds{20};
};

/// What a packet is. A long message has many packets.
enum class Kind : std::uint8_t {
    req,
    mra,
    rej,
    rep,
    rtu,
    dreq,
    drep,
    probe, ///< The liveness probe.
    send,
    write,
    read,
    read_response,
    atomic,
    atomic_ack,
    ack,
    nak, ///< Also "receiver not ready".
};

/// A packet that is leaving.
struct Packet {
    const Host& from;
    const Host& to;
    Kind kind;
    cep::Bytes payload; ///< Of a send, a write or a read response. Valid during the call.
};

/// What happens to one packet.
struct Fate {
    unsigned copies = 1;   ///< 0 if it is lost, 2 if it is repeated.
    cep::Duration delay{}; ///< On top of the link's latency.
};

/// Outages that the seed chooses. Each strikes one host or one pair, and is mended after a while.
struct Chaos {
    cep::Duration mean_interval = std::chrono::seconds{30}; ///< From the start of one to the next.
    cep::Duration longest = std::chrono::seconds{20};       ///< How long one may last.
    bool crashes = true;    ///< Host::crash() or kill(), and then restart().
    bool partitions = true; ///< In one direction or both.
    bool pauses = true;     ///< Host::pause().
    /// The hosts that may be struck, and one end of each partition. By default, all.
    std::vector<Host*> hosts{};
};

} // namespace ndcm::ndi::testing
