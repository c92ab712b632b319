#include <ndi/verbs/cq.hpp>

#include <ndi/verbs/qp.hpp>

namespace ndcm::ndi::verbs {

void Cq::add(Qp& qp)
{
    if (error_)
        base::fail(error_, "cannot make a QP on this completion queue: {}", error_.message());
    sure_room_ = 0;
    last_found_ = {};
    if (qp.parts().owns_cq && qp.parts().send_cq.get() == this) {
        owner_ = &qp;
    } else {
        other_qps_[qp.identity().qpn] = &qp;
    }
}

void Cq::remove(const Qp& qp)
{
    last_found_ = {};
    if (owner_ == &qp) owner_ = nullptr;
    if (!other_qps_.empty()) other_qps_.erase(qp.identity().qpn);
}

Qp* Cq::look_up(cep::Qpn qpn) const
{
    if (owner_ != nullptr && owner_->identity().qpn == qpn) return owner_;
    const auto found = other_qps_.find(qpn);
    return found == other_qps_.end() ? nullptr : found->second;
}

void Cq::add(Srq& srq)
{
    sure_room_ = 0;
    srqs_.insert(&srq);
}

bool Cq::make_room(bool signaled)
{
    if (signaled && reserved() == capacity()) return true;
    // Each QP keeps a place for a request of ndcm's own, which is never refused.
    const std::size_t kept = other_qps_.size() + (owner_ != nullptr ? 1 : 0);
    std::size_t shared = 0;
    for (Srq* srq : srqs_) shared += srq->queue().depth();

    const auto is_safe = [&] {
        const std::size_t ours = unsignaled_ + (signaled ? 0 : 1 + kept);
        const std::size_t theirs = signaled_ + (signaled ? 1 : 0) + shared;
        // More than its capacity would overflow it whatever we did.
        const std::size_t needed = ours + std::clamp(theirs, reserved(), capacity());
        const std::size_t room = device_room(needed);
        sure_room_ = room - std::min(room, kept + shared + reserved());
        return needed <= room;
    };
    if (is_safe()) return true;
    collect();
    return is_safe();
}

void Cq::keep(const Completion& completion, bool solicited)
{
    if (size() + polled_ == capacity_) fail(Status::queue_overflow);
    if (has_overflowed_) return;

    entries_.push_back(completion);
    solicited = solicited || completion.status != Status::success;
    has_solicited_ = has_solicited_ || solicited;
    if (observer_ != nullptr) observer_->on_completion(solicited);
    if (!waiters_.empty()) wake();
    update_readiness();
}

void Cq::purge(std::uint64_t qp_context)
{
    const auto dropped = std::ranges::remove(entries_, qp_context, &Completion::qp_context);
    entries_.erase_end(dropped.size());
    if (entries_.empty()) has_solicited_ = false;
    update_readiness();
}

/// The caller of the poll will not look at them.
void Cq::take_back_polled() noexcept
{
    while (polled_ != 0) entries_.push_front(polling_into_[--polled_]);
    polling_into_ = {};
}

std::size_t Cq::poll_ring(std::span<Completion> out)
{
    if (entries_.size() < out.size()) collect();
    fail_qps();

    std::size_t count = 0;
    for (; count < out.size() && !entries_.empty(); entries_.pop_front())
        out[count++] = entries_.front();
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
    const std::size_t least = is_receiving_for_owner() && owner_->parts().srq
                                  ? owner_->parts().srq->queue().depth() + 1
                                  : 1;
    check_size("a completion queue's capacity", capacity, std::max(size(), least),
               context().capabilities().max_completions);
    set_capacity(capacity);
}

void Cq::fit_shared_receives(std::size_t depth)
{
    sure_room_ = 0;
    if (!is_receiving_for_owner()) return;
    const std::size_t wanted =
        std::min(owner_->parts().send_depth + depth, context().capabilities().max_completions);
    if (wanted > capacity()) set_capacity(wanted);
}

bool Cq::is_receiving_for_owner() const
{
    return owner_ != nullptr && owner_->parts().receive_cq.get() == this;
}

void Cq::set_capacity(std::size_t capacity)
{
    sure_room_ = 0;
    if (capacity > entries_.capacity()) {
        if (!context().capabilities().resizable_completions)
            base::fail(Errc::not_supported,
                       "growing a completion queue is not supported by this device");
        grow(capacity);
    }
    entries_.set_capacity(capacity);
    capacity_ = capacity;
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
    has_overflowed_ = overflow_unreported_ = error == Status::queue_overflow;
    if (has_overflowed_ && observer_ != nullptr) observer_->on_overflow();
    timer().defer();
    wake();
    update_readiness();
}

void Cq::fail_qps()
{
    if (!error_) return;
    const Status cause = has_overflowed_ ? Status::queue_overflow : Status::fatal;
    if (owner_ != nullptr) owner_->fail(cause);
    for (const auto& [qpn, qp] : other_qps_) qp->fail(cause);
}

} // namespace ndcm::ndi::verbs
