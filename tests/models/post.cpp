// Work requests, on their way to the driver underneath.
#include "state.hpp"

#include <algorithm>

namespace model {
namespace {

/// Neither Soft-RoCE nor siw gives out this key.
constexpr std::uint32_t bad_key = 0xffff'ff00;

std::uint64_t virtual_address(std::uint32_t key, std::uint64_t iova)
{
    const Region* region = region_of(key);
    if (region == nullptr) return iova;
    return reinterpret_cast<std::uintptr_t>(region->handle->addr) + (iova - region->iova);
}

/// K mlx5/odp.c pagefault_real_mr() asks for writable pages if the region is writable, whatever the
/// request does with them.
void fault_in(Request& request, const Region& region, ibv_sge& buffer)
{
    Hidden pages = register_hidden(region.handle->pd, buffer.addr, buffer.length, buffer.addr,
                                   region.access & IBV_ACCESS_LOCAL_WRITE);
    buffer.lkey = pages ? pages->lkey : bad_key;
    request.has_faulted = request.has_faulted || !pages;
    request.pages.push_back(std::move(pages));
}

/// The request's buffers as the driver underneath must get them.
std::vector<ibv_sge> real_buffers(Request& request)
{
    std::vector<ibv_sge> buffers = request.buffers;
    for (ibv_sge& buffer : buffers) {
        const Region* region = region_of(buffer.lkey);
        if (region == nullptr || buffer.length == 0) continue;
        if (is_iwarp()) buffer.addr = virtual_address(buffer.lkey, buffer.addr);
        if ((region->access & request.needs) != request.needs) {
            buffer.lkey = bad_key;
        } else if (region->is_implicit) {
            fault_in(request, *region, buffer);
        }
    }
    // Without one, siw refuses a receive, and gives a read the length of an earlier request.
    if (buffers.empty() && is_iwarp()) buffers.push_back({});
    return buffers;
}

/// Soft-RoCE holds a peer only to the bounds of a window's region, so each bind gets a region of
/// its own. It also wants the key of the previous bind in the ibv_mw.
void confine(ibv_send_wr& work, ibv_mw& stand_in)
{
    Window& window = state().windows.at(work.bind_mw.mw);
    stand_in = *work.bind_mw.mw;
    stand_in.rkey = std::exchange(window.key, work.bind_mw.rkey);
    work.bind_mw.mw = &stand_in;

    ibv_mw_bind_info& bind = work.bind_mw.bind_info;
    const Region* region = bind.mr != nullptr ? region_of(bind.mr->lkey) : nullptr;
    if (region == nullptr || !contains(*region, bind.addr, bind.length) ||
        bind.length == bind.mr->length)
        return;
    Hidden bounds = register_hidden(bind.mr->pd, virtual_address(bind.mr->lkey, bind.addr),
                                    bind.length, bind.addr, region->access);
    if (bounds) bind.mr = window.bounds.emplace_back(std::move(bounds)).get();
}

int why_refused(const Qp& qp, const ibv_send_wr& work)
{
    const Limits& limits = driver().limits;
    const bool invalidates = work.opcode == IBV_WR_SEND_WITH_INV || work.opcode == IBV_WR_LOCAL_INV;
    if (work.num_sge > (work.opcode == IBV_WR_RDMA_READ ? limits.read_sge : limits.send_sge) ||
        (invalidates && !driver().invalidates) ||
        (driver().checks_state_at_post && qp.handle->state != IBV_QPS_RTS))
        return EINVAL;

    if ((work.send_flags & IBV_SEND_INLINE) == 0) return 0;
    std::uint64_t length = 0;
    for (int index = 0; index < work.num_sge; ++index) length += work.sg_list[index].length;
    return length > qp.max_inline ? driver().inlined.post_error : 0;
}

int send_one(Qp& qp, ibv_send_wr work)
{
    const bool is_read = work.opcode == IBV_WR_RDMA_READ;
    if (driver().inlined.flag == InlineFlag::ignored) work.send_flags &= ~unsigned{IBV_SEND_INLINE};
    if (is_read && driver().reads_first_sge) work.num_sge = 1;
    if (const int error = why_refused(qp, work); error != 0) return error;

    Request request{.id = work.wr_id,
                    .queue = qp.handle,
                    .is_signalled = qp.signals_all || (work.send_flags & IBV_SEND_SIGNALED) != 0};
    // On iWARP a read's answer arrives as a write does: see K core/rw.c rdma_rw_init_one_mr().
    if (is_read) request.needs = is_iwarp() ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_LOCAL_WRITE;

    std::vector<ibv_sge> buffers;
    if ((work.send_flags & IBV_SEND_INLINE) == 0) {
        request.buffers.assign(work.sg_list, work.sg_list + work.num_sge);
        if (driver().checks_keys_at_post && !has_good_keys(request, qp.handle->pd)) return EINVAL;
        buffers = real_buffers(request);
        work.sg_list = buffers.data();
        work.num_sge = static_cast<int>(buffers.size());
    }
    if (is_iwarp() && (is_read || work.opcode == IBV_WR_RDMA_WRITE))
        work.wr.rdma.remote_addr = virtual_address(work.wr.rdma.rkey, work.wr.rdma.remote_addr);
    ibv_mw stand_in{};
    if (work.opcode == IBV_WR_BIND_MW) confine(work, stand_in);

    work.wr_id = ++state().last_serial;
    work.next = nullptr;
    ibv_send_wr* refused = nullptr;
    const int error = real_ops(qp.handle->context).post_send(qp.handle, &work, &refused);
    if (error != 0) return error;
    qp.sends.push_back(work.wr_id);
    state().requests.emplace(work.wr_id, std::move(request));
    return 0;
}

template <class Queue>
int receive_one(Queue* queue, const ibv_recv_wr& wanted, int max_sge,
                int (*post)(Queue*, ibv_recv_wr*, ibv_recv_wr**))
{
    if (wanted.num_sge > max_sge) return EINVAL;
    Request request{.id = wanted.wr_id,
                    .queue = queue,
                    .is_receive = true,
                    .needs = IBV_ACCESS_LOCAL_WRITE,
                    .buffers = {wanted.sg_list, wanted.sg_list + wanted.num_sge}};
    std::vector<ibv_sge> buffers = real_buffers(request);
    ibv_recv_wr work{.wr_id = ++state().last_serial,
                     .sg_list = buffers.data(),
                     .num_sge = static_cast<int>(buffers.size())};
    ibv_recv_wr* refused = nullptr;
    const int error = post(queue, &work, &refused);
    if (error == 0) state().requests.emplace(work.wr_id, std::move(request));
    return error;
}

template <class Work>
int post_each(Work* list, Work** refused, const auto& post_one)
{
    const Lock held = lock();
    for (Work* work = list; work != nullptr; work = work->next) {
        if (const int error = post_one(*work); error != 0) {
            *refused = work;
            return error;
        }
    }
    return 0;
}

} // namespace

int post_send(ibv_qp* qp, ibv_send_wr* list, ibv_send_wr** refused)
{
    return post_each(list, refused,
                     [&](const ibv_send_wr& work) { return send_one(qp_of(qp), work); });
}

int post_recv(ibv_qp* qp, ibv_recv_wr* list, ibv_recv_wr** refused)
{
    return post_each(list, refused, [&](const ibv_recv_wr& work) {
        const bool is_idle = qp->state == IBV_QPS_RESET || qp->state == IBV_QPS_ERR;
        if (driver().checks_state_at_post && is_idle) return EINVAL;
        return receive_one(qp, work, driver().limits.recv_sge, real_ops(qp->context).post_recv);
    });
}

int post_srq_recv(ibv_srq* srq, ibv_recv_wr* list, ibv_recv_wr** refused)
{
    return post_each(list, refused, [&](const ibv_recv_wr& work) {
        return receive_one(srq, work, driver().limits.srq_sge,
                           real_ops(srq->context).post_srq_recv);
    });
}

} // namespace model
