// From responses and silence to completions and retries.
#include <ndi/roce/rc/requester.hpp>

#include <utility>

namespace ndcm::ndi::roce::rc {
namespace {

/// A lost last packet or NAK shows only as silence, and the QP's timeout is long because the peer
/// is a process that may be busy. So one packet is repeated early, and that costs no retry.
constexpr cep::Duration first_probe = std::chrono::milliseconds{20};

constexpr unsigned for_ever = 7;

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

    if (response.kind == Kind::read_response) {
        if (psn >= acked_) on_read_response(now, psn, response);
    } else if (response.syndrome > Syndrome::ack) {
        on_nak(now, psn, response.syndrome);
    } else if (!acknowledge_before(now, psn + 1)) {
        on_gap();
    }
}

void Requester::on_read_response(cep::Time now, Sequence psn, const Packet& response)
{
    if (!acknowledge_before(now, psn)) return on_gap();

    const Request& request = context_.sends[context_.sends.first()];
    if (request.opcode != Opcode::read) return fail(Status::bad_response);
    const std::size_t offset = (psn - head_start_) * context_.mtu();
    if (response.payload.size() != std::min(request.length - offset, context_.mtu()))
        return fail(Status::local_length);
    if (!context_.protection.scatter(request.buffers, offset, response.payload))
        return fail(Status::local_protection);

    if (++acked_ == read_ends_.front()) read_ends_.pop_front();
    on_progress(now);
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
        while (head_start_ + packets_of(context_.sends[context_.sends.first()]) <= psn) {
            head_start_ += packets_of(context_.sends[context_.sends.first()]);
            context_.owner.on_request_done(Status::flushed);
        }
        fail(*fatal);
    } else if (not_ready && in_turn) {
        on_not_ready(now, static_cast<cep::RnrTimer>(static_cast<unsigned>(syndrome) & 31U));
    } else {
        on_gap();
    }
}

void Requester::on_not_ready(cep::Time now, cep::RnrTimer timer)
{
    if (resume_at_) return;
    ++context_.tally.not_ready;
    if (rnr_retries_left_ == 0) return fail(Status::rnr_retry_exceeded);
    if (rnr_retries_left_ != for_ever) --rnr_retries_left_;

    retries_left_ = context_.qp.retry_cnt; // The peer is there.
    resume_at_ = now + to_duration(timer);
    probing_ = true;
    go_back();
}

/// Takes everything before `end` as received. False if a read is in the way: only its data ends it.
bool Requester::acknowledge_before(cep::Time now, Sequence end)
{
    while (acked_ < end) {
        const Request& request = context_.sends[context_.sends.first()];
        if (request.opcode == Opcode::read) return false;
        acked_ = std::min(end, head_start_ + packets_of(request));
        on_progress(now);
    }
    return true;
}

void Requester::on_progress(cep::Time now)
{
    retries_left_ = context_.qp.retry_cnt;
    rnr_retries_left_ = context_.qp.rnr_retry;
    resume_at_.reset();
    restart_timers(now);
    retire_finished();
    went_back_ = probing_ = false;
}

void Requester::retire_finished()
{
    detail::SendQueue& sends = context_.sends;
    while (sends.first() != begun_ && head_start_ + packets_of(sends[sends.first()]) <= acked_) {
        head_start_ += packets_of(sends[sends.first()]);
        context_.owner.on_request_done(Status::success);
    }
    // After going back, an acknowledgement may leap ahead of what is being sent again.
    if (next_ < acked_ || cursor_ < sends.first()) go_back();
}

// Going back

void Requester::on_gap()
{
    if (!went_back_ && spend_retry()) go_back();
}

bool Requester::spend_retry()
{
    if (retries_left_-- == 0) fail(Status::retry_exceeded);
    return !failed_;
}

void Requester::go_back()
{
    cursor_ = context_.sends.first();
    cursor_start_ = head_start_;
    asked_until_ = next_ = acked_;
    went_back_ = true;
}

void Requester::fail(Status status)
{
    failed_ = true;
    context_.owner.on_request_done(status);
}

// Time

void Requester::restart_timers(cep::Time now)
{
    const bool never = context_.qp.timeout == cep::TimeoutCode{0};
    expires_at_ = never ? cep::Time::max() : now + to_duration(context_.qp.timeout);
    probe_interval_ = first_probe;
    probe_at_ = now + probe_interval_;
}

std::optional<cep::Time> Requester::next_deadline() const
{
    if (failed_ || acked_ == sent_) return std::nullopt;
    return resume_at_.value_or(std::min(expires_at_, probe_at_));
}

void Requester::advance(cep::Time now)
{
    if (now < next_deadline().value_or(cep::Time::max())) return;
    if (std::exchange(resume_at_, std::nullopt)) return restart_timers(now);

    if (now >= expires_at_) {
        if (!spend_retry()) return;
        expires_at_ = now + to_duration(context_.qp.timeout);
    }
    probe_interval_ = std::min<cep::Duration>(2 * probe_interval_, std::chrono::seconds{1});
    probe_at_ = now + probe_interval_;
    probing_ = true;
    go_back();
}

} // namespace ndcm::ndi::roce::rc
