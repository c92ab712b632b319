#pragma once

#include <ndi/base/receive_queue.hpp>
#include <ndi/verbs/cq.hpp>
#include <ndi/verbs/memory.hpp>

#include <unordered_map>

namespace ndcm::ndi::verbs {

/// A shared receive queue.
class Srq : public Queue {
public:
    Srq(Context& context, std::shared_ptr<Pd> pd, std::size_t depth, std::size_t max_buffers)
        : Queue{context}, pd_{std::move(pd)}, queue_{depth, max_buffers, context.queue_memory()}
    {}
    ~Srq() override { close(); }

    /// Needs no lock.
    [[nodiscard]] const std::shared_ptr<Pd>& pd() const { return pd_; }

    // As SharedReceiveQueue's
    [[nodiscard]] error_code post(Receive&& receive, const SgeList& buffers);
    [[nodiscard]] std::size_t size();
    void resize(std::size_t depth);
    void wait_below(std::size_t count, const Pending<>& done);
    void cancel();

    /// The verbs' limit: `on_reached` is called under the lock, once, when a message leaves fewer
    /// receives than `limit`. The limit is then 0.
    void set_limit(std::size_t limit, std::function<void()> on_reached);
    [[nodiscard]] std::size_t limit() const { return limit_; }

    // For its QPs, which each name the queue where their receives complete
    [[nodiscard]] ReceiveQueue& queue() { return queue_; }
    void add(Cq& cq);
    void remove(Cq& cq);
    void on_receive_done();

    void on_removed(const Failure& cause) override;

protected:
    void on_close() override { cancel(); }

    /// Hands a receive that was just pushed to the device, if the fabric has one.
    virtual error_code submit(ReceiveQueue::Slot) { return {}; }
    virtual void grow(std::size_t /*depth*/) {}

private:
    void arm_cqs();

    std::shared_ptr<Pd> pd_;
    ReceiveQueue queue_;
    WaitList<std::size_t> waiters_;
    std::unordered_map<Cq*, std::size_t> cqs_; // With the number of its QPs on each.
    std::size_t limit_ = 0;
    std::function<void()> on_limit_;
    bool keeps_cqs_armed_ = false;
    error_code error_;
};

} // namespace ndcm::ndi::verbs
