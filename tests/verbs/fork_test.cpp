#include "forked.hpp"
#include "rig.hpp"

namespace ndcm::verbs_test {

TEST_CASE("a forked child that closes what it has inherited leaves the parent's connection alone")
{
    Pair net;
    REQUIRE(net.b.receive() == 0);
    REQUIRE(ibv_req_notify_cq(net.b.cq, 0) == 0);
    net.deliver();

    const pid_t child = fork();
    if (child == 0) {
        net.a.context.reset();
        net.b.context.reset();
        _exit(0);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(is_readable(net.b.channel->fd));
    CHECK(net.a.write(net.b.address(), net.b.mr->rkey) == IBV_WC_SUCCESS);
}

TEST_CASE("a forked child is refused its parent's queues, and makes its own in an inherited domain")
{
    Pair net;
    const auto in_the_child = [&] {
        using tests::expect;
        ibv_wc wc{};
        ibv_cq* cq = nullptr;
        void* context = nullptr;
        ibv_qp_attr error{.qp_state = IBV_QPS_ERR};
        expect(net.a.send() == EACCES && net.b.receive() == EACCES);
        expect(ibv_modify_qp(net.a.qp, &error, IBV_QP_STATE) == EACCES);
        expect(ibv_poll_cq(net.a.cq, 1, &wc) == -EACCES);
        expect(ibv_get_cq_event(net.a.channel, &cq, &context) == -1 && errno == EACCES);

        for (Side* side : {&net.a, &net.b}) {
            side->cq = ibv_create_cq(side->context.get(), 8, nullptr, nullptr, 0);
            side->qp = side->make_qp();
        }
        net.connect();
        net.a.words[0] = 7;
        expect(net.a.write(net.b.address(), net.b.mr->rkey) == IBV_WC_SUCCESS);
        expect(net.b.words[0] == 7);
    };
    CHECK(tests::in_child(in_the_child) == "ok");
    REQUIRE(net.b.receive() == 0);
    net.deliver();
}

} // namespace ndcm::verbs_test
