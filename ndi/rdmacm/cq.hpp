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

    /// Tries to keep room in the device's queue for a QP's silent requests.
    void reserve(std::size_t entries);
    void unreserve(std::size_t entries) { reserved_ -= entries; }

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
    void on_removed(const Failure& cause) override;
    [[nodiscard]] int device_size(std::size_t capacity) const;

    Hardware& hardware_;
    bool shared_;
    bool overrun_ = false;
    std::size_t reserved_ = 0;
    std::shared_ptr<ibv_cq> cq_;
    Notify armed_ = Notify::errors;
};

} // namespace ndcm::ndi::rdmacm
