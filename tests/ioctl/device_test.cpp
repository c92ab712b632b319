// Files, tags, waiting, cancelling and closing.
#include "catch.hpp"
#include "client.hpp"

#include <poll.h>

#include <filesystem>
#include <future>

namespace ndcm::tests {
namespace {

bool is_readable(int descriptor)
{
    pollfd watch{descriptor, POLLIN};
    return poll(&watch, 1, 0) == 1;
}

std::ptrdiff_t count_of(const char* folder)
{
    return std::distance(std::filesystem::directory_iterator{folder}, {});
}

ndcm_status notify(const NdClient& client, ndcm_file file, std::uint64_t tag)
{
    const ndcm_nd_cq_notify in{1, NDCM_NOTIFY_ANY, client.cq};
    return ndcm_ioctl(file, NDCM_ND_CQ_NOTIFY, &in, sizeof in, nullptr, 0, nullptr, tag);
}

void record(void* results, const ndcm_result* result, const char* /*cause*/)
{
    static_cast<std::vector<ndcm_result>*>(results)->push_back(*result);
}

TEST_CASE("results are collected by tag or in order, and the descriptor shows when some wait")
{
    NdClient client;
    int descriptor = -1;
    REQUIRE(ndcm_descriptor(client.file.id, &descriptor) == NDCM_STATUS_SUCCESS);
    for (const std::uint64_t tag : {0U, 12U, 13U})
        REQUIRE(notify(client, client.file.id, tag) == NDCM_STATUS_PENDING);

    ndcm_result result{};
    CHECK(ndcm_wait(client.file.id, 0, 1, &result) == NDCM_STATUS_TIMEOUT);
    CHECK(ndcm_wait(client.file.id, 99, NDCM_FOREVER, &result) == NDCM_STATUS_NOT_FOUND);
    CHECK_FALSE(is_readable(descriptor));

    CHECK(ndcm_cancel(client.file.id, 12) == NDCM_STATUS_SUCCESS);
    CHECK(is_readable(descriptor));
    CHECK(ndcm_cancel(client.file.id, 12) == NDCM_STATUS_NOT_FOUND);
    CHECK(ndcm_cancel(client.file.id, NDCM_ANY_TAG) == NDCM_STATUS_SUCCESS);

    for (const auto& [asked, got] :
         {std::pair<std::uint64_t, std::uint64_t>{13, 13}, {NDCM_ANY_TAG, 12}, {0, 0}}) {
        CHECK(is_readable(descriptor));
        REQUIRE(ndcm_wait(client.file.id, asked, 0, &result) == NDCM_STATUS_SUCCESS);
        CHECK(result.tag == got);
        CHECK(result.status == NDCM_STATUS_CANCELLED);
    }
    CHECK_FALSE(is_readable(descriptor));
}

TEST_CASE("a blocked call ends when another thread cancels it")
{
    NdClient client;
    auto blocked =
        std::async(std::launch::async, notify, std::cref(client), client.file.id, NDCM_BLOCK);
    while (ndcm_cancel(client.file.id, NDCM_ANY_TAG) != NDCM_STATUS_SUCCESS)
        std::this_thread::yield();
    CHECK(blocked.get() == NDCM_STATUS_CANCELLED);
}

TEST_CASE("pthread_cancel takes effect after a wait, not in it")
{
    const File file;
    ndcm_status status = NDCM_STATUS_PENDING;
    std::thread{[&] {
        ndcm_result result{};
        pthread_cancel(pthread_self());
        status = ndcm_wait(file.id, NDCM_ANY_TAG, 1, &result);
    }}.join();
    CHECK(status == NDCM_STATUS_TIMEOUT);
}

TEST_CASE("an address goes to text and back")
{
    const std::string typed = GENERATE("192.0.2.1:7471", "[2001:db8::1]:80", "::1");
    const ndcm_sockaddr address = parsed(typed);
    std::array<char, NDCM_ADDRESS_TEXT_SIZE> text{};
    CHECK(ndcm_format_address(&address, text.data(), static_cast<std::uint32_t>(typed.size())) ==
          NDCM_STATUS_BUFFER_TOO_SMALL);
    CHECK(ndcm_format_address(&address, text.data(), text.size()) == NDCM_STATUS_SUCCESS);
    CHECK(text.data() == typed);
}

TEST_CASE("closing a file ends a wait on it")
{
    const File file;
    auto waiting = std::async(std::launch::async, [&] {
        ndcm_result result{};
        return ndcm_wait(file.id, NDCM_ANY_TAG, NDCM_FOREVER, &result);
    });
    CHECK(waiting.wait_for(std::chrono::milliseconds{10}) == std::future_status::timeout);
    CHECK(ndcm_close(file.id) == NDCM_STATUS_SUCCESS);
    CHECK(waiting.get() == NDCM_STATUS_INVALID_HANDLE);
    CHECK(ndcm_close(file.id) == NDCM_STATUS_INVALID_HANDLE);
}

TEST_CASE("a call ends on the file that it was sent on, before that file's close returns")
{
    NdClient client;
    std::vector<ndcm_result> results;
    const File second;
    REQUIRE(ndcm_set_callback(second.id, record, &results) == NDCM_STATUS_SUCCESS);
    client.on(NDCM_ND_PROVIDER_BIND_FILE, second.id).succeed();
    CHECK(client.on(NDCM_ND_PROVIDER_BIND_FILE, second.id).status() ==
          NDCM_STATUS_INVALID_PARAMETER);

    Call on_first = client.notify();
    REQUIRE(notify(client, second.id, 1) == NDCM_STATUS_PENDING);
    REQUIRE(notify(client, second.id, 2) == NDCM_STATUS_PENDING);
    CHECK(ndcm_set_callback(second.id, record, nullptr) == NDCM_STATUS_INVALID_DEVICE_STATE);
    REQUIRE(ndcm_close(second.id) == NDCM_STATUS_SUCCESS);

    REQUIRE(results.size() == 2);
    CHECK((results[0].tag == 1 && results[1].tag == 2));
    CHECK(results[1].status == NDCM_STATUS_CANCELLED);
    CHECK_FALSE(on_first.is_done());
}

TEST_CASE("the device refuses a call from its callback, rather than deadlock")
{
    ndcm_status inner = NDCM_STATUS_SUCCESS;
    NdClient client;
    const auto reenter = [](void* status, const ndcm_result*, const char*) {
        *static_cast<ndcm_status*>(status) = ndcm_close(1);
    };
    REQUIRE(ndcm_set_callback(client.file.id, reenter, &inner) == NDCM_STATUS_SUCCESS);
    REQUIRE(notify(client, client.file.id, 1) == NDCM_STATUS_PENDING);
    REQUIRE(ndcm_cancel(client.file.id, 1) == NDCM_STATUS_SUCCESS);
    CHECK(inner == NDCM_STATUS_INVALID_DEVICE_STATE);
}

TEST_CASE("ND's objects last until the last file is closed, and IBAL's until the first is")
{
    const File second;
    SECTION("ND")
    {
        NdClient client;
        client.on(NDCM_ND_PROVIDER_BIND_FILE, second.id).succeed();
        ndcm_close(client.file.id);
        CHECK(ndcm_qp_of(second.id, client.qp) == client.queue_pair);
        ndcm_close(second.id);
    }
    SECTION("IBAL")
    {
        IbalClient client{13};
        client.file.call(NDCM_IBAL_BIND_ND, second.id).succeed();
        Call notified{second.id, NDCM_IBAL13_NOTIFY_CQ, bytes_of(ndcm_ibal_notify_cq{client.cq, 1}),
                      0};
        ndcm_close(client.file.id);
        CHECK(notified.is_done());
        CHECK(notified.status() == NDCM_STATUS_CANCELLED);
        CHECK(ndcm_qp_of(second.id, client.qp) == nullptr);
    }
}

TEST_CASE("closing tells the peer, and the last close leaves no thread or descriptor", "[iwarp]")
{
    const auto connect_and_close = [] {
        NdClient server;
        auto client = Client::of(13);
        establish(*client, server);
        Call gone = server.on(NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT, server.connector);
        client.reset();
        CHECK(gone.status() == NDCM_STATUS_SUCCESS);
    };
    connect_and_close(); // librdmacm keeps what it opens first.
    const std::ptrdiff_t descriptors = count_of("/proc/self/fd");
    const std::ptrdiff_t threads = count_of("/proc/self/task");
    for (int i = 0; i < 3; ++i) connect_and_close();

    // A thread that was joined may still be listed for a moment.
    const auto is_back = [&] {
        return count_of("/proc/self/fd") <= descriptors && count_of("/proc/self/task") <= threads;
    };
    for (int i = 0; i < 1000 && !is_back(); ++i) poll(nullptr, 0, 10);
    CHECK(is_back());
}

TEST_CASE("the input and the output may be the same memory")
{
    NdClient client;
    Buffer both = bytes_of(ndcm_nd_adapter_query{1, NDCM_ND_INFO_VERSION, client.adapter});
    both.resize(200, std::byte{0xee});
    std::uint32_t bytes = 0;
    REQUIRE(ndcm_ioctl(client.file.id, NDCM_ND_ADAPTER_QUERY, both.data(), 200, both.data(), 200,
                       &bytes, NDCM_BLOCK) == NDCM_STATUS_SUCCESS);
    CHECK(bytes == 96);
    CHECK(value_at<ndcm_nd_adapter_info>(both).adapter_id == test_adapter().ca_guid);
    CHECK(both[96] == std::byte{0xee});
}

TEST_CASE("null pointers and oversized input are refused")
{
    File file;
    CHECK(ndcm_open(nullptr) == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_wait(file.id, 0, 0, nullptr) == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_descriptor(file.id, nullptr) == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_set_callback(file.id, nullptr, nullptr) == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_parse_address(nullptr, nullptr) == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_ioctl(file.id, NDCM_IBAL_BIND, nullptr, 4, nullptr, 0, nullptr, 0) ==
          NDCM_STATUS_INVALID_PARAMETER);
    CHECK(ndcm_ioctl(file.id, NDCM_QUERY_VERSIONS, nullptr, 0, nullptr, 8, nullptr, 0) ==
          NDCM_STATUS_INVALID_PARAMETER);
    CHECK(file.call(NDCM_ND_PROVIDER_INIT, Buffer(65'537)).status() ==
          NDCM_STATUS_INVALID_BUFFER_SIZE);
}

TEST_CASE("a file binds one known version, once")
{
    File file;
    Call size = file.call(NDCM_QUERY_VERSIONS, Buffer{});
    CHECK(size.status() == NDCM_STATUS_BUFFER_OVERFLOW);
    Call list = file.call(NDCM_QUERY_VERSIONS, Buffer{}, size.bytes());
    CHECK(list.result<std::array<std::uint32_t, 8>>() ==
          std::array{1U, 1U, 2U, 6U, 2U, 7U, 2U, 13U});

    CHECK(file.call(NDCM_IBAL_CREATE_CEP, std::uint64_t{}, 8).status() ==
          NDCM_STATUS_INVALID_PARAMETER);
    CHECK(file.call(NDCM_ND_PD_FREE, ndcm_nd_handle{1}).status() ==
          NDCM_STATUS_INVALID_DEVICE_STATE);
    CHECK(file.call(NDCM_ND_PROVIDER_INIT, ndcm_nd_handle{2}).status() ==
          NDCM_STATUS_INVALID_DEVICE_REQUEST);
    for (const std::uint32_t unknown : {0U, 1U, 5U, 11U, 14U})
        CHECK(file.call(NDCM_IBAL_BIND, unknown).status() == NDCM_STATUS_INVALID_PARAMETER);
    CHECK_THAT(ndcm_last_error(), mentions("version 14 is unknown"));

    CHECK(file.call(NDCM_IBAL_BIND, 7U).status() == NDCM_STATUS_SUCCESS);
    CHECK(file.call(NDCM_IBAL_BIND, 7U).status() == NDCM_STATUS_INVALID_PARAMETER);
    CHECK(file.call(NDCM_ND_PROVIDER_INIT, ndcm_nd_handle{1}).status() ==
          NDCM_STATUS_INVALID_DEVICE_REQUEST);
    CHECK(NdClient{}.on(NDCM_ND_PROVIDER_INIT, 0).status() == NDCM_STATUS_INVALID_DEVICE_STATE);
}

TEST_CASE("our own queries find the route, and refuse reserved bits and foreign addresses")
{
    File file;
    const auto local =
        file.get<ndcm_sockaddr>(NDCM_QUERY_ROUTE, ndcm_address_query{test_address(80)});
    CHECK(bytes_of(local) == bytes_of(test_address()));
    CHECK(file.call(NDCM_QUERY_ADDRESS, ndcm_address_query{test_address(), 1}, 112).status() ==
          NDCM_STATUS_INVALID_PARAMETER);
    CHECK(file.call(NDCM_QUERY_ADDRESS, ndcm_address_query{{.family = 99}}, 112).status() ==
          NDCM_STATUS_INVALID_ADDRESS);
    CHECK(file.call(NDCM_QUERY_ADDRESS, ndcm_address_query{parsed("203.0.113.1")}, 112).status() ==
          NDCM_STATUS_INVALID_ADDRESS);
    CHECK(file.call(NDCM_QUERY_QP, ndcm_handle_query{1}, 12).status() ==
          NDCM_STATUS_INVALID_DEVICE_STATE);
}

} // namespace
} // namespace ndcm::tests
