#include "rig.hpp"

namespace ndcm::verbs_test {
namespace {

/// Posts a bind of the window to one word, and gives its new key.
std::uint32_t bind_word(const Side& side, ibv_mw& window, std::size_t word, unsigned flags = 0)
{
    window.rkey = ibv_inc_rkey(window.rkey);
    ibv_send_wr wr{.opcode = IBV_WR_BIND_MW};
    const std::uint64_t address = side.address() + word * 8;
    wr.bind_mw = {&window, window.rkey, {side.mr, address, 8, IBV_ACCESS_REMOTE_WRITE | flags}};
    REQUIRE(side.post(wr) == 0);
    return window.rkey;
}

} // namespace

TEST_CASE("no lkey opens memory that is not registered")
{
    const Pair net;
    ibv_sge sge = net.a.buffer();
    sge.lkey = GENERATE(0U, 0xffff'ffffU);
    REQUIRE(net.a.post({.opcode = IBV_WR_SEND}, sge) == 0);
    CHECK(net.a.completion().status == IBV_WC_LOC_PROT_ERR);
}

TEST_CASE("both keys of a region name its memory by the iova")
{
    Pair net;
    const auto zero_based = [](Side& side) {
        return ibv_reg_mr_iova2(side.pd, side.words.data(), sizeof side.words, 0,
                                IBV_ACCESS_LOCAL_WRITE | remote_rights);
    };
    const ibv_mr* const from = zero_based(net.a);
    const ibv_mr* const to = zero_based(net.b);
    net.a.words[0] = 42;
    REQUIRE(net.a.post({.opcode = IBV_WR_RDMA_WRITE, .wr = {.rdma = {16, to->rkey}}},
                       ibv_sge{0, 8, from->lkey}) == 0);
    CHECK(net.a.completion().status == IBV_WC_SUCCESS);
    CHECK(net.b.words[2] == 42);
    CHECK(net.a.write(net.b.address(), to->rkey) == IBV_WC_REM_ACCESS_ERR);
    CHECK(net.b.async_event() == IBV_EVENT_QP_ACCESS_ERR);
}

TEST_CASE("a window of type 2 is bound again right behind its invalidate")
{
    Pair net;
    ibv_mw& window = *ibv_alloc_mw(net.b.pd, IBV_MW_TYPE_2);
    const std::uint32_t first = bind_word(net.b, window, 1);
    ibv_send_wr invalidate{.opcode = IBV_WR_LOCAL_INV};
    invalidate.invalidate_rkey = first;
    REQUIRE(net.b.post(invalidate) == 0);
    const std::uint32_t second = bind_word(net.b, window, 2, IBV_ACCESS_ZERO_BASED);
    for (int i = 0; i < 3; ++i) CHECK(net.b.completion().status == IBV_WC_SUCCESS);

    net.a.words[0] = 42;
    CHECK(net.a.write(0, second) == IBV_WC_SUCCESS);
    CHECK(net.b.words[2] == 42);
    CHECK(ibv_dereg_mr(net.b.mr) == EBUSY);
    CHECK(net.a.write(net.b.address(1), first) == IBV_WC_REM_ACCESS_ERR);
    CHECK(ibv_destroy_qp(net.b.qp) == 0);
    CHECK(ibv_dereg_mr(net.b.mr) == 0);
}

TEST_CASE("a bind outside its region, or of an open window, fails in its completion")
{
    const Pair net;
    ibv_mw& window = *ibv_alloc_mw(net.b.pd, IBV_MW_TYPE_2);
    const bool is_open = GENERATE(false, true);
    if (is_open) {
        bind_word(net.b, window, 0);
        REQUIRE(net.b.completion().status == IBV_WC_SUCCESS);
    }
    bind_word(net.b, window, is_open ? 0 : net.b.words.size());
    CHECK(net.b.completion().status == IBV_WC_MW_BIND_ERR);
}

TEST_CASE("a window of type 1 outlives the QP that bound it, and a bind replaces its key")
{
    Pair net;
    ibv_mw* const window = ibv_alloc_mw(net.b.pd, IBV_MW_TYPE_1);
    ibv_mw_bind bind{.bind_info = {net.b.mr, net.b.address(), 8, IBV_ACCESS_REMOTE_WRITE}};
    std::array<std::uint32_t, 2> keys{};
    for (std::uint32_t& key : keys) {
        REQUIRE(ibv_bind_mw(net.b.qp, window, &bind) == 0);
        REQUIRE(net.b.completion().status == IBV_WC_SUCCESS);
        key = window->rkey;
    }
    REQUIRE(ibv_destroy_qp(std::exchange(net.b.qp, net.b.make_qp())) == 0);
    net.a.move_to(IBV_QPS_RESET);
    net.connect();
    CHECK(net.a.write(net.b.address(), keys[1]) == IBV_WC_SUCCESS);
    CHECK(net.a.write(net.b.address(), keys[0]) == IBV_WC_REM_ACCESS_ERR);
}

} // namespace ndcm::verbs_test
