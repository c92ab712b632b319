// The functions of uapi/queue.h.
#include "allocations.hpp"
#include "catch.hpp"
#include "client.hpp"

#include <thread>

namespace ndcm::tests {
namespace {

struct Connected {
    Connected() { establish(a, b); }

    NdClient a;
    NdClient b;
    const ndcm_sge from = a.piece(0, 8);
    const ndcm_sge into = b.piece(0, 8);
    const std::uint64_t remote = address_of(b.memory.data());
};

void posted(ndcm_status status)
{
    REQUIRE(Status{status} == NDCM_STATUS_SUCCESS);
}

ndcm_completion completes(const Client& side, int type)
{
    const ndcm_completion completion = side.next_completion();
    CHECK(Status{completion.status} == NDCM_STATUS_SUCCESS);
    CHECK(completion.type == type);
    return completion;
}

TEST_CASE_METHOD(Connected, "immediate data comes with a send or a write")
{
    a.memory[0] = 'x';
    posted(ndcm_set_qp_context(b.queue_pair, 42));
    posted(ndcm_post_receive(b.queue_pair, 1, &into, 1));
    posted(ndcm_post_receive(b.queue_pair, 2, nullptr, 0));
    posted(ndcm_post_send_immediate(a.queue_pair, 0, &from, 1, 0x0102'0304, NDCM_OP_SILENT));
    posted(ndcm_post_write_immediate(a.queue_pair, 0, &from, 1, remote + 100, b.tokens.remote, 7,
                                     NDCM_OP_INLINE));

    const ndcm_completion sent = completes(b, NDCM_REQUEST_RECEIVE);
    CHECK((sent.context == 1 && sent.qp_context == 42 && sent.bytes == 8));
    CHECK((sent.word_kind == NDCM_WORD_IMMEDIATE && sent.word == 0x0102'0304));
    CHECK(completes(b, NDCM_REQUEST_RECEIVE_WRITE).word == 7);
    CHECK((b.memory[0] == 'x' && b.memory[100] == 'x'));
    completes(a, NDCM_REQUEST_WRITE);
}

TEST_CASE_METHOD(Connected, "a window is bound again without waiting, and closed by the peer")
{
    ndcm_mr* const mr = ndcm_mr_of(b.file.id, b.mr);
    ndcm_mw* const mw = ndcm_mw_of(b.file.id, b.create(NDCM_ND_MW_CREATE, b.pd));
    std::uint32_t first = 0;
    std::uint32_t token = 0;
    const auto bind = [&](std::uint32_t& given) {
        return ndcm_post_bind(b.queue_pair, 0, mr, mw, remote, 64, NDCM_OP_ALLOW_WRITE, &given);
    };
    CHECK(ndcm_post_invalidate(b.queue_pair, 0, mw, 0) == NDCM_STATUS_INVALID_DEVICE_REQUEST);
    posted(bind(first));
    CHECK(bind(token) == NDCM_STATUS_INVALID_DEVICE_STATE);
    posted(ndcm_post_invalidate(b.queue_pair, 0, mw, 0));
    posted(bind(token));
    CHECK(token != first);
    for (const int type : {NDCM_REQUEST_BIND, NDCM_REQUEST_INVALIDATE, NDCM_REQUEST_BIND})
        completes(b, type);
    CHECK(b.on(NDCM_ND_MR_DEREGISTER, b.mr).returned() == NDCM_STATUS_DEVICE_BUSY);

    posted(ndcm_post_receive(b.queue_pair, 0, nullptr, 0));
    posted(ndcm_post_write(a.queue_pair, 0, &from, 1, remote, token, 0));
    posted(ndcm_post_send_invalidate(a.queue_pair, 0, nullptr, 0, token, 0));
    completes(a, NDCM_REQUEST_WRITE);
    const ndcm_completion closed = completes(b, NDCM_REQUEST_RECEIVE);
    CHECK((closed.word_kind == NDCM_WORD_INVALIDATED && closed.word == token));
    CHECK(b.on(NDCM_ND_MR_DEREGISTER, b.mr).status() == NDCM_STATUS_SUCCESS);
}

TEST_CASE_METHOD(Connected, "a bad post is refused, and the QP goes on", "[iwarp]")
{
    const std::vector<ndcm_sge> many(NDCM_MAX_SGE + 1, from);
    const ndcm_sge big = a.piece(0, 33);
    CHECK(ndcm_post_send(nullptr, 0, &from, 1, 0) == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_post_send(a.queue_pair, 0, nullptr, 1, 0) == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_post_send(a.queue_pair, 0, &from, 1, NDCM_OP_ALLOW_READ) ==
          NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_post_read(a.queue_pair, 0, &from, 1, 0, 0, NDCM_OP_INLINE) ==
          NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_post_shared_receive(nullptr, 0, nullptr, 0) == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_post_send(a.queue_pair, 0, many.data(), 5, 0) == NDCM_STATUS_DATA_OVERRUN);
    CHECK(ndcm_post_send(a.queue_pair, 0, many.data(), NDCM_MAX_SGE + 1, 0) ==
          NDCM_STATUS_DATA_OVERRUN);
    CHECK(ndcm_post_send(a.queue_pair, 0, &big, 1, NDCM_OP_INLINE) == NDCM_STATUS_BUFFER_OVERFLOW);
    CHECK(ndcm_post_send(NdClient{}.queue_pair, 0, nullptr, 0, 0) ==
          NDCM_STATUS_CONNECTION_INVALID);
    CHECK(ndcm_poll(nullptr, nullptr, 1) == 0);
    CHECK(ndcm_qp_of(a.file.id, a.cq) == nullptr);
    CHECK(ndcm_cq_of(b.file.id, a.cq) == nullptr);

    const std::string unregistered = "anywhere";
    const ndcm_sge piece{address_of(unregistered.data()), 8, NDCM_UNREGISTERED};
    posted(ndcm_post_receive(b.queue_pair, 0, &into, 1));
    posted(ndcm_post_send(a.queue_pair, 0, &piece, 1, 0));
    completes(b, NDCM_REQUEST_RECEIVE);
    CHECK(b.memory.data() == unregistered);
}

TEST_CASE("an overrun ends every notify, and shows in the poll")
{
    NdClient client;
    ndcm_nd_create_qp deep{client.qp_header(), 1000, 1};
    const std::uint64_t qp = client.file.get<ndcm_nd_descriptor>(NDCM_ND_QP_CREATE, deep).handle;
    for (int i = 0; i < 1000; ++i)
        posted(ndcm_post_receive(ndcm_qp_of(client.file.id, qp), 0, nullptr, 0));
    Call notified = client.notify(NDCM_NOTIFY_ERRORS);
    client.on(NDCM_ND_QP_FLUSH, qp).succeed();
    CHECK(notified.status() == NDCM_STATUS_DATA_OVERRUN);
    CHECK(client.notify().status() == NDCM_STATUS_DATA_OVERRUN);

    std::vector<ndcm_completion> all(1000);
    all.resize(ndcm_poll(client.completions, all.data(), 1000));
    REQUIRE(all.size() > 64);
    CHECK((all.back().type == NDCM_REQUEST_NONE && all.back().status == NDCM_STATUS_DATA_OVERRUN));
}

TEST_CASE_METHOD(Connected, "posting and polling through the device allocate nothing")
{
    // No assertion in here, as they allocate.
    const auto round = [&] {
        return ndcm_post_receive(b.queue_pair, 0, &into, 1) == 0 &&
               ndcm_post_send(a.queue_pair, 0, &from, 1, NDCM_OP_SILENT) == 0 &&
               ndcm_post_write(a.queue_pair, 0, &from, 1, remote, b.tokens.remote,
                               NDCM_OP_SILENT) == 0 &&
               ndcm_post_read(a.queue_pair, 0, &from, 1, remote, b.tokens.remote, 0) == 0 &&
               a.next_completion().status == 0 && b.next_completion().status == 0;
    };
    for (int i = 0; i < 10; ++i) REQUIRE(round());

    const std::size_t before = allocations();
    bool all = true;
    for (int i = 0; i < 100; ++i) all = all && round();
    const std::size_t made = allocations() - before;
    CHECK(all);
    CHECK(made == 0);
}

} // namespace
} // namespace ndcm::tests
