#pragma once

#include <cep/arena_size.h>
#include <cep/counters.hpp>
#include <cep/endpoint.hpp>
#include <cep/timing.hpp>
#include <cep/wire.hpp>

#include <functional>
#include <memory>
#include <memory_resource>

namespace ndcm::cep {

namespace detail {
class ManagerCore;
struct Inspector; // The exhaustive check defines it, to tell states apart.
} // namespace detail

/// A MAD to send.
struct Datagram {
    CommId endpoint{}; ///< Whose it is. Zero for an answer that belongs to no endpoint.
    Path path;         ///< Send it from `path.local` to `path.remote`.
    wire::Mad mad;
};

/// Event: a request has joined a listener's backlog. Manager::take_request() collects it.
struct RequestWaiting {
    Address listener;

    friend constexpr bool operator==(const RequestWaiting&, const RequestWaiting&) = default;
};

/// Event: move the endpoint's QP, then report QpMoved or QpFailed.
struct MoveQp {
    CommId endpoint{};
    QpAttributes attributes;

    friend constexpr bool operator==(const MoveQp&, const MoveQp&) = default;
};

/// Event: the endpoint got its reply, was established, or closed.
struct Told {
    CommId endpoint{};
    Notice notice{};

    friend constexpr bool operator==(const Told&, const Told&) = default;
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
        /// Required: the constructor calls it. Communication ids come from it, so make it
        /// unpredictable outside of tests.
        std::function<std::uint64_t()> random;
        /// For every table. It must outlive the Manager, which keeps what it has grown to.
        std::pmr::memory_resource* memory = std::pmr::get_default_resource();
        /// Beyond this many endpoints, open() fails and requests are rejected with reason 3.
        /// At most 2^28.
        std::size_t max_endpoints = std::size_t{1} << 21U;
        /// How long a closed connection is remembered, so that a late REQ is not taken as new.
        Duration timewait = std::chrono::seconds{5};
        /// Beyond this many remembered connections, the oldest is forgotten early.
        std::size_t max_timewait = std::size_t{1} << 14U;
        /// Beyond this many accepted requests that wait for their RTU, the oldest times out early.
        std::size_t max_half_open = std::size_t{1} << 14U;
        /// How many REQs may be on their way to one peer, unanswered; likewise REPs, and DREQs.
        /// The rest are queued, and do not time out while the peer answers others.
        std::size_t max_in_flight = 64;
    };

    /// A Manager with no listener and no endpoint.
    explicit Manager(Config config);

    /// A snapshot that runs on by itself, with its tables in the default memory resource.
    Manager(const Manager& other);

    /// Takes over `other`, which can then only be assigned and destroyed. Views stay good.
    Manager(Manager&& other) noexcept = default;
    /// @copydoc Manager(Manager&&)
    Manager& operator=(Manager&& other) noexcept = default;
    Manager& operator=(const Manager&) = delete;
    ~Manager() = default;

    /// The most that a Manager with this `max_endpoints` ever asks of Config::memory, even of one
    /// that never reuses a byte. That holds for up to `max_listeners` at once, whatever peers send.
    /// Only open() can exceed it, if events have been left untaken.
    [[nodiscard]] static constexpr std::size_t arena_size(std::size_t max_endpoints,
                                                          std::size_t max_listeners = 1)
    {
        return NDCM_CEP_ARENA_SIZE(max_endpoints, max_listeners);
    }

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

    /// A request on its way from one Manager to another.
    struct Request {
        EndpointState endpoint; ///< In State::req_rcvd.
        Timing timing;          ///< As its REQ and its listener had it.
        Path ends;              ///< As in View.
        Path path;              ///< Change the local port, if the answer is to leave from another.
        CommId peer_id{};       ///< The `local_id` of every message from its sender.
        Guid peer_guid{};       ///< Its sender's.
        std::uint64_t tid = 0;  ///< Of its REQ.
    };

    /// The request that `endpoint` is, for adopt(). Empty unless the caller owns it, and it is in
    /// State::req_rcvd.
    [[nodiscard]] std::optional<Request> request_of(CommId endpoint) const;

    /// Frees such an endpoint without a message, in place of release(). From now on, give its
    /// sender's messages to the Manager that adopts it: here, a repeated REQ would be a new
    /// request.
    void hand_over(CommId endpoint);

    /// Continues another Manager's request. The caller owns the result, and must release() it in
    /// the end. Empty if the table is full.
    [[nodiscard]] std::optional<CommId> adopt(Time now, const Request& request);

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

    /// A request that was rejected without asking the user.
    struct Refusal {
        Path ends;           ///< The addresses that the applications would have seen.
        RejectReason reason; ///< In the REJ.
        Mtu mtu;             ///< What the request asked for. It may be no MTU at all.
    };

    /// The request that the latest receive() refused, if it did.
    [[nodiscard]] const std::optional<Refusal>& last_refusal() const;

    /// Does all that is due by `now`: retries, timeouts, the end of timewait.
    void advance(Time now);

    /// When advance() will next have work.
    [[nodiscard]] std::optional<Time> next_deadline() const;

    /// The next event. release() still brings its endpoint's last QP move and notice.
    [[nodiscard]] std::optional<Event> poll_event();

    /// The next datagram to send. At most 2 * `max_endpoints` + 2 wait, and further ones are lost.
    [[nodiscard]] std::optional<Datagram> poll_datagram();

    /// One of the caller's endpoints, and where it leads. The references hold until release().
    struct View {
        const EndpointState& endpoint;
        Path ends;        ///< The addresses that the applications see.
        const Path& path; ///< Those of its datagrams, whose ports may differ.
        CommId peer_id;   ///< The peer's name for it. Zero on the active side until the reply.
    };

    /// Empty unless the caller owns `endpoint`.
    [[nodiscard]] std::optional<View> find(CommId endpoint) const;

    /// Whether `endpoint` waits for an answer, and will send again without one. That may outlast
    /// release(): keep its path usable until then if you can, or a lost DREQ leaves the peer
    /// connected.
    [[nodiscard]] bool is_resending(CommId endpoint) const;

    /// How many endpoints exist, those in a backlog or in timewait included.
    [[nodiscard]] std::size_t size() const;

    /// What it has done so far.
    [[nodiscard]] const Counters& counters() const;

private:
    friend detail::Inspector;

    struct Deleter {
        std::pmr::memory_resource* memory;
        void operator()(detail::ManagerCore* core) const;
    };

    std::unique_ptr<detail::ManagerCore, Deleter> core_;
};

} // namespace ndcm::cep
