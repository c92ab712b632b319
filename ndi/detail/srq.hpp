#pragma once

#include <ndi/detail/memory.hpp>
#include <ndi/detail/wait_list.hpp>

#include <unordered_set>

namespace ndcm::ndi::detail {

/// A shared receive queue.
class Srq : public InDomain {
public:
    Srq(Domain& domain, std::size_t depth, std::size_t max_buffers)
        : InDomain{domain}, queue_{depth, max_buffers}
    {}
    virtual ~Srq() = default;

    // As SharedReceiveQueue's
    [[nodiscard]] error_code post(Receive receive, const SgeList& buffers);
    [[nodiscard]] std::size_t size();
    void resize(std::size_t depth);
    void wait_below(std::size_t count, const Pending<>& done);
    void cancel();

    // For its QPs, which each name the queue where their receives complete
    [[nodiscard]] ReceiveQueue& queue() { return queue_; }
    void add(Cq& cq);
    void remove(Cq& cq);
    void on_receive_done();

protected:
    /// Hands a receive that was just pushed to the device, if the fabric has one.
    virtual error_code submit(ReceiveQueue::Slot) { return {}; }
    virtual void grow(std::size_t /*depth*/) {}

    /// Ends the waits, now and later.
    void fail(error_code error);

private:
    void watch_completions();

    ReceiveQueue queue_;
    WaitList<std::size_t> waiters_;
    std::unordered_multiset<Cq*> cqs_;
    bool watching_ = false;
    error_code error_;
};

} // namespace ndcm::ndi::detail
