// Tokens, executors, threads and the end of the context.
#include "bench.hpp"

#include <ndi/context.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

namespace ndcm::tests {
namespace {

asio::awaitable<void> serve_one(Listener& listener)
{
    Connector connector = co_await listener.async_get_request();
    co_await connector.async_accept({.data = "welcome"});
    co_await connector.async_wait_disconnect();
}

asio::awaitable<std::string> call(Address address)
{
    Connector connector{co_await asio::this_coro::executor};
    co_await connector.async_connect(address);
    co_await connector.async_disconnect();
    co_return peer_text(connector);
}

TEST_CASE("coroutines on four threads, each in its strand")
{
    asio::thread_pool pool{4};
    Listener listener{asio::make_strand(pool), test_address()};
    std::vector<std::future<void>> servers(8);
    std::vector<std::future<std::string>> clients(8);
    for (auto& server : servers)
        server = asio::co_spawn(asio::make_strand(pool), serve_one(listener), asio::use_future);
    for (auto& client : clients)
        client = asio::co_spawn(asio::make_strand(pool), call(listener.local_address()),
                                asio::use_future);

    for (auto& client : clients) CHECK(client.get() == "welcome");
    for (auto& server : servers) server.get();
    listener.close();
    pool.join(); // This returns only if nothing holds the context.
}

TEST_CASE("a future throws the error, whose text names the cause")
{
    Bench net;
    net.listener.close();
    std::future<void> connected = net.client.async_connect(net.address, {}, asio::use_future);
    REQUIRE(net.runs_out_of_work());
    CHECK_THROWS_WITH(connected.get(), mentions("nobody listens on that port"));
}

TEST_CASE("a deferred operation has copied its arguments")
{
    Bench net;
    auto request = net.client.async_request(net.address.to_string(), {.data = std::string(40, 'x')},
                                            asio::deferred);
    std::move(request)(net.requested);
    CHECK(peer_text(net.next_request()) == std::string(40, 'x'));
}

TEST_CASE("a handler runs on its own executor, and keeps that busy meanwhile")
{
    Bench net;
    asio::io_context other;
    net.client.async_request(net.address, {}, asio::bind_executor(other, net.requested));
    other.poll();
    CHECK(!other.stopped());

    net.next_request();
    net.listener.close();
    REQUIRE(net.runs_out_of_work());
    CHECK(!net.requested.done());
    other.run();
    CHECK(net.requested.error() == Errc::rejected);
}

TEST_CASE("an open listener or connection keeps the context running, and nothing else does")
{
    Bench net;
    const auto is_held = [&] {
        net.io.restart();
        net.io.poll();
        return !net.io.stopped();
    };
    CHECK(is_held());
    net.establish();
    net.listener.close();
    CHECK(is_held());
    net.client.close();
    net.server.close();
    CHECK(!is_held());
}

TEST_CASE("destroying the context frees the handlers that pend, and the objects that they own")
{
    auto shared = std::make_shared<int>();
    std::optional<Adapter> survivor;
    {
        asio::io_context io;
        survivor.emplace(io.get_executor(), test_address());
        auto listener = std::make_shared<Listener>(io.get_executor(), test_address());
        auto connector = std::make_shared<Connector>(io.get_executor());
        const Listener deaf{io.get_executor(), test_address()};
        listener->async_get_request([shared, listener](error_code, const Connector&) {});
        connector->async_connect(deaf.local_address(), {}, [shared, connector](error_code) {});
        io.poll();
        CHECK(shared.use_count() == 3);
    }
    CHECK(shared.use_count() == 1);
}

TEST_CASE("with a progress thread the peer is answered while the context does not run")
{
    Bench idle;
    start_progress_thread(idle.executor);
    Bench net;
    net.client.async_connect(idle.address, {}, net.requested);
    const Outcome<Connector> request;
    idle.listener.async_get_request(request);
    net.run_until([&] {
        idle.io.poll();
        return request.done();
    });
    request.value().async_accept({}, idle.accepted);

    REQUIRE(net.await(net.requested) == error_code{});
    CHECK(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
    CHECK(!idle.accepted.done());
    CHECK(idle.await(idle.accepted) == error_code{});
}

} // namespace
} // namespace ndcm::tests
