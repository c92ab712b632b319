// QPs and SRQs: what is granted, and what a move does.
#include "state.hpp"

#include <algorithm>
#include <bit>

namespace model {
namespace {

constexpr std::uint32_t round_up(std::uint32_t size, std::uint32_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/// The inline size that R mlx5/verbs.c mlx5_calc_sq_size() grants, unless it refuses the queue.
std::optional<std::uint32_t> mlx5_grant(const ibv_qp_cap& asked)
{
    constexpr std::uint32_t overhead = 192; // _sq_overhead(): an RC QP has room to bind a window.
    constexpr std::uint32_t inline_header = 4;
    constexpr std::uint32_t block = 64;
    constexpr std::uint32_t largest_queue = 32'768 * block; // Firmware.

    const std::uint32_t inlined =
        asked.max_inline_data != 0 ? round_up(inline_header + asked.max_inline_data, 16) : 0;
    const std::uint32_t wqe =
        round_up(overhead + std::max(asked.max_send_sge * 16, inlined), block);
    if (asked.max_send_wr * wqe > largest_queue) return std::nullopt;
    return std::max(wqe - overhead, inline_header) - inline_header;
}

/// RXE_MAX_INLINE_DATA and SIW_MAX_INLINE.
std::uint32_t real_inline()
{
    return is_iwarp() ? 80 : 512;
}

/// The inline size, unless the QP is refused.
std::optional<std::uint32_t> grant(const ibv_qp_init_attr& wanted)
{
    const ibv_qp_cap& asked = wanted.cap;
    const Limits& limits = driver().limits;
    const Inline& inlined = driver().inlined;
    const std::uint32_t most = std::min(inlined.most, real_inline());
    const bool has_receives = wanted.srq == nullptr;
    if (std::cmp_greater(asked.max_send_wr, limits.qp_wr) ||
        std::cmp_greater(asked.max_send_sge, limits.send_sge) ||
        (has_receives && std::cmp_greater(asked.max_recv_wr, limits.qp_wr)) ||
        (has_receives && std::cmp_greater(asked.max_recv_sge, limits.recv_sge)) ||
        (driver().needs_receive_queue && asked.max_recv_wr == 0) ||
        (inlined.refuses_more && asked.max_inline_data > most))
        return std::nullopt;

    switch (inlined.grant) {
    case Grant::as_asked: return asked.max_inline_data;
    case Grant::most: return most;
    case Grant::none: return 0;
    case Grant::power_of_two:
        return asked.max_inline_data != 0 ? std::bit_ceil(std::min(asked.max_inline_data, most))
                                          : 0;
    case Grant::rest_of_wqe: break;
    }
    const std::optional<std::uint32_t> rest = mlx5_grant(asked);
    return rest ? std::optional{std::min(*rest, most)} : std::nullopt;
}

/// Only up to `last`, since another thread's new queue may have the address of a destroyed one.
void forget_requests(const void* queue, Serial last)
{
    std::erase_if(state().requests, [&](const auto& entry) {
        return entry.second.queue == queue && entry.first <= last;
    });
}

void on_reset(Qp& qp)
{
    collect(qp);
    if (driver().purge == Purge::on_reset_and_destroy) purge(qp);
    release_receives(qp);
    forget_requests(qp.handle, state().last_serial);
    qp = {.handle = qp.handle, .max_inline = qp.max_inline, .signals_all = qp.signals_all};
}

void describe_depths(const Qp& qp, ibv_qp_attr& found)
{
    switch (driver().depths) {
    case Depths::unchanged: break;
    case Depths::cxgb4: // K cxgb4/qp.c c4iw_ib_query_qp() gives nothing but the state.
        found = {.qp_state = found.qp_state, .cur_qp_state = found.qp_state};
        break;
    case Depths::irdma: // K irdma/verbs.c irdma_query_qp() gives these only on RoCE.
        found.max_rd_atomic = found.max_dest_rd_atomic = 0;
        found.path_mtu = {};
        break;
    case Depths::erdma: // K erdma/erdma_verbs.c erdma_query_qp() swaps them.
        found.max_rd_atomic = qp.offer.resp_res;
        found.max_dest_rd_atomic = qp.offer.init_depth;
        break;
    }
}

} // namespace
} // namespace model

using namespace model;

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr)
{
    const Lock held = lock();
    if (state().is_removed) return refuse(EIO);
    if (driver().transport == Transport::efa && qp_init_attr->qp_type != IBV_QPT_UD)
        return refuse(EOPNOTSUPP);
    const std::optional<std::uint32_t> granted = grant(*qp_init_attr);
    if (!granted) return refuse(EINVAL);

    ibv_qp_init_attr real = *qp_init_attr;
    real.cap.max_inline_data = driver().inlined.flag == InlineFlag::honoured ? *granted : 0;
    const KernelDescriptor events = kernel_events(pd->context);
    ibv_qp* qp = REAL(ibv_create_qp)(pd, &real);
    if (qp == nullptr) return nullptr;

    qp_init_attr->cap.max_inline_data = *granted;
    state().qps[{qp->context, qp->qp_num}] = {
        .handle = qp, .max_inline = *granted, .signals_all = real.sq_sig_all != 0};
    start_monitor();
    return qp;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask)
{
    const auto has = [&](int bit) { return (attr_mask & bit) != 0; };
    const Lock held = lock();
    if (state().is_removed) return EIO;
    const Limits& limits = driver().limits;
    if ((has(IBV_QP_MAX_QP_RD_ATOMIC) && attr->max_rd_atomic > limits.init_depth) ||
        (has(IBV_QP_MAX_DEST_RD_ATOMIC) && attr->max_dest_rd_atomic > limits.resp_res))
        return EINVAL;

    Qp& ours = qp_of(qp);
    ibv_qp_attr real = *attr;
    if (has(IBV_QP_RETRY_CNT)) { // To Soft-RoCE 7 means for ever.
        ours.retries_7_times = attr->retry_cnt == 7;
        if (ours.retries_7_times) real.retry_cnt = 6;
    }
    // K hfi1/qp.c get_pmtu_from_attr() lowers it to the port's.
    if (has(IBV_QP_PATH_MTU) && driver().transport == Transport::omni_path) {
        ibv_port_attr port{};
        state().contexts.at(qp->context).real.query_port(qp->context, 1, &port, sizeof port);
        real.path_mtu = static_cast<ibv_mtu>(std::min<int>(attr->path_mtu, port.active_mtu));
    }

    const bool stops = has(IBV_QP_STATE) && attr->qp_state == IBV_QPS_ERR;
    if (stops) look_for_error(ours); // It may have failed first.
    if (const int error = REAL(ibv_modify_qp)(qp, &real, attr_mask); error != 0) return error;
    if (stops && !ours.is_in_error) {
        ours.was_stopped = true;
        on_error(ours);
    }
    if (has(IBV_QP_STATE) && attr->qp_state == IBV_QPS_RESET) on_reset(ours);
    return 0;
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask, ibv_qp_init_attr* init_attr)
{
    const Lock held = lock();
    if (!driver().queries_qp) return EOPNOTSUPP;
    if (state().is_removed) return EIO;
    if (const int error = REAL(ibv_query_qp)(qp, attr, attr_mask, init_attr); error != 0)
        return error;

    const Qp& ours = qp_of(qp);
    attr->cap.max_inline_data = init_attr->cap.max_inline_data = ours.max_inline;
    if (ours.retries_7_times) attr->retry_cnt = 7;
    describe_depths(ours, *attr);
    return 0;
}

int ibv_destroy_qp(ibv_qp* qp)
{
    Lock held = lock();
    collect(qp_of(qp));
    if (driver().purge != Purge::never) purge(qp_of(qp));
    qp_of(qp).is_abandoned = true;
    withdraw_events(qp->context, qp);
    const Serial last = state().last_serial;
    held.unlock();

    const int error = destroy_in(state().qps, std::pair{qp->context, qp->qp_num},
                                 [&] { return REAL(ibv_destroy_qp)(qp); });
    held.lock();
    if (error == 0) forget_requests(qp, last);
    return error;
}

ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* srq_init_attr)
{
    const Lock held = lock();
    const Limits& limits = driver().limits;
    if (limits.srq_wr == 0) return refuse(EOPNOTSUPP);
    if (state().is_removed) return refuse(EIO);
    if (std::cmp_greater(srq_init_attr->attr.max_wr, limits.srq_wr) ||
        std::cmp_greater(srq_init_attr->attr.max_sge, limits.srq_sge))
        return refuse(EINVAL);

    const KernelDescriptor events = kernel_events(pd->context);
    ibv_srq* srq = REAL(ibv_create_srq)(pd, srq_init_attr);
    if (srq != nullptr) state().srqs.insert(srq);
    return srq;
}

int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* srq_attr, int srq_attr_mask)
{
    const Lock held = lock();
    if (state().is_removed) return EIO;
    if ((srq_attr_mask & IBV_SRQ_MAX_WR) != 0 && driver().srq_resize_error != 0)
        return driver().srq_resize_error;
    return REAL(ibv_modify_srq)(srq, srq_attr, srq_attr_mask);
}

int ibv_destroy_srq(ibv_srq* srq)
{
    Lock held = lock();
    withdraw_events(srq->context, srq);
    const Serial last = state().last_serial;
    held.unlock();

    const int error = destroy_in(state().srqs, srq, [&] { return REAL(ibv_destroy_srq)(srq); });
    held.lock();
    if (error == 0) forget_requests(srq, last);
    return error;
}
