#include <ndi/verbs/srq.hpp>

namespace ndcm::ndi::verbs {

std::size_t Srq::size()
{
    for (const auto& [cq, qps] : cqs_) cq->collect();
    return queue_.size();
}

void Srq::resize(std::size_t depth)
{
    check_size("a shared receive queue's depth", depth, std::max<std::size_t>(size(), 1),
               context().capabilities().max_shared_depth);
    for (const auto& [cq, qps] : cqs_) cq->fit_shared_receives(depth);
    grow(depth);
    queue_.resize(depth);
}

void Srq::wait_below(std::size_t count, const Pending<>& done)
{
    waiters_.add(done, count);
    // In this order, so that no completion falls between the two.
    arm_cqs();
    static_cast<void>(size());
    on_receive_done();
}

void Srq::cancel()
{
    waiters_.cancel();
    arm_cqs();
}

void Srq::set_limit(std::size_t limit, std::function<void()> on_reached)
{
    limit_ = limit;
    on_limit_ = std::move(on_reached);
}

void Srq::on_removed(const Failure& cause)
{
    error_ = cause.code;
    on_receive_done();
}

void Srq::on_receive_done()
{
    if (queue_.size() < limit_) {
        limit_ = 0;
        on_limit_();
    }
    if (waiters_.empty() && !keeps_cqs_armed_) return;
    waiters_.finish_if([&](std::size_t count) { return error_ || queue_.size() < count; },
                       {error_});
    arm_cqs();
}

/// A device tells that a receive is used up only by completing it. So while a wait pends, the
/// completion queues are kept armed.
void Srq::arm_cqs()
{
    if (keeps_cqs_armed_ != waiters_.empty()) return;
    keeps_cqs_armed_ = !keeps_cqs_armed_;
    for (const auto& [cq, qps] : cqs_) keeps_cqs_armed_ ? cq->keep_armed() : cq->release_armed();
}

void Srq::add(Cq& cq)
{
    std::size_t& qps = cqs_[&cq];
    try {
        cq.add(*this);
    } catch (const std::bad_alloc&) {
        if (qps == 0) cqs_.erase(&cq);
        throw;
    }
    if (qps++ == 0 && keeps_cqs_armed_) cq.keep_armed();
}

void Srq::remove(Cq& cq)
{
    if (--cqs_[&cq] != 0) return;
    cqs_.erase(&cq);
    cq.remove(*this);
    if (keeps_cqs_armed_) cq.release_armed();
}

} // namespace ndcm::ndi::verbs
