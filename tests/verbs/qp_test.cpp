#include "rig.hpp"

#include <unistd.h>

#include <set>

namespace ndcm::verbs_test {

TEST_CASE("a QP refuses work that its state does not allow")
{
    const Side a;
    const Side b;
    CHECK(a.receive() == EINVAL);
    a.start(b, IBV_QPS_RTR);
    CHECK(a.send() == EINVAL);
    for (int i = 0; i < 4; ++i) CHECK(a.receive() == 0);
    CHECK(a.receive() == ENOMEM);
}

TEST_CASE("a move that is refused changes nothing")
{
    const Side a;
    constexpr int needed = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
    ibv_qp_attr attr{.qp_state = IBV_QPS_INIT, .port_num = 1};
    CHECK(ibv_modify_qp(a.qp, &attr, needed & ~IBV_QP_PORT) == EINVAL);
    CHECK(ibv_modify_qp(a.qp, &attr, needed | IBV_QP_QKEY) == EINVAL);
    attr.port_num = 2;
    CHECK(ibv_modify_qp(a.qp, &attr, needed) == EINVAL);
    attr.qp_state = IBV_QPS_ERR;
    CHECK(ibv_modify_qp(a.qp, &attr, IBV_QP_STATE) == EINVAL);
    CHECK(a.state() == IBV_QPS_RESET);
}

TEST_CASE("a QP in error flushes what it has, and what is posted later")
{
    const Pair net;
    REQUIRE(net.a.receive(7) == 0);
    net.a.move_to(IBV_QPS_ERR);
    const ibv_wc wc = net.a.completion();
    CHECK(wc.wr_id == 7);
    CHECK(wc.status == IBV_WC_WR_FLUSH_ERR);
    CHECK(wc.qp_num == net.a.qp->qp_num);
    CHECK(net.a.send() == 0);
    CHECK(net.a.completion().status == IBV_WC_WR_FLUSH_ERR);
}

TEST_CASE("a QP that is reset loses its work and its completions, and can be used again")
{
    Pair net;
    for (int i = 0; i < 4; ++i) REQUIRE(net.a.receive() == 0);
    for (int i = 0; i < 4; ++i) REQUIRE(net.a.send() == 0); // The peer has no receive.
    if (GENERATE(false, true)) net.a.move_to(IBV_QPS_ERR);
    net.a.move_to(IBV_QPS_RESET);
    CHECK_FALSE(net.a.has_completion());

    net.b.qp = net.b.make_qp(); // A late packet for the first must not count.
    net.connect();
    for (int i = 0; i < 4; ++i) CHECK(net.a.receive() == 0);
    net.a.words[0] = 42;
    REQUIRE(net.b.receive() == 0);
    net.deliver();
    CHECK(net.b.completion().byte_len == 8);
    CHECK(net.b.words[0] == 42);
}

TEST_CASE("a move from RTS to RTS changes the rights, and keeps the sequence")
{
    const Pair net;
    CHECK(net.b.write(net.a.address(), net.a.mr->rkey) == IBV_WC_SUCCESS);
    ibv_qp_attr attr{};
    REQUIRE(ibv_modify_qp(net.b.qp, &attr, IBV_QP_ACCESS_FLAGS) == 0);
    CHECK(net.b.write(net.a.address(), net.a.mr->rkey) == IBV_WC_SUCCESS);
    CHECK(net.a.write(net.b.address(), net.b.mr->rkey) == IBV_WC_REM_INV_REQ_ERR);
    CHECK(net.b.async_event() == IBV_EVENT_QP_REQ_ERR);
    CHECK(net.b.state() == IBV_QPS_ERR);
}

TEST_CASE("the requests between wr_start and wr_complete go all or none")
{
    const Pair net;
    ibv_qp_ex* const qp = ibv_qp_to_qp_ex(net.a.qp);
    const auto send = [&](int count, std::size_t last_size) {
        std::array<char, 100> bytes{};
        ibv_wr_start(qp);
        while (count-- != 0) {
            ibv_wr_send(qp);
            ibv_wr_set_inline_data(qp, bytes.data(), count == 0 ? last_size : 1);
        }
        return ibv_wr_complete(qp);
    };
    CHECK(send(2, 100) == EINVAL);
    CHECK(send(3, 1) == 0);
    CHECK(send(2, 1) == ENOMEM);
    net.a.move_to(IBV_QPS_ERR);
    std::array<ibv_wc, 8> flushed{};
    CHECK(ibv_poll_cq(net.a.cq, flushed.size(), flushed.data()) == 3);
}

TEST_CASE("QPs beyond one socket's numbers get another socket, and work")
{
    Side a;
    Side b;
    std::set<std::uint32_t> numbers;
    for (int i = 0; i < 300; ++i) numbers.insert((b.qp = b.make_qp())->qp_num);
    CHECK(numbers.size() == 300);
    CHECK(b.qp->qp_num >> 8U != a.qp->qp_num >> 8U);
    a.start(b);
    b.start(a);
    CHECK(a.write(b.address(), b.mr->rkey) == IBV_WC_SUCCESS);
}

TEST_CASE("what is in use cannot be destroyed")
{
    const Side a{{.has_srq = true}};
    CHECK(ibv_destroy_cq(a.cq) == EBUSY);
    CHECK(ibv_destroy_srq(a.srq) == EBUSY);
    CHECK(ibv_destroy_comp_channel(a.channel) == EBUSY);
    CHECK(ibv_dealloc_pd(a.pd) == EBUSY);
    CHECK(ibv_destroy_qp(a.qp) == 0);
    CHECK(ibv_destroy_cq(a.cq) == 0);
    CHECK(ibv_destroy_srq(a.srq) == 0);
    CHECK(ibv_destroy_comp_channel(a.channel) == 0);
    CHECK(ibv_dealloc_pd(a.pd) == EBUSY);
    CHECK(ibv_dereg_mr(a.mr) == 0);
    CHECK(ibv_dealloc_pd(a.pd) == 0);
}

} // namespace ndcm::verbs_test
