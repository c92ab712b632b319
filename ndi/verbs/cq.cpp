#include <ndi/verbs/cq.hpp>

#include <ndi/verbs/qp.hpp>

namespace ndcm::ndi::verbs {

void Cq::add(Qp& qp)
{
    if (error_)
        base::fail(error_, "cannot make a QP on this completion queue: {}", error_.message());
    qps_[qp.identity().qpn] = &qp;
    const QpParts& parts = qp.parts();
    if (parts.owns_cq && parts.send_cq.get() == this && parts.receive_cq.get() == this)
        owner_ = &qp;
}

void Cq::remove(const Qp& qp)
{
    qps_.erase(qp.identity().qpn);
    if (owner_ == &qp) owner_ = nullptr;
}

Qp* Cq::find_qp(cep::Qpn qpn) const
{
    const auto found = qps_.find(qpn);
    return found == qps_.end() ? nullptr : found->second;
}

bool Cq::can_take(bool signaled)
{
    if (signaled && (unsignaled_ == 0 || reserved() == capacity())) return true;
    const auto is_safe = [&] {
        // Each QP keeps a place for a request of ndcm's own, which is never refused.
        const std::size_t ours = unsignaled_ + (signaled ? 0 : 1 + qps_.size());
        std::size_t theirs = signaled_ + (signaled ? 1 : 0);
        for (Srq* srq : srqs_) theirs += srq->queue().depth();
        // More than its capacity would overflow it whatever we did.
        return has_room_for(ours + std::clamp(theirs, reserved(), capacity()));
    };
    if (is_safe()) return true;
    collect();
    return is_safe();
}

void Cq::push(const Completion& completion, bool solicited)
{
    if (entries_.full()) fail(Status::queue_overflow);
    if (error_ == Status::queue_overflow) return;

    entries_.push_back(completion);
    has_solicited_ = has_solicited_ || solicited || completion.status != Status::success;
    if (!waiters_.empty()) wake();
    update_readiness();
}

std::size_t Cq::poll(std::span<Completion> out)
{
    if (entries_.size() < out.size()) collect();
    fail_qps();

    std::size_t count = std::min(out.size(), entries_.size());
    std::copy_n(entries_.begin(), count, out.begin());
    entries_.erase_begin(count);
    if (entries_.empty()) has_solicited_ = false;

    if (count < out.size() && std::exchange(overflow_unreported_, false))
        out[count++] = {.status = Status::queue_overflow};
    update_readiness();
    return count;
}

bool Cq::progress(bool found_nothing)
{
    if (!found_nothing || !has_readiness_) return context().progress(found_nothing);
    context().reactor().try_poll(); // Its descriptor stays readable until then.
    return true;
}

int Cq::descriptor()
{
    if (!readiness_) {
        readiness_ = std::make_unique<os::Readiness>(context().reactor());
        has_readiness_ = true;
        keep_armed();
        collect();
        update_readiness();
    }
    return readiness_->descriptor();
}

void Cq::update_readiness()
{
    if (readiness_) readiness_->set(!entries_.empty() || overflow_unreported_);
}

void Cq::resize(std::size_t capacity)
{
    collect();
    // Its QP posts only while there is room beside what the shared receives may bring.
    const std::size_t least =
        owner_ != nullptr && owner_->parts().srq ? owner_->parts().srq->queue().depth() + 1 : 1;
    check_size("a completion queue's capacity", capacity, std::max(size(), least),
               context().capabilities().max_completions);
    set_capacity(capacity);
}

void Cq::fit_shared_receives(std::size_t depth)
{
    if (owner_ == nullptr) return;
    const std::size_t wanted =
        std::min(owner_->parts().send_depth + depth, context().capabilities().max_completions);
    if (wanted > capacity()) set_capacity(wanted);
}

void Cq::set_capacity(std::size_t capacity)
{
    if (capacity > entries_.capacity()) {
        if (!context().capabilities().resizable_completions)
            base::fail(Errc::not_supported,
                       "growing a completion queue is not supported by this device");
        grow(capacity);
    }
    entries_.set_capacity(capacity);
}

void Cq::wait(Notify kind, const Pending<>& done)
{
    if (kind == Notify::solicited && !context().capabilities().tells_solicited) kind = Notify::any;
    waiters_.add(done, kind);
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
    waiters_.finish_if(holds, {error_});
}

void Cq::keep_armed()
{
    if (kept_armed_++ == 0) arm();
}

bool Cq::wants_every_completion() const
{
    return kept_armed_ != 0 || waiters_.waits_for(Notify::any);
}

void Cq::suspect_solicited()
{
    has_solicited_ = !entries_.empty();
    wake();
}

void Cq::fail(error_code error)
{
    if (error_) return;
    error_ = error;
    overflow_unreported_ = error == Status::queue_overflow;
    timer().defer();
    wake();
    update_readiness();
}

void Cq::fail_qps()
{
    if (!error_) return;
    const Status cause = error_ == Status::queue_overflow ? Status::queue_overflow : Status::fatal;
    for (const auto& [qpn, qp] : qps_) qp->fail(cause);
}

} // namespace ndcm::ndi::verbs
