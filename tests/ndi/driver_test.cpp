// What only an adapter's driver does. Each case runs when its tag is named, under that model.
#include "../models/control.hpp"
#include "data_bench.hpp"

#include <ndi/native.hpp>

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <future>

namespace ndcm::tests {
namespace {

TEST_CASE("a request is served by the device that it came in on, whoever has its address",
          "[.mlx5]")
{
    Bench net;
    asio::io_context far; // It has opened no device yet.
    Listener listener{far.get_executor(), "0.0.0.0:0"};
    const Address foreign = Address::parse("203.0.113.9");
    const std::size_t contexts = NDCM_MODEL(open_contexts)();

    for (int round = 0; round < 3; ++round) {
        const sockaddr_storage local = foreign.to_sockaddr();
        NDCM_MODEL(readdress_next_request)(&local);
        Connector client{net.executor};
        const Outcome<> connect;
        const Outcome<Connector> request;
        const Outcome<> accept;
        client.async_connect(test_address().with_port(listener.local_address().port), {}, connect);
        listener.async_get_request(request);
        net.run_until([&] { return far.poll(), request.done() || connect.done(); });
        REQUIRE(request.done());
        CHECK(request.value().adapter().info().device == net.info.device);
        CHECK(request.value().local_address().ip == foreign.ip);

        request.value().async_accept({}, accept);
        net.run_until([&] { return far.poll(), accept.done() && connect.done(); });
        CHECK((!accept.error() && !connect.error()));
        CHECK(NDCM_MODEL(open_contexts)() == contexts); // The process has the device open.
    }
}

TEST_CASE("when the address moves, connections end with that cause and the listener goes on",
          "[.mlx5]")
{
    Bench net;
    net.establish();
    const Outcome<> client_ended;
    const Outcome<> server_ended;
    const Outcome<Connector> request;
    net.client.async_wait_disconnect(client_ended);
    net.server.async_wait_disconnect(server_ended);
    net.listener.async_get_request(request);

    NDCM_MODEL(change_address)();
    net.await(client_ended);
    net.await(server_ended);
    // The one that hears of it second may hear of the other's disconnect first.
    const Connector& first = client_ended.error() ? net.client : net.server;
    CHECK(first.failure().code == std::errc::network_reset);
    CHECK_THAT(first.failure().message, mentions("has moved to another port"));

    // A request that comes before the listener has heard is refused.
    for (int tries = 0; tries < 10 && !request.done(); ++tries) {
        const Outcome<> connect;
        net.client = Connector{net.executor};
        net.client.async_connect(net.address, {}, connect);
        net.run_until([&] { return request.done() || connect.done(); });
    }
    CHECK((request.done() && !request.error()));
}

TEST_CASE("a fatal event of the caller's own QP ends its connection", "[.mlx5]")
{
    Bench net;
    ibv_context* context = native::handle(net.adapter);
    const ProtectionDomain domain{net.adapter};
    const std::shared_ptr<ibv_cq> cq{ibv_create_cq(context, 2, nullptr, nullptr, 0),
                                     ibv_destroy_cq};
    ibv_qp_init_attr wanted{
        .send_cq = cq.get(), .recv_cq = cq.get(), .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC};
    const std::shared_ptr<ibv_qp> qp{ibv_create_qp(native::handle(domain), &wanted),
                                     ibv_destroy_qp};
    native::attach(net.client, *qp);
    net.establish();

    const Outcome<> ended;
    const Outcome<> peer_ended;
    net.client.async_wait_disconnect(ended);
    net.server.async_wait_disconnect(peer_ended);
    NDCM_MODEL(raise_event)(context, {{.qp = qp.get()}, IBV_EVENT_QP_FATAL});
    CHECK(net.await(ended) == Errc::qp_failed);
    CHECK_THAT(net.client.failure().message, mentions("the device stopped it"));
    net.await(peer_ended);
    net.client = {};
}

TEST_CASE("a QP that is too large in bytes is refused with what to lower", "[.mlx5]")
{
    const DataBench net;
    const QueuePairOptions deep{.send_depth = net.can.max_queue_depth + 1000};
    CHECK(!thrown_by([&] { const QueuePair qp{net.adapter, deep}; }).code);

    QueuePairOptions large = deep;
    large.max_inline = net.can.max_inline;
    const Failure failure = thrown_by([&] { const QueuePair qp{net.adapter, large}; });
    CHECK(failure.code == Errc::bad_argument);
    CHECK_THAT(failure.message, mentions("depth to " + std::to_string(net.can.max_queue_depth)));
}

// The variable RDMAV_ALLOW_DISASSOC_DESTROY must be set. The device does not come back.
TEST_CASE("all that a removed adapter had is freed", "[.mlx5-removed]")
{
    DataBench net;
    net.connect();
    const Registered memory{net.a, Data(100)};
    Data unregistered(1000);
    posted(net.b.post_receive(1, unregistered));
    const Outcome<> ended;
    net.client.async_wait_disconnect(ended);
    REQUIRE(NDCM_MODEL(live_objects)() != 0);

    NDCM_MODEL(remove_device)();
    CHECK(net.await(ended) == Errc::device_removed);
    CHECK(NDCM_MODEL(live_objects)() == 0);
}

TEST_CASE("a route that waits for ibacm does not hold up the executor", "[.hfi1]")
{
    const std::string fifo = std::filesystem::temp_directory_path() / "ndcm-acm";
    REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
    Bench net;
    setenv("NDCM_TEST_MODEL_ACM", fifo.c_str(), 1);

    // The model waits until the FIFO has been opened and closed.
    std::atomic<bool> is_waiting = false;
    std::promise<void> has_run;
    auto answered_after_run = std::async(std::launch::async, [&] {
        const std::ofstream answer{fifo};
        is_waiting = true;
        return has_run.get_future().wait_for(20s) == std::future_status::ready;
    });
    net.client.async_request(net.address, {}, net.requested);
    net.run_until([&] { return is_waiting.load(); });
    has_run.set_value();
    CHECK(answered_after_run.get());

    net.server = net.next_request();
    net.send_reply();
    net.complete();
    std::filesystem::remove(fifo);
}

} // namespace
} // namespace ndcm::tests
