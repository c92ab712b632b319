#pragma once

#include <ndi/rdmacm/memory.hpp>
#include <ndi/verbs/srq.hpp>

namespace ndcm::ndi::rdmacm {

/// Set in the id of a receive, beside its slot. Any other request's id is its serial number.
inline constexpr std::uint64_t receive_mark = std::uint64_t{1} << 63U;

/// The device's side of a ReceiveQueue, a QP's own or a shared one.
class Receives : Pinned {
public:
    using Slot = ReceiveQueue::Slot;

    Receives(Context& context, Pd& pd, const ReceiveQueue& queue)
        : context_{context}, pd_{pd}, queue_{queue}, bounces_(queue.depth())
    {}

    ~Receives() { release_all(); }

    /// Posts it to `qp`, or else to `srq`.
    [[nodiscard]] error_code submit(Slot slot, ibv_qp* qp, ibv_srq* srq = nullptr);

    /// The device has put `length` bytes into it.
    void finish(Slot slot, std::size_t length);

    /// The most that it has ever had room for.
    [[nodiscard]] std::size_t room() const { return bounces_.size(); }
    void grow(std::size_t depth) { bounces_.resize(depth); }

    /// The device is done with them all.
    void release_all();

private:
    Context& context_;
    Pd& pd_;
    const ReceiveQueue& queue_;
    std::vector<Bounce> bounces_;
};

class Srq final : public verbs::Srq {
public:
    Srq(Context& context, std::shared_ptr<verbs::Pd> pd, std::size_t depth,
        std::size_t max_buffers);
    ~Srq() override { close(); }

    [[nodiscard]] const std::shared_ptr<ibv_srq>& handle() const { return srq_; }
    [[nodiscard]] Receives& receives() { return receives_; }

private:
    error_code submit(Receives::Slot slot) override
    {
        return receives_.submit(slot, nullptr, srq_.get());
    }

    void grow(std::size_t depth) override;
    void on_removed(const Failure& cause) override;

    Device& device_;
    Receives receives_;
    std::shared_ptr<ibv_srq> srq_;
};

/// Makes Soft-RoCE complete the shared receive that `qp` had taken for a message that never ended.
///
/// Its flush_recv_queue() passes over such a receive, and no call tells which one it is. But the QP
/// keeps it through RESET, and do_complete() ends it at the next request that the QP refuses. So
/// `qp` gets one such request, from a QP that exists only for that. The receive, if there is one,
/// completes with IBV_WC_REM_INV_REQ_ERR.
///
/// `qp` must be in RESET, and is so again afterwards. `last` is what ibv_query_qp() gave before.
/// Nothing happens if the device cannot send, as when its port is down.
void complete_taken_receive(ibv_qp& qp, const ibv_qp_attr& last);

} // namespace ndcm::ndi::rdmacm
