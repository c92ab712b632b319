#pragma once

#include <cep/endpoint.hpp>
#include <ndi/offer.hpp>
#include <ndi/queue_pair.hpp>

#include <variant>

namespace ndcm::ndi {

namespace cm {
class Connection;
} // namespace cm

/// The peer to connect to: an Address, or text as resolve() takes it.
class Peer {
public:
    /// That address.
    Peer(const Address& address) : value_{address} {}

    /// "host:port", where the host may be a name.
    template <std::convertible_to<std::string_view> Text>
    Peer(const Text& text) : value_{std::string{std::string_view{text}}}
    {}

private:
    friend class Connector;
    std::variant<Address, std::string> value_;
};

/// One side of one connection, from the request to the disconnect.
///
/// Make one to connect, or get one from a Listener to accept. It serves one attempt, but a call
/// that fails before anything is sent leaves it as it was. When an operation fails, failure() has
/// the particulars. Any thread may use it; moving and destroying are the owner's alone.
class Connector {
public:
    /// An empty connector, like one that was moved from. It can be closed, assigned and destroyed;
    /// any other call throws an Error with Errc::wrong_state.
    Connector() = default;

    /// A connector that is ready to connect, with the context's default Options.
    explicit Connector(const Executor& executor);

    /// The same, with `options`.
    explicit Connector(const Executor& executor, const Options& options);

    /// Takes over `other`'s connection and pending operations.
    Connector(Connector&& other) noexcept = default;

    /// Closes this connector first.
    Connector& operator=(Connector&& other) noexcept;

    /// Closes.
    ~Connector() { close(); }

    /// Connects from `source`, rather than from where the route leaves. Port 0 means any. So, on
    /// rdmacm, does the port of one of this context's listeners, which the kernel will not share.
    /// @throws Error as Adapter's constructor does, or with Errc::wrong_state after a connect.
    void bind(const Address& source);

    /// Uses `qp` for the coming connect or accept. Without this, the connector makes a QP itself,
    /// of the sizes in its Options.
    /// @throws Error with Errc::wrong_state if that is too late or `qp` has been used, and with
    /// Errc::bad_argument if `qp` is on another device than the request or the bound address.
    void attach(const QueuePair& qp);

    /// Hands a request to `executor`, which may be of another execution context. Its QP, its
    /// completions and its operations then live there. Like moving the Connector, this is the
    /// owner's alone. If that context cannot take the request, it is rejected, and the accept fails
    /// with the cause.
    /// @throws Error with Errc::wrong_state unless this is a request with no accept and no QP yet.
    void move_to(const Executor& executor);

    /// As QueuePair::post_receive() on queue_pair(), but also before a connect, when there is no
    /// adapter and no QP yet. Those receives are posted once the route is known, before the request
    /// leaves. If the connect fails earlier than that, they do not complete, and wait for the next.
    [[nodiscard]] error_code post_receive(std::uint64_t context, const Sinks& buffers = {});

    /// Connects to `peer`: async_request() and async_complete() in one.
    template <TokenFor Token = DefaultToken>
    auto async_connect(Peer peer, const Offer& offer = {}, Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_connect, core(), std::move(peer),
                                offer.depths, copy(offer.data), true);
    }

    /// Sends a request to `peer`, and ends when the reply is here. Look at peer_data_and_depths(),
    /// then call async_complete() or reject(). A name's addresses are tried in turn.
    ///
    /// Fails with Errc::no_listener, Errc::rejected (the peer's data can be read),
    /// Errc::unreachable, Errc::timed_out, Errc::depth_mismatch, Errc::private_data_too_long, or
    /// what resolve() or opening an Adapter would throw. Terminal cancellation tells the peer.
    template <TokenFor Token = DefaultToken>
    auto async_request(Peer peer, const Offer& offer = {}, Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_connect, core(), std::move(peer),
                                offer.depths, copy(offer.data), false);
    }

    /// Takes the reply: moves the QP to RTS and tells the peer. Fails if the peer has gone.
    template <TokenFor Token = DefaultToken>
    auto async_complete(Token&& token = {})
    {
        return async_complete_with(cep::max_depth, std::forward<Token>(token));
    }

    /// The same, and first lowers our own init_depth to at most `init_depth`, except on iWARP.
    template <TokenFor Token = DefaultToken>
    auto async_complete_with(std::uint32_t init_depth, Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_complete, core(), init_depth);
    }

    /// Accepts the request, and ends when the initiator has completed.
    ///
    /// Fails with Errc::rejected (the peer's data can be read), Errc::peer_gave_up,
    /// Errc::timed_out or Errc::private_data_too_long. Terminal cancellation tells the peer.
    template <TokenFor Token = DefaultToken>
    auto async_accept(const Offer& offer = {}, Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_accept, core(), offer.depths,
                                copy(offer.data));
    }

    /// Refuses the request or the reply, with `data` for the peer. False if there was nothing
    /// left to refuse, as when the peer has given up: failure() then says why.
    /// @throws Error with Errc::private_data_too_long or Errc::wrong_state.
    bool reject(Bytes data = {});

    /// Ends the connection, and waits for the peer's answer. It succeeds too if the connection is
    /// already ending or has ended. With Errc::timed_out the peer did not answer, but the
    /// connection has ended all the same, as it has after terminal cancellation. Before the
    /// connection is established it gives Errc::not_connected.
    template <TokenFor Token = DefaultToken>
    auto async_disconnect(Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_disconnect, core());
    }

    /// Waits until the connection has ended: with success if either side disconnected, else with
    /// the cause, which for a dead peer is Status::retry_exceeded. There is nothing to acknowledge.
    /// Cancelling it ends only the wait. Before the connection is established it gives
    /// Errc::not_connected.
    template <TokenFor Token = DefaultToken>
    auto async_wait_disconnect(Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_wait, core());
    }

    /// Cancels every pending operation, as terminal cancellation does.
    void cancel();

    /// Ends the attempt or the connection at once, tells the peer, and aborts pending operations.
    /// It never waits, and works in any state and any number of times. The queries still answer.
    void close() noexcept;

    /// The private data of the peer's request, reply or reject, and both depths in our view: for a
    /// pending request the most that can be had, and after that the final ones.
    [[nodiscard]] cep::PeerDataAndDepths peer_data_and_depths() const;

    /// Our address. Until there is a request, the bound one or the wildcard.
    [[nodiscard]] Address local_address() const;

    /// The peer's address. Until there is a request, the wildcard.
    [[nodiscard]] Address peer_address() const;

    /// Where it stands now, which may be ahead of the handlers that have run. It is `idle` until a
    /// request is made or received, `req_pending` during a name lookup, and `closed` once it ends.
    [[nodiscard]] cep::State state() const;

    /// Whether state() is `established`.
    [[nodiscard]] bool is_connected() const { return state() == cep::State::established; }

    /// The particulars of the latest failure: of an operation, or of the connection itself, which
    /// are here by the time that its failed request completes. Its code is empty if there is none.
    [[nodiscard]] Failure failure() const;

    /// What the requests on its QP have done. All zero while it has none.
    [[nodiscard]] QpCounters counters() const;

    /// The adapter that the connection is on.
    /// @throws Error with Errc::wrong_state until a bind, an attach or a request has settled it.
    [[nodiscard]] Adapter adapter() const;

    /// The attached QP, or else the connector's own, which is made now if need be.
    /// @throws Error as adapter() and QueuePair's constructor do.
    [[nodiscard]] QueuePair queue_pair();

    /// The executor that its operations complete on.
    [[nodiscard]] const Executor& get_executor() const;

private:
    friend detail::Handles;
    using Core = std::shared_ptr<cm::Connection>;
    using Data = std::vector<std::byte>;
    using Done = detail::Handler<>;

    explicit Connector(Core core) : core_{std::move(core)} {}

    [[nodiscard]] const Core& core() const;
    static Data copy(const OfferData& data);
    static void start_connect(const Core& core, Peer peer, Depths depths, Data data, bool complete,
                              Done done);
    static void start_complete(const Core& core, std::uint32_t init_depth, Done done);
    static void start_accept(const Core& core, Depths depths, const Data& data, Done done);
    static void start_disconnect(const Core& core, Done done);
    static void start_wait(const Core& core, Done done);

    Core core_;
};

} // namespace ndcm::ndi
