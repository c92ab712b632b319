// How an endpoint takes an input. A caller that knows the input's type gets the code for that
// alone.
#pragma once

#include <cep/detail/negotiation.hpp>
#include <cep/detail/overloaded.hpp>
#include <cep/detail/transitions.hpp>

namespace ndcm::cep {
namespace detail {

inline constexpr std::uint8_t most_qp_retries = 7;

/// The calls that bring private data for the peer.
template <class Call>
concept HasOwnData =
    std::same_as<Call, Connect> || std::same_as<Call, Accept> || std::same_as<Call, Reject>;

/// A fabric's message never holds more, but an embedder's own transport might.
inline Bytes from_peer(Bytes data)
{
    return data.first(std::min(data.size(), PrivateData::capacity));
}

} // namespace detail

// Reading an input

inline detail::Trigger EndpointState::classify(const auto& input) const
{
    using detail::Trigger;
    return detail::Overloaded{
        [](const Connect&) { return Trigger::connect; },
        [](const Accept&) { return Trigger::accept; },
        [](Complete) { return Trigger::complete; },
        [&](const Reject&) {
            const bool is_late = settings_.as_linux && state_ == State::rep_sent;
            return is_late ? Trigger::reject_late : Trigger::reject;
        },
        [](Disconnect) { return Trigger::disconnect; },
        [](Destroy) { return Trigger::destroy; },
        [](Timeout) { return Trigger::timeout; },
        [](FirstData) { return Trigger::first_data; },
        [&](QpMoved) { return qp_.state == qp_goal() ? Trigger::qp_ready : Trigger::qp_moved; },
        [&](QpFailed) {
            const bool is_ignored = settings_.as_linux && state_ == State::established;
            return is_ignored ? Trigger::qp_error_ignored : Trigger::qp_error;
        },
        [&](const Req& req) {
            const bool fits = req.mtu >= Mtu::b256 && req.mtu <= settings_.mtu;
            return fits ? Trigger::req : Trigger::req_unfit;
        },
        [&](const Rep& rep) { return depths_after(rep) ? Trigger::rep : Trigger::rep_unfit; },
        [](const Rtu&) { return Trigger::rtu; },
        [](const Rej&) { return Trigger::rej; },
        [&](Dreq) {
            const bool is_up = state_ == State::rep_sent || state_ == State::established;
            return settings_.as_linux && is_up ? Trigger::dreq_to_hold : Trigger::dreq;
        },
        [](Drep) { return Trigger::drep; },
    }(input);
}

inline bool EndpointState::data_fits(const auto& input) const
{
    const DataLimits& limit = settings_.max_data;
    return detail::Overloaded{
        [&](const Connect& call) { return call.data.size() <= limit.request; },
        [&](const Accept& call) { return call.data.size() <= limit.reply; },
        [&](const Reject& call) { return call.data.size() <= limit.reject; },
        [](const auto&) { return true; },
    }(input);
}

inline bool EndpointState::depths_fit(const auto& input) const
{
    using Call = std::remove_cvref_t<decltype(input)>;
    if constexpr (std::same_as<Call, Connect> || std::same_as<Call, Accept>) {
        return !settings_.as_linux || lowered(input.depths, settings_.max_depths) == input.depths;
    } else {
        return true;
    }
}

inline std::optional<Depths> EndpointState::depths_after(const Rep& rep) const
{
    // iWARP's driver has already set the QP to the reply. Linux takes it as it is.
    if (settings_.handshake == Handshake::iwarp || settings_.as_linux) return mirrored(rep.depths);
    return detail::settled(peer_.depths, rep.depths, settings_.max_depths);
}

inline QpState EndpointState::qp_goal() const
{
    const bool stops_early =
        state_ == State::req_pending || settings_.handshake == Handshake::iwarp;
    return stops_early ? QpState::init : QpState::rts;
}

// Storing an input's content

inline void EndpointState::absorb(const auto& input)
{
    detail::Overloaded{
        [&](const Connect& call) {
            absorb_offer(call.qp, lowered(call.depths, settings_.max_depths));
        },
        [&](const Accept& call) {
            absorb_offer(call.qp,
                         settings_.as_linux ? call.depths : lowered(call.depths, peer_.depths));
            if (call.rnr_retry)
                settings_.rnr_retry = std::min(*call.rnr_retry, detail::most_qp_retries);
        },
        [&](Complete call) {
            if (settings_.handshake != Handshake::iwarp)
                set_depths(lowered(peer_.depths, {.init_depth = call.init_depth}));
        },
        [&](QpFailed report) { qp_failure_ = report.reason; },
        [&](const Req& req) {
            absorb_peer(req.qp, req.depths, req.rnr_retry, req.data);
            set_depths(lowered(mirrored(req.depths), settings_.max_depths));
            qp_.path_mtu = req.mtu;
            qp_.traffic_class = req.traffic_class;
            qp_.timeout = req.ack_timeout;
            qp_.retry_cnt = req.retry_count;
        },
        [&](const Rep& rep) {
            absorb_peer(rep.qp, rep.depths, rep.rnr_retry, rep.data);
            set_depths(depths_after(rep).value_or(peer_.depths));
        },
        [&](const Rtu& rtu) {
            if (rtu.depths && settings_.handshake == Handshake::iwarp)
                set_depths(mirrored(*rtu.depths));
        },
        [&](const Rej& rej) {
            if (ending_ != Ending::none) return;
            reject_reason_ = rej.reason;
            // A user who is told of success may not have read the peer's data yet.
            if (state_ != State::established) peer_.data.assign(detail::from_peer(rej.data));
        },
        [](const auto&) {},
    }(input);
}

inline void EndpointState::absorb_offer(const LocalQp& qp, Depths depths)
{
    local_qp_ = qp;
    qp_.rq_psn = qp.psn;
    set_depths(depths);
}

inline void EndpointState::absorb_peer(const LocalQp& qp, Depths wish, std::uint8_t rnr_retry,
                                       Bytes data)
{
    peer_wish_ = wish;
    peer_.data.assign(detail::from_peer(data));
    qp_.dest_qpn = qp.qpn;
    qp_.sq_psn = qp.psn;
    peer_has_srq_ = qp.srq;
    const bool is_dictated = qp.srq || settings_.as_linux;
    qp_.rnr_retry =
        std::min(rnr_retry, is_dictated ? detail::most_qp_retries : settings_.rnr_retry);
}

inline void EndpointState::set_depths(Depths depths)
{
    peer_.depths = lowered(depths, Depths{});
    qp_.max_rd_atomic = static_cast<std::uint8_t>(peer_.depths.init_depth);
    qp_.max_dest_rd_atomic = static_cast<std::uint8_t>(peer_.depths.resp_res);
    qp_.remote_read = qp_.remote_atomic = depths.resp_res != 0;
}

// Following the table

inline detail::Step EndpointState::step(const auto& input)
{
    using detail::Effect;
    using detail::Step;
    const detail::Trigger trigger = classify(input);
    const detail::Outcome& row =
        detail::outcomes[outcome_index(settings_.handshake, state_, trigger)];
    if (row.effects.has(Effect::fail_wrong_state))
        return is_call(trigger) ? Step{row.effects} : Step{};
    if (!data_fits(input)) return Step{{Effect::fail_data_too_long}};
    if (!depths_fit(input)) return Step{{Effect::fail_depth}};

    absorb(input);
    return follow(row);
}

inline detail::Step EndpointState::follow(const detail::Outcome& row)
{
    using detail::Effect;
    state_ = row.to;
    // Only one cause is ever replaced: our own disconnect, when it goes unanswered.
    if (row.ending != Ending::none && (ending_ == Ending::none || ending_ == Ending::disconnected))
        ending_ = row.ending;

    detail::Step step{row.effects};
    if (row.effects.has(Effect::advance_qp)) {
        qp_.state = static_cast<QpState>(static_cast<int>(qp_.state) + 1);
    } else if (row.effects.has(Effect::stop_qp)) {
        const bool running = qp_.state != QpState::reset && qp_.state != QpState::error;
        if (running) {
            qp_.state = QpState::error;
        } else {
            step.effects.remove(Effect::stop_qp);
        }
    }
    return step;
}

inline auto EndpointState::with_message(detail::Step step, State from, Bytes own_data,
                                        const auto& use)
{
    using detail::Effect;
    if (step.effects.has(Effect::send_req)) {
        return use(Req{.qp = local_qp_,
                       .depths = peer_.depths,
                       .mtu = qp_.path_mtu,
                       .traffic_class = qp_.traffic_class,
                       .ack_timeout = qp_.timeout,
                       .retry_count = qp_.retry_cnt,
                       .rnr_retry = settings_.rnr_retry,
                       .data = own_data});
    }
    if (step.effects.has(Effect::send_rep)) {
        return use(Rep{.qp = local_qp_,
                       .depths = peer_.depths,
                       .rnr_retry = settings_.rnr_retry,
                       .data = own_data});
    }
    if (step.effects.has(Effect::send_rej)) {
        const std::optional<Rej> rej = refusal(from, own_data);
        return rej ? use(*rej) : use(Dreq{});
    }
    if (step.effects.has(Effect::send_rtu)) return use(Rtu{});
    if (step.effects.has(Effect::send_dreq)) return use(Dreq{});
    return use(Drep{});
}

} // namespace ndcm::cep
