// cep's QP attributes in the form that ibv_modify_qp() takes, for a program that runs a
// cep::Endpoint on a QP of its own. This header needs only cep and libibverbs, and no more of ndi.
#pragma once

#include <cep/side_channel.hpp>

#include <infiniband/verbs.h>

namespace ndcm::ndi::native {

/// The way from our QP to the peer's, which no Endpoint knows.
struct Route {
    std::uint8_t port = 1;          ///< Of our device.
    std::uint8_t gid_index = 0;     ///< In that port's table.
    std::uint16_t pkey_index = 0;   ///< Likewise.
    std::uint8_t service_level = 0; ///< On InfiniBand.
    std::uint8_t hop_limit = 64;
    cep::side_channel::Port peer{}; ///< Needed from RTR on. Without a GID, the path has no GRH.
};

/// The arguments of ibv_modify_qp().
struct QpChange {
    ibv_qp_attr attr{};
    int mask = 0;
};

/// The remote rights of `qp`, as `qp_access_flags`.
constexpr unsigned access_flags(const cep::QpAttributes& qp)
{
    return (qp.remote_write ? unsigned{IBV_ACCESS_REMOTE_WRITE} : 0U) |
           (qp.remote_read ? unsigned{IBV_ACCESS_REMOTE_READ} : 0U) |
           (qp.remote_atomic ? unsigned{IBV_ACCESS_REMOTE_ATOMIC} : 0U);
}

/// The move of a reliable-connected QP to `qp.state`, from the state before it. The mask has all
/// that this move needs.
inline QpChange to_verbs(const cep::QpAttributes& qp, const Route& route)
{
    // Up to RTS, both have InfiniBand's numbers.
    const auto state =
        qp.state == cep::QpState::error ? IBV_QPS_ERR : static_cast<ibv_qp_state>(qp.state);
    QpChange change{};
    ibv_qp_attr& attr = change.attr;
    attr.qp_state = state;
    attr.qp_access_flags = access_flags(qp);
    attr.pkey_index = route.pkey_index;
    attr.port_num = attr.ah_attr.port_num = route.port;

    attr.ah_attr.dlid = route.peer.lid;
    attr.ah_attr.sl = route.service_level;
    attr.ah_attr.is_global = route.peer.gid != cep::IpAddress{} ? 1 : 0;
    std::ranges::copy(route.peer.gid.bytes, attr.ah_attr.grh.dgid.raw);
    attr.ah_attr.grh.sgid_index = route.gid_index;
    attr.ah_attr.grh.hop_limit = route.hop_limit;
    attr.ah_attr.grh.traffic_class = qp.traffic_class;
    attr.path_mtu = static_cast<ibv_mtu>(qp.path_mtu);
    attr.dest_qp_num = static_cast<std::uint32_t>(qp.dest_qpn);
    attr.rq_psn = static_cast<std::uint32_t>(qp.rq_psn);
    attr.max_dest_rd_atomic = qp.max_dest_rd_atomic;
    attr.min_rnr_timer = static_cast<std::uint8_t>(qp.min_rnr_timer);

    attr.sq_psn = static_cast<std::uint32_t>(qp.sq_psn);
    attr.max_rd_atomic = qp.max_rd_atomic;
    attr.timeout = static_cast<std::uint8_t>(qp.timeout);
    attr.retry_cnt = qp.retry_cnt;
    attr.rnr_retry = qp.rnr_retry;

    change.mask = IBV_QP_STATE;
    if (state == IBV_QPS_INIT) change.mask |= IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
    if (state == IBV_QPS_RTR) {
        change.mask |= IBV_QP_ACCESS_FLAGS | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    }
    if (state == IBV_QPS_RTS) {
        change.mask |= IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                       IBV_QP_RNR_RETRY;
    }
    return change;
}

} // namespace ndcm::ndi::native
