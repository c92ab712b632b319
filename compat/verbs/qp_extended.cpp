#include <compat/verbs/qp_extended.hpp>

#include <compat/verbs/post.hpp>
#include <compat/verbs/qp.hpp>

namespace ndcm::compat::verbs {
namespace {

Batch& batch_of(ibv_qp_ex* qp)
{
    return *static_cast<Qp*>(qp)->batch;
}

/// `value` is immediate data, or a key to invalidate. They share their place.
template <ibv_wr_opcode opcode>
void add_with_value(ibv_qp_ex* qp, std::uint32_t value)
{
    ibv_send_wr wr{.opcode = opcode};
    wr.imm_data = value;
    batch_of(qp).add(wr);
}

template <ibv_wr_opcode opcode>
void add_rdma(ibv_qp_ex* qp, std::uint32_t rkey, std::uint64_t address, __be32 immediate)
{
    ibv_send_wr wr{.opcode = opcode};
    wr.imm_data = immediate;
    wr.wr.rdma = {address, rkey};
    batch_of(qp).add(wr);
}

template <ibv_wr_opcode opcode>
void add_plain_rdma(ibv_qp_ex* qp, std::uint32_t rkey, std::uint64_t address)
{
    add_rdma<opcode>(qp, rkey, address, 0);
}

template <ibv_wr_opcode opcode>
void add_atomic(ibv_qp_ex* qp, std::uint32_t rkey, std::uint64_t address, std::uint64_t compare_add,
                std::uint64_t swap)
{
    ibv_send_wr wr{.opcode = opcode};
    wr.wr.atomic = {address, compare_add, swap, rkey};
    batch_of(qp).add(wr);
}

void add_bind(ibv_qp_ex* qp, ibv_mw* mw, std::uint32_t rkey, const ibv_mw_bind_info* info)
{
    if (mw == nullptr || mw->type != IBV_MW_TYPE_2 || info == nullptr)
        return batch_of(qp).fail(EINVAL);
    ibv_send_wr wr{.opcode = IBV_WR_BIND_MW};
    wr.bind_mw = {mw, rkey, *info};
    batch_of(qp).add(wr);
}

void set_sge_list(ibv_qp_ex* qp, std::size_t count, const ibv_sge* list)
{
    if (list == nullptr && count != 0) return batch_of(qp).fail(EINVAL);
    batch_of(qp).set_buffers({list, count});
}

void set_inline_data_list(ibv_qp_ex* qp, std::size_t count, const ibv_data_buf* list)
{
    if (list == nullptr && count != 0) return batch_of(qp).fail(EINVAL);
    batch_of(qp).copy_inline({list, count});
}

/// For a step that no RC QP of ours has.
template <class... Args>
void refuse_step(ibv_qp_ex* qp, Args... /*unused*/)
{
    batch_of(qp).fail(EOPNOTSUPP);
}

} // namespace

void Batch::start()
{
    mutex_.lock();
}

void Batch::abort()
{
    work_.clear();
    error_ = 0;
    mutex_.unlock();
}

int Batch::complete()
{
    const int error = to_errno(
        [&] {
            return error_ != 0 ? failed(error_, "a request is malformed, or exceeds the QP's sizes")
                               : post();
        },
        "wr_complete");
    abort();
    return error;
}

int Batch::post()
{
    const std::lock_guard held{qp_.core()};
    for (Work& work : work_) {
        work.wr.sg_list = work.buffers.data();
        work.wr.num_sge = static_cast<int>(work.buffers.size());
        if (const int error = check_send(qp_, work.wr)) return error;
    }
    if (work_.size() > qp_.core().room_to_send()) return failed(ENOMEM, "the queue is full");

    for (const Work& work : work_) fail(enqueue_send(qp_, work.wr));
    qp_.core().start_enqueued();
    return error_;
}

void Batch::fail(int error) noexcept
{
    if (error_ == 0) error_ = error;
}

void Batch::add(const ibv_send_wr& wr) noexcept
try {
    if (work_.size() == qp_.sizes().max_send_wr) return fail(ENOMEM);
    ibv_send_wr& added = work_.emplace_back(Work{wr}).wr;
    added.wr_id = qp_.wr_id;
    added.send_flags = qp_.wr_flags & ~unsigned{IBV_SEND_INLINE}; // The next step decides that.
} catch (const std::bad_alloc&) {
    fail(ENOMEM);
}

void Batch::set_buffers(std::span<const ibv_sge> buffers) noexcept
{
    if (work_.empty() || buffers.size() > qp_.sizes().max_send_sge) return fail(EINVAL);
    work_.back().buffers.assign(buffers.begin(), buffers.end());
}

void Batch::copy_inline(std::span<const ibv_data_buf> buffers) noexcept
try {
    if (work_.empty()) return fail(EINVAL);
    Work& work = work_.back();
    std::vector<std::byte>& data = work.inline_data;
    data.clear();
    for (const auto& [address, length] : buffers) {
        if (length > qp_.sizes().max_inline_data - data.size()) return fail(EINVAL);
        if (address == nullptr && length != 0) return fail(EINVAL);
        const std::span bytes{static_cast<const std::byte*>(address), length};
        data.insert(data.end(), bytes.begin(), bytes.end());
    }
    work.wr.send_flags |= IBV_SEND_INLINE;
    work.buffers.assign(1, {.addr = reinterpret_cast<std::uintptr_t>(data.data()),
                            .length = static_cast<std::uint32_t>(data.size())});
} catch (const std::bad_alloc&) {
    fail(ENOMEM);
}

void add_extended_calls(ibv_qp_ex& qp)
{
    qp.wr_start = [](ibv_qp_ex* of) { batch_of(of).start(); };
    qp.wr_complete = [](ibv_qp_ex* of) { return batch_of(of).complete(); };
    qp.wr_abort = [](ibv_qp_ex* of) { batch_of(of).abort(); };

    qp.wr_send = [](ibv_qp_ex* of) { add_with_value<IBV_WR_SEND>(of, 0); };
    qp.wr_send_imm = add_with_value<IBV_WR_SEND_WITH_IMM>;
    qp.wr_send_inv = add_with_value<IBV_WR_SEND_WITH_INV>;
    qp.wr_local_inv = add_with_value<IBV_WR_LOCAL_INV>;
    qp.wr_rdma_read = add_plain_rdma<IBV_WR_RDMA_READ>;
    qp.wr_rdma_write = add_plain_rdma<IBV_WR_RDMA_WRITE>;
    qp.wr_rdma_write_imm = add_rdma<IBV_WR_RDMA_WRITE_WITH_IMM>;
    qp.wr_atomic_cmp_swp = add_atomic<IBV_WR_ATOMIC_CMP_AND_SWP>;
    qp.wr_atomic_fetch_add = [](ibv_qp_ex* of, std::uint32_t rkey, std::uint64_t address,
                                std::uint64_t add) {
        add_atomic<IBV_WR_ATOMIC_FETCH_AND_ADD>(of, rkey, address, add, 0);
    };
    qp.wr_bind_mw = add_bind;

    qp.wr_set_sge_list = set_sge_list;
    qp.wr_set_sge = [](ibv_qp_ex* of, std::uint32_t lkey, std::uint64_t address,
                       std::uint32_t length) {
        const ibv_sge one{address, length, lkey};
        set_sge_list(of, 1, &one);
    };
    qp.wr_set_inline_data_list = set_inline_data_list;
    qp.wr_set_inline_data = [](ibv_qp_ex* of, void* address, std::size_t length) {
        const ibv_data_buf one{address, length};
        set_inline_data_list(of, 1, &one);
    };

    qp.wr_send_tso = refuse_step;
    qp.wr_set_ud_addr = refuse_step;
    qp.wr_set_xrc_srqn = refuse_step;
    qp.wr_atomic_write = refuse_step;
}

} // namespace ndcm::compat::verbs
