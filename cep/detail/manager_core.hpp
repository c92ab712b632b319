#pragma once

#include <cep/detail/capacities.hpp>
#include <cep/detail/transitions.hpp>

#include <forward_list>

namespace ndcm::cep::detail {

/// A Manager's implementation, hidden so that its tables are no part of the ABI. The Manager's
/// header has the contracts. It makes no std::error_code, whose messages would link the heap.
class ManagerCore {
public:
    using Config = Manager::Config;
    using View = Manager::View;

    explicit ManagerCore(Config config);

    std::optional<Errc> listen(const Address& address, std::size_t backlog,
                               const Settings& settings, const Timing& timing);
    void stop_listening(Time now, const Address& address);
    std::optional<CommId> take_request(const Address& listener);
    [[nodiscard]] std::optional<Manager::Request> request_of(CommId endpoint) const;
    void hand_over(CommId endpoint);
    std::optional<CommId> adopt(Time now, const Manager::Request& request);
    std::optional<CommId> open(const Path& ends, const Path& path, const Settings& settings,
                               const Timing& timing);
    std::optional<Errc> handle(Time now, CommId endpoint, const Input& input);
    void release(Time now, CommId endpoint);
    CommId receive(Time now, const Path& path, Bytes mad);
    void advance(Time now);
    [[nodiscard]] std::optional<Time> next_deadline() const;
    [[nodiscard]] std::optional<View> find(CommId endpoint) const;
    [[nodiscard]] bool is_resending(CommId endpoint) const;
    [[nodiscard]] std::size_t size() const { return connections_.size(); }
    std::optional<Event> poll_event() { return events_.pop(); }
    std::optional<Datagram> poll_datagram();
    [[nodiscard]] const Counters& counters() const { return counters_; }

    /// Whether the events of one more endpoint are sure to fit in the arena.
    [[nodiscard]] bool has_room_for_events() const
    {
        return events_.size() < most_.untaken_events();
    }
    [[nodiscard]] std::size_t listener_count() const;
    [[nodiscard]] bool is_in_use(const Address& address) const;

private:
    friend Manager;
    friend Inspector;

    // manager_tables.cpp: finding, making and forgetting endpoints
    [[nodiscard]] std::uint32_t hash(const PeerKey& key) const;
    [[nodiscard]] Slot slot_of(CommId id) const;
    Connection* at(Slot slot) { return slot == no_slot ? nullptr : &connections_[slot]; }
    Connection* with_peer_id(const PeerKey& key);
    Connection* with_peer_qp(const PeerKey& key);
    Connection* create(Side side, const Path& ends, const Path& path, const Settings& settings,
                       const Timing& timing);
    void index_peer(Connection& connection, CommId id, Guid guid, Qpn qpn);
    void unindex_peer_qp(const Connection& connection);
    void forget(Connection& connection);
    void erase(const Connection& connection);
    Exchange& exchange_of(Connection& connection);
    Exchange& begin_exchange(Connection& connection);
    void end_exchange(Connection& connection);
    [[nodiscard]] bool has_sent_rej_or_dreq(const Connection& connection) const;

    // manager_core.cpp: the calls, the inputs and the timers
    Listener* listener_at(const std::optional<Address>& address);
    Listener* listener_for(const Address& address);
    Step apply(Time now, Connection& connection, const Input& input);
    Step take(Connection& connection, const auto& input);
    void change_state(Time now, Connection& connection, const Input& input, Step step, State from);
    void tell(Connection& connection, Step step);
    void enter_half_open(Time now, const Connection& connection);
    void retime(Time now, Connection& connection, Exchange& exchange);
    void on_timer(Time now, Connection& connection);
    void on_closed(Connection& connection);
    void enter_timewait(Time now, Connection& connection, Exchange& exchange);
    void end_oldest_timewait();

    // manager_receive.cpp: matching, duplicates and stale connections
    Connection* on_req(Time now, const Path& path, const wire::Packet& packet);
    Connection* admit(Time now, const Path& path, const wire::Packet& packet);
    void refuse_req(const Path& path, const wire::Packet& packet, RejectReason reason);
    bool displace(Listener& listener, const Address& newcomer);
    Connection* match(const Path& path, const wire::Packet& packet);
    void on_unmatched(const Path& path, const wire::Packet& packet);
    void on_message(Time now, Connection& connection, const Path& path, const wire::Packet& packet);
    void on_mra(Time now, Connection& connection, const wire::Packet& packet);
    void on_rej(Time now, Connection& connection, const Rej& rej);
    void on_first_rep(Time now, Connection& connection, const Path& path,
                      const wire::Packet& packet);
    void on_duplicate(Connection& connection);
    void on_dreq_or_drep(Time now, Connection& connection, const Input& message);
    bool ends_stale_connection(Time now, const PeerKey& qp);

    // manager_send.cpp: messages out
    void encode(wire::Mad& mad, const Connection& connection, const auto& message,
                State from) const;
    MadKind stage(const Connection& connection, Exchange& exchange, const auto& message,
                  State from);
    void send(Time now, Connection& connection, Exchange& exchange, Step step, State from);
    wire::Mad* enqueue(CommId endpoint, Path path);
    void send_buffered(const Connection& connection, Exchange& exchange);
    void send_rtu(const Connection& connection);
    void send_drep(const Connection& connection);
    void send_mra(const Connection& connection);
    void answer(const Path& path, const wire::Packet& packet, const wire::Body& body);
    void refuse(const Path& path, const wire::Packet& packet, RejectReason reason);

    // manager_retry.cpp: retries and peer windows
    void start_resending(Time now, Connection& connection, Exchange& exchange);
    void stop_resending(Time now, Connection& connection, Exchange& exchange);
    bool retry(Time now, Connection& connection, Exchange& exchange);
    void enter_window(Time now, Connection& connection, Exchange& exchange);
    void transmit(Time now, Connection& connection, Exchange& exchange);
    void note_answer(Time now, const Connection& connection);
    void leave_window(Time now, Connection& connection, Exchange& exchange);
    void fill_window(Time now, PeerWindow& window);
    Slot window_for(const Connection& connection, MadKind kind);
    Time extend_wait(const Connection& connection, Exchange& exchange);

    Config config_;
    Capacities most_;
    Counters counters_;
    std::optional<Manager::Refusal> last_refusal_;
    std::uint64_t hash_seed_;
    Connections connections_;
    Index by_id_;
    Index by_peer_id_; // Until the end of timewait: finds duplicates.
    Index by_peer_qp_; // Until the close, as a peer may reuse its QP: finds stale ones.
    std::pmr::forward_list<Listener> listeners_;
    Queue<Timers::Timer> timewait_;

    // The timers and the lists hold the slots of exchanges.
    Slab<Exchange> exchanges_;
    Timers timers_;
    Slab<PeerWindow> windows_;
    Index windows_by_peer_;
    SlotLinks window_links_;
    SlotLinks half_open_links_;
    SlotList half_open_;

    Queue<Event> events_;
    Queue<Datagram> datagrams_;
};

// Nearly every call needs these.

/// Our ids are random, and so their own hashes.
inline Slot ManagerCore::slot_of(CommId id) const
{
    return by_id_.find(static_cast<std::uint32_t>(id), [](Slot) { return true; });
}

/// Makes one if need be.
inline Exchange& ManagerCore::exchange_of(Connection& connection)
{
    return connection.exchange == no_slot ? begin_exchange(connection)
                                          : exchanges_[connection.exchange];
}

inline void ManagerCore::stop_resending(Time now, Connection& connection, Exchange& exchange)
{
    exchange.resending = false;
    if (exchange.window != no_slot) leave_window(now, connection, exchange);
}

inline std::optional<Datagram> ManagerCore::poll_datagram()
{
    if (datagrams_.empty()) return std::nullopt;
    const Datagram& next = datagrams_.take();
    // The members are copied by plain moves, and the whole by a string instruction.
    return std::optional<Datagram>{std::in_place, next.endpoint, next.path, next.mad};
}

inline std::optional<Errc> ManagerCore::handle(Time now, CommId endpoint, const Input& input)
{
    Connection* connection = at(slot_of(endpoint));
    if (connection == nullptr || !connection->owned) return Errc::unknown_endpoint;
    return apply(now, *connection, input).error();
}

} // namespace ndcm::cep::detail
