#pragma once

#include <ndi/base/operation.hpp>
#include <ndi/completion.hpp>
#include <ndi/os/readiness.hpp>
#include <ndi/verbs/queue.hpp>

#include <boost/circular_buffer.hpp>

#include <unordered_map>
#include <unordered_set>

struct ibv_cq;

namespace ndcm::ndi::verbs {

/// A completion queue. On either fabric its entries are kept here; a device's own queue only feeds
/// it. So overflow, waiting and flushing behave alike, and awaited requests can bypass it.
class Cq : public Queue {
public:
    Cq(Context& context, std::size_t capacity) : Queue{context}, entries_{capacity} {}
    ~Cq() override { close(); }

    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] std::size_t capacity() const { return entries_.capacity(); }

    // As CompletionQueue's
    std::size_t poll(std::span<Completion> out);
    void wait(Notify kind, const Pending<>& done);
    void cancel() { waiters_.cancel(); }
    void resize(std::size_t capacity);
    [[nodiscard]] int descriptor();
    [[nodiscard]] virtual ibv_cq* native() const { return nullptr; }

    /// As Context::progress(), for a poll of this queue. The caller holds no lock.
    bool progress(bool found_nothing);

    /// Brings in what a device's own queue has by now.
    virtual void collect() {}

    // For its QPs

    /// Throws if it has failed.
    void add(Qp& qp);
    void remove(const Qp& qp);

    void add(Srq& srq) { srqs_.insert(&srq); }
    void remove(Srq& srq) { srqs_.erase(&srq); }

    /// Whether the device's queue is safe from an overrun with one request more. The application
    /// makes room for `signaled` requests. Any other ends in the device's queue only.
    [[nodiscard]] bool can_take(bool signaled);
    void add_request(bool signaled) { ++(signaled ? signaled_ : unsignaled_); }
    void drop_request(bool signaled) { --(signaled ? signaled_ : unsignaled_); }

    /// If it was made for one QP, makes room for a shared receive queue of that `depth`. Throws.
    void fit_shared_receives(std::size_t depth);

    /// Takes a completion. Each one that is polled comes through here, except an overflow's.
    void push(const Completion& completion, bool solicited);

    /// While it is kept armed, completions are collected as they come, without a poll or a wait.
    void keep_armed();
    void release_armed() { --kept_armed_; }

    void on_removed(const Failure& cause) override { fail(cause.code); }

protected:
    void on_close() override { cancel(); }
    void on_timer() override { fail_qps(); }

    /// Ends it for good. Its QPs fail in a deferred call, as one may be completing a request now.
    void fail(error_code error);

    [[nodiscard]] Qp* find_qp(cep::Qpn qpn) const;
    [[nodiscard]] bool wants_every_completion() const;
    [[nodiscard]] std::size_t unsignaled() const { return unsignaled_; }

    /// For a fabric that cannot tell which: one of the entries that are here may be solicited.
    void suspect_solicited();

    /// Called when wants_every_completion() may have become true.
    virtual void arm() {}
    virtual void grow(std::size_t /*capacity*/) {}

    /// Whether the device's queue holds so many, if need be after growing.
    virtual bool has_room_for(std::size_t /*entries*/) { return true; }

    /// How much of the capacity is kept for signaled requests, even while none is under way.
    [[nodiscard]] virtual std::size_t reserved() const { return capacity(); }

private:
    void set_capacity(std::size_t capacity);
    void wake();
    void fail_qps();
    void update_readiness();

    boost::circular_buffer<Completion> entries_;
    bool has_solicited_ = false;
    error_code error_;
    bool overflow_unreported_ = false;
    std::size_t kept_armed_ = 0;
    WaitList<Notify> waiters_;
    std::unique_ptr<os::Readiness> readiness_;
    std::atomic<bool> has_readiness_ = false; // For progress().
    std::unordered_map<cep::Qpn, Qp*> qps_;
    const Qp* owner_ = nullptr; // The QP that it was made for, if that receives here too.
    std::unordered_set<Srq*> srqs_;
    std::size_t signaled_ = 0; // Requests under way, other than shared receives.
    std::size_t unsignaled_ = 0;
};

} // namespace ndcm::ndi::verbs
