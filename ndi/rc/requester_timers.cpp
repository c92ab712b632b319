// The requester's two timers.
//
// The repeat timer follows the measured round trip. A lost last packet or NAK shows only as
// silence, so when it runs out one packet is sent again, which costs no retry.
//
// The QP's ACK timeout is long, because the peer is a process that may be busy. It spends the
// retries, unless our own load has caused the silence.
#include <ndi/rc/requester.hpp>

namespace ndcm::ndi::rc {
namespace {

constexpr unsigned for_ever = 7;

/// The longest that we add to the peer's RNR timer.
constexpr cep::Duration longest_rnr_wait = std::chrono::milliseconds{100};

} // namespace

std::optional<cep::Time> Requester::next_deadline() const
{
    if (failed_) return std::nullopt;
    if (resume_at_ || !expires_at_) return resume_at_;
    return in_flight() == 0 ? *expires_at_ : std::min(*expires_at_, repeat_at_);
}

void Requester::advance(cep::Time now)
{
    if (now < next_deadline().value_or(cep::Time::max())) return;
    if (std::exchange(resume_at_, std::nullopt)) return expires_at_.reset();

    if (now >= *expires_at_) on_ack_timeout(now);
    if (failed_ || in_flight() == 0 || (now < repeat_at_ && !bypasses_window_)) return;

    if (repeats_ == 0) context_->peer.round_trip.back_off(repeat_interval_);
    ++repeats_;
    one_at_a_time_ = true;
    on_loss(now);
}

void Requester::on_ack_timeout(cep::Time now)
{
    const cep::Time since = *expires_at_ - to_duration(context_->qp.timeout);
    const bool only_waited = sent_at_ < since && context_->peer.heard_at.load() >= since;
    // Where other QPs' repeats get through, ours were lost to a full socket, not to a dead peer.
    const bool congested =
        context_->peer.recovered_at.load() >= since && congested_timeouts_left_ != 0;
    start_ack_timeout(now);

    if (only_waited) {
        if (acked_ == sent_) retries_left_ = context_->qp.retry_cnt;
    } else if (congested) {
        --congested_timeouts_left_;
    } else {
        // Each retry sends a packet, even if the window is full of other QPs' unanswered ones.
        bypasses_window_ = spend_retry();
    }
}

void Requester::start_ack_timeout(cep::Time now)
{
    const bool never = context_->qp.timeout == cep::TimeoutCode{0};
    expires_at_ = never ? cep::Time::max() : now + to_duration(context_->qp.timeout);
}

void Requester::start_repeat_timer(cep::Time now)
{
    // It doubles with each repeat, up to a quarter of the ACK timeout. So a retry is spent only
    // after several losses, unless the round trip itself is that long.
    const RoundTrip& round_trip = context_->peer.round_trip;
    const cep::Duration longest =
        std::max<cep::Duration>({to_duration(context_->qp.timeout) / 4, 2 * round_trip.smoothed(),
                                 std::chrono::milliseconds{100}});
    repeat_interval_ =
        repeats_ == 0 ? round_trip.timeout() : std::min(2 * repeat_interval_, longest);
    repeat_at_ = now + repeat_interval_;
}

void Requester::on_not_ready(cep::Time now, cep::RnrTimer timer)
{
    if (resume_at_) return;
    ++context_->statistics.receiver_not_ready;
    if (rnr_retries_left_ == 0) return fail(Status::rnr_retry_exceeded);

    cep::Duration wait = to_duration(timer);
    if (rnr_retries_left_ != for_ever) {
        --rnr_retries_left_;
    } else {
        // So a receive that comes late is found within a quarter of the time that it took.
        not_ready_since_ = not_ready_since_.value_or(now);
        wait = std::max(wait, std::min((now - *not_ready_since_) / 4, longest_rnr_wait));
    }

    on_answered(now);
    resume_at_ = now + wait;
    one_at_a_time_ = true;
    go_back();
}

} // namespace ndcm::ndi::rc
