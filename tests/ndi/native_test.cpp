// A caller's own verbs objects.
#include "data_bench.hpp"

#include <ndi/native.hpp>
#include <ndi/rdmacm/work_request.hpp>

#include <infiniband/verbs.h>

namespace ndcm::tests {
namespace {

template <class T>
std::shared_ptr<T> owned(T* object, int (*destroy)(T*))
{
    REQUIRE(object != nullptr);
    return {object, destroy};
}

ibv_qp_attr query(ibv_qp& qp)
{
    ibv_qp_attr attributes{};
    ibv_qp_init_attr created{};
    REQUIRE(ibv_query_qp(&qp, &attributes, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS, &created) == 0);
    return attributes;
}

TEST_CASE("the caller's QP is moved on either side, carries its data, and is never destroyed")
{
    DataBench net;
    ibv_context* ours = native::handle(net.adapter);
    if (ours == nullptr) {
        CHECK(net.info.fabric == Fabric::roce);
        ibv_qp unusable{};
        native::attach(net.client, unusable);
        CHECK(net.await([&](auto done) { net.client.async_connect(net.address, {}, done); }) ==
              Errc::not_supported);
        CHECK((native::handle(net.a) == nullptr && native::handle(net.a.domain()) == nullptr));
        return;
    }
    CHECK(native::handle(net.a)->qp_num == static_cast<std::uint32_t>(net.a.number()));
    CHECK(native::handle(net.a)->pd == native::handle(net.a.domain()));
    CHECK(native::handle(net.a)->send_cq == native::handle(net.a.completions()));

    const auto context = owned(ibv_open_device(ours->device), ibv_close_device);
    const auto pd = owned(ibv_alloc_pd(context.get()), ibv_dealloc_pd);
    const auto cq = owned(ibv_create_cq(context.get(), 4, nullptr, nullptr, 0), ibv_destroy_cq);
    ibv_qp_init_attr wanted{
        .send_cq = cq.get(), .recv_cq = cq.get(), .cap = {1, 1, 1, 1, 16}, .qp_type = IBV_QPT_RC};
    const auto qp = owned(ibv_create_qp(pd.get(), &wanted), ibv_destroy_qp);

    const bool active = GENERATE(true, false);
    Connector& theirs = active ? net.client : net.server;
    std::array<char, 16> inbox{};
    posted(net.a.post_receive(1, inbox));
    active ? native::attach(net.client, *qp) : net.client.attach(net.a);
    net.send_request({{4, 2}});
    active ? net.server.attach(net.a) : native::attach(net.server, *qp);
    net.send_reply();
    net.complete();
    CHECK(query(*qp).qp_state == IBV_QPS_RTS);
    CHECK(theirs.queue_pair().query().max_rd_atomic == (active ? 4 : 2));
    CHECK(theirs.queue_pair().post_send(0) == Errc::not_supported);

    const std::string_view text = "by the verbs";
    ibv_sge element{reinterpret_cast<std::uintptr_t>(text.data()),
                    static_cast<std::uint32_t>(text.size())};
    ibv_send_wr send{
        .sg_list = &element, .num_sge = 1, .opcode = IBV_WR_SEND, .send_flags = IBV_SEND_INLINE};
    ibv_send_wr* refused = nullptr;
    REQUIRE(ibv_post_send(qp.get(), &send, &refused) == 0);
    net.succeeds(net.a, 1, Opcode::receive);
    CHECK(inbox.data() == text);

    theirs = {};
    CHECK(query(*qp).qp_state == IBV_QPS_ERR);
}

TEST_CASE("the rights that the caller gave its QP stay, but for reads where it is to serve none",
          "[rdmacm]")
{
    static constexpr unsigned read = IBV_ACCESS_REMOTE_READ;
    static constexpr unsigned write = IBV_ACCESS_REMOTE_WRITE;
    static constexpr unsigned atomic = IBV_ACCESS_REMOTE_ATOMIC;
    struct Case {
        std::optional<unsigned> given; // None leaves the QP in RESET.
        std::uint32_t resp_res;
        unsigned expected;
    };
    DataBench net;
    ibv_context* context = native::handle(net.adapter);
    CHECK((context == nullptr) == (net.info.fabric == Fabric::roce));
    // roce takes no such QP, and an iWARP driver sets the rights itself.
    if (context == nullptr || !net.has_rtu()) return;
    const Case rights =
        GENERATE_REF(Case{read | write | atomic, 2, read | write | atomic}, Case{read, 2, read},
                     Case{0U, 2, 0}, Case{read | write | atomic, 0, write}, Case{read, 0, 0},
                     Case{{}, 2, read | write | (net.can.atomics ? atomic : 0)});
    const bool active = GENERATE(true, false);
    CAPTURE(rights.given.value_or(~0U), rights.resp_res, active);

    const auto pd = owned(ibv_alloc_pd(context), ibv_dealloc_pd);
    const auto cq = owned(ibv_create_cq(context, 2, nullptr, nullptr, 0), ibv_destroy_cq);
    ibv_qp_init_attr wanted{
        .send_cq = cq.get(), .recv_cq = cq.get(), .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC};
    const auto qp = owned(ibv_create_qp(pd.get(), &wanted), ibv_destroy_qp);
    if (rights.given) {
        ibv_qp_attr init{
            .qp_state = IBV_QPS_INIT, .qp_access_flags = *rights.given, .port_num = net.info.port};
        REQUIRE(ibv_modify_qp(qp.get(), &init,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                                  IBV_QP_ACCESS_FLAGS) == 0);
    }

    const Offer offer{{rights.resp_res, rights.resp_res}};
    if (active) native::attach(net.client, *qp);
    net.send_request(offer);
    if (!active) native::attach(net.server, *qp);
    net.send_reply(offer);
    net.complete();
    CHECK((query(*qp).qp_access_flags & (read | write | atomic)) == rights.expected);
    (active ? net.client : net.server) = {};
}

// The software drivers have no codes of their own, so this entry is made by hand.
TEST_CASE("a failed receive keeps the vendor's code")
{
    const ibv_wc entry{.status = IBV_WC_LOC_LEN_ERR, .vendor_err = 0xd7};
    const Completion completion = ndi::rdmacm::receive_completion(entry);
    CHECK(completion.status == Status::local_length);
    CHECK(completion.vendor_error == 0xd7);
}

} // namespace
} // namespace ndcm::tests
