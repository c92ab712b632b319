#include <ndi/rdmacm/cq.hpp>

#include <ndi/rdmacm/qp.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

constexpr std::size_t shared_slack = 1024;

} // namespace

/// The device's queue is the larger, so that ours overflows first and surely. A shared one must
/// also hold what the caller did not count: silent and awaited requests.
Cq::Cq(Hardware& hardware, std::size_t capacity, bool shared)
    : detail::Cq{hardware.shared_from_this(), capacity},
      hardware_{hardware},
      slack_{shared ? shared_slack : 2}
{
    // Where it cannot grow, a larger capacity is the caller's only way to more of that room.
    if (shared && !hardware.capabilities().resizable_completions)
        slack_ = std::max(slack_, capacity);

    constexpr std::string_view action = "create a completion queue";
    ibv_cq* cq = hardware.with_locked_memory([&] {
        return ibv_create_cq(hardware.context().get(), device_size(capacity + slack_), our_mark(),
                             hardware.completion_channel().get(), 0);
    });
    if (cq == nullptr) fail_in_verbs(action, hardware.locked_by_queue(capacity));
    cq_ = own(cq, ibv_destroy_cq, action, hardware.completion_channel());
    hardware.cqs[cq_.get()] = this;
    hardware.add_resource(*this);
    arm();
}

Cq::~Cq()
{
    hardware_.async_events().forget(cq_.get());
    hardware_.cqs.erase(cq_.get());
}

int Cq::device_size(std::size_t entries) const
{
    return static_cast<int>(std::min(entries, hardware_.capabilities().max_completions + 1));
}

bool Cq::has_room_for(std::size_t entries)
{
    const auto fits = [&] { return !cq_ || std::cmp_less_equal(entries, cq_->cqe); };
    if (fits()) return true;
    const int larger = device_size(2 * entries);
    if (hardware_.capabilities().resizable_completions && larger > cq_->cqe)
        ibv_resize_cq(cq_.get(), larger);
    return fits();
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
    hardware_.check_present();
    const int size = device_size(capacity + std::max(slack_, uncounted()));
    if (size <= cq_->cqe) return;
    if (errno = ibv_resize_cq(cq_.get(), size); errno != 0)
        fail_in_verbs("resize a completion queue", hardware_.locked_by_queue(capacity));
}

/// It is always armed for solicited completions: a device reports only those that come after the
/// arming, and a completion does not say whether it was one.
void Cq::arm()
{
    const Notify wanted = wants_every_completion() ? Notify::any : Notify::solicited;
    if (!cq_ || armed_ >= wanted || hardware_.is_inherited()) return;
    ibv_req_notify_cq(cq_.get(), wanted == Notify::solicited ? 1 : 0);
    armed_ = wanted;
}

void Cq::on_event()
{
    armed_ = Notify::errors;
    arm();
    drain();
    suspect_solicited();
    hardware_.settle_qps();
}

void Cq::on_overrun()
{
    overrun_ = true;
    drain();
    fail(Status::queue_overflow);
}

void Cq::collect()
{
    drain();
    hardware_.settle_qps();
}

void Cq::drain()
{
    if (hardware_.is_inherited()) return;
    std::array<ibv_wc, 16> entries;
    // A short poll means that the queue is empty, unless an entry of a flush has ended it.
    std::size_t short_polls = 1 + (hardware_.has(Quirk::flush_ends_poll) ? flushed_queues_ : 0);
    while (cq_ && short_polls != 0) {
        const int count = ibv_poll_cq(cq_.get(), entries.size(), entries.data());
        if (count < 0) return fail(Status::fatal);
        if (count < std::ssize(entries)) --short_polls;
        for (const ibv_wc& entry : std::span{entries}.first(static_cast<std::size_t>(count))) {
            if (const auto qp = hardware_.qps.find(entry.qp_num); qp != hardware_.qps.end())
                qp->second->on_completion(entry);
        }
    }
}

void Cq::on_removed(const Failure& cause)
{
    drain();
    hardware_.cqs.erase(cq_.get());
    cq_.reset();
    fail(cause.code);
}

} // namespace ndcm::ndi::rdmacm
