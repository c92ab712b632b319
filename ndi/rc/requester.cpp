// From requests to packets.
#include <ndi/rc/requester.hpp>

namespace ndcm::ndi::rc {

Requester::Requester(Context& context)
    : context_{&context}, read_ends_(context.qp.max_rd_atomic, &context.memory)
{
    start();
}

void Requester::start()
{
    const cep::QpAttributes& qp = context_->qp;
    head_start_ = acked_ = next_ = sent_ = asked_until_ = cursor_start_ = to_sequence(qp.sq_psn);
    cursor_ = begun_ = context_->sends.first();
    read_ends_.set_capacity(qp.max_rd_atomic);
    retries_left_ = qp.retry_cnt;
    rnr_retries_left_ = qp.rnr_retry;
}

std::size_t Requester::packets_of(const Request& request) const
{
    return request.is_local() ? 0 : packets_in(request.length, context_->qp.path_mtu);
}

Encoded Requester::poll(cep::Time now, std::size_t window, PacketRoom buffer)
{
    if (one_at_a_time_) window = std::min<std::size_t>(window, 1);
    if (bypasses_window_) window = 1;
    waits_for_window_ = false;
    while (!failed_ && !resume_at_ && cursor_ != context_->sends.end()) {
        const Request& request = context_->sends[cursor_];
        if (cursor_ == begun_ && !begin(request)) break;
        if (request.is_local()) {
            ++cursor_;
            retire_finished();
            continue;
        }
        if (in_flight() >= window) {
            waits_for_window_ = in_flight() == 0;
            if (!expires_at_) start_ack_timeout(now);
            break;
        }

        const Sequence from = next_;
        const Encoded encoded = next_packet(request, window, buffer);
        if (!encoded.whole.empty()) on_sent(now, from);
        return encoded;
    }
    return {};
}

/// What is done once for a request, however often it is sent. False if it cannot start yet.
bool Requester::begin(const Request& request)
{
    if (request.options.fence && !read_ends_.empty()) return false;
    if (request.opcode == Opcode::invalidate && cursor_ != context_->sends.first()) return false;

    const Access needed = request.is_read_or_atomic() ? Access::local_write : Access::none;
    Status status = Status::success;
    if (request.is_local()) status = run_local(request);
    if (!context_->protection.allows(request.buffers, needed)) status = Status::local_protection;
    if (status != Status::success) {
        fail_in_turn(status);
        return false;
    }
    ++begun_;
    return true;
}

Status Requester::run_local(const Request& request)
{
    const bool done = request.opcode == Opcode::bind
                          ? context_->owner.bind(request)
                          : context_->protection.invalidate(request.remote.key);
    return done ? Status::success : Status::window_bind;
}

/// Requests complete in order, so the one at the cursor is tried again when it is the oldest.
void Requester::fail_in_turn(Status status)
{
    if (cursor_ == context_->sends.first()) fail(status);
}

Encoded Requester::next_packet(const Request& request, std::size_t window, PacketRoom buffer)
{
    if (request.is_atomic()) return next_atomic(request, buffer);
    return request.opcode == Opcode::read ? next_read(request, window, buffer)
                                          : next_data(request, window, buffer);
}

Encoded Requester::next_data(const Request& request, std::size_t window, PacketRoom buffer)
{
    const std::size_t index = next_ - cursor_start_;
    const std::size_t offset = index * context_->mtu();
    Packet packet{.kind = request.opcode == Opcode::send ? Kind::send : Kind::write,
                  .first = index == 0,
                  .last = index + 1 == packets_of(request),
                  .dest_qpn = context_->qp.dest_qpn,
                  .psn = to_psn(next_),
                  .remote = request.remote,
                  .message_length = static_cast<std::uint32_t>(request.length)};
    if (packet.last) {
        packet.solicited = request.options.solicited;
        packet.immediate = request.options.immediate;
        packet.invalidate = request.options.invalidate;
    }
    // A responder may acknowledge only when asked. Twice a window keeps the packets flowing, and
    // 15 of the largest are what one system call takes. The last that fits asks too, since the
    // window may be another QP's by the time that an earlier ACK comes.
    const std::size_t stride = std::min<std::size_t>((window + 1) / 2, 15);
    packet.wants_ack = (packet.last && asks_for_ack(request)) ||
                       next_ + 1 >= std::max(asked_until_, acked_) + stride ||
                       in_flight() + 1 >= window;

    const Encoded encoded =
        encode(packet, std::min(request.length - offset, context_->mtu()), buffer);
    if (!context_->protection.gather(request.buffers, offset, encoded.payload)) {
        fail_in_turn(Status::local_protection);
        return {};
    }
    ++next_;
    if (packet.wants_ack) asked_until_ = next_;
    return encoded;
}

/// A silent request at the cursor leaves that to a transfer that follows at once, unless it is a
/// repeat. The last one always asks: the peer's application may exit, or get busy, once it has it.
bool Requester::asks_for_ack(const Request& request) const
{
    SendQueue& sends = context_->sends;
    if (!request.is_silent_transfer() || next_ < sent_ || cursor_ + 1 == sends.end()) return true;
    const Request& following = sends[cursor_ + 1];
    return following.options.fence ||
           (following.opcode != Opcode::send && following.opcode != Opcode::write);
}

Encoded Requester::next_read(const Request& request, std::size_t window, PacketRoom buffer)
{
    // A part that is asked for again must end where it did, or the responder will not know it.
    const auto known = std::ranges::upper_bound(read_ends_, next_);
    Sequence end = known != read_ends_.end() ? *known : 0;
    if (end == 0) {
        const std::size_t left = cursor_start_ + packets_of(request) - next_;
        const std::size_t room = window - in_flight();
        if (read_ends_.full() || (room < std::min(left, (window + 1) / 2) && expects_ack()))
            return {};
        end = next_ + std::min(left, room);
        read_ends_.push_back(end);
    }

    const std::size_t offset = (next_ - cursor_start_) * context_->mtu();
    const std::size_t length = std::min(request.length - offset, (end - next_) * context_->mtu());
    const Packet packet{.kind = Kind::read_request,
                        .wants_ack = true,
                        .dest_qpn = context_->qp.dest_qpn,
                        .psn = to_psn(next_),
                        .remote = request.remote + offset,
                        .message_length = static_cast<std::uint32_t>(length)};
    asked_until_ = next_ = end;
    return encode(packet, 0, buffer);
}

Encoded Requester::next_atomic(const Request& request, PacketRoom buffer)
{
    if (next_ >= sent_) {
        if (read_ends_.full()) return {};
        read_ends_.push_back(next_ + 1);
    }
    const Packet packet{.kind = request.opcode == Opcode::fetch_add ? Kind::fetch_add
                                                                    : Kind::compare_swap,
                        .wants_ack = true,
                        .dest_qpn = context_->qp.dest_qpn,
                        .psn = to_psn(next_),
                        .remote = request.remote,
                        .swap_or_add = request.atomic.swap_or_add,
                        .compare = request.atomic.compare};
    asked_until_ = ++next_;
    return encode(packet, 0, buffer);
}

/// A packet has taken the PSNs from `from` to next_.
void Requester::on_sent(cep::Time now, Sequence from)
{
    if (acked_ == sent_ || !expires_at_) start_ack_timeout(now);
    if (from == acked_) start_repeat_timer(now);
    if (from >= sent_ && asked_until_ == next_ && !timed_) timed_.emplace(from, now);
    if (from < sent_) ++context_->statistics.data_retries;
    bypasses_window_ = false;
    sent_at_ = now;
    sent_ = std::max(sent_, next_);
    if (next_ == cursor_start_ + packets_of(context_->sends[cursor_])) {
        ++cursor_;
        cursor_start_ = next_;
    }
}

} // namespace ndcm::ndi::rc
