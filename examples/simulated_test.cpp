// Unit tests of a client's retries and timeouts, on two simulated hosts.
#include <ndi/listener.hpp>
#include <ndi/testing/catch2.hpp>
#include <ndi/timeout.hpp>

namespace asio = boost::asio;
using namespace ndcm;
using namespace std::chrono_literals;

namespace {

/// The logic under test. It has nothing of the simulation in it.
asio::awaitable<int> connect_with_retries(std::string server)
{
    const ndi::Executor executor = co_await asio::this_coro::executor;
    for (int attempt = 1;; ++attempt) {
        try {
            ndi::Connector connector{executor};
            co_await connector.async_connect(server);
            co_return attempt;
        } catch (const ndi::Error&) {
            if (attempt == 10) throw;
        }
        ndi::Timer pause{executor, 1min};
        co_await pause.async_wait();
    }
}

asio::awaitable<void> serve()
{
    ndi::Listener listener{co_await asio::this_coro::executor, ndi::Address::parse("0.0.0.0:7471")};
    ndi::Connector connector = co_await listener.async_get_request();
    co_await connector.async_accept();
    co_await connector.async_wait_disconnect();
}

} // namespace

TEST_CASE("the client waits for a server that is restarted")
{
    ndi::testing::CatchNetwork net;
    ndi::testing::Host& server = net.add_host("server");
    ndi::testing::Host& laptop = net.add_host("laptop");
    server.start(serve); // Now, and after each restart.

    server.kill();
    net.after(150s, [&] { server.restart(); });
    net.lose_next(ndi::testing::Kind::rep);

    CHECK(net.run(laptop, connect_with_retries("server:7471")) == 4);
    CHECK(net.elapsed() > 3min); // Of virtual time.
}

namespace {

/// Counts the seconds in which no message came, until one does.
asio::awaitable<int> seconds_of_silence(ndi::QueuePair qp)
{
    std::array<char, 64> inbox{};
    for (int seconds = 0;; ++seconds) {
        const std::optional<ndi::Completion> message =
            co_await ndi::with_timeout(1s, qp.async_receive(inbox));
        if (message) co_return seconds;
    }
}

} // namespace

TEST_CASE("a receive times out, and the connection stays")
{
    ndi::testing::CatchNetwork net;
    ndi::testing::Host& server = net.add_host("server");
    ndi::testing::Host& laptop = net.add_host("laptop");
    ndi::Listener listener{server.executor(), server.address(7471)};
    ndi::Connector accepted;
    listener.async_get_request([&](ndi::error_code, ndi::Connector request) {
        accepted = std::move(request);
        accepted.async_accept({}, [](ndi::error_code) {});
    });
    ndi::Connector client{laptop.executor()};
    net.run(laptop, client.async_connect("server:7471", {}, asio::use_awaitable));

    net.after(3500ms, [&] { REQUIRE(!accepted.queue_pair().post_send(0, "at last")); });
    CHECK(net.run(laptop, seconds_of_silence(client.queue_pair())) == 3);
}
