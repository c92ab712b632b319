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
    using EndpointState::handle;
};

/// An endpoint, and what it takes to run it over datagrams. An established one has nothing else.
struct Connection {
    explicit Connection(const Settings& settings) : endpoint{settings} {}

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
    std::uint16_t local_port = 0;
    std::uint16_t remote_port = 0;
    Side side = Side::active;
    bool owned = false;   // The user has the id, and has not released it.
    bool expired = false; // Timewait is over.
    Machine endpoint;
};

/// A message that is sent again until it is answered, or that is repeated on demand.
enum class Word : std::uint8_t { none, req, rep, rej, dreq };

/// What a Connection needs only while it is being made or ended. Its slot names its timer.
struct Exchange {
    explicit Exchange(Slot of) : connection{of} {}

    Slot connection;
    Slot lane = no_slot;    // Set while the last word is in flight or waits for its turn.
    bool waiting = false;   // For its turn.
    bool resending = false; // The last word lacks its answer.
    bool was_sent = false;  // The last word has left at least once.
    Word word = Word::none;
    Time give_up;
    Duration interval{};
    wire::Mad last_word; // Unless `word` is none.
    PrivateData own_data;
};

/// The messages of one kind for one peer. The kinds are apart so that a REP never waits behind
/// REQs, which may themselves wait for REPs.
struct Lane {
    Lane(const Address& to, Word of) : peer{to}, word{of} {}

    Address peer;
    Word word;
    std::size_t in_flight = 0;
    Line waiting;
    Time heard = Time::min(); // When the peer last answered.
};

struct Listener {
    Settings settings;
    Timing timing;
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
