#pragma once

#include <cep/error.hpp>
#include <cep/messages.hpp>
#include <cep/private_data.hpp>
#include <cep/state.hpp>

namespace ndcm::cep {

namespace detail {
enum class Trigger : std::uint8_t;
struct Outcome;
struct Step;
} // namespace detail

/// What the device can do, and how its QP should be tuned.
struct Settings {
    Handshake handshake = Handshake::ib;
    Depths max_depths{};            ///< The device's limits.
    DataLimits max_data{};          ///< The fabric's limits.
    Mtu mtu = Mtu::b4096;           ///< Active: the path's MTU. Passive: the largest to accept.
    std::uint8_t traffic_class = 0; ///< The active side's value binds both.
    TimeoutCode ack_timeout{17};    ///< 537 ms. The active side's value binds both.
    std::uint8_t retry_count = 7;   ///< 0 to 7. The active side's value binds both.
    /// 0 to 7, and 7 is for ever. The lower of the sides' holds, but a peer whose QP has a shared
    /// receive queue dictates it: others' traffic can empty that queue.
    std::uint8_t rnr_retry = 7;
    RnrTimer min_rnr_timer{12}; ///< 0.64 ms: how long the peer waits when we have no receive.
    /// Behaves as Linux's connection manager, for programs that were written for it:
    /// - A depth above the device's limit is refused, and none is lowered to the peer's.
    /// - The peer's `rnr_retry` alone holds for our QP.
    /// - Reject may follow Accept, until the RTU.
    /// - The DREP waits for Disconnect or Destroy. Notice::disconnect asks for that.
    /// - A QP error does not end a connection.
    bool as_linux = false;

    friend constexpr bool operator==(const Settings&, const Settings&) = default;
};

/// Call: ask the peer for a connection. `depths` is a wish, and by default is lowered to the
/// limits.
struct Connect {
    LocalQp qp{};
    Depths depths{};
    Bytes data{};
};

/// Call: answer the request with a reply. `depths` is a wish, and by default is lowered to the
/// limits.
struct Accept {
    LocalQp qp{};
    Depths depths{};
    Bytes data{};
    std::optional<std::uint8_t> rnr_retry{}; ///< For the peer's QP, in place of the Settings'.
};

/// Call: take the reply.
struct Complete {
    /// Lowers our own init_depth further, which never harms the peer. Ignored on iWARP.
    std::uint32_t init_depth = max_depth;
};

/// Call: refuse the request or the reply. On iWARP, refusing the reply is a disconnect.
struct Reject {
    Bytes data{};
};

/// Call: end an established connection. Harmless once it is ending or has ended.
struct Disconnect {};

/// Call: end at once, in any state, and tell the peer without waiting for it.
struct Destroy {};

/// Report: whatever the endpoint was waiting for is not coming.
struct Timeout {};

/// Report: data arrived on the QP. This stands in for a lost RTU.
struct FirstData {};

/// Report: the last move to INIT, RTR or RTS is done. A move to the error state needs no report.
struct QpMoved {};

/// Report: the last move failed, or the QP went into error by itself.
struct QpFailed {
    RejectReason reason = RejectReason::no_qp; ///< For a peer that waits for our REP or RTU.
};

/// Everything that can happen to an Endpoint: a call, a report, or the peer's message.
using Input = std::variant<Connect, Accept, Complete, Reject, Disconnect, Destroy, Timeout,
                           FirstData, QpMoved, QpFailed, Req, Rep, Rtu, Rej, Dreq, Drep>;

/// What an Endpoint has to tell its user. Each comes at most once.
enum class Notice : std::uint8_t {
    request,     ///< Answer with Accept or Reject.
    reply,       ///< Answer with Complete or Reject.
    established, ///< The QP is ready on both sides.
    closed,      ///< See Endpoint::ending(). Every endpoint's last notice.
    disconnect,  ///< Only with Settings::as_linux: answer with Disconnect or Destroy.
};

/// What the user must do after an input, in the order of the members.
struct Actions {
    std::error_code error;               ///< If set, the call was refused and nothing changed.
    std::optional<QpAttributes> move_qp; ///< Answer with QpMoved or QpFailed, now or later.
    std::optional<Message> send;         ///< Its data is valid until the next input.
    std::span<const Notice> tell;        ///< Valid for ever.
};

namespace detail {

/// Actions without a std::error_code, whose messages would link the heap into firmware.
struct Reaction {
    std::optional<Errc> error{};
    std::optional<QpAttributes> move_qp{};
    std::optional<Message> send{};
    std::span<const Notice> tell{};
};

} // namespace detail

/// The peer's private data, and the negotiated depths.
struct PeerDataAndDepths {
    /// The private data of the peer's latest request, reply or reject.
    PrivateData data;
    /// In our view. With a request pending, the most that Accept can get. Once the reply was sent
    /// or received, the final depths, which the QP is set to. Before either, our offer or zero.
    Depths depths{0, 0};
};

/// All that can be read from an endpoint, be it an Endpoint or one of a Manager's.
class EndpointState {
public:
    /// That of an idle endpoint.
    explicit EndpointState(const Settings& settings = {});

    /// Where the connection stands.
    [[nodiscard]] State state() const { return state_; }

    /// Why it ended or is ending.
    [[nodiscard]] Ending ending() const { return ending_; }

    /// The reason in the REJ that ended it, whichever side sent that.
    [[nodiscard]] std::optional<RejectReason> reject_reason() const { return reject_reason_; }

    /// The peer's private data and both depths.
    [[nodiscard]] const PeerDataAndDepths& peer_data_and_depths() const { return peer_; }

    /// The depths in the peer's request or reply, untouched and in the peer's view.
    [[nodiscard]] Depths peer_wish() const { return peer_wish_; }

    /// Whether the peer's QP takes its receives from a shared queue.
    [[nodiscard]] bool peer_has_srq() const { return peer_has_srq_; }

    /// Our QP, as Connect or Accept gave it.
    [[nodiscard]] const LocalQp& local_qp() const { return local_qp_; }

    /// The attributes learnt so far, and the state of the latest move.
    [[nodiscard]] const QpAttributes& qp_attributes() const { return qp_; }

    /// What the endpoint was made with, with depths and counts lowered to what the wire can carry.
    [[nodiscard]] const Settings& settings() const { return settings_; }

protected:
    /// As Endpoint::handle(). Our own private data waits in `own_data` until it is sent, so that a
    /// Manager can do without that room once the handshake is over.
    [[nodiscard]] detail::Reaction handle(const Input& input, PrivateData& own_data);

    /// The first half of handle(), for one of Input's types: it changes the state, and says what is
    /// to be done. The caller keeps the input's private data.
    [[nodiscard]] detail::Step step(const auto& input);

    /// The second half, for a step out of the state `from` that sends a message. Returns what `use`
    /// makes of that message, which is one of Message's types.
    auto with_message(detail::Step step, State from, Bytes own_data, const auto& use);

private:
    [[nodiscard]] detail::Trigger classify(const auto& input) const;
    [[nodiscard]] bool data_fits(const auto& input) const;
    [[nodiscard]] bool depths_fit(const auto& input) const;
    [[nodiscard]] std::optional<Depths> depths_after(const Rep& rep) const;
    [[nodiscard]] QpState qp_goal() const;

    void absorb(const auto& input);
    void absorb_offer(const LocalQp& qp, Depths depths);
    void absorb_peer(const LocalQp& qp, Depths wish, std::uint8_t rnr_retry, Bytes data);
    void set_depths(Depths depths);

    detail::Step follow(const detail::Outcome& row);
    std::optional<Rej> refusal(State from, Bytes own_data);

    Settings settings_;
    State state_ = State::idle;
    Ending ending_ = Ending::none;
    bool peer_has_srq_ = false;
    std::optional<RejectReason> reject_reason_;
    RejectReason qp_failure_ = RejectReason::no_qp;
    LocalQp local_qp_;
    QpAttributes qp_;
    Depths peer_wish_{0, 0};
    PeerDataAndDepths peer_;
};

/// One connection's life, from request to close, on any fabric.
///
/// It decides and never acts: inputs go in, and Actions come out. It assumes that each message
/// arrives once and has no timers; a Manager or the kernel sees to both. It is a plain value,
/// never allocates, and serves one attempt.
class Endpoint : public EndpointState {
public:
    /// An idle endpoint, which becomes active by Connect or passive by a Req.
    explicit Endpoint(const Settings& settings = {}) : EndpointState{settings} {}

    /// Takes one input. A call that the state does not allow gives Errc::wrong_state, and data
    /// over the limit gives Errc::private_data_too_long. A message or report that means nothing in
    /// this state is ignored.
    [[nodiscard]] Actions handle(const Input& input)
    {
        const auto [error, move_qp, send, tell] = EndpointState::handle(input, own_data_);
        return {detail::to_error_code(error), move_qp, send, tell};
    }

private:
    PrivateData own_data_;
};

} // namespace ndcm::cep
