#include <cep/endpoint.hpp>

#include <cep/detail/endpoint_steps.hpp>

namespace ndcm::cep {

namespace {

RejectReason reason_for(Ending ending, State from, RejectReason qp_failure)
{
    // Before the reply, the peer can match a REJ only by this reason and our GUID.
    if (from == State::req_sent && ending != Ending::reply_too_greedy) return RejectReason::timeout;

    switch (ending) {
    case Ending::mtu_too_large: return RejectReason::invalid_mtu;
    case Ending::reply_too_greedy: return RejectReason::insufficient_resp_res;
    case Ending::qp_failed: return qp_failure;
    case Ending::timed_out:
        // Linux cannot match "timeout" to a request that has had no reply.
        return from == State::req_rcvd || from == State::rep_pending ? RejectReason::no_resources
                                                                     : RejectReason::timeout;
    case Ending::none:
    case Ending::disconnected:
    case Ending::peer_disconnected:
    case Ending::rejected:
    case Ending::peer_rejected:
    case Ending::destroyed: break;
    }
    return RejectReason::consumer;
}

} // namespace

EndpointState::EndpointState(const Settings& settings) : settings_{settings}
{
    settings_.max_depths = lowered(settings.max_depths, Depths{});
    settings_.retry_count = std::min(settings.retry_count, detail::most_qp_retries);
    settings_.rnr_retry = std::min(settings.rnr_retry, detail::most_qp_retries);

    // A request overwrites those that the active side dictates.
    qp_.remote_write = true;
    qp_.path_mtu = settings_.mtu;
    qp_.traffic_class = settings_.traffic_class;
    qp_.min_rnr_timer = settings_.min_rnr_timer;
    qp_.timeout = settings_.ack_timeout;
    qp_.retry_cnt = settings_.retry_count;
}

detail::Reaction EndpointState::handle(const Input& input, PrivateData& own_data)
{
    const State from = state_;
    const auto take = [&]<class One>(const One& one) {
        const detail::Step taken = step(one);
        if constexpr (detail::HasOwnData<One>) {
            if (!taken.error()) own_data.assign(one.data);
        }
        return taken;
    };
    const detail::Step taken = std::visit(take, input);

    detail::Reaction reaction{.error = taken.error(), .tell = taken.notices()};
    if (taken.moves_qp()) reaction.move_qp = qp_;
    if (taken.sends())
        with_message(taken, from, own_data.bytes(),
                     [&](const auto& message) { reaction.send.emplace(message); });
    return reaction;
}

/// Empty if it takes a DREQ instead.
std::optional<Rej> EndpointState::refusal(State from, Bytes own_data)
{
    // With the reply, an iWARP connection already exists.
    const bool replied = from == State::rep_sent || from == State::rep_rcvd;
    if (settings_.handshake == Handshake::iwarp && replied) return std::nullopt;

    reject_reason_ = reason_for(ending_, from, qp_failure_);
    return Rej{.reason = *reject_reason_, .data = ending_ == Ending::rejected ? own_data : Bytes{}};
}

} // namespace ndcm::cep
