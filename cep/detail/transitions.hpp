// The Endpoint's state table. docs/architecture.md draws it.
#pragma once

#include <cep/endpoint.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>

namespace ndcm::cep::detail {

/// An input, with every question about its content already answered.
enum class Trigger : std::uint8_t {
    // Calls
    connect,
    accept,
    complete,
    reject,
    reject_late, // After our REP.
    disconnect,
    destroy,
    // Messages
    req,
    req_unfit, // Its MTU is of no use to us.
    rep,
    rep_unfit, // It asks for more reads than we can serve.
    rtu,
    rej,
    dreq,
    dreq_to_hold, // Our user is to answer it.
    drep,
    // Reports
    timeout,
    first_data,
    qp_moved, // And has further to go.
    qp_ready,
    qp_error_ignored, // It is our user's affair. No row has it.
    qp_error,
};

enum class Effect : std::uint8_t {
    advance_qp,
    stop_qp,
    send_req,
    send_rep,
    send_rtu,
    send_rej,
    send_dreq,
    send_drep,
    tell_request,
    tell_reply,
    tell_established,
    tell_closed,
    tell_disconnect,
    // No row has these: they are all that a refused call does.
    fail_wrong_state,
    fail_data_too_long,
    fail_depth,
};

template <class Enum, class Bits = std::uint32_t>
class Set {
public:
    constexpr Set(std::initializer_list<Enum> members)
    {
        for (const Enum member : members) bits_ |= bit(member);
    }

    [[nodiscard]] constexpr bool has(Enum member) const { return (bits_ & bit(member)) != 0; }
    [[nodiscard]] constexpr bool meets(Set other) const { return (bits_ & other.bits_) != 0; }
    constexpr void remove(Enum member) { bits_ &= static_cast<Bits>(~bit(member)); }

private:
    static constexpr Bits bit(Enum member)
    {
        return static_cast<Bits>(1U << static_cast<unsigned>(member));
    }

    Bits bits_ = 0;
};

using Effects = Set<Effect, std::uint16_t>;

struct Transition {
    Set<State> from;
    Set<Trigger> on;
    State to;
    Effects effects;
    Ending ending = Ending::none;
    Set<Handshake> handshakes{Handshake::ib, Handshake::iwarp};

    [[nodiscard]] constexpr bool applies(Handshake handshake, State state, Trigger trigger) const
    {
        return on.has(trigger) && from.has(state) && handshakes.has(handshake);
    }
};

/// What is left to do once an endpoint has taken an input. One word, so that it stays in a
/// register.
struct Step {
    Effects effects{};

    [[nodiscard]] constexpr std::optional<Errc> error() const
    {
        constexpr Effects failures{Effect::fail_wrong_state, Effect::fail_data_too_long,
                                   Effect::fail_depth};
        if (!effects.meets(failures)) return std::nullopt;
        if (effects.has(Effect::fail_depth)) return Errc::depth_too_large;
        return effects.has(Effect::fail_wrong_state) ? Errc::wrong_state
                                                     : Errc::private_data_too_long;
    }

    [[nodiscard]] constexpr bool moves_qp() const
    {
        constexpr Effects moves{Effect::advance_qp, Effect::stop_qp};
        return effects.meets(moves);
    }

    [[nodiscard]] constexpr bool sends() const
    {
        using enum Effect;
        constexpr Effects messages{send_req, send_rep, send_rtu, send_rej, send_dreq, send_drep};
        return effects.meets(messages);
    }

    [[nodiscard]] constexpr bool tells() const
    {
        using enum Effect;
        constexpr Effects notices{tell_request, tell_reply, tell_established, tell_closed,
                                  tell_disconnect};
        return effects.meets(notices);
    }

    [[nodiscard]] std::span<const Notice> notices() const
    {
        using enum Effect;
        static constexpr std::array in_order{Notice::request, Notice::reply, Notice::established,
                                             Notice::closed, Notice::disconnect};
        const std::span all{in_order};
        if (effects.has(tell_request)) return all.subspan(0, 1);
        if (effects.has(tell_reply)) return all.subspan(1, 1);
        if (effects.has(tell_established)) return all.subspan(2, effects.has(tell_closed) ? 2 : 1);
        if (effects.has(tell_closed)) return all.subspan(3, 1);
        return all.last(effects.has(tell_disconnect) ? 1 : 0);
    }
};

/// A pair that has no row here is an error if the trigger is a call, and is ignored otherwise.
inline constexpr auto transitions = [] {
    using enum State;
    using enum Trigger;
    using enum Effect;
    using enum Ending;
    using enum Handshake;

    // A message has been sent or received, and the peer waits for our next one.
    constexpr Set<State> handshaking{req_sent, req_rcvd, rep_pending,
                                     rep_sent, rep_rcvd, rtu_pending};
    constexpr Effects end{stop_qp, tell_closed};
    constexpr Effects end_with_rej{stop_qp, send_rej, tell_closed};
    constexpr Effects end_with_drep{stop_qp, send_drep, tell_closed};

    // clang-format off
    return std::to_array<Transition>({
        // from          on                to           effects                       ending
        // The active side
        {{idle},         {connect},        req_pending, {advance_qp}},
        {{req_pending},  {qp_ready},       req_sent,    {send_req}},
        {{req_sent},     {rep},            rep_rcvd,    {tell_reply}},
        {{req_sent},     {rep_unfit},      closed,      end_with_rej,                 reply_too_greedy},
        {{rep_rcvd},     {complete},       rtu_pending, {advance_qp},                 none, {ib}},
        {{rep_rcvd},     {complete},       established, {tell_established},           none, {iwarp}},
        {{rtu_pending},  {qp_moved},       rtu_pending, {advance_qp}},
        {{rtu_pending},  {qp_ready},       established, {send_rtu, tell_established}},

        // The passive side. Data or a DREQ can overtake the RTU, and proves that it was sent.
        {{idle},         {req},            req_rcvd,    {tell_request}},
        {{idle},         {req_unfit},      closed,      end_with_rej,                 mtu_too_large},
        {{req_rcvd},     {accept},         rep_pending, {advance_qp}},
        {{rep_pending},  {qp_moved},       rep_pending, {advance_qp}},
        {{rep_pending},  {qp_ready},       rep_sent,    {send_rep}},
        {{rep_sent},     {rtu, first_data},established, {tell_established}},
        {{rep_sent},     {dreq},           closed,      {stop_qp, send_drep,
                                                         tell_established, tell_closed}, peer_disconnected},

        // A handshake that fails
        {{req_rcvd, rep_rcvd}, {reject},   closed,      end_with_rej,                 rejected},
        {{rep_sent},     {reject_late},    closed,      end_with_rej,                 rejected},
        {handshaking,    {rej},            closed,      end,                          peer_rejected},
        {handshaking,    {timeout},        closed,      end_with_rej,                 timed_out},
        {handshaking,    {qp_error},       closed,      end_with_rej,                 qp_failed},
        {handshaking,    {destroy},        closed,      end_with_rej,                 destroyed},
        {{rep_rcvd, rtu_pending}, {dreq},  closed,      end_with_drep,                peer_disconnected},
        {{req_pending},  {timeout},        closed,      end,                          timed_out},
        {{req_pending},  {qp_error},       closed,      end,                          qp_failed},
        {{idle, req_pending}, {destroy},   closed,      end,                          destroyed},

        // Disconnecting. The QP runs on until the answer, so that what the peer has received is
        // still acknowledged and completes as a success.
        {{established},  {disconnect},     dreq_sent,   {send_dreq},                  disconnected},
        {{established},  {qp_error},       dreq_sent,   {stop_qp, send_dreq},         qp_failed},
        {{established},  {dreq},           closed,      end_with_drep,                peer_disconnected},
        {{established},  {rej},            closed,      end,                          peer_rejected},
        {{established},  {destroy},        closed,      {stop_qp, send_dreq, tell_closed}, destroyed},
        {{dreq_sent},    {drep, rej, destroy}, closed,  end},
        {{dreq_sent},    {dreq},           closed,      end_with_drep},
        {{dreq_sent},    {timeout},        closed,      end,                          timed_out},
        {{dreq_sent},    {disconnect},     dreq_sent,   {}},
        {{rep_sent, established}, {dreq_to_hold}, dreq_rcvd, {tell_disconnect},       peer_disconnected},
        {{dreq_rcvd},    {disconnect, destroy, timeout}, closed, end_with_drep},
        {{dreq_rcvd},    {rej},            closed,      end},
        {{closed},       {dreq},           closed,      {send_drep}},
        {{closed},       {disconnect, destroy}, closed, {}},
    });
    // clang-format on
}();

constexpr bool is_call(Trigger trigger)
{
    return trigger <= Trigger::destroy;
}

/// What a row does. The default stands for no row.
struct Outcome {
    Effects effects{Effect::fail_wrong_state};
    State to{};
    Ending ending = Ending::none;
};

constexpr std::size_t outcome_index(Handshake handshake, State state, Trigger trigger)
{
    const auto index = [](auto value) { return static_cast<std::size_t>(value); };
    constexpr std::size_t states = index(State::closed) + 1;
    return (index(trigger) * states + index(state)) * 2 + index(handshake);
}

/// The table above, spread out so that nothing is searched for.
inline constexpr auto outcomes = [] {
    std::array<Outcome, outcome_index(Handshake::iwarp, State::closed, Trigger::qp_error) + 1>
        all{};
    const auto next = []<class Enum>(Enum value) {
        return static_cast<Enum>(static_cast<int>(value) + 1);
    };
    for (const Transition& row : transitions) {
        for (Trigger on{}; on <= Trigger::qp_error; on = next(on)) {
            for (State from{}; from <= State::closed; from = next(from)) {
                for (const Handshake handshake : {Handshake::ib, Handshake::iwarp}) {
                    if (row.applies(handshake, from, on))
                        all[outcome_index(handshake, from, on)] = {row.effects, row.to, row.ending};
                }
            }
        }
    }
    return all;
}();

consteval bool no_two_rows_compete()
{
    for (std::size_t i = 0; i < transitions.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j) {
            const Transition& a = transitions[i];
            const Transition& b = transitions[j];
            if (a.from.meets(b.from) && a.on.meets(b.on) && a.handshakes.meets(b.handshakes))
                return false;
        }
    }
    return true;
}
static_assert(no_two_rows_compete());

// A Manager relies on this: such a step needs no timer and no retransmit buffer.
static_assert(std::ranges::all_of(transitions,
                                  [](const Transition& row) {
                                      Step rest{row.effects};
                                      rest.effects.remove(Effect::send_drep);
                                      return !row.from.has(row.to) ||
                                             !(rest.sends() || rest.tells());
                                  }),
              "a step that keeps the state may only move the QP or send a DREP");

} // namespace ndcm::cep::detail
