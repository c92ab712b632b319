// What is particular to ndioctl.h. tests/compat drives the same calls through the ND interfaces.
#include "catch.hpp"
#include "client.hpp"

#include <arpa/inet.h>

namespace ndcm::tests {
namespace {

TEST_CASE("ND: an address list gives its size, or what fits")
{
    NdClient client;
    Call size = client.on(NDCM_ND_PROVIDER_QUERY_ADDRESS_LIST, 0);
    REQUIRE(size.status() == NDCM_STATUS_BUFFER_OVERFLOW);
    Call all = client.on(NDCM_ND_PROVIDER_QUERY_ADDRESS_LIST, 0, size.bytes());
    CHECK(all.status() == NDCM_STATUS_SUCCESS);
    CHECK_FALSE(std::ranges::search(all.output(), bytes_of(test_address())).empty());

    Call some = client.on(NDCM_ND_PROVIDER_QUERY_ADDRESS_LIST, 0, size.bytes() - 1);
    CHECK(some.status() == NDCM_STATUS_MORE_ENTRIES);
    CHECK(some.bytes() == size.bytes() - 28);
    CHECK(client.on(NDCM_ND_ADAPTER_QUERY_ADDRESS_LIST, client.adapter, 28).output() ==
          bytes_of(test_address()));
}

TEST_CASE("ND: an unknown adapter, info version or mapping is refused")
{
    NdClient client;
    CHECK(client.file
              .call(NDCM_ND_ADAPTER_OPEN, ndcm_nd_open_adapter{.version = 1, .adapter_id = 5}, 16)
              .status() == NDCM_STATUS_NO_SUCH_DEVICE);
    CHECK(client.file.call(NDCM_ND_ADAPTER_QUERY, ndcm_nd_adapter_query{1, 2, client.adapter}, 96)
              .status() == NDCM_STATUS_NOT_SUPPORTED);
    CHECK(client.file.call(NDCM_ND_CQ_MODIFY, ndcm_nd_cq_modify{1, 8, 3, 0, client.cq}, 16)
              .status() == NDCM_STATUS_NOT_SUPPORTED);
}

TEST_CASE("ND: each step of a connector is refused in the wrong state, which changes nothing")
{
    NdClient a;
    NdClient b;
    const auto check = [](NdClient& side, std::uint32_t code, ndcm_status status) {
        CAPTURE(code);
        CHECK(side.on(code, side.connector, 200).returned() == status);
    };
    const ndcm_nd_connect unbound{1, 0, {}, 0, 0, a.connector, a.qp, test_address(1)};
    CHECK(a.file.call(NDCM_ND_CONNECTOR_CONNECT, unbound).returned() ==
          NDCM_STATUS_ADDRESS_NOT_ASSOCIATED);
    CHECK(a.bind(NDCM_ND_CONNECTOR_BIND, a.connector, parsed("203.0.113.1")).status() ==
          NDCM_STATUS_INVALID_ADDRESS);
    CHECK(a.get_request().returned() == NDCM_STATUS_INVALID_DEVICE_STATE);
    CHECK(a.accept({}, {}).returned() == NDCM_STATUS_CONNECTION_ACTIVE);
    CHECK(a.reject({}).returned() == NDCM_STATUS_INVALID_DEVICE_STATE);
    check(a, NDCM_ND_CONNECTOR_GET_ADDRESS, NDCM_STATUS_ADDRESS_NOT_ASSOCIATED);
    check(a, NDCM_ND_CONNECTOR_GET_PEER_ADDRESS, NDCM_STATUS_CONNECTION_INVALID);
    check(a, NDCM_ND_CONNECTOR_GET_READ_LIMITS, NDCM_STATUS_INVALID_DEVICE_STATE);
    check(a, NDCM_ND_CONNECTOR_GET_PRIVATE_DATA, NDCM_STATUS_INVALID_DEVICE_STATE);
    check(a, NDCM_ND_CONNECTOR_COMPLETE_CONNECT, NDCM_STATUS_CONNECTION_INVALID);
    check(a, NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT, NDCM_STATUS_INVALID_DEVICE_STATE);
    check(a, NDCM_ND_CONNECTOR_DISCONNECT, NDCM_STATUS_CONNECTION_INVALID);

    Call replied = send_request(a, b);
    CHECK(a.bind(NDCM_ND_CONNECTOR_BIND, a.connector, test_address()).status() ==
          NDCM_STATUS_ADDRESS_ALREADY_ASSOCIATED);
    CHECK(a.connect(test_address(1), {}, {}).returned() == NDCM_STATUS_CONNECTION_ACTIVE);
    CHECK(b.get_request().returned() == NDCM_STATUS_CONNECTION_ACTIVE);
    CHECK(b.accept({}, std::string(149, 'x')).returned() == NDCM_STATUS_INVALID_BUFFER_SIZE);
    CHECK(b.reject(std::string(149, 'x')).returned() == NDCM_STATUS_INVALID_BUFFER_SIZE);
    check(b, NDCM_ND_CONNECTOR_COMPLETE_CONNECT, NDCM_STATUS_CONNECTION_INVALID);
    CHECK(a.on(NDCM_ND_CONNECTOR_GET_ADDRESS, a.connector, 28).output() ==
          b.on(NDCM_ND_CONNECTOR_GET_PEER_ADDRESS, b.connector, 28).output());

    Call accepted = b.accept({}, {});
    replied.succeed();
    check(b, NDCM_ND_CONNECTOR_DISCONNECT, NDCM_STATUS_CONNECTION_INVALID);
    CHECK_FALSE(accepted.is_done());
    a.complete().succeed();
    accepted.succeed();
    check(a, NDCM_ND_CONNECTOR_GET_READ_LIMITS, NDCM_STATUS_INVALID_DEVICE_STATE);
    CHECK(a.reject({}).returned() == NDCM_STATUS_INVALID_DEVICE_STATE);

    Call ours = a.on(NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT, a.connector);
    a.disconnect().succeed();
    CHECK(ours.status() == NDCM_STATUS_CONNECTION_DISCONNECTED);
    CHECK(b.on(NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT, b.connector).status() == NDCM_STATUS_SUCCESS);
    check(a, NDCM_ND_CONNECTOR_DISCONNECT, NDCM_STATUS_CONNECTION_INVALID);
    check(a, NDCM_ND_CONNECTOR_COMPLETE_CONNECT, NDCM_STATUS_CONNECTION_ABORTED);
    check(a, NDCM_ND_CONNECTOR_GET_READ_LIMITS, NDCM_STATUS_CONNECTION_INVALID);
    CHECK(a.connect(test_address(1), {}, {}).returned() == NDCM_STATUS_INVALID_DEVICE_STATE);
}

TEST_CASE("ND: private data must lie in the input, and a short buffer gets its start")
{
    NdClient a;
    NdClient b;
    const Call replied = send_request(a, b, {}, "hello");
    for (const auto& [length, offset] : {std::pair{1U, 24U}, {2U, 0xffff'ffffU}, {8U, 0U}}) {
        CHECK(
            b.file.call(NDCM_ND_CONNECTOR_REJECT, ndcm_nd_reject{1, 0, length, offset, b.connector})
                .status() == NDCM_STATUS_INVALID_PARAMETER);
    }
    Call size = b.on(NDCM_ND_CONNECTOR_GET_PRIVATE_DATA, b.connector);
    CHECK(size.status() == NDCM_STATUS_BUFFER_OVERFLOW);
    CHECK(size.bytes() == 56);
    Call start = b.on(NDCM_ND_CONNECTOR_GET_PRIVATE_DATA, b.connector, 2);
    CHECK(start.status() == NDCM_STATUS_BUFFER_OVERFLOW);
    CHECK(start.output() == Buffer{std::byte{'h'}, std::byte{'e'}});
}

TEST_CASE("ND: a QP serves one connector at a time")
{
    NdClient a;
    NdClient b;
    const Call replied = send_request(a, b);
    a.connector = a.create(NDCM_ND_CONNECTOR_CREATE, a.adapter);
    CHECK(a.connect(test_address(1), {}, {}).returned() == NDCM_STATUS_CONNECTION_ACTIVE);

    NdClient c;
    a.connector = a.create(NDCM_ND_CONNECTOR_CREATE, a.adapter);
    const Call second = send_request(c, a);
    CHECK(a.accept({}, {}).returned() == NDCM_STATUS_CONNECTION_ACTIVE);

    b.on(NDCM_ND_QP_FLUSH, b.qp).succeed();
    CHECK(b.accept({}, {}).status() == NDCM_STATUS_CONNECTION_ABORTED);
}

TEST_CASE("ND: a listener holds its port from the bind, and takes requests from the listen")
{
    NdClient a;
    NdClient b;
    b.bind(NDCM_ND_LISTENER_BIND, b.listener, test_address()).succeed();
    const auto address = b.on(NDCM_ND_LISTENER_GET_ADDRESS, b.listener, 28).result<ndcm_sockaddr>();
    CHECK(ntohs(address.port) >= 49'152);
    CHECK(a.bind(NDCM_ND_LISTENER_BIND, a.listener, address).status() ==
          NDCM_STATUS_SHARING_VIOLATION);
    CHECK(a.connect(address, {}, {}).status() == NDCM_STATUS_CONNECTION_REFUSED);

    b.file.call(NDCM_ND_LISTENER_LISTEN, ndcm_nd_listen{1, 0, b.listener}).succeed();
    Call cancelled = b.get_request();
    b.on(NDCM_ND_LISTENER_CANCEL_IO, b.listener).succeed();
    CHECK(cancelled.is_done());
    CHECK(cancelled.status() == NDCM_STATUS_CANCELLED);

    const Call replied = a.connect(address, {}, "again");
    b.get_request().succeed();
    CHECK(b.peer_text() == "again");
}

TEST_CASE("ND: handles may be freed in any order, and each ends its own calls first")
{
    NdClient a;
    NdClient b;
    establish(a, b);
    Call notified = a.notify(NDCM_NOTIFY_ERRORS);
    Call watching = a.on(NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT, a.connector);
    Call peer = b.on(NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT, b.connector);

    std::vector<std::pair<std::uint32_t, std::uint64_t>> frees{
        {NDCM_ND_ADAPTER_CLOSE, a.adapter},
        {NDCM_ND_PD_FREE, a.pd},
        {NDCM_ND_CQ_FREE, a.cq},
        {NDCM_ND_MR_FREE, a.mr},
        {NDCM_ND_CONNECTOR_FREE, a.connector},
        {NDCM_ND_QP_FREE, a.qp}};
    std::ranges::rotate(frees, frees.begin() + GENERATE(range(0, 6)));
    for (const auto& [code, handle] : frees)
        CHECK(a.on(code, handle).status() == NDCM_STATUS_SUCCESS);

    CHECK(notified.is_done());
    CHECK(watching.is_done());
    CHECK(peer.status() == NDCM_STATUS_SUCCESS);
}

} // namespace
} // namespace ndcm::tests
