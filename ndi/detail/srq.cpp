#include <ndi/detail/srq.hpp>

#include <ndi/detail/cq.hpp>

namespace ndcm::ndi::detail {

std::size_t Srq::size()
{
    // A copy, since collecting may end QPs.
    for (Cq* cq : std::unordered_set(cqs_.begin(), cqs_.end())) {
        if (cqs_.contains(cq)) cq->collect();
    }
    return queue_.size();
}

void Srq::resize(std::size_t depth)
{
    check_size("a shared receive queue's depth", depth, std::max<std::size_t>(size(), 1),
               domain().nic()->capabilities().max_shared_depth);
    for (auto cq = cqs_.begin(); cq != cqs_.end(); cq = cqs_.equal_range(*cq).second)
        (*cq)->fit_shared_receives(depth);
    grow(depth);
    queue_.resize(depth);
}

void Srq::wait_below(std::size_t count, const Pending<>& done)
{
    waiters_.add(count, done);
    // In this order, so that no completion falls between the two.
    watch_completions();
    static_cast<void>(size());
    on_receive_done();
}

void Srq::cancel()
{
    waiters_.cancel();
    watch_completions();
}

void Srq::fail(error_code error)
{
    error_ = error;
    on_receive_done();
}

void Srq::on_receive_done()
{
    waiters_.finish_if([&](std::size_t count) { return error_ || queue_.size() < count; }, error_);
    watch_completions();
}

/// A device tells that a receive is used up only by completing it.
void Srq::watch_completions()
{
    if (watching_ != waiters_.empty()) return;
    watching_ = !watching_;
    for (Cq* cq : cqs_) watching_ ? cq->add_interest() : cq->drop_interest();
}

void Srq::add(Cq& cq)
{
    cq.add(*this);
    cqs_.insert(&cq);
    if (watching_) cq.add_interest();
}

void Srq::remove(Cq& cq)
{
    cqs_.erase(cqs_.find(&cq));
    if (!cqs_.contains(&cq)) cq.remove(*this);
    if (watching_) cq.drop_interest();
}

} // namespace ndcm::ndi::detail
