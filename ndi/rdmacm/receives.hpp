#pragma once

#include <ndi/detail/srq.hpp>
#include <ndi/rdmacm/memory.hpp>

namespace ndcm::ndi::rdmacm {

/// Set in the id of a receive, beside its slot. Any other request's id is its serial number.
inline constexpr std::uint64_t receive_mark = std::uint64_t{1} << 63U;

/// The device's side of a ReceiveQueue, a QP's own or a shared one.
class Receives : detail::Pinned {
public:
    using Slot = detail::ReceiveQueue::Slot;

    Receives(Domain& domain, const detail::ReceiveQueue& queue)
        : domain_{domain}, queue_{queue}, bounces_(queue.depth())
    {}
    ~Receives();

    [[nodiscard]] error_code submit(Slot slot, ibv_qp* qp) { return submit(slot, qp, nullptr); }
    [[nodiscard]] error_code submit(Slot slot, ibv_srq* srq) { return submit(slot, nullptr, srq); }

    /// The device has put `length` bytes into it.
    void finish(Slot slot, std::size_t length);

    /// The most that it has ever had room for.
    [[nodiscard]] std::size_t room() const { return bounces_.size(); }
    void grow(std::size_t depth) { bounces_.resize(depth); }

    /// The device is done with them all.
    void release_all();

private:
    error_code submit(Slot slot, ibv_qp* qp, ibv_srq* srq);

    Domain& domain_;
    const detail::ReceiveQueue& queue_;
    std::vector<Bounce> bounces_;
};

class Srq final : public detail::Srq, Dependent {
public:
    Srq(Domain& domain, std::size_t depth, std::size_t max_buffers);

    [[nodiscard]] const std::shared_ptr<ibv_srq>& handle() const { return srq_; }
    [[nodiscard]] Receives& receives() { return receives_; }

private:
    error_code submit(Receives::Slot slot) override;
    void grow(std::size_t depth) override;
    void on_removed(const Failure& cause) override;

    Receives receives_;
    std::shared_ptr<ibv_srq> srq_;
};

/// The code for what a post call of the verbs returned. One driver negates its errnos.
error_code post_error(int result);

} // namespace ndcm::ndi::rdmacm
