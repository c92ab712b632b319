#include <ndi/rdmacm/receives.hpp>

#include <ndi/os/system.hpp>
#include <ndi/rdmacm/owned.hpp>

#include <thread>

namespace ndcm::ndi::rdmacm {
namespace {

/// Moves `qp` from RESET to RTR, with no remote rights, and `other` on its own port as the peer.
bool pair_up(ibv_qp& qp, const ibv_qp& other, const ibv_ah_attr& to_self, std::uint32_t psn)
{
    ibv_qp_attr init{.qp_state = IBV_QPS_INIT, .port_num = to_self.port_num};
    ibv_qp_attr rtr{.qp_state = IBV_QPS_RTR,
                    .path_mtu = IBV_MTU_256,
                    .rq_psn = psn,
                    .dest_qp_num = other.qp_num,
                    .ah_attr = to_self};
    const int to_init = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    const int to_rtr = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                       IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
    return ibv_modify_qp(&qp, &init, to_init) == 0 && ibv_modify_qp(&qp, &rtr, to_rtr) == 0;
}

/// Sends an empty write from `qp`, which is in RTR, and waits for the answer. Both QPs are in this
/// kernel, so that takes as long as its worker needs to be scheduled.
void write_nothing(ibv_qp& qp, std::uint32_t psn)
{
    ibv_qp_attr rts{.qp_state = IBV_QPS_RTS, .sq_psn = psn};
    ibv_send_wr write{.opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED};
    ibv_send_wr* refused = nullptr;
    if (ibv_modify_qp(&qp, &rts,
                      IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                          IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC) != 0 ||
        ibv_post_send(&qp, &write, &refused) != 0)
        return;

    const auto limit = os::now() + std::chrono::seconds{1};
    ibv_wc answer{};
    while (ibv_poll_cq(qp.send_cq, 1, &answer) == 0 && os::now() < limit)
        std::this_thread::sleep_for(std::chrono::microseconds{20});
}

} // namespace

void complete_taken_receive(ibv_qp& qp, const ibv_qp_attr& last)
{
    ibv_ah_attr to_self = last.ah_attr;
    if (ibv_query_gid(qp.context, to_self.port_num, to_self.grh.sgid_index, &to_self.grh.dgid) != 0)
        return;

    const std::unique_ptr<ibv_cq, int (*)(ibv_cq*)> cq{
        ibv_create_cq(qp.context, 1, own_tag(), nullptr, 0), ibv_destroy_cq};
    if (!cq) return;
    ibv_qp_init_attr wanted{.qp_context = own_tag(),
                            .send_cq = cq.get(),
                            .recv_cq = cq.get(),
                            .cap = {1, 1, 1, 1},
                            .qp_type = IBV_QPT_RC};
    const std::unique_ptr<ibv_qp, int (*)(ibv_qp*)> sender{ibv_create_qp(qp.pd, &wanted),
                                                           ibv_destroy_qp};
    if (!sender) return;

    // Far ahead, so that late packets of the old peer count as duplicates.
    const std::uint32_t psn = (last.rq_psn + (1U << 22U)) & 0xff'ffffU;
    if (pair_up(qp, *sender, to_self, psn) && pair_up(*sender, qp, to_self, 0))
        write_nothing(*sender, psn);

    ibv_qp_attr reset{.qp_state = IBV_QPS_RESET};
    ibv_modify_qp(&qp, &reset, IBV_QP_STATE);
}

} // namespace ndcm::ndi::rdmacm
