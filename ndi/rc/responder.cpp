#include <ndi/rc/responder.hpp>

#include <algorithm>
#include <bit>
#include <utility>

namespace ndcm::ndi::rc {
namespace {

/// An answer gives the expected PSN away, so a guess from further off than any window gets none.
constexpr Sequence farthest_answered = 1U << 16U;

constexpr std::size_t longest_message = std::size_t{1} << 31U;

/// Devices round their init_depth up to a power of two, so we serve that many.
std::size_t reads_served(const cep::QpAttributes& qp)
{
    return qp.max_dest_rd_atomic == 0 ? 0 : std::bit_ceil(std::size_t{qp.max_dest_rd_atomic});
}

} // namespace

Responder::Responder(Context& context)
    : context_{context},
      expected_{to_sequence(context.qp.rq_psn)},
      remembered_(reads_served(context.qp), &context.memory),
      replies_(2 * remembered_.capacity(), &context.memory)
{}

Sequence Responder::end_of(const Read& read) const
{
    return read.psn + packets_in(read.length, context_.qp.path_mtu);
}

// In

void Responder::receive(const Packet& request)
{
    if (has_refused()) return;
    const Sequence psn = to_sequence(request.psn, expected_);
    if (psn < expected_) return on_duplicate(psn, request);
    if (!receiving_) return;
    if (psn > expected_) {
        ++context_.statistics.out_of_sequence;
        if (psn - expected_ < farthest_answered && !std::exchange(gap_reported_, true))
            answer_ = {expected_, Syndrome::sequence_error};
        return;
    }

    heard_ = true;
    gap_reported_ = false;
    if (!is_well_formed(request))
        return refuse(Syndrome::invalid_request, Status::remote_invalid_request);
    if (request.kind == Kind::read_request || request.is_atomic())
        return on_read_or_atomic(request);
    on_data(request);
}

bool Responder::is_well_formed(const Packet& request) const
{
    const bool continues =
        message_ ? !request.first && request.kind == message_->kind : request.first;
    if (!continues || request.message_length > longest_message) return false;

    const std::size_t size = request.payload.size();
    const bool size_fits = request.last ? size <= context_.mtu() && (request.first || size != 0)
                                        : size == context_.mtu();
    if (request.kind == Kind::send) return size_fits;
    if (request.kind == Kind::write) return size_fits && context_.qp.remote_write;
    if (request.is_atomic())
        return size == 0 && context_.qp.remote_atomic && request.remote.address % 8 == 0;
    return request.kind == Kind::read_request && size == 0 && context_.qp.remote_read;
}

void Responder::on_duplicate(Sequence psn, const Packet& request)
{
    ++context_.statistics.data_duplicates;
    if (request.kind != Kind::read_request && !request.is_atomic()) {
        // Never a PSN of a read: Soft-RoCE would take that for the read's success.
        if (request.wants_ack && newest_data_ && !answer_ && expected_ - psn < farthest_answered)
            answer_ = {*newest_data_};
        return;
    }

    const std::optional<Read> repeat = repeat_of(psn, request);
    if (!repeat) return;
    if (request.is_atomic()) return answer_again(*repeat);

    // The requester has gone back, and will ask for the later reads again too.
    while (!replies_.empty() && end_of(replies_.back()) > psn) replies_.pop_back();
    if (replies_.size() < remembered_.capacity()) replies_.push_back(*repeat);
}

/// Later answers stay in the queue, since the duplicate may be a stray copy.
void Responder::answer_again(const Read& atomic)
{
    const auto place = std::ranges::lower_bound(replies_, atomic.psn, {}, &Read::psn);
    const bool is_queued = place != replies_.end() && place->psn == atomic.psn;
    const auto repeats = std::ranges::count(replies_, true, &Read::is_repeat);
    if (!is_queued && std::cmp_less(repeats, remembered_.capacity()))
        replies_.insert(place, atomic);
}

/// The answer to a duplicate, if we remember the request. An atomic is never executed again.
std::optional<Responder::Read> Responder::repeat_of(Sequence psn, const Packet& request) const
{
    const auto first = std::ranges::find_if(remembered_, [&](const Read& read) {
        if (psn < read.psn || psn >= end_of(read)) return false;
        const std::size_t offset = (psn - read.psn) * context_.mtu();
        return request.is_atomic() == read.original.has_value() &&
               request.remote.key == read.from.key &&
               request.remote.address == read.from.address + offset &&
               request.message_length <= read.length - offset;
    });
    if (first == remembered_.end()) return std::nullopt;
    return Read{.psn = psn,
                .from = request.remote,
                .length = request.message_length,
                .msn = first->msn,
                .is_repeat = true,
                .original = first->original};
}

void Responder::on_read_or_atomic(const Packet& request)
{
    const auto unanswered = std::ranges::count(replies_, false, &Read::is_repeat);
    if (std::cmp_greater_equal(unanswered, remembered_.capacity()))
        return refuse(Syndrome::invalid_request, Status::remote_invalid_request);

    Read read{expected_, request.remote, request.message_length};
    if (request.is_atomic()) read.original = execute(request);
    const bool is_allowed = request.is_atomic()
                                ? read.original.has_value()
                                : context_.protection.peer_may_read(request.remote, read.length);
    if (!is_allowed) return refuse(Syndrome::access_error, Status::local_access);

    read.msn = ++msn_;
    remembered_.push_back(read);
    replies_.push_back(read);
    expected_ = end_of(read);
    answer_.reset(); // The response acknowledges all before it.
}

std::optional<std::uint64_t> Responder::execute(const Packet& atomic) const
{
    return atomic.kind == Kind::fetch_add
               ? context_.protection.fetch_add(atomic.remote, atomic.swap_or_add)
               : context_.protection.compare_swap(atomic.remote, atomic.compare,
                                                  atomic.swap_or_add);
}

void Responder::on_data(const Packet& request)
{
    const bool needs_receive =
        request.kind == Kind::send ? request.first : request.immediate.has_value();
    if (needs_receive) receive_ = context_.receives.take();
    if (needs_receive && !receive_) {
        const auto timer = static_cast<unsigned>(context_.qp.min_rnr_timer);
        answer_ = {expected_, static_cast<Syndrome>(
                                  static_cast<unsigned>(Syndrome::receiver_not_ready) | timer)};
        gap_reported_ = true;
        return;
    }

    if (request.first) message_ = {request.kind, request.remote, request.message_length};
    if (!(request.kind == Kind::send ? place_send(request) : place_write(request))) return;
    message_->received += request.payload.size();
    if (request.invalidate && !context_.protection.invalidate(*request.invalidate))
        return refuse(Syndrome::access_error, Status::local_access);

    newest_data_ = expected_++;
    if (request.wants_ack || answer_) answer_ = {*newest_data_};
    if (request.last) finish_message(request);
}

bool Responder::place_send(const Packet& request)
{
    const Receive& receive = context_.receives[*receive_];
    if (request.payload.size() > receive.length - message_->received) {
        refuse(Syndrome::invalid_request, Status::local_length);
    } else if (!context_.protection.scatter(receive.buffers, message_->received, request.payload)) {
        refuse(Syndrome::operational_error, Status::local_protection);
    }
    return !has_refused();
}

bool Responder::place_write(const Packet& request)
{
    // All that is still to come is checked, so that a write which cannot fit changes nothing.
    const std::size_t left = message_->length - message_->received;
    const bool fits = request.last ? request.payload.size() == left : request.payload.size() < left;
    if (!context_.protection.write_for_peer(message_->to + message_->received, left,
                                            fits ? request.payload : cep::Bytes{})) {
        refuse(Syndrome::access_error, Status::local_access);
    } else if (!fits) {
        refuse(Syndrome::invalid_request, Status::remote_invalid_request);
    }
    return !has_refused();
}

void Responder::finish_message(const Packet& request)
{
    ++msn_;
    const std::size_t length = std::exchange(message_, std::nullopt)->received;
    if (!receive_) return;
    context_.owner.on_receive_done(
        *std::exchange(receive_, std::nullopt),
        {.opcode = request.kind == Kind::send ? Opcode::receive : Opcode::receive_write,
         .length = length,
         .immediate = request.immediate,
         .invalidated = request.invalidate},
        request.solicited);
}

void Responder::refuse(Syndrome syndrome, Status receive_status)
{
    fault_ = syndrome == Syndrome::access_error ? Status::local_access : receive_status;
    answer_ = {expected_, syndrome};
    abandon_receive(receive_status);
}

void Responder::abandon_receive(Status status)
{
    if (const auto slot = std::exchange(receive_, std::nullopt))
        context_.owner.on_receive_done(*slot, {.opcode = Opcode::receive, .status = status}, false);
}

// Out

Encoded Responder::poll(PacketRoom buffer)
{
    while (!replies_.empty()) {
        if (const Encoded encoded = next_reply(buffer); !encoded.whole.empty()) return encoded;
    }
    if (!answer_) return {};

    const Answer answer = *std::exchange(answer_, std::nullopt);
    return encode({.kind = Kind::acknowledge,
                   .dest_qpn = context_.qp.dest_qpn,
                   .psn = to_psn(answer.psn),
                   .syndrome = answer.syndrome,
                   .msn = msn_},
                  0, buffer);
}

/// No packet if the memory has been revoked meanwhile.
Encoded Responder::next_reply(PacketRoom buffer)
{
    Read& read = replies_.front();
    const std::size_t size = std::min(read.length, context_.mtu());
    const bool last = size == read.length;
    const Encoded encoded =
        encode({.kind = read.original ? Kind::atomic_acknowledge : Kind::read_response,
                .first = !std::exchange(read.begun, true),
                .last = last,
                .dest_qpn = context_.qp.dest_qpn,
                .psn = to_psn(read.psn),
                .msn = read.msn,
                .original = read.original.value_or(0)},
               size, buffer);
    if (!context_.protection.read_for_peer(read.from, encoded.payload)) {
        if (read.is_repeat) {
            replies_.pop_front(); // It may be a stray copy of a read that has long succeeded.
        } else {
            expected_ = read.psn;
            replies_.clear();
            refuse(Syndrome::access_error, Status::flushed);
        }
        return {};
    }
    ++read.psn;
    read.from = read.from + size;
    read.length -= size;
    if (last) replies_.pop_front();
    return encoded;
}

} // namespace ndcm::ndi::rc
