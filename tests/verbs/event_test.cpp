#include "rig.hpp"

#include <fcntl.h>

#include <future>

namespace ndcm::verbs_test {
namespace {

void fetch_event(const Side& side)
{
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    REQUIRE(ibv_get_cq_event(side.channel, &cq, &context) == 0);
    CHECK(cq == side.cq);
    CHECK(context == &side);
}

} // namespace

TEST_CASE("arming gives one event, for a later completion")
{
    const Pair net;
    for (int i = 0; i < 3; ++i) REQUIRE(net.b.receive() == 0);
    net.deliver();
    REQUIRE(ibv_req_notify_cq(net.b.cq, 0) == 0);
    CHECK_FALSE(is_readable(net.b.channel->fd));
    net.deliver();
    net.deliver();
    fetch_event(net.b);

    REQUIRE(fcntl(net.b.channel->fd, F_SETFL, O_NONBLOCK) == 0);
    ibv_cq* cq = nullptr;
    void* context = nullptr;
    const int result = ibv_get_cq_event(net.b.channel, &cq, &context);
    CHECK(std::pair{result, errno} == std::pair{-1, EAGAIN});
}

TEST_CASE("a CQ that is armed for solicited messages wakes for those, and for errors")
{
    const Pair net;
    for (int i = 0; i < 3; ++i) REQUIRE(net.b.receive() == 0);
    REQUIRE(ibv_req_notify_cq(net.b.cq, 1) == 0);
    net.deliver();
    CHECK_FALSE(is_readable(net.b.channel->fd));
    GENERATE(false, true) ? net.deliver(IBV_SEND_SOLICITED) : net.b.move_to(IBV_QPS_ERR);
    CHECK(is_readable(net.b.channel->fd));
}

TEST_CASE("destroying a CQ drops the events that wait, and waits for those that were fetched")
{
    const Pair net;
    for (int i = 0; i < 2; ++i) {
        REQUIRE(net.b.receive() == 0);
        REQUIRE(ibv_req_notify_cq(net.b.cq, 0) == 0);
        net.deliver();
    }
    fetch_event(net.b);
    REQUIRE(ibv_destroy_qp(net.b.qp) == 0);

    std::future<int> destroyed = std::async(std::launch::async, ibv_destroy_cq, net.b.cq);
    CHECK(destroyed.wait_for(std::chrono::milliseconds{50}) == std::future_status::timeout);
    ibv_ack_cq_events(net.b.cq, 1);
    CHECK(destroyed.get() == 0);
    CHECK_FALSE(is_readable(net.b.channel->fd));
}

TEST_CASE("a CQ that overflows says so, and fails its QP")
{
    const Pair net{{.cq_entries = 1}};
    for (int i = 0; i < 2; ++i) REQUIRE(net.b.receive() == 0);
    for (int i = 0; i < 2; ++i) REQUIRE(net.a.send() == 0);
    CHECK(net.b.async_event() == IBV_EVENT_CQ_ERR);
    CHECK(net.b.async_event() == IBV_EVENT_QP_FATAL);
    std::array<ibv_wc, 4> wc{};
    CHECK(ibv_poll_cq(net.b.cq, wc.size(), wc.data()) == 1);
    CHECK(ibv_poll_cq(net.b.cq, wc.size(), wc.data()) == -EOVERFLOW);
}

TEST_CASE("a CQ is resized with its entries, and not below their number")
{
    const Pair net;
    for (std::uint64_t id = 0; id < 3; ++id) REQUIRE(net.b.receive(id) == 0);
    net.b.move_to(IBV_QPS_ERR);
    CHECK(ibv_resize_cq(net.b.cq, 2) == EINVAL);
    CHECK(ibv_resize_cq(net.b.cq, 1000) == 0);
    CHECK(net.b.cq->cqe >= 1000);
    CHECK(ibv_resize_cq(net.b.cq, 3) == 0);
    for (std::uint64_t id = 0; id < 3; ++id) CHECK(net.b.completion().wr_id == id);
}

TEST_CASE("a QP in RTR serves the peer, and reports the first request")
{
    const Side a;
    const Side b;
    a.start(b);
    b.start(a, IBV_QPS_RTR);
    CHECK(a.write(b.address(), b.mr->rkey) == IBV_WC_SUCCESS);
    CHECK(b.async_event() == IBV_EVENT_COMM_EST);
}

TEST_CASE("an SRQ's limit fires once, and a QP that fails leaves its receives")
{
    const Pair net{{.has_srq = true}};
    for (int i = 0; i < 4; ++i) REQUIRE(net.b.receive() == 0);
    ibv_srq_attr attr{.srq_limit = 3};
    REQUIRE(ibv_modify_srq(net.b.srq, &attr, IBV_SRQ_LIMIT) == 0);
    net.deliver();
    CHECK_FALSE(is_readable(net.b.context->async_fd));
    net.deliver();
    net.deliver();
    CHECK(net.b.async_event() == IBV_EVENT_SRQ_LIMIT_REACHED);
    REQUIRE(ibv_query_srq(net.b.srq, &attr) == 0);
    CHECK(attr.srq_limit == 0);

    net.b.move_to(IBV_QPS_ERR);
    net.b.move_to(IBV_QPS_ERR);
    CHECK(net.b.async_event() == IBV_EVENT_QP_LAST_WQE_REACHED);
    CHECK_FALSE(is_readable(net.b.context->async_fd));
    std::array<ibv_wc, 8> wc{};
    CHECK(ibv_poll_cq(net.b.cq, wc.size(), wc.data()) == 3);
}

} // namespace ndcm::verbs_test
