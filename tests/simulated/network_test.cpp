// The simulation itself.
#include "catch.hpp"

#include <ndi/listener.hpp>
#include <ndi/testing/catch2.hpp>
#include <ndi/timer.hpp>

namespace ndcm::tests {
namespace {

namespace asio = boost::asio;
using namespace ndi;
using namespace std::chrono_literals;
using testing::CatchNetwork;
using testing::Host;

asio::awaitable<void> accept_one()
{
    Listener listener{co_await asio::this_coro::executor, ":7471"};
    Connector connector = co_await listener.async_get_request();
    co_await connector.async_accept({.data = "welcome"});
    co_await connector.async_wait_disconnect();
}

TEST_CASE("a host connects to another by its name, and timers follow the virtual clock")
{
    CatchNetwork net;
    net.add_host("Server").start(accept_one);
    Host& client = net.add_host("client");
    net.lose_next(testing::Kind::rep);

    const std::string greeting = net.run(client, [&]() -> asio::awaitable<std::string> {
        Connector connector{client.executor()};
        co_await connector.async_connect("server:7471");
        co_await Timer{client.executor(), 30min}.async_wait();
        co_await connector.async_disconnect();
        co_return connector.peer_data_and_depths().data.text();
    });
    CHECK(greeting == "welcome");
    CHECK(net.elapsed() > 30min);
    CHECK(net.elapsed() < 30min + 1s);
    CHECK_THAT(net.ladder(), mentions("\"welcome\" (lost)"));
}

} // namespace
} // namespace ndcm::tests
