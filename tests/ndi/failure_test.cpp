// Each way to fail has its own code, and a message that names the cause.
#include "bench.hpp"

namespace ndcm::tests {
namespace {

Failure connect_to(Bench& net, const Peer& peer)
{
    const error_code error =
        net.await([&](auto done) { net.client.async_connect(peer, {}, done); });
    CHECK(error == net.client.failure().code);
    return net.client.failure();
}

TEST_CASE("nobody listening", "[scenario-5]")
{
    Bench net;
    net.listener.close();
    const Failure failure = connect_to(net, net.address);
    CHECK(failure.code == Errc::no_listener);
    CHECK(failure.code == std::errc::connection_refused);
    CHECK(failure.phase == Phase::reply);
    CHECK(failure.reason == cep::RejectReason::invalid_service_id);
    CHECK_THAT(failure.message, mentions("rejected by " + net.address.to_string() +
                                         ": nobody listens on that port (reason 8)"));
    CHECK(net.runs_out_of_work());
}

TEST_CASE("a listener that rejects", "[scenario-5]")
{
    Bench net;
    net.send_request();
    net.server.reject("busy");
    CHECK(net.await(net.requested) == Errc::rejected);
    CHECK(net.requested.error() == std::errc::connection_refused);
    CHECK(net.client.failure().reason == cep::RejectReason::consumer);
    CHECK(peer_text(net.client) == "busy");
}

TEST_CASE("a listener that never answers, while another connection goes on", "[rdmacm][scenario-5]")
{
    Bench net;
    const Listener deaf{net.executor, test_address()};
    Connector waiting{net.executor, with([](Options& options) { options.timeout = 500ms; })};
    const Outcome<> outcome;
    Connector earlier{net.executor, with([](Options& options) { options.timeout = 1h; })};
    const Outcome<> pending;
    earlier.async_connect(deaf.local_address(), {}, pending);
    waiting.async_connect(deaf.local_address(), {}, outcome);

    net.establish();
    CHECK(net.await(outcome) == std::errc::timed_out);
    CHECK(!pending.done()); // Each connector has its own deadline.
    CHECK_THAT(waiting.failure().message, mentions("timed out after 0.5 s"));
    CHECK_THAT(waiting.failure().message, mentions(deaf.local_address().to_string()));
}

TEST_CASE("an initiator that never completes", "[rdmacm]")
{
    Bench net{with([](Options& options) { options.timeout = 2s; })};
    net.send_request();
    net.send_reply();
    CHECK(net.await(net.accepted) == (net.info.has_rtu ? Errc::timed_out : error_code{}));
    if (!net.has_rtu()) return;

    net.run_until([&] { return net.client.queue_pair().query().state == QpState::error; });
    CHECK(net.await([&](auto done) { net.client.async_complete(done); }));
    CHECK(net.client.failure().phase == Phase::complete);
}

TEST_CASE("a peer that is no peer leaves the connector usable")
{
    Bench net;
    for (const char* peer :
         {"", "0.0.0.0:1", "[::]:1", "224.0.0.1:1", "127.0.0.1", "[::1", "a b:1"}) {
        CAPTURE(peer);
        CHECK(connect_to(net, peer).code == Errc::bad_address);
    }
    net.establish();
}

TEST_CASE("a port in use")
{
    Bench net;
    const Address wildcard = Address::parse(net.address.ip.is_v4() ? "0.0.0.0" : "::");
    const Options same_fabric = with([&](Options& options) { options.fabric = net.info.fabric; });
    for (const Address& address : {net.address, wildcard.with_port(net.address.port)}) {
        const Failure failure =
            thrown_by([&] { const Listener second{net.executor, address, same_fabric}; });
        CHECK(failure.code == std::errc::address_in_use);
        CHECK_THAT(failure.message, mentions(address.to_string() + ": the port is already in use"));
    }
}

TEST_CASE("an address that is not ours")
{
    Bench net;
    const Address foreign = Address::parse("203.0.113.77:7471");
    const std::vector<std::function<void()>> uses{
        [&] { const Listener listener{net.executor, foreign}; },
        [&] { const Adapter adapter{net.executor, foreign}; },
        [&] { net.client.bind(foreign); },
    };
    for (const auto& use : uses) {
        CHECK(thrown_by(use).code == std::errc::address_not_available);
        CHECK_THAT(thrown_by(use).message,
                   mentions("203.0.113.77 is not an address of this machine"));
    }
}

TEST_CASE("rdmacm where no device serves the address, which left to itself is roce",
          "[scenario-20]")
{
    asio::io_context io;
    const Address loopback = Address::parse("::1");
    const Failure failure =
        thrown_by([&] { const Adapter adapter{io.get_executor(), loopback, Fabric::rdmacm}; });
    CHECK(failure.code == std::errc::no_such_device);
    CHECK_THAT(failure.message, mentions("no RDMA device"));
    CHECK(Adapter{io.get_executor(), loopback, Fabric::automatic}.fabric() == Fabric::roce);
}

TEST_CASE("a call in the wrong state fails and changes nothing")
{
    Bench net;
    const auto accept = [&](Connector& on) {
        return net.await([&](auto done) { on.async_accept({}, done); });
    };
    const auto complete = [&](Connector& on) {
        return net.await([&](auto done) { on.async_complete(done); });
    };

    CHECK(accept(net.client) == Errc::wrong_state);
    CHECK(complete(net.client) == Errc::wrong_state);
    CHECK(net.await([&](auto done) { net.client.async_disconnect(done); }) == Errc::not_connected);
    CHECK(net.await([&](auto done) { net.client.async_wait_disconnect(done); }) ==
          Errc::not_connected);
    CHECK(thrown_by([&] { net.client.reject(); }).code == Errc::wrong_state);
    CHECK(thrown_by([&] { static_cast<void>(net.client.queue_pair()); }).code == Errc::wrong_state);
    CHECK(thrown_by([&] { net.server.reject(); }).code == Errc::wrong_state); // It is empty.

    net.send_request();
    CHECK(connect_to(net, net.address).code == Errc::wrong_state);
    CHECK(complete(net.server) == Errc::wrong_state);
    net.send_reply();
    CHECK(accept(net.server) == Errc::wrong_state);
    net.complete();

    CHECK(connect_to(net, net.address).code == Errc::wrong_state);
    CHECK(thrown_by([&] { net.server.reject(); }).code == Errc::wrong_state);
    CHECK((net.client.is_connected() && net.server.is_connected()));
}

TEST_CASE("a QP that was flushed beforehand fails the accept, and the peer is told")
{
    Bench net;
    net.send_request();
    net.server.queue_pair().flush();
    CHECK(net.await([&](auto done) { net.server.async_accept({}, done); }) == Errc::qp_failed);
    CHECK(net.await(net.requested) == Errc::rejected);
}

} // namespace
} // namespace ndcm::tests
