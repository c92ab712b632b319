#pragma once

#include <cep/counters.hpp>
#include <cep/detail/tables.hpp>

#include <functional>
#include <map>

namespace ndcm::cep {

/// A MAD to send.
struct Datagram {
    CommId endpoint{}; ///< Whose it is. Zero for an answer that belongs to no endpoint.
    Path path;         ///< Send it from `path.local` to `path.remote`.
    wire::Mad mad;
};

/// Event: a request has joined a listener's backlog. Manager::take_request() collects it.
struct RequestWaiting {
    Address listener;
};

/// Event: move the endpoint's QP, then report QpMoved or QpFailed.
struct MoveQp {
    CommId endpoint{};
    QpAttributes attributes;
};

/// Event: the endpoint got its reply, was established, or closed.
struct Told {
    CommId endpoint{};
    Notice notice{};
};

/// What a Manager has for its user.
using Event = std::variant<RequestWaiting, MoveQp, Told>;

/// Runs many Endpoints over datagrams that may be lost, repeated and reordered, as the kernel's
/// connection manager does, and in its wire format.
///
/// It does no I/O. After any call that is not const, take everything from poll_event() and
/// poll_datagram(), and arrange to call advance() at next_deadline(). The times given must never
/// go back. One thread at a time may use it.
class Manager {
public:
    /// What the user supplies.
    struct Config {
        /// Must differ from every other adapter's that a peer may meet.
        Guid ca_guid{};
        /// Required. Communication ids come from it, so make it unpredictable outside of tests.
        std::function<std::uint64_t()> random;
        /// For every table. It must outlive the Manager, which keeps what it has grown to.
        std::pmr::memory_resource* memory = std::pmr::get_default_resource();
        /// Beyond this many endpoints, open() fails and requests are rejected with reason 3.
        std::size_t max_endpoints = std::size_t{1} << 21U;
        /// How long a closed connection is remembered, so that a late REQ is not taken as new.
        Duration timewait = std::chrono::seconds{5};
        /// Beyond this many remembered connections, the oldest is forgotten early.
        std::size_t max_timewait = std::size_t{1} << 14U;
        /// Beyond this many accepted requests that wait for their RTU, the oldest times out early.
        std::size_t max_half_open = std::size_t{1} << 14U;
        /// How many REQs may be on their way to one peer, unanswered; likewise REPs, and DREQs.
        /// The rest wait their turn, and do not time out while the peer answers others.
        std::size_t max_in_flight = 64;
    };

    /// A Manager with no listener and no endpoint.
    explicit Manager(Config config);

    /// Takes requests for `address`, whose IP may be a wildcard. While `backlog` requests wait
    /// uncollected, further senders are left to retry, unless one peer crowds out the others.
    /// Gives Errc::address_in_use if it overlaps another listener.
    std::error_code listen(const Address& address, std::size_t backlog,
                           const Settings& settings = {}, const Timing& timing = {});

    /// Ends the listener on `address`, if any, and rejects its uncollected requests.
    void stop_listening(Time now, const Address& address);

    /// The oldest request waiting at that listener, as an endpoint in State::req_rcvd. The caller
    /// now owns it, and must release() it in the end.
    [[nodiscard]] std::optional<CommId> take_request(const Address& listener);

    /// An idle endpoint, ready for Connect. The caller owns it, and must release() it in the
    /// end. Empty if the table is full.
    ///
    /// `ends` are the addresses that the applications see, and `path` those of the datagrams, of
    /// which only the ports count. The endpoint adopts the ports between which the REP travels.
    [[nodiscard]] std::optional<CommId> open(const Path& ends, const Path& path,
                                             const Settings& settings = {},
                                             const Timing& timing = {});

    /// Gives a call or a report to an endpoint, as Endpoint::handle() does. With an id that the
    /// caller does not own, the result is Errc::unknown_endpoint.
    std::error_code handle(Time now, CommId endpoint, const Input& input);

    /// Gives the endpoint Destroy, and gives up its id. The Manager frees it after timewait.
    void release(Time now, CommId endpoint);

    /// Takes a datagram's MAD, which is untrusted. Returns the endpoint it was for, or zero.
    CommId receive(Time now, const Path& path, Bytes mad);

    /// Does all that is due by `now`: retries, timeouts, the end of timewait.
    void advance(Time now);

    /// When advance() will next have work.
    [[nodiscard]] std::optional<Time> next_deadline() const;

    /// The next event. release() still brings its endpoint's last QP move and notice.
    [[nodiscard]] std::optional<Event> poll_event() { return events_.pop(); }

    /// The next datagram to send.
    [[nodiscard]] std::optional<Datagram> poll_datagram() { return datagrams_.pop(); }

    /// One of the caller's endpoints, and where it leads. The references hold until release().
    struct View {
        const EndpointState& endpoint;
        Path ends;
        const Path& path;
    };

    /// Empty unless the caller owns `endpoint`.
    [[nodiscard]] std::optional<View> find(CommId endpoint) const;

    /// Whether `endpoint` waits for an answer, and will send again without one. That may outlast
    /// release(): keep its path usable until then if you can, or a lost DREQ leaves the peer
    /// connected.
    [[nodiscard]] bool is_resending(CommId endpoint) const;

    /// How many endpoints exist, those in a backlog or in timewait included.
    [[nodiscard]] std::size_t size() const { return connections_.size(); }

    /// What it has done so far.
    [[nodiscard]] const Counters& counters() const { return counters_; }

private:
    friend detail::Inspector;

    using Connection = detail::Connection;
    using Exchange = detail::Exchange;
    using Slot = detail::Slot;
    using Listeners = std::pmr::map<Address, detail::Listener>;

    // manager_tables.cpp: finding, making and forgetting endpoints
    [[nodiscard]] std::uint32_t hash(const detail::PeerKey& key) const;
    [[nodiscard]] Slot slot_of(CommId id) const;
    Connection* at(Slot slot);
    Connection* with_peer_id(const detail::PeerKey& key);
    Connection* with_peer_qp(const detail::PeerKey& key);
    Connection* create(Side side, const Path& ends, const Path& path, const Settings& settings,
                       const Timing& timing);
    void index_peer(Connection& connection, CommId id, Guid guid, Qpn qpn);
    void unindex_peer_qp(const Connection& connection);
    void forget(Connection& connection);
    void erase(const Connection& connection);
    Exchange& exchange_of(Connection& connection);
    void end_exchange(Connection& connection);
    [[nodiscard]] bool said_goodbye(const Connection& connection) const;

    // manager.cpp: the calls, the inputs and the timers
    Listeners::iterator listener_for(const Address& address);
    std::error_code apply(Time now, Connection& connection, const Input& input);
    void track_half_open(const Connection& connection, State from);
    void retime(Time now, Connection& connection);
    void on_timer(Time now, Connection& connection);
    void on_closed(Connection& connection);
    void enter_timewait(Time now, Connection& connection);
    void end_oldest_timewait();

    // manager_receive.cpp: matching, duplicates and stale connections
    Connection* on_req(Time now, const Path& path, const wire::Packet& packet);
    Connection* admit(Time now, const Path& path, const wire::Packet& packet);
    bool displace(detail::Listener& listener, const Address& newcomer);
    Connection* match(const Path& path, const wire::Packet& packet);
    void on_unmatched(const Path& path, const wire::Packet& packet);
    void on_message(Time now, Connection& connection, const Path& path, const wire::Packet& packet);
    void on_mra(Time now, Connection& connection, const wire::Packet& packet);
    void on_rej(Time now, Connection& connection, const Rej& rej);
    void on_first_rep(Time now, Connection& connection, const Path& path,
                      const wire::Packet& packet);
    void on_duplicate(Connection& connection);
    void on_farewell(Time now, Connection& connection, const Input& message);
    bool ends_stale_connection(Time now, const detail::PeerKey& qp);

    // manager_send.cpp: messages out
    [[nodiscard]] wire::Body to_wire(const Connection& connection, const Message& message,
                                     State from) const;
    void send(Time now, Connection& connection, const Message& message, State from);
    void send_once(const Connection& connection, const wire::Body& body);
    void send_last_word(Connection& connection);
    void ask_for_time(const Connection& connection);
    void answer(const Path& path, const wire::Packet& packet, const wire::Body& body);
    void refuse(const Path& path, const wire::Packet& packet, RejectReason reason);

    // manager_retry.cpp: retries, and taking turns
    void start_resending(Time now, Connection& connection);
    void stop_resending(Time now, Connection& connection);
    bool retry(Time now, Connection& connection);
    void take_turn(Time now, Connection& connection);
    void transmit(Time now, Connection& connection);
    void note_answer(Time now, const Connection& connection);
    void leave_lane(Time now, Connection& connection);
    void give_turns(Time now, detail::Lane& lane);
    Slot lane_for(const Connection& connection);
    Time extend_wait(Connection& connection);

    Config config_;
    Counters counters_;
    std::uint64_t hash_seed_;
    detail::Slab<Connection> connections_;
    detail::Index by_id_;
    detail::Index by_peer_id_; // Until the end of timewait: finds duplicates.
    detail::Index by_peer_qp_; // Until the close, as a peer may reuse its QP: finds stale ones.
    Listeners listeners_;
    detail::Queue<std::pair<Time, Slot>> timewait_;

    // The timers and the lines hold the slots of exchanges.
    detail::Slab<Exchange> exchanges_;
    detail::Timers timers_;
    detail::Slab<detail::Lane> lanes_;
    detail::Index lanes_by_peer_;
    detail::Lines lane_lines_;
    detail::Lines half_open_lines_;
    detail::Line half_open_;

    detail::Queue<Event> events_;
    detail::Queue<Datagram> datagrams_;
};

} // namespace ndcm::cep
