#include "rig.hpp"

#include <poll.h>

#include <chrono>

namespace ndcm::verbs_test {
namespace {

constexpr int patience_ms = 20'000;

ibv_context* open_device()
{
    ibv_device** const devices = ibv_get_device_list(nullptr);
    REQUIRE(devices != nullptr);
    ibv_context* const context = ibv_open_device(*devices);
    ibv_free_device_list(devices);
    REQUIRE(context != nullptr);
    return context;
}

} // namespace

Side::Side(const SideOptions& options)
    : context{open_device(), ibv_close_device},
      pd{ibv_alloc_pd(context.get())},
      channel{ibv_create_comp_channel(context.get())},
      cq{ibv_create_cq(context.get(), options.cq_entries, this, channel, 0)},
      mr{ibv_reg_mr(pd, words.data(), sizeof words,
                    remote_rights | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND)}
{
    ibv_srq_init_attr shared{.attr = {.max_wr = 4, .max_sge = 1}};
    if (options.has_srq) srq = ibv_create_srq(pd, &shared);
    qp = make_qp();
}

ibv_qp* Side::make_qp() const
{
    ibv_qp_init_attr_ex init{.send_cq = cq,
                             .recv_cq = cq,
                             .srq = srq,
                             .cap = {4, 4, 1, 1, 0},
                             .qp_type = IBV_QPT_RC,
                             .sq_sig_all = 1,
                             .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                             .pd = pd,
                             .send_ops_flags = IBV_QP_EX_WITH_SEND};
    ibv_qp* const made = ibv_create_qp_ex(context.get(), &init);
    REQUIRE(made != nullptr);
    return made;
}

void Side::move_to(ibv_qp_state state) const
{
    ibv_qp_attr attr{.qp_state = state};
    REQUIRE(ibv_modify_qp(qp, &attr, IBV_QP_STATE) == 0);
}

void Side::start(const Side& peer, ibv_qp_state last) const
{
    ibv_qp_attr attr{.path_mtu = IBV_MTU_1024,
                     .dest_qp_num = peer.qp->qp_num,
                     .qp_access_flags = remote_rights,
                     .ah_attr = {.is_global = 1, .port_num = 1},
                     .max_rd_atomic = 1,
                     .max_dest_rd_atomic = 1,
                     .min_rnr_timer = 12,
                     .port_num = 1,
                     .timeout = 18,
                     .retry_cnt = 7,
                     .rnr_retry = 7};
    REQUIRE(ibv_query_gid(peer.context.get(), 1, 0, &attr.ah_attr.grh.dgid) == 0);
    const auto move = [&](ibv_qp_state state, int mask) {
        attr.qp_state = state;
        if (state <= last) REQUIRE(ibv_modify_qp(qp, &attr, mask | IBV_QP_STATE) == 0);
    };
    move(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
    move(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
    move(IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                          IBV_QP_MAX_QP_RD_ATOMIC);
}

ibv_qp_state Side::state() const
{
    ibv_qp_attr attr{};
    ibv_qp_init_attr init{};
    REQUIRE(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init) == 0);
    return attr.qp_state;
}

std::uint64_t Side::address(std::size_t word) const
{
    return reinterpret_cast<std::uintptr_t>(&words.at(word));
}

ibv_sge Side::buffer(std::size_t word) const
{
    return {address(word), sizeof(std::uint64_t), mr->lkey};
}

int Side::post(ibv_send_wr wr, std::optional<ibv_sge> sge) const
{
    wr.sg_list = sge ? &*sge : nullptr;
    wr.num_sge = sge ? 1 : 0;
    ibv_send_wr* bad = nullptr;
    const int error = ibv_post_send(qp, &wr, &bad);
    CHECK(bad == (error == 0 ? nullptr : &wr));
    return error;
}

int Side::send(unsigned flags) const
{
    return post({.opcode = IBV_WR_SEND, .send_flags = flags}, buffer());
}

int Side::receive(std::uint64_t id) const
{
    ibv_sge sge = buffer();
    ibv_recv_wr wr{.wr_id = id, .sg_list = &sge, .num_sge = 1};
    ibv_recv_wr* bad = nullptr;
    return srq != nullptr ? ibv_post_srq_recv(srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad);
}

ibv_wc_status Side::write(std::uint64_t to, std::uint32_t rkey) const
{
    REQUIRE(post({.opcode = IBV_WR_RDMA_WRITE, .wr = {.rdma = {to, rkey}}}, buffer()) == 0);
    return completion().status;
}

ibv_wc Side::completion() const
{
    using std::chrono::steady_clock;
    const auto deadline = steady_clock::now() + std::chrono::milliseconds{patience_ms};
    ibv_wc wc{};
    int count = 0;
    while (count == 0 && steady_clock::now() < deadline) count = ibv_poll_cq(cq, 1, &wc);
    REQUIRE(count == 1);
    return wc;
}

bool Side::has_completion() const
{
    ibv_wc wc{};
    return ibv_poll_cq(cq, 1, &wc) != 0;
}

ibv_event_type Side::async_event() const
{
    REQUIRE(is_readable(context->async_fd, patience_ms));
    ibv_async_event event{};
    REQUIRE(ibv_get_async_event(context.get(), &event) == 0);
    ibv_ack_async_event(&event);
    return event.event_type;
}

void Pair::deliver(unsigned flags) const
{
    REQUIRE(a.send(flags) == 0);
    REQUIRE(a.completion().status == IBV_WC_SUCCESS);
}

bool is_readable(int fd, int wait_ms)
{
    pollfd one{.fd = fd, .events = POLLIN};
    return poll(&one, 1, wait_ms) == 1;
}

} // namespace ndcm::verbs_test
