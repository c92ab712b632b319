#pragma once

#include <ndi/base/operation.hpp>
#include <ndi/base/ring.hpp>
#include <ndi/completion.hpp>
#include <ndi/os/readiness.hpp>
#include <ndi/verbs/queue.hpp>

#include <boost/container/flat_set.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

struct ibv_cq;

namespace ndcm::ndi::verbs {

/// Hears of each entry that a Cq keeps, and of its failure, under the queue's lock.
class CqObserver {
public:
    /// `is_solicited` is also true for a request that failed.
    virtual void on_completion(bool is_solicited) noexcept = 0;
    virtual void on_overflow() noexcept = 0;

protected:
    ~CqObserver() = default;
};

/// A completion queue. On either fabric its entries are kept here; a device's own queue only feeds
/// it. So overflow, waiting and flushing behave alike, and awaited requests can bypass it.
class Cq : public Queue {
public:
    Cq(Context& context, std::size_t capacity)
        : Queue{context}, entries_(capacity, &context.queue_memory()), capacity_{capacity}
    {}
    ~Cq() override { close(); }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] std::size_t capacity() const { return capacity_; }

    // As CompletionQueue's
    std::size_t poll(std::span<Completion> out)
    {
        if (!entries_.empty() || !waiters_.empty() || error_ || readiness_) return poll_ring(out);
        // The short path: push() fills the caller's array.
        polling_into_ = out.first(std::min(out.size(), capacity_));
        try {
            collect();
        } catch (...) {
            take_back_polled();
            throw;
        }
        polling_into_ = {};
        const std::size_t count = std::exchange(polled_, 0);
        return error_ ? count + poll_ring(out.subspan(count)) : count;
    }

    void wait(Notify kind, const Pending<>& done);
    void cancel() { waiters_.cancel(); }
    void resize(std::size_t capacity);
    [[nodiscard]] int descriptor();
    [[nodiscard]] virtual ibv_cq* native() const { return nullptr; }

    /// Null for none.
    void set_observer(CqObserver* observer) { observer_ = observer; }

    /// As Context::progress(), for a poll of this queue. The caller holds no lock.
    bool progress(bool found_nothing);

    /// Brings in what a device's own queue has by now.
    virtual void collect() {}

    // For its QPs

    /// Throws if it has failed.
    void add(Qp& qp);
    void remove(const Qp& qp);

    void add(Srq& srq);
    void remove(Srq& srq) { srqs_.erase(&srq); }

    /// Whether the device's queue is safe from an overrun with one request more. The application
    /// makes room for `signaled` requests. Any other ends in the device's queue only.
    [[nodiscard]] bool can_take(bool signaled)
    {
        return surely_takes(signaled) || make_room(signaled);
    }

    /// The same without asking the device, so it may be false where can_take() is not.
    [[nodiscard]] bool surely_takes(bool signaled) const
    {
        return (signaled && unsignaled_ == 0) || signaled_ + unsignaled_ < sure_room_;
    }

    void add_request(bool signaled) { ++(signaled ? signaled_ : unsignaled_); }
    void drop_request(bool signaled) { --(signaled ? signaled_ : unsignaled_); }

    /// If it was made for one QP, makes room for a shared receive queue of that `depth`. Throws.
    void fit_shared_receives(std::size_t depth);

    /// Takes a completion. Each one that is polled comes through here, except an overflow's.
    void push(const Completion& completion, bool solicited)
    {
        push_made([&] { return completion; }, solicited);
    }

    /// The same for what `make()` gives, which a poll's array then takes without a copy.
    void push_made(const auto& make, bool solicited)
    {
        if (polled_ == polling_into_.size()) return keep(make(), solicited);
        new (&polling_into_[polled_++]) Completion{make()};
    }

    /// Drops the entries of the QP that has this context.
    void purge(std::uint64_t qp_context);

    /// While it is kept armed, completions are collected as they come, without a poll or a wait.
    void keep_armed();
    void release_armed() { --kept_armed_; }

    void on_removed(const Failure& cause) override { fail(cause.code); }

protected:
    void on_close() override { cancel(); }
    void on_timer() override { fail_qps(); }

    /// Ends it for good. Its QPs fail in a deferred call, as one may be completing a request now.
    void fail(error_code error);

    [[nodiscard]] Qp* find_qp(cep::Qpn qpn)
    {
        if (qpn != last_found_.first) last_found_ = {qpn, look_up(qpn)};
        return last_found_.second;
    }

    [[nodiscard]] bool wants_every_completion() const;
    [[nodiscard]] std::size_t unsignaled() const { return unsignaled_; }

    /// For a fabric that cannot tell which: one of the entries that are here may be solicited.
    void suspect_solicited();

    /// Called when wants_every_completion() may have become true.
    virtual void arm() {}
    virtual void grow(std::size_t /*capacity*/) {}

    /// How many entries the device's queue holds, after growing towards `wanted` if need be.
    virtual std::size_t device_room(std::size_t /*wanted*/) { return SIZE_MAX; }

    /// How much of the capacity is kept for signaled requests, even while none is under way.
    [[nodiscard]] virtual std::size_t reserved() const { return capacity(); }

private:
    [[nodiscard]] bool is_receiving_for_owner() const;
    void set_capacity(std::size_t capacity);
    [[nodiscard]] bool make_room(bool signaled);
    [[nodiscard]] std::size_t poll_ring(std::span<Completion> out);
    [[nodiscard]] Qp* look_up(cep::Qpn qpn) const;
    void take_back_polled() noexcept;
    void keep(const Completion& completion, bool solicited);
    void wake();
    void fail_qps();
    void update_readiness();

    Ring<Completion> entries_;
    std::size_t capacity_;               // The ring would divide to find it.
    std::span<Completion> polling_into_; // The array of the poll that is collecting,
    std::size_t polled_ = 0;             // and how much of it is filled.
    bool has_solicited_ = false;
    error_code error_;
    bool has_overflowed_ = false;
    bool overflow_unreported_ = false;
    std::size_t kept_armed_ = 0;
    WaitList<Notify> waiters_;
    CqObserver* observer_ = nullptr;
    std::unique_ptr<os::Readiness> readiness_;
    std::atomic<bool> has_readiness_ = false; // For progress().
    Qp* owner_ = nullptr;                     // The QP that it was made for.
    boost::unordered_flat_map<cep::Qpn, Qp*> other_qps_;
    std::pair<cep::Qpn, Qp*> last_found_{}; // No QP has the number 0.
    boost::container::flat_set<Srq*> srqs_;
    std::size_t signaled_ = 0; // Requests under way, other than shared receives.
    std::size_t unsignaled_ = 0;
    std::size_t sure_room_ = 0; // For both kinds together. 0 until make_room() has found it anew.
};

} // namespace ndcm::ndi::verbs
