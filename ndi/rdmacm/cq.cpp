#include <ndi/rdmacm/cq.hpp>

#include <ndi/rdmacm/qp.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

constexpr std::size_t shared_slack = 1024;

} // namespace

/// The device's queue is the larger, so that ours overflows first and surely. A shared one must
/// also hold what the caller did not count: silent and awaited requests.
Cq::Cq(Context& context, const verbs::CqSpec& spec)
    : verbs::Cq{context, spec.capacity},
      context_{context},
      slack_{spec.is_shared ? shared_slack : 2}
{
    const std::size_t capacity = spec.capacity;
    // Where it cannot grow, a larger capacity is the caller's only way to more of that room.
    if (spec.is_shared && !device_.capabilities().resizable_completions)
        slack_ = std::max(slack_, capacity);

    const std::shared_ptr<ibv_comp_channel> channel = context.completion_channel();
    ibv_cq* cq = device_.with_locked_memory([&] {
        return ibv_create_cq(channel->context, device_size(capacity + slack_), own_tag(),
                             channel.get(), static_cast<int>(spec.vector));
    });
    if (cq == nullptr)
        fail_in_verbs("create a completion queue", device_.locked_by_queue(capacity));
    cq_ = own(cq, ibv_destroy_cq, {}, channel);
    address_ = cq;
    arm();
}

void Cq::on_open()
{
    context_.cqs[address_] = this;
    device_.subscribe(address_, events_);
}

void Cq::on_close()
{
    verbs::Cq::on_close();
    device_.unsubscribe(events_, address_);
    const auto entry = context_.cqs.find(address_);
    if (entry != context_.cqs.end() && entry->second == this) context_.cqs.erase(entry);
}

int Cq::device_size(std::size_t entries) const
{
    return static_cast<int>(std::min(entries, device_.capabilities().max_completions + 1));
}

std::size_t Cq::device_room(std::size_t wanted)
{
    if (!cq_) return SIZE_MAX;
    const int larger = device_size(2 * wanted);
    if (std::cmp_greater(wanted, cq_->cqe) && device_.capabilities().resizable_completions &&
        larger > cq_->cqe)
        ibv_resize_cq(cq_.get(), larger);
    return static_cast<std::size_t>(cq_->cqe);
}

/// A queue that was made for one QP, or is nearly the device's largest, lacks the slack. There
/// requests of both kinds share the capacity.
std::size_t Cq::reserved() const
{
    if (!cq_ || slack_ < shared_slack) return 0;
    const auto size = static_cast<std::size_t>(cq_->cqe);
    return std::min(capacity(), size - std::min(size, shared_slack));
}

void Cq::grow(std::size_t capacity)
{
    context_.check_present();
    const int size = device_size(capacity + std::max(slack_, unsignaled()));
    if (size <= cq_->cqe) return;
    if (errno = ibv_resize_cq(cq_.get(), size); errno != 0)
        fail_in_verbs("resize a completion queue", device_.locked_by_queue(capacity));
}

/// It is always armed for solicited completions: a device reports only those that come after the
/// arming, and a completion does not say whether it was one.
void Cq::arm()
{
    const Notify wanted = wants_every_completion() ? Notify::any : Notify::solicited;
    if (!cq_ || armed_ >= wanted || device_.is_inherited()) return;
    ibv_req_notify_cq(cq_.get(), wanted == Notify::solicited ? 1 : 0);
    armed_ = wanted;
}

void Cq::on_event()
{
    armed_ = Notify::errors;
    arm();
    poll_device();
    suspect_solicited();
    process_completions();
}

void Cq::on_timer()
{
    if (was_overrun()) {
        poll_device();
        fail(Status::queue_overflow);
    }
    process_completions();
    verbs::Cq::on_timer();
}

[[gnu::flatten]] void Cq::collect()
{
    poll_device();
    if (!completed_.empty()) process_completions();
}

void Cq::drain()
{
    if (device_.is_inherited()) return; // The child of a fork() comes here, and then drops cq_.
    poll_device();
    if (!completed_.empty()) timer().defer();
}

[[gnu::noinline]] void Cq::process_completions()
{
    while (!completed_.empty()) {
        Qp& qp = completed_.front();
        completed_.pop_front();
        qp.act_on_completions();
    }
}

void Cq::poll_device()
{
    if (!cq_) return;
    std::array<ibv_wc, 16> entries;
    // A short poll means that the queue is empty, unless an entry of a flush has ended it.
    for (std::size_t short_polls = 0;;) {
        const int count = ibv_poll_cq(cq_.get(), entries.size(), entries.data());
        if (count < 0) return fail(Status::fatal);
        for (const ibv_wc& entry : std::span{entries}.first(static_cast<std::size_t>(count))) {
            auto* const qp = static_cast<Qp*>(find_qp(cep::Qpn{entry.qp_num}));
            if (qp != nullptr && qp->on_completion(entry) && !qp->TaggedHook<Cq>::is_linked())
                completed_.push_back(*qp);
        }
        if (count == std::ssize(entries)) continue;
        if (short_polls++ == flushed_queues_ || !device_.has(Quirk::flush_ends_poll)) return;
    }
}

void Cq::on_removed(const Failure& cause)
{
    drain();
    cq_.reset();
    fail(cause.code);
}

} // namespace ndcm::ndi::rdmacm
