#include <ndi/detail/cq.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/detail/qp.hpp>

namespace ndcm::ndi::detail {

Cq::Cq(std::shared_ptr<Nic> nic, std::size_t capacity)
    : nic_{std::move(nic)}, entries_{capacity}, fail_qps_soon_{runtime(), [this] { fail_qps(); }}
{}

void Cq::check_usable() const
{
    if (error_)
        detail::fail(error_, "cannot make a QP on this completion queue: {}", error_.message());
}

void Cq::push(const Completion& completion, bool solicited)
{
    if (entries_.full()) fail(Status::queue_overflow);
    if (error_ == Status::queue_overflow) return;

    entries_.push_back(completion);
    has_solicited_ = has_solicited_ || solicited || completion.status != Status::success;
    if (!waiters_.empty()) wake();
}

std::size_t Cq::poll(std::span<Completion> out)
{
    if (entries_.size() < out.size()) collect();
    // A program that only polls must still see its connections end.
    if (entries_.empty()) runtime().poll_now_and_then();
    if (error_) fail_qps();

    std::size_t count = std::min(out.size(), entries_.size());
    std::copy_n(entries_.begin(), count, out.begin());
    entries_.erase_begin(count);
    if (entries_.empty()) has_solicited_ = false;

    if (count < out.size() && std::exchange(overflow_unreported_, false))
        out[count++] = {.status = Status::queue_overflow};
    return count;
}

void Cq::resize(std::size_t capacity)
{
    collect();
    check_size("a completion queue's capacity", capacity, std::max<std::size_t>(size(), 1),
               nic_->capabilities().max_completions);
    if (capacity > entries_.capacity()) {
        if (!nic_->capabilities().resizable_completions)
            detail::fail(Errc::not_supported,
                         "growing a completion queue is not supported by this device");
        grow(capacity);
    }
    entries_.set_capacity(capacity);
}

// Waiting

void Cq::wait(Notify kind, const Pending<>& done)
{
    if (kind == Notify::solicited && !nic_->capabilities().tells_solicited) kind = Notify::any;
    waiters_.add(kind, done);
    // In this order, so that no completion falls between the two.
    arm();
    collect();
    wake();
}

void Cq::wake()
{
    const auto holds = [&](Notify kind) {
        return error_ || (kind == Notify::any && !entries_.empty()) ||
               (kind == Notify::solicited && has_solicited_);
    };
    waiters_.finish_if(holds, error_);
}

void Cq::add_interest()
{
    if (interest_++ == 0) arm();
}

bool Cq::wants_every_completion() const
{
    return interest_ != 0 || waiters_.waits_for(Notify::any);
}

void Cq::suspect_solicited()
{
    has_solicited_ = !entries_.empty();
    wake();
}

// Failing

void Cq::fail(error_code error)
{
    if (error_) return;
    error_ = error;
    overflow_unreported_ = error == Status::queue_overflow;
    fail_qps_soon_.set(now());
    wake();
}

void Cq::fail_qps()
{
    while (!qps_.empty()) qps_.extract(qps_.begin()).value()->fail();
}

} // namespace ndcm::ndi::detail
