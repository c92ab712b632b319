// What is particular to IBAL, and the defects of its driver that the device does not have.
#include "catch.hpp"
#include "client.hpp"

#include <arpa/inet.h>

namespace ndcm::tests {
namespace {

std::uint32_t every_version()
{
    return GENERATE(6U, 7U, 13U);
}

TEST_CASE("IBAL: an accept ends without the RTU, and a DREQ before it tells the peer")
{
    IbalClient a{every_version()};
    IbalClient b{a.version};
    const Call replied = send_request(a, b);
    CHECK(b.accept({}, {}).result<std::uint32_t>() == NDCM_QP_RTS);
    a.succeed(replied);

    CHECK(b.disconnect().result<std::uint32_t>() == NDCM_QP_ERROR);
    // The REJ may arrive before our RTU leaves, or after.
    REQUIRE(ndcm_post_receive(a.queue_pair, 0, nullptr, 0) == NDCM_STATUS_SUCCESS);
    if (a.complete().status() != NDCM_STATUS_CONNECTION_ABORTED)
        CHECK(Status{a.next_completion().status} == NDCM_STATUS_CANCELLED);
}

TEST_CASE("IBAL: a request comes with its IP CM header, in network order")
{
    NdClient a;
    IbalClient b{every_version()};
    const Call replied = send_request(a, b, {}, "hi");
    const auto source =
        a.on(NDCM_ND_CONNECTOR_GET_ADDRESS, a.connector, 28).result<ndcm_sockaddr>();

    const ndcm_ibal_connection_data data = b.connection_data();
    REQUIRE(data.data_size == 92);
    ndcm_ibal_ip_header expected{0, NDCM_IB_IPV4, source.port, {}, {}, "hi"};
    std::ranges::copy(source.ipv4, &expected.source[12]);
    std::ranges::copy(source.ipv4, &expected.destination[12]);
    CHECK(std::memcmp(data.data, &expected, sizeof expected) == 0);
}

TEST_CASE("IBAL 6: the numbers of an RTU only lower its own init_depth")
{
    IbalClient a{6};
    NdClient b;
    const auto [wish, granted] = GENERATE(table<int, int>({{0, 0}, {2, 2}, {128, 4}}));
    a.rtu_init_depth = static_cast<std::uint8_t>(wish);
    establish(a, b, {}, {8, 4});
    CHECK(a.qp_depths() == Depths{static_cast<std::uint8_t>(granted), 8});
    CHECK(b.qp_depths() == Depths{8, 4});
}

TEST_CASE("IBAL: more private data than the field holds is refused, and changes nothing")
{
    IbalClient a{every_version()};
    IbalClient b{a.version};
    CHECK(a.connect(test_address(1), {}, std::string(57, 'x')).returned() ==
          NDCM_STATUS_INVALID_PARAMETER);
    const Call replied = send_request(a, b);
    CHECK(b.accept({}, std::string(149, 'x')).returned() == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(b.reject(std::string(149, 'x')).returned() == NDCM_STATUS_INVALID_PARAMETER);
    b.accept({}, "ok").succeed();
    a.succeed(replied);
    CHECK(a.connection_data().data_size == 148);
}

TEST_CASE("IBAL: a port that is taken says so, and a failed listen leaves its endpoint")
{
    IbalClient client{every_version()};
    const std::uint16_t port = client.listen();
    client.listener = client.new_cep();
    if (client.version == 13) {
        CHECK(client.file.call(NDCM_IBAL13_LISTEN, client.listen_on(port), 4).status() ==
              NDCM_STATUS_ADDRESS_ALREADY_EXISTS);
        ndcm_ibal_listen overlong = client.listen_on(0);
        overlong.compare_size = 93;
        CHECK(client.file.call(NDCM_IBAL13_LISTEN, overlong, 4).status() ==
              NDCM_STATUS_INVALID_PARAMETER);
    } else {
        for (int i = 0; i < 2; ++i)
            CHECK(client.file.get<std::uint32_t>(NDCM_IBAL7_LISTEN, client.listen_on(port)) ==
                  NDCM_IB_INVALID_SETTING);
    }
}

TEST_CASE("IBAL: destroying a listener ends its calls and answers its requests")
{
    NdClient a;
    IbalClient b{every_version()};
    const std::uint16_t port = b.listen();
    SECTION("a call")
    {
        Call waiting = b.get_request();
        b.cid = b.listener;
        CHECK(b.accept({}, {}).returned() == NDCM_STATUS_CONNECTION_ABORTED);
        b.file.call(NDCM_IBAL_DESTROY_CEP, b.listener).succeed();
        CHECK(waiting.is_done());
        CHECK(waiting.status() == NDCM_STATUS_CANCELLED);
        CHECK(b.get_request().returned() == NDCM_STATUS_UNSUCCESSFUL);
    }
    SECTION("a request")
    {
        Call replied = a.connect(test_address(port), {}, {});
        b.file.call(NDCM_IBAL_DESTROY_CEP, b.listener).succeed();
        CHECK(replied.status() == NDCM_STATUS_CONNECTION_REFUSED);
    }
}

TEST_CASE("IBAL 13: a cancelled request is withdrawn, and its endpoint can try again")
{
    IbalClient a{13};
    NdClient b;
    Call replied = send_request(a, b);
    a.file.call(NDCM_IBAL13_CANCEL_CM, a.cid).succeed();
    CHECK(replied.is_done());
    CHECK(replied.status() == NDCM_STATUS_CANCELLED);
    CHECK(b.accept({}, {}).status().value < 0);

    NdClient c;
    establish(a, c);
    CHECK(a.qp_info().dest_qpn == c.qp_info().qpn);
}

TEST_CASE("IBAL 13: a wait for the peer's going ends, whenever it is made")
{
    IbalClient a{13};
    IbalClient b{13};
    const Call replied = send_request(a, b);
    b.accept({}, {}).succeed();
    Call early = b.file.call(NDCM_IBAL13_NOTIFY_DREQ, b.cid);
    a.succeed(replied);
    CHECK_FALSE(early.is_done());

    SECTION("by a reject")
    {
        CHECK(a.reject("no").status() == NDCM_STATUS_SUCCESS);
    }
    SECTION("by a disconnect")
    {
        a.complete().succeed();
        CHECK(a.disconnect().status() == NDCM_STATUS_SUCCESS);
    }
    CHECK(early.status() == NDCM_STATUS_SUCCESS);
    CHECK(b.file.call(NDCM_IBAL13_NOTIFY_DREQ, b.cid).status() == NDCM_STATUS_SUCCESS);
    CHECK(b.disconnect().status() == NDCM_STATUS_SUCCESS);
}

TEST_CASE("IBAL: steps in the wrong state get their statuses")
{
    IbalClient a{every_version()};
    IbalClient b{a.version};
    CHECK(a.complete().returned() == NDCM_STATUS_CONNECTION_ABORTED);
    CHECK(a.disconnect().returned() == NDCM_STATUS_CONNECTION_INVALID);
    CHECK(a.reject({}).returned() == NDCM_STATUS_INVALID_HANDLE);
    establish(a, b);
    CHECK(a.connect(test_address(1), {}, {}).returned() == NDCM_STATUS_CONNECTION_ACTIVE);
    CHECK(b.accept({}, {}).returned() == NDCM_STATUS_CONNECTION_ACTIVE);
    CHECK(b.reject({}).returned() == NDCM_STATUS_INVALID_HANDLE);
    CHECK(a.disconnect().status() == NDCM_STATUS_SUCCESS);
    CHECK(a.disconnect().returned() == NDCM_STATUS_CONNECTION_INVALID);
}

TEST_CASE("IBAL: the resource calls report in their output")
{
    IbalClient client{every_version()};
    File& file = client.file;
    CHECK(file.get<ndcm_ibal_library>(NDCM_IBAL_GET_VENDOR_LIBCFG, test_adapter().ca_guid).name ==
          std::string{"ndcm"});
    CHECK(file.get<ndcm_ibal_created>(NDCM_IBAL_OPEN_CA, ndcm_ibal_open_ca{.guid = 1}).status ==
          NDCM_IB_NOT_FOUND);
    CHECK(file.get<ndcm_ibal_sized>(NDCM_IBAL_QUERY_CA, ndcm_ibal_query_ca{.ca = client.adapter})
              .status == NDCM_IB_UNSUPPORTED);
    CHECK(file.get<ndcm_ibal_created>(NDCM_IBAL_ALLOC_PD,
                                      ndcm_ibal_alloc_pd{{.input_size = 8}, client.adapter})
              .status == NDCM_IB_UNSUPPORTED);
    CHECK(file.get<ndcm_ibal_sized>(NDCM_IBAL_MODIFY_CQ,
                                    ndcm_ibal_modify_cq{.cq = client.cq, .size = 9})
              .size == 9);

    ndcm_ibal_create_qp too_deep = client.qp_to_create();
    too_deep.receive_depth = UINT32_MAX;
    CHECK(file.get<ndcm_ibal_created_qp>(NDCM_IBAL_CREATE_QP, too_deep).status ==
          NDCM_IB_INVALID_MAX_WRS);

    const auto attributes =
        file.get<ndcm_ibal_queried_qp>(NDCM_IBAL_QUERY_QP, ndcm_ibal_query_qp{.qp = client.qp})
            .attributes;
    CHECK(attributes.state == NDCM_IB_QP_INIT);
    CHECK(attributes.max_inline == 32);
    CHECK(ntohl(attributes.qpn) == client.qp_info().qpn);

    const std::uint32_t noop = client.code(NDCM_IBAL13_NOOP, NDCM_IBAL7_NOOP);
    CHECK(file.call(noop, Buffer{}).returned() == NDCM_STATUS_PENDING);
    CHECK(file.call(noop, 0U).status() == NDCM_STATUS_TIMEOUT);

    const std::uint32_t modify = client.code(NDCM_IBAL13_MODIFY_QP, NDCM_IBAL7_MODIFY_QP);
    Call notified = file.call(client.code(NDCM_IBAL13_NOTIFY_CQ, NDCM_IBAL7_NOTIFY_CQ),
                              ndcm_ibal_notify_cq{client.cq, NDCM_NOTIFY_ANY});
    REQUIRE(ndcm_post_receive(client.queue_pair, 1, nullptr, 0) == NDCM_STATUS_SUCCESS);
    CHECK(file.call(modify, ndcm_ibal_modify_qp{client.qp, NDCM_IB_QP_RTS}).status() ==
          NDCM_STATUS_DRIVER_INTERNAL_ERROR);
    CHECK(file.get<std::uint64_t>(modify, ndcm_ibal_modify_qp{client.qp, NDCM_IB_QP_ERROR}) ==
          NDCM_QP_ERROR);
    CHECK(notified.status() == NDCM_STATUS_SUCCESS);
    CHECK(client.next_completion().qp_context == 77);
}

} // namespace
} // namespace ndcm::tests
