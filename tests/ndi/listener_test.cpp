#include "bench.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>

namespace ndcm::tests {
namespace {

TEST_CASE("a wildcard listener picks a port, and each request brings its adapter")
{
    Bench net;
    const Address any =
        Address::parse(GENERATE(false, true) && net.address.ip.is_v4() ? "0.0.0.0" : "::");
    net.listener = Listener{net.executor, any,
                            with([&](Options& options) { options.fabric = net.info.fabric; })};
    REQUIRE(net.listener.local_address().ip == any.ip);
    REQUIRE(net.listener.local_address().port != 0);

    net.address = test_address().with_port(net.listener.local_address().port);
    net.establish();
    CHECK(net.server.local_address() == net.address);
    CHECK(net.server.peer_address() == net.client.local_address());
    CHECK(net.server.adapter().info().address == test_address());
}

TEST_CASE("a connection outlives its listener, whose port can be listened on again")
{
    Bench net;
    net.send_request();
    net.listener.close();
    net.listener.close();
    net.send_reply();
    net.complete();
    CHECK(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});

    // An adapter keeps the port for as long as one of its connections lives.
    net.server = {};
    net.run_until([&] {
        return !thrown_by([&] { net.listener = Listener{net.executor, net.address}; }).code;
    });
    net.client = Connector{net.executor};
    net.establish();
}

TEST_CASE("a listener that closes answers the requests that nobody collected", "[scenario-6]")
{
    Bench net;
    Connector second{net.executor};
    const Outcome<> first_outcome;
    const Outcome<> second_outcome;
    net.client.async_connect(net.address, {}, first_outcome);
    second.async_connect(net.address, {}, second_outcome);
    net.next_request();
    net.listener.close();

    CHECK(net.await(first_outcome) == std::errc::connection_refused);
    CHECK(net.await(second_outcome) == std::errc::connection_refused);
    const Outcome<Connector> too_late;
    net.listener.async_get_request(too_late);
    CHECK(net.await(too_late) == aborted);
}

TEST_CASE("an empty executor is refused")
{
    Bench net;
    CHECK(thrown_by([&] {
              net.listener.async_get_request(Executor{}, Outcome<Connector>{});
          }).code == Errc::bad_argument);
    CHECK(thrown_by([] { const Connector connector{Executor{}}; }).code == Errc::bad_argument);
}

TEST_CASE("calls for requests are served in order, and a cancelled one loses none")
{
    Bench net;
    asio::cancellation_signal signal;
    const std::array<Outcome<Connector>, 3> calls;
    net.listener.async_get_request(asio::bind_cancellation_slot(signal.slot(), calls[0]));
    net.listener.async_get_request(calls[1]);
    net.listener.async_get_request(calls[2]);
    signal.emit(asio::cancellation_type::total);
    net.client.async_request(net.address, {.data = "mine"}, net.requested);

    CHECK(net.await(calls[0]) == aborted);
    REQUIRE(net.await(calls[1]) == error_code{});
    CHECK(peer_text(calls[1].value()) == "mine");
    net.listener.cancel();
    CHECK(net.await(calls[2]) == aborted);
}

} // namespace
} // namespace ndcm::tests
