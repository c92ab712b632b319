// From responses to completions, and to going back.
#include <ndi/rc/requester.hpp>

namespace ndcm::ndi::rc {
namespace {

std::optional<Status> status_of(Syndrome syndrome)
{
    if (syndrome == Syndrome::invalid_request) return Status::remote_invalid_request;
    if (syndrome == Syndrome::access_error) return Status::remote_access;
    if (syndrome == Syndrome::operational_error) return Status::remote_operation;
    return std::nullopt;
}

} // namespace

void Requester::receive(cep::Time now, const Packet& response)
{
    const Sequence psn = to_sequence(response.psn, acked_);
    if (failed_ || psn >= sent_) return;

    if (response.kind != Kind::read_response && response.syndrome > Syndrome::ack) {
        on_nak(now, psn, response.syndrome);
    } else if (response.kind != Kind::acknowledge) {
        if (psn >= acked_) on_fetched(now, psn, response);
    } else if (!acknowledge_before(now, psn + 1)) {
        on_gap(now);
    }
}

/// A read response, or an atomic's acknowledgement.
void Requester::on_fetched(cep::Time now, Sequence psn, const Packet& response)
{
    if (!acknowledge_before(now, psn)) return on_gap(now);

    const Request& request = context_->sends[context_->sends.first()];
    const bool is_read = response.kind == Kind::read_response;
    if (is_read ? request.opcode != Opcode::read : !request.is_atomic())
        return fail(Status::bad_response);
    const cep::Bytes data =
        is_read ? response.payload : std::as_bytes(std::span{&response.original, 1});
    const std::size_t offset = (psn - head_start_) * context_->mtu();
    if (data.size() != std::min(request.length - offset, context_->mtu()))
        return fail(Status::local_length);
    if (!context_->protection.scatter(request.buffers, offset, data))
        return fail(Status::local_protection);

    if (acked_ + 1 == read_ends_.front()) read_ends_.pop_front();
    on_progress(now, acked_ + 1);
}

void Requester::on_nak(cep::Time now, Sequence psn, Syndrome syndrome)
{
    const std::optional<Status> fatal = status_of(syndrome);
    const bool not_ready = static_cast<unsigned>(syndrome) >> 5U == 1;
    if (!fatal && !not_ready && syndrome != Syndrome::sequence_error) return;
    // Soft-RoCE blames a read that fails midway on its first PSN.
    if (psn < (fatal ? head_start_ : acked_)) return;

    const bool in_turn = acknowledge_before(now, psn);
    if (fatal) {
        // A read before the culprit has lost data that will never come now.
        while (head_start_ + packets_of(context_->sends[context_->sends.first()]) <= psn) {
            head_start_ += packets_of(context_->sends[context_->sends.first()]);
            context_->owner.on_request_done(Status::flushed);
        }
        fail(*fatal);
    } else if (not_ready && in_turn) {
        on_not_ready(now, static_cast<cep::RnrTimer>(static_cast<unsigned>(syndrome) & 31U));
    } else {
        on_gap(now);
    }
}

/// Takes everything before `end` as received. False if a read or an atomic is in the way: only its
/// own response ends it.
bool Requester::acknowledge_before(cep::Time now, Sequence end)
{
    while (acked_ < end) {
        const Request& request = context_->sends[context_->sends.first()];
        if (request.is_read_or_atomic()) return false;
        on_progress(now, std::min(end, head_start_ + packets_of(request)));
    }
    return true;
}

void Requester::on_progress(cep::Time now, Sequence acked)
{
    PeerWindow& peer = context_->peer;
    peer.on_acknowledged((acked - acked_) * PeerWindow::cost_of(context_->qp.path_mtu));
    acked_ = acked;
    if (timed_ && timed_->first < acked_)
        peer.round_trip.sample(now - std::exchange(timed_, std::nullopt)->second);

    on_answered(now);
    rnr_retries_left_ = context_->qp.rnr_retry;
    resume_at_.reset();
    not_ready_since_.reset();
    start_repeat_timer(now);
    acked_ == sent_ ? expires_at_.reset() : start_ack_timeout(now);
    retire_finished();
    went_back_ = one_at_a_time_ = false;
}

/// The peer's QP is there.
void Requester::on_answered(cep::Time now)
{
    if (std::exchange(has_loss_, false)) context_->peer.recovered_at = now;
    retries_left_ = context_->qp.retry_cnt;
    congested_timeouts_left_ = most_congested_timeouts;
    repeats_ = 0;
    bypasses_window_ = false;
}

void Requester::retire_finished()
{
    SendQueue& sends = context_->sends;
    while (sends.first() != begun_ && head_start_ + packets_of(sends[sends.first()]) <= acked_) {
        head_start_ += packets_of(sends[sends.first()]);
        context_->owner.on_request_done(Status::success);
    }
    // After going back, an acknowledgement may leap ahead of what is being sent again.
    if (next_ < acked_ || cursor_ < sends.first()) go_back();
}

void Requester::on_gap(cep::Time now)
{
    if (!went_back_ && spend_retry()) on_loss(now);
}

void Requester::on_loss(cep::Time now)
{
    // Only the first shrinks the window, or a QP whose peer has gone would keep it shut for all.
    if (!std::exchange(has_loss_, true)) context_->peer.on_loss(now);
    go_back();
}

bool Requester::spend_retry()
{
    if (retries_left_-- == 0) fail(Status::retry_exceeded);
    return !failed_;
}

void Requester::go_back()
{
    cursor_ = context_->sends.first();
    cursor_start_ = head_start_;
    asked_until_ = next_ = acked_;
    went_back_ = true;
    timed_.reset(); // An answer could now be to either copy.
}

void Requester::fail(Status status)
{
    failed_ = true;
    context_->owner.on_request_done(status);
}

} // namespace ndcm::ndi::rc
