// The client's promises, one fault at a time.
#include "client.hpp"
#include "simulated_server.hpp"

#include <ndi/testing/catch2.hpp>

#include <boost/asio/detached.hpp>

namespace kv {
namespace {

using namespace ndi::testing;
using namespace std::chrono_literals;
using ndcm::cep::Duration;

struct Cluster {
    /// Loses every packet of one kind, until the filter is replaced.
    void lose_all(Kind kind)
    {
        net.set_filter([kind](const Packet& packet) {
            return packet.kind == kind ? std::optional{Fate{.copies = 0}} : std::nullopt;
        });
    }

    CatchNetwork net;
    Host& server = add_server(net);
    Host& laptop = net.add_host("laptop");
    Client client{laptop.executor(), "server:7471"};
    Client other{laptop.executor(), "server:7471"};
};

TEST_CASE_METHOD(Cluster, "clients on different threads of the server share values and the counter")
{
    CHECK(!net.run(laptop, client.get("key")));
    for (const std::size_t size : {std::size_t{0}, std::size_t{1}, max_value}) {
        const std::string key(max_key, 'k');
        const std::string value(size, 'v');
        net.run(laptop, client.put(key, value));
        CHECK(net.run(laptop, other.get(key)) == value);
    }
    CHECK(net.run(laptop, client.increment()) == 1);
    CHECK(net.run(laptop, other.increment()) == 2);
}

TEST_CASE_METHOD(Cluster, "a slow read gets the value that it asked for, whatever is put meanwhile")
{
    net.run(laptop, client.put("key", "old"));
    lose_all(Kind::read);
    auto slow = asio::co_spawn(laptop.executor(), client.get("key"), asio::use_future);
    net.run_for(1ms);
    for (int i = 0; i < 100; ++i) net.run(laptop, other.put("key", "new")); // More than the slots.

    net.set_filter({});
    REQUIRE(net.run_until([&] { return slow.wait_for(0s) == std::future_status::ready; }));
    CHECK(slow.get() == "old");
    CHECK(net.run(laptop, client.get("key")) == "new");
}

TEST_CASE_METHOD(Cluster, "the pauses between connects grow to their limit, until patience ends")
{
    server.kill();
    std::vector<Duration> attempts;
    net.set_filter([&](const Packet& packet) -> std::optional<Fate> {
        if (packet.kind == Kind::req && (attempts.empty() || net.elapsed() > attempts.back() + 1ms))
            attempts.push_back(net.elapsed());
        return std::nullopt;
    });
    CHECK_THROWS_AS(net.run(laptop, client.increment()), Unavailable);
    CHECK(net.elapsed() > 28s);
    CHECK(net.elapsed() < 31s);

    REQUIRE(attempts.size() > 10);
    Duration pause = 100ms;
    for (std::size_t i = 1; i < attempts.size(); ++i) {
        CHECK(attempts[i] - attempts[i - 1] >= pause / 2);
        CHECK(attempts[i] - attempts[i - 1] <= pause + 1ms);
        pause = std::min<Duration>(2 * pause, 2s);
    }
}

TEST_CASE_METHOD(Cluster, "a call that has not been sent waits for the server, and is done once")
{
    server.crash();
    net.after(12s, [&] { server.restart(); });
    CHECK(net.run(laptop, client.increment()) == 1);
}

TEST_CASE_METHOD(Cluster, "an increment whose answer is lost is reported, and not repeated")
{
    lose_all(Kind::atomic_ack);
    CHECK_THROWS_AS(net.run(laptop, client.increment()), OutcomeUnknown);
    net.set_filter({});
    CHECK(net.run(laptop, client.increment()) == 2);
}

TEST_CASE_METHOD(Cluster, "a put to a stopped server times out, and is not repeated")
{
    Client hasty{laptop.executor(), "server:7471", {.timeout = 1s}};
    net.run(laptop, hasty.put("key", "first"));
    server.pause();
    const Duration start = net.elapsed();
    CHECK_THROWS_AS(net.run(laptop, hasty.put("key", "second")), OutcomeUnknown);
    CHECK(net.elapsed() - start == 1s);

    server.restart();
    CHECK(!net.run(laptop, hasty.get("key")));
}

TEST_CASE_METHOD(Cluster, "a client that was stopped until the server gave up connects again")
{
    Client patient{laptop.executor(), "server:7471", {.timeout = 1h, .patience = 1h}};
    net.after(75us, [&] { laptop.pause(); }); // The REP is on its way.
    net.after(2min, [&] { laptop.resume(); });
    CHECK(net.run(laptop, patient.increment()) == 1);
    CHECK(net.elapsed() > 2min);
}

TEST_CASE_METHOD(Cluster, "a restart between a find and its read is noticed")
{
    net.run(laptop, client.put("key", "value"));
    const std::uint64_t first_server = client.server_id();
    net.lose_next(Kind::read);
    net.after(1ms, [&] { server.restart(); });

    CHECK(!net.run(laptop, client.get("key")));
    CHECK(client.server_id() != first_server);
    net.run(laptop, client.put("key", "again"));
    CHECK(net.run(laptop, client.get("key")) == "again");
    CHECK(net.run(laptop, client.increment()) == 1);
}

TEST_CASE_METHOD(Cluster, "what cannot succeed is refused at once")
{
    CHECK_THROWS_AS(net.run(laptop, client.get(std::string(max_key + 1, 'k'))), Refused);
    CHECK_THROWS_AS(net.run(laptop, client.put("key", std::string(max_value + 1, 'v'))), Refused);
    for (int i = 0; i < 16; ++i) net.run(laptop, client.put(std::to_string(i), "value"));
    CHECK_THROWS_WITH(net.run(laptop, client.put("key", "value")), "the server is full");
    Client misspelt{laptop.executor(), "server:seven"};
    CHECK_THROWS_AS(net.run(laptop, misspelt.get("key")), Refused);
    CHECK(net.elapsed() < 50ms);
}

TEST_CASE_METHOD(Cluster, "the client says what a server lacks")
{
    Host& odd = net.add_host("odd");
    odd.start([&]() -> asio::awaitable<void> {
        ndi::Listener listener{odd.executor(), odd.address(7471)};
        for (const Welcome& welcome : {Welcome{}, Welcome{.magic = protocol}}) {
            ndi::Connector request = co_await listener.async_get_request();
            request.async_accept({.data = welcome}, asio::detached);
            co_await ndi::Timer{odd.executor(), 1s}.async_wait();
        }
    });
    Client lost{laptop.executor(), "odd:7471"};
    CHECK_THROWS_WITH(net.run(laptop, lost.increment()), "odd:7471 is no kv server");
    CHECK_THROWS_WITH(net.run(laptop, lost.increment()),
                      "there is no counter: the server's RDMA device has no atomics");
}

TEST_CASE_METHOD(Cluster, "a malformed request ends its own connection alone")
{
    net.run(laptop, client.put("key", "value"));
    const std::string too_long = Request{Op::put, "", std::string(max_value + 1, 'v')}.encode();
    for (const std::string& message : {std::string{"\1"}, {"\7\1k"}, {"\1\2k"}, too_long}) {
        ndi::Connector connector{laptop.executor()};
        net.run(laptop, connector.async_connect("server:7471", {}, asio::use_awaitable));
        REQUIRE(!connector.queue_pair().post_send(0, message));
        net.run_for(1ms);
        CHECK(!connector.is_connected());
    }
    CHECK(net.run(laptop, client.increment()) == 1);
}

TEST_CASE("a client that takes no reply does not keep a server from stopping")
{
    CatchNetwork net;
    Host& host = net.add_host("server");
    Host& laptop = net.add_host("laptop");
    Server server{{host.executor()}, host.address(7471), {.capacity = 1}};
    asio::co_spawn(host.executor(), server.run(), asio::detached);
    ndi::Connector deaf{laptop.executor()};
    net.run(laptop, deaf.async_connect("server:7471", {}, asio::use_awaitable));
    const std::string request = Request{Op::find, "key"}.encode();
    REQUIRE(!deaf.queue_pair().post_send(0, request));
    net.run_for(1s);

    server.stop();
    net.run_for(4s);
    CHECK(deaf.is_connected());
    net.run_for(2s);
    CHECK(!deaf.is_connected());
}

TEST_CASE("a server that is stopping delivers its last reply before it disconnects")
{
    CatchNetwork net;
    Host& host = net.add_host("server");
    Host& laptop = net.add_host("laptop");
    Server server{{host.executor(1), host.executor(2)}, host.address(7471), {.capacity = 1}};
    asio::co_spawn(host.executor(1), server.run(), asio::detached);
    Client client{laptop.executor(), "server:7471"};

    bool has_disconnected = false;
    net.set_filter([&](const Packet& packet) -> std::optional<Fate> {
        if (&packet.from != &host) return std::nullopt;
        if (packet.kind == Kind::dreq) has_disconnected = true;
        if (packet.kind == Kind::send && net.elapsed() < 200ms) return Fate{.copies = 0};
        return std::nullopt;
    });
    net.after(10ms, [&] { server.stop(); });
    CHECK_NOTHROW(net.run(laptop, client.put("key", "value")));
    CHECK(net.elapsed() > 200ms);
    CHECK(net.run_until([&] { return has_disconnected; }, 1s));
    CHECK_THROWS_AS(net.run(laptop, client.get("key")), Unavailable);
}

} // namespace
} // namespace kv
