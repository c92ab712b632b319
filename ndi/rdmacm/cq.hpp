#pragma once

#include <ndi/rdmacm/context.hpp>
#include <ndi/verbs/cq.hpp>

namespace ndcm::ndi::rdmacm {

class Qp;

/// A device's completion queue, whose entries go to their QPs, and from there into the base class.
class Cq final : public verbs::Cq {
public:
    Cq(Context& context, const verbs::CqSpec& spec);
    ~Cq() override { close(); }

    /// Null once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_cq>& handle() const { return cq_; }

    [[nodiscard]] ibv_cq* native() const override { return cq_.get(); }
    void collect() override;

    /// A send or receive queue that completes here is being flushed, or such a one is going.
    void add_flushed_queue() { ++flushed_queues_; }
    void drop_flushed_queue() { --flushed_queues_; }

    /// The device has signalled it.
    void on_event();

    /// Whether the device's queue has overflowed.
    [[nodiscard]] bool was_overrun() const { return events_.has(IBV_EVENT_CQ_ERR); }

    /// As collect(), but the QPs act on their completions in a deferred call.
    void drain();

private:
    void on_open() override;
    void on_close() override;
    void on_timer() override;
    void poll_device();
    void process_completions();
    void arm() override;
    void grow(std::size_t capacity) override;
    std::size_t device_room(std::size_t wanted) override;
    [[nodiscard]] std::size_t reserved() const override;
    void on_removed(const Failure& cause) override;
    [[nodiscard]] int device_size(std::size_t entries) const;

    Context& context_;
    Device& device_ = context_.device();
    std::size_t slack_;
    std::size_t flushed_queues_ = 0;
    std::shared_ptr<ibv_cq> cq_;
    const ibv_cq* address_ = nullptr; // Its name in the tables, even after a removal.
    Notify armed_ = Notify::errors;
    QueueEvents events_{timer()};
    // The QPs that have yet to act on their completions. Acting may poll again, so it is kept apart
    // from the polling, whose order it would upset.
    List<Qp, Cq> completed_;
};

} // namespace ndcm::ndi::rdmacm
