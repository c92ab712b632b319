#pragma once

#include <ndi/detail/cq.hpp>
#include <ndi/rdmacm/hardware.hpp>

namespace ndcm::ndi::rdmacm {

/// A device's completion queue, whose entries go to their QPs, and from there into the base class.
class Cq final : public detail::Cq, Dependent {
public:
    Cq(Hardware& hardware, std::size_t capacity, bool shared);
    ~Cq() override;

    /// Null once the device is removed.
    [[nodiscard]] const std::shared_ptr<ibv_cq>& handle() const { return cq_; }

    void collect() override;

    /// A send or receive queue that completes here is being flushed, or such a one is going.
    void add_flushed_queue() { ++flushed_queues_; }
    void drop_flushed_queue() { --flushed_queues_; }

    /// The device has signalled it.
    void on_event();

    /// The device's queue has overflowed.
    void on_overrun();
    [[nodiscard]] bool was_overrun() const { return overrun_; }

    /// Only hands the entries to their QPs. collect() also lets those act on them.
    void drain();

private:
    void arm() override;
    void grow(std::size_t capacity) override;
    bool has_room_for(std::size_t entries) override;
    [[nodiscard]] std::size_t reserved() const override;
    void on_removed(const Failure& cause) override;
    [[nodiscard]] int device_size(std::size_t entries) const;

    Hardware& hardware_;
    std::size_t slack_;
    bool overrun_ = false;
    std::size_t flushed_queues_ = 0;
    std::shared_ptr<ibv_cq> cq_;
    Notify armed_ = Notify::errors;
};

} // namespace ndcm::ndi::rdmacm
