#include <ndi/rdmacm/cq.hpp>

#include <ndi/rdmacm/qp.hpp>

#include <bit>

namespace ndcm::ndi::rdmacm {

Cq::Cq(Hardware& hardware, std::size_t capacity, bool shared)
    : detail::Cq{hardware.shared_from_this(), capacity}, hardware_{hardware}, shared_{shared}
{
    constexpr std::string_view action = "create a completion queue";
    ibv_cq* cq = ibv_create_cq(hardware.context().get(), device_size(capacity), nullptr,
                               hardware.completion_channel().get(), 0);
    if (cq == nullptr) fail_in_verbs(action, hardware.locked_by_queue(capacity));
    cq_ = own(cq, ibv_destroy_cq, action, hardware.completion_channel());
    hardware.cqs[cq_.get()] = this;
    hardware.add_resource(*this);
    arm();
}

Cq::~Cq()
{
    hardware_.cqs.erase(cq_.get());
}

/// The device's queue is the larger, so that ours overflows first and surely. A shared one must
/// also hold what the caller did not count: silent and asynchronous requests.
int Cq::device_size(std::size_t capacity) const
{
    const std::size_t slack = shared_ ? std::bit_ceil(std::max<std::size_t>(reserved_, 1024)) : 2;
    return static_cast<int>(
        std::min(capacity + slack, hardware_.capabilities().max_completions + 1));
}

void Cq::reserve(std::size_t entries)
{
    reserved_ += entries;
    if (cq_ && device_size(capacity()) > cq_->cqe)
        ibv_resize_cq(cq_.get(), device_size(capacity()));
}

void Cq::grow(std::size_t capacity)
{
    hardware_.check_present();
    if (device_size(capacity) <= cq_->cqe) return;
    if (errno = ibv_resize_cq(cq_.get(), device_size(capacity)); errno != 0)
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
    for (int count = entries.size(); cq_ && count == std::ssize(entries);) {
        count = ibv_poll_cq(cq_.get(), entries.size(), entries.data());
        if (count < 0) return fail(Status::fatal);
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
