#pragma once

#include <ndi/completion.hpp>
#include <ndi/detail/nic.hpp>
#include <ndi/detail/wait_list.hpp>
#include <ndi/notify.hpp>

#include <boost/circular_buffer.hpp>

#include <unordered_set>

namespace ndcm::ndi::detail {

class Qp;
class Srq;

/// A completion queue. On either fabric its entries are kept here; a device's own queue only feeds
/// it. So overflow, waiting and flushing behave alike, and asynchronous requests can pass it by.
class Cq : Pinned {
public:
    virtual ~Cq() = default;

    [[nodiscard]] const std::shared_ptr<Nic>& nic() const { return nic_; }
    [[nodiscard]] Runtime& runtime() const { return nic_->runtime(); }
    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] std::size_t capacity() const { return entries_.capacity(); }

    // As CompletionQueue's
    std::size_t poll(std::span<Completion> out);
    void wait(Notify kind, const Pending<>& done);
    void cancel() { waiters_.cancel(); }
    void resize(std::size_t capacity);

    // For its QPs
    void check_usable() const;
    void add(Qp& qp) { qps_.insert(&qp); }
    void remove(Qp& qp) { qps_.erase(&qp); }

    void add(Srq& srq) { srqs_.insert(&srq); }
    void remove(Srq& srq) { srqs_.erase(&srq); }

    /// Whether the device's queue is safe from an overrun with one request more. One that is
    /// `counted` is the application's to make room for. Any other ends in the device's queue only.
    [[nodiscard]] bool can_take(bool counted);
    void add_request(bool counted) { ++(counted ? counted_ : uncounted_); }
    void drop_request(bool counted) { --(counted ? counted_ : uncounted_); }

    /// If it was made for one QP, makes room for a shared receive queue of that `depth`. Throws.
    void fit_shared_receives(std::size_t depth);

    void push(const Completion& completion, bool solicited);

    /// Brings in what the fabric has by now.
    virtual void collect() = 0;

    /// While any is counted, completions are collected as they come, without a poll or a wait.
    void add_interest();
    void drop_interest() { --interest_; }

    /// Ends it for good. Its QPs fail soon after, as they may be in the middle of something now.
    void fail(error_code error);

protected:
    Cq(std::shared_ptr<Nic> nic, std::size_t capacity);

    [[nodiscard]] bool wants_every_completion() const;

    [[nodiscard]] std::size_t uncounted() const { return uncounted_; }

    /// For a fabric that cannot tell which: one of the entries that are here may be solicited.
    void suspect_solicited();

    /// Called when wants_every_completion() may have become true.
    virtual void arm() {}
    virtual void grow(std::size_t /*capacity*/) {}

    /// Whether the device's queue holds so many, if need be after growing.
    virtual bool has_room_for(std::size_t /*entries*/) { return true; }

    /// How much of the capacity is kept for counted requests, even while none is under way.
    [[nodiscard]] virtual std::size_t reserved() const { return capacity(); }

private:
    [[nodiscard]] const Qp* owner() const;
    void set_capacity(std::size_t capacity);
    void wake();
    void fail_qps();

    std::shared_ptr<Nic> nic_;
    boost::circular_buffer<Completion> entries_;
    bool has_solicited_ = false;
    error_code error_;
    bool overflow_unreported_ = false;
    std::size_t interest_ = 0;
    WaitList<Notify> waiters_;
    std::unordered_set<Qp*> qps_;
    std::unordered_set<Srq*> srqs_;
    std::size_t counted_ = 0; // Requests under way, other than shared receives.
    std::size_t uncounted_ = 0;
    Timer fail_qps_soon_;
};

} // namespace ndcm::ndi::detail
