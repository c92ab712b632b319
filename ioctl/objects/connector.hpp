#pragma once

#include <ioctl/objects/ports.hpp>
#include <ioctl/objects/qp.hpp>
#include <ndi/connector.hpp>

namespace ndcm::ioctl {

/// With finite RNR retry, how long the peer waits before it repeats a send that found no receive.
inline constexpr std::chrono::microseconds finite_rnr_timer{163'840};

/// One side of a connection, as ND and IBAL see it. Unlike ndi's, it exists before its request
/// does, and may try again after a refusal.
///
/// It waits for a request in a Listener's list.
class Connector : public Object, public AutoUnlink {
public:
    static constexpr const char* noun = "connector";

    /// The states that a client can tell apart.
    enum class State : std::uint8_t {
        idle,
        bound,
        connecting,
        replied,
        completing,
        waiting,
        requested,
        accepting,
        connected, ///< Also after the peer has gone, until we disconnect.
        closing,
        closed,
    };

    /// The message that brought the peer's data.
    enum class Message : std::uint8_t { none, request, reply, reject };

    /// What differs between the families of ABIs.
    struct Quirks {
        /// Whether an accept ends once the REP is sent, rather than when the RTU comes.
        bool accepts_early = false;
        /// Whether a send that finds no receive fails in about a second, rather than waits.
        bool finite_rnr_retry = false;
        /// Whether a client that waits for the peer's disconnect has nothing flushed by it.
        bool watcher_holds_flush = false;
    };

    /// Without an adapter, it takes that of its QP.
    explicit Connector(Quirks quirks, std::shared_ptr<Adapter> adapter = {})
        : quirks_{quirks}, adapter_{std::move(adapter)}
    {}

    /// Follows ndi's state, except that a step lasts until its result is reported, and that a
    /// peer's leaving closes nothing before the client's next step.
    [[nodiscard]] State state() const;

    /// Whether it has a request or a reply that the client has not answered.
    [[nodiscard]] bool holds_offer() const
    {
        return state() == State::requested || state() == State::replied;
    }

    // The active side. complete(), accept() and disconnect() output the QP's state.
    void bind(const ndi::Address& local);
    /// A `local` address binds it anew. Without one, it must be bound.
    void connect(Qp& qp, const ndi::Address& peer, const ndi::Offer& offer, Call& call,
                 std::optional<ndi::Address> local = {});
    void complete(std::uint32_t init_depth, Call& call);

    // The passive side.
    void start_waiting(Call& call);
    void stop_waiting(ndcm_status status) { end(status); }
    void take(ndi::Connector request);
    void accept(Qp& qp, const ndi::Offer& offer, Call& call);

    // Either.
    void reject(cep::Bytes data);
    void notify_disconnect(Call& call);
    void disconnect(Call& call);
    void cancel() override;
    void close() override;

    [[nodiscard]] Message peer_message() const { return peer_message_; }
    [[nodiscard]] cep::Bytes peer_data() const { return peer_data_.bytes(); }
    /// In our view. Zero unless the peer's latest message is a request or a reply.
    [[nodiscard]] cep::Depths depths() const;
    [[nodiscard]] ndi::Address local_address() const;
    [[nodiscard]] ndi::Address peer_address() const;
    [[nodiscard]] const ndi::Failure& failure() const { return failure_; }

private:
    [[noreturn]] void fail_in_state(ndcm_status status, const char* action) const;
    void check_adapter(const Qp& qp) const;
    void begin(State step, Call& call);
    void end_step();
    void output_qp_state(Call& call);
    void store_peer_message(Message message);
    void end(ndcm_status status, std::string_view cause = {});
    void end_with_failure(ndcm_status status);
    void watch();
    void update_hold();

    void on_reply(ndi::error_code error);
    void on_established(ndi::error_code error);
    void on_peer_gone(ndi::error_code error);
    void on_disconnected(ndi::error_code error);

    Quirks quirks_;
    std::shared_ptr<Adapter> adapter_;
    std::optional<ndi::Address> bound_;
    std::optional<SourcePort> port_; // From bind() until it is closed.
    std::optional<ndi::Connector> attempt_;
    std::shared_ptr<Qp> qp_;

    std::optional<State> step_; // The step under way. An early accept outlasts its call.
    bool has_answered_ = false; // The client's REP or RTU has been sent.
    bool has_disconnected_ = false;
    bool is_closed_ = false;
    bool is_watching_ = false; // An async_wait_disconnect() pends.
    bool has_told_ = false;    // A call of notify_disconnect() has reported the end.
    Message peer_message_ = Message::none;
    cep::PrivateData peer_data_;
    ndi::Failure failure_;

    IntrusiveList<Call> step_call_; // At most one.
    IntrusiveList<Call> watchers_;  // The calls of notify_disconnect().
};

} // namespace ndcm::ioctl
