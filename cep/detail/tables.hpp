// What a Manager keeps.
#pragma once

#include <cep/detail/containers.hpp>
#include <cep/endpoint.hpp>
#include <cep/timing.hpp>
#include <cep/wire.hpp>

namespace ndcm::cep::detail {

/// An Endpoint whose outgoing private data is kept elsewhere.
struct Machine : EndpointState {
    using EndpointState::EndpointState;
    using EndpointState::step;
    using EndpointState::with_message;
};

/// An endpoint, and what it takes to run it over datagrams. An established one has nothing else.
struct Connection {
    /// Of `ports`, only the ports count.
    Connection(Side as, const Path& ends, const Path& ports, const Settings& settings,
               const Timing& times)
        : timing{times},
          path{ends},
          local_port{ends.local.port},
          remote_port{ends.remote.port},
          side{as},
          endpoint{settings}
    {
        path.local.port = ports.local.port;
        path.remote.port = ports.remote.port;
    }

    /// The addresses that the applications see.
    [[nodiscard]] Path ends() const
    {
        Path ends = path;
        ends.local.port = local_port;
        ends.remote.port = remote_port;
        return ends;
    }

    Slot slot = no_slot;
    Slot exchange = no_slot;
    CommId id{};
    CommId peer_id{}; // Unknown on the active side until the REP.
    Guid peer_guid{};
    std::uint64_t tid = 0;
    Timing timing;
    Path path;
    std::uint16_t local_port;
    std::uint16_t remote_port;
    Side side;
    bool owned = false;   // The user has the id, and has not released it.
    bool expired = false; // Timewait is over.
    Machine endpoint;
};

/// There may be millions, so their table is the small kind.
using Connections = Slab<Connection, 32>;

/// Which message is in a retransmit buffer. It is retried until answered, or repeated on demand.
enum class MadKind : std::uint8_t { none, req, rep, rej, dreq };

/// What a Connection needs only while it is being made or ended. Its slot names its timer.
struct Exchange {
    explicit Exchange(Slot of) : connection{of} {}

    /// Whether the buffer holds a REJ or a DREQ, which the peer may have missed.
    [[nodiscard]] bool holds_rej_or_dreq() const
    {
        return kind == MadKind::rej || kind == MadKind::dreq;
    }

    Slot connection;
    Slot window = no_slot;  // Set while the message is in the window or waits for it.
    bool waiting = false;   // For room in the window.
    bool resending = false; // The message is unanswered.
    bool was_sent = false;  // The message has been sent at least once.
    MadKind kind = MadKind::none;
    Time give_up;
    Duration interval{};
    wire::Mad retransmit_buffer; // Unused if `kind` is none.
    PrivateData own_data;
};

/// Limits the unanswered messages of one kind to one peer. Each kind has its own window, so that a
/// REP never waits behind REQs, which may themselves wait for REPs.
struct PeerWindow {
    PeerWindow(const Address& to, MadKind of, std::uint32_t found_by)
        : peer{to}, kind{of}, hash{found_by}
    {}

    Address peer;
    MadKind kind;
    std::uint32_t hash; // Of those two.
    std::size_t in_flight = 0;
    SlotList waiting;
    Time last_answer = Time::min(); // When the peer last answered.
};

/// One that has stopped has no address, and keeps its memory for the next.
struct Listener {
    std::optional<Address> address{};
    Settings settings{};
    Timing timing{};
    std::size_t backlog = 0;
    Queue<Slot> waiting;
};

/// A peer's name for a connection or a QP. With the address in it, a stranger cannot claim one.
struct PeerKey {
    IpAddress ip;
    Guid guid{};
    std::uint32_t number = 0;

    friend bool operator==(const PeerKey&, const PeerKey&) = default;
};

/// The key for a CommId or a Qpn of the peer at the far end of `path`.
template <class Number>
PeerKey peer_key(const Path& path, Guid guid, Number number)
{
    return {path.remote.ip, guid, static_cast<std::uint32_t>(number)};
}

} // namespace ndcm::cep::detail
