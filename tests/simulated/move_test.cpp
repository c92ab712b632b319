// Requests that move to another execution context, while packets are lost and contexts stall.
#include "catch.hpp"

#include <ndi/context.hpp>
#include <ndi/listener.hpp>
#include <ndi/testing/catch2.hpp>
#include <ndi/timer.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/detached.hpp>

namespace ndcm::tests::moving {
namespace {

namespace asio = boost::asio;
using namespace ndi;
using namespace std::chrono_literals;
using testing::Kind;

constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

/// A server whose thread 0 listens, and a client. On port 4791 the client sends as Linux does:
/// always to that port.
struct Scene {
    explicit Scene(std::uint16_t its_port, const testing::Network::Config& config = {})
        : net{config}, port{its_port}
    {}

    /// Sends a request, and takes it on thread `thread`.
    Connector request(std::size_t thread = 1)
    {
        connector = Connector{client.executor()};
        connected.reset();
        connector.async_connect(server.address(port), {.depths = {8, 2}, .data = "hello"},
                                [this](error_code error) { connected = error; });
        return net.run(server,
                       listener.async_get_request(server.executor(thread), asio::use_awaitable));
    }

    error_code accept(Connector& taken)
    {
        const auto [error] = net.run(server, taken.async_accept({.data = "welcome"}, no_throw));
        return error;
    }

    error_code await_connect()
    {
        REQUIRE(net.run_until([&] { return connected.has_value(); }));
        return *connected;
    }

    /// Whether a message gets through each way.
    bool talks(Connector& taken)
    {
        const auto carries = [&](Connector& from, Connector& to) {
            std::string text(4, ' ');
            REQUIRE(!to.post_receive(1, text));
            const auto [error] =
                net.run(server, from.queue_pair().async_send("ping", {}, no_throw));
            return !error && to.queue_pair().completions().poll() && text == "ping";
        };
        return carries(connector, taken) && carries(taken, connector);
    }

    /// Whether the listener gets no request for a while.
    bool stays_quiet()
    {
        const auto came = std::make_shared<bool>();
        listener.async_get_request([came](error_code error, const Connector&) { *came = !error; });
        net.run_for(20s);
        listener.cancel();
        return !*came;
    }

    testing::CatchNetwork net;
    std::uint16_t port;
    testing::Host& server = net.add_host("server");
    testing::Host& client = net.add_host("client");
    Listener listener{server.executor(), server.address(port)};
    Connector connector;
    std::optional<error_code> connected;
};

std::uint16_t each_port()
{
    return GENERATE(as<std::uint16_t>{}, 7471, 4791);
}

TEST_CASE("a moved request connects, whichever message is lost, repeated or late", "[scenario-31]")
{
    Scene scene{each_port()};
    const Kind kind =
        GENERATE(Kind::req, Kind::rep, Kind::rtu, Kind::send, Kind::ack, Kind::dreq, Kind::drep);
    const auto fate = GENERATE(testing::Fate{.copies = 0}, testing::Fate{.copies = 2},
                               testing::Fate{.delay = 1s});
    scene.net.script_next(kind, fate);

    Connector taken = scene.request();
    CHECK(taken.get_executor() == scene.server.executor(1));
    CHECK(taken.peer_data_and_depths().data.text() == "hello");
    CHECK(taken.local_address() == scene.server.address(scene.port));
    REQUIRE(!scene.accept(taken));
    REQUIRE(!scene.await_connect());
    CHECK(taken.peer_data_and_depths().depths == Depths{2, 8});
    CHECK(scene.connector.peer_address() == scene.server.address(scene.port));
    CHECK(scene.talks(taken));
    CHECK(scene.stays_quiet());
    CHECK(scene.talks(taken));
    CHECK(Adapter{scene.server.executor(1), scene.server.address()}.counters().open_connections ==
          1);
    CHECK(Adapter{scene.server.executor(0), scene.server.address()}.counters().established == 0);

    scene.net.run(scene.client, scene.connector.async_disconnect(asio::use_awaitable));
    scene.net.run(scene.server, taken.async_wait_disconnect(asio::use_awaitable));
}

TEST_CASE(
    "a slow accept on the other context keeps the initiator waiting, also after a second move")
{
    Scene scene{each_port()};
    Connector taken = scene.request();
    scene.net.run_for(20s); // Longer than the retries last without an MRA.
    taken.move_to(scene.server.executor(GENERATE(0U, 2U)));
    CHECK(scene.stays_quiet());
    REQUIRE(!scene.accept(taken));
    CHECK(!scene.await_connect());
    CHECK(scene.talks(taken));
}

TEST_CASE("a moved connection outlives its listener, and frees the port once it does not need it")
{
    Scene scene{each_port()};
    Connector taken = scene.request();
    scene.listener.close();
    scene.net.run_for(1s); // The initiator repeats its REQ meanwhile.
    REQUIRE(!scene.accept(taken));
    REQUIRE(!scene.await_connect());
    CHECK(scene.talks(taken));

    const auto is_free = [&] {
        scene.net.run_for(1ms);
        try {
            const Listener again{scene.server.executor(2), scene.server.address(scene.port)};
            return true;
        } catch (const Error&) {
            return false;
        }
    };
    CHECK(is_free() == (scene.port != 4791));
    taken.close();
    CHECK(is_free());
}

TEST_CASE("the reject of a moved request is repeated if it was lost")
{
    Scene scene{each_port()};
    scene.net.lose_next(Kind::rej, 2);
    CHECK(scene.request().reject("busy"));
    CHECK(scene.await_connect() == Errc::rejected);
    CHECK(scene.connector.peer_data_and_depths().data.text() == "busy");
    CHECK(scene.stays_quiet());
}

TEST_CASE("an initiator that gives up is heard, before the move or after it")
{
    Scene scene{each_port()};
    Connector taken = scene.request(GENERATE(0U, 1U));
    scene.connector.close();
    scene.net.run_for(1ms);
    taken.move_to(scene.server.executor(2));
    CHECK(taken.state() == cep::State::closed);
    CHECK(taken.peer_address().ip == scene.client.address().ip);

    // A server goes on as for any request, until its accept fails.
    const Adapter adapter{scene.server.executor(2), scene.server.address()};
    CHECK_NOTHROW(QueuePair{taken.adapter(), {.completions = CompletionQueue{adapter, 8}}});
    CHECK(scene.accept(taken) == Errc::peer_gave_up);
}

TEST_CASE("a request that the other context cannot take is rejected, and its accept says why")
{
    Scene scene{each_port()};
    set_faults(scene.server.executor(1), {.removal = Faults::Period{}});
    Connector taken = scene.request();
    CHECK(scene.accept(taken) == Errc::no_device);
    CHECK(scene.await_connect() == Errc::rejected);
    CHECK(scene.connector.failure().reason == cep::RejectReason::no_resources);
}

TEST_CASE("only a request without a QP moves, and only within its host")
{
    Scene scene{7471};
    Connector taken = scene.request();
    CHECK_THROWS_WITH(scene.connector.move_to(scene.client.executor(1)),
                      mentions("only a request"));
    CHECK_THROWS_WITH(taken.move_to(scene.client.executor()), mentions("its own simulated host"));
    CHECK_THROWS_WITH(scene.listener.async_get_request(scene.client.executor(), asio::detached),
                      mentions("its own simulated host"));
    static_cast<void>(taken.queue_pair());
    CHECK_THROWS_WITH(taken.move_to(scene.server.executor(2)), mentions("before it has a QP"));
    CHECK(!scene.accept(taken));
}

TEST_CASE("each side of a moved connection finds that the other was killed")
{
    Scene scene{each_port()};
    Connector taken = scene.request();
    REQUIRE(!scene.accept(taken));
    const bool kills_server = GENERATE(true, false);
    (kills_server ? scene.server : scene.client).kill();
    Connector& survivor = kills_server ? scene.connector : taken;
    CHECK(scene.net.run_until([&] { return !survivor.is_connected(); }, 4s));
    CHECK(survivor.failure().code == Status::retry_exceeded);
}

TEST_CASE("connections from one client spread over four contexts on a bad link")
{
    Scene scene{
        each_port(),
        {.seed = GENERATE(1U, 2U, 3U), .link = {.loss = 0.05, .repeat = 0.05, .reorder = 0.05}}};
    std::vector<std::pair<Connector, Connector>> all;
    for (std::size_t number = 0; number < 20; ++number) {
        Connector taken = scene.request(number % 4);
        REQUIRE(!scene.accept(taken));
        REQUIRE(!scene.await_connect());
        all.emplace_back(std::move(scene.connector), std::move(taken));
    }
    CHECK(scene.stays_quiet());
    for (auto& [near, far] : all) {
        scene.connector = std::move(near);
        CHECK(scene.talks(far));
    }
}

} // namespace
} // namespace ndcm::tests::moving
