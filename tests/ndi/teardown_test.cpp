// Disconnect, cancel and close.
#include "bench.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>

namespace ndcm::tests {
namespace {

error_code disconnect(Bench& net, Connector& connector)
{
    return net.await([&](auto done) { connector.async_disconnect(done); });
}

error_code wait_disconnect(Bench& net, Connector& connector)
{
    return net.await([&](auto done) { connector.async_wait_disconnect(done); });
}

TEST_CASE("a disconnect needs no call from the peer, which learns of it when it asks")
{
    Bench net;
    net.establish();
    const bool by_client = GENERATE(true, false);
    Connector& leaver = by_client ? net.client : net.server;
    Connector& other = by_client ? net.server : net.client;

    CHECK(disconnect(net, leaver) == error_code{});
    CHECK(wait_disconnect(net, other) == error_code{});
    for (Connector* side : {&leaver, &other}) {
        CHECK(!side->is_connected());
        CHECK(side->queue_pair().query().state == QpState::error);
        CHECK(disconnect(net, *side) == error_code{});
    }
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

TEST_CASE("both sides disconnect at once, twice, and no error is invented", "[scenario-9]")
{
    Bench net;
    net.establish();
    const std::array<Outcome<>, 6> outcomes;
    net.client.async_wait_disconnect(outcomes[0]);
    net.server.async_wait_disconnect(outcomes[1]);
    for (std::size_t i = 2; i < outcomes.size(); ++i)
        (i % 2 == 0 ? net.client : net.server).async_disconnect(outcomes[i]);
    for (const Outcome<>& outcome : outcomes) CHECK(net.await(outcome) == error_code{});
}

TEST_CASE("a QP error disconnects")
{
    Bench net;
    net.establish();
    net.server.queue_pair().flush();
    CHECK(wait_disconnect(net, net.server) == Errc::qp_failed);
    CHECK(wait_disconnect(net, net.client) == error_code{});
}

TEST_CASE("a disconnect from a peer that has stopped ends at its deadline, or when cancelled",
          "[rdmacm][scenario-8]")
{
    Bench frozen;
    Bench net;
    const bool cancels = GENERATE(false, true);
    net.client = Connector{net.executor, with([&](Options& options) {
                               options.disconnect_timeout = cancels ? 0ms : 200ms;
                           })};
    net.client.async_connect(frozen.address, {}, net.requested);
    frozen.listener.async_get_request([&](error_code, Connector request) {
        frozen.server = std::move(request);
        frozen.server.async_accept({}, frozen.accepted);
    });
    net.run_until([&] {
        frozen.io.poll();
        return net.requested.done() && frozen.accepted.done();
    });

    const Outcome<> ended;
    const Outcome<> watched;
    net.client.async_disconnect(ended);
    if (cancels) net.client.cancel();
    net.client.async_wait_disconnect(watched);
    // On iWARP the peer's kernel answers by itself.
    const error_code silence = net.info.has_rtu ? Errc::timed_out : error_code{};
    CHECK(net.await(ended) == (cancels ? aborted : silence));
    CHECK(net.await(watched) == error_code{});
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

TEST_CASE("a connect that is given up ends once, and the late accept fails clearly",
          "[scenario-10]")
{
    Bench net;
    asio::cancellation_signal signal;
    net.client.async_connect(net.address, {},
                             asio::bind_cancellation_slot(signal.slot(), net.requested));
    net.server = net.next_request();

    signal.emit(asio::cancellation_type::total); // Too late: the peer has seen the request.
    net.io.poll();
    REQUIRE(!net.requested.done());

    const std::string how = GENERATE("slot", "cancel", "close", "destruction");
    CAPTURE(how);
    if (how == "slot") signal.emit(asio::cancellation_type::terminal);
    if (how == "cancel") net.client.cancel();
    if (how == "close") net.client.close();
    if (how == "destruction") net.client = {};
    CHECK(net.await(net.requested) == aborted);
    signal.emit(asio::cancellation_type::terminal);

    const error_code late = net.await([&](auto done) { net.server.async_accept({}, done); });
    if (net.has_rtu()) {
        CHECK(late == Errc::peer_gave_up);
        CHECK_THAT(net.server.failure().message, mentions("gave up"));
    } else if (!late) {
        CHECK(wait_disconnect(net, net.server) == error_code{}); // iWARP cannot recall a request.
    }
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

TEST_CASE("a connect can be cancelled before its request has left")
{
    Bench net;
    const std::string peer = GENERATE(false, true) ? "localhost:1" : net.address.to_string();
    net.client.async_connect(peer, {}, net.requested);
    net.client.cancel();
    CHECK(net.await(net.requested) == aborted);
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

TEST_CASE("closing at any step, on either side and twice, ends the peer too")
{
    Bench net;
    const int steps = GENERATE(1, 2, 3);
    const bool client_goes = GENERATE(true, false);
    CAPTURE(steps, client_goes);
    net.send_request();
    if (steps > 1) net.send_reply();
    if (steps > 2) net.complete();

    Connector& leaver = client_goes ? net.client : net.server;
    Connector& survivor = client_goes ? net.server : net.client;
    const QueuePair qp = survivor.queue_pair();
    leaver.close();
    leaver.close();
    if (steps == 1 && client_goes) survivor.async_accept({}, net.accepted);
    if (steps == 2 && !client_goes) survivor.async_complete(Outcome<>{});

    net.listener.close();
    CHECK(net.runs_out_of_work());
    CHECK(net.requested.done());
    CHECK((net.accepted.done() || (steps == 1 && !client_goes)));
    CHECK(!survivor.is_connected());
    CHECK(qp.query().state != QpState::rts);
}

TEST_CASE("an accept succeeds if its peer completed, however soon that leaves")
{
    Bench net;
    net.send_request();
    net.send_reply();
    net.client.async_complete(Outcome<>{});
    net.client.close();
    CHECK(net.await(net.accepted) == error_code{});
    CHECK(wait_disconnect(net, net.server) == error_code{});
}

TEST_CASE("a connector can be destroyed by the handler that reports its rejection", "[scenario-6]")
{
    Bench net;
    auto doomed = std::make_unique<Connector>(net.executor);
    doomed->async_connect(net.address, {}, [&](error_code error) {
        doomed.reset();
        net.requested(error);
    });
    net.next_request(); // Dropping a request rejects it.
    CHECK(net.await(net.requested) == Errc::rejected);
}

TEST_CASE("cancelling one wait for the disconnect changes nothing else")
{
    Bench net;
    net.establish();
    asio::cancellation_signal signal;
    const Outcome<> cancelled;
    const Outcome<> kept;
    net.server.async_wait_disconnect(asio::bind_cancellation_slot(signal.slot(), cancelled));
    net.server.async_wait_disconnect(kept);
    signal.emit(asio::cancellation_type::total);

    CHECK(net.await(cancelled) == aborted);
    CHECK(net.server.is_connected());
    net.client.close();
    CHECK(net.await(kept) == error_code{});
}

TEST_CASE("connections leave no descriptor behind")
{
    Bench net;
    const auto cycle = [&] {
        net.client = Connector{net.executor};
        net.establish();
        REQUIRE(disconnect(net, net.client) == error_code{});
        net.client = {};
        net.server = {};
    };
    cycle();
    const auto before = open_descriptors();
    for (int i = 0; i < 10; ++i) cycle();
    net.run_until([&] { return open_descriptors() <= before; });
}

} // namespace
} // namespace ndcm::tests
