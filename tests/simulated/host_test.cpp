// A simulated host: its process, threads, addresses and memory.
#include "two_hosts.hpp"

#include <ndi/context.hpp>
#include <ndi/timer.hpp>

#include <boost/asio/post.hpp>

#include <set>

namespace ndcm::tests {
namespace {

/// Accepts every request on port 7471, and keeps the connections.
asio::awaitable<void> keep_connections()
{
    Listener listener{co_await asio::this_coro::executor, ":7471"};
    std::deque<Connector> kept;
    for (;;) {
        kept.push_back(co_await listener.async_get_request());
        kept.back().async_accept({}, [](error_code) {});
    }
}

/// Connects from `host` to `peer`, and gives the connector, failed or not.
Connector dial(Network& net, Host& host, const Peer& peer)
{
    Connector connector{host.executor()};
    const Outcome<> connected;
    connector.async_connect(peer, {}, connected);
    REQUIRE(net.run_until([&] { return connected.done(); }));
    return connector;
}

// The process

TEST_CASE("a killed host refuses, a crashed one is silent, and a paused one answers later")
{
    CatchNetwork net;
    Host& server = net.add_host("server");
    Host& client = net.add_host("client");
    server.start(keep_connections);
    net.run_for(0s);

    SECTION("kill")
    {
        server.kill();
        CHECK(!server.is_up());
        CHECK(dial(net, client, "server:7471").failure().code == Errc::no_listener);
        CHECK_THAT(net.ladder(), mentions("ICMP to client: port 7471 is unreachable"));
    }
    SECTION("crash")
    {
        server.crash();
        server.kill();
        server.pause();
        CHECK(!server.is_up());
        CHECK_THAT(thrown_by([&] { static_cast<void>(server.executor()); }).message,
                   mentions("server is down"));
        CHECK(dial(net, client, "server:7471").failure().code == Errc::timed_out);
        CHECK_THAT(net.ladder(), mentions("(the host is down)"));
    }
    SECTION("pause")
    {
        server.pause();
        CHECK(server.is_up());
        net.after(50ms, [&] { server.resume(); });
        CHECK(dial(net, client, "server:7471").is_connected());
        CHECK(net.elapsed() == 50ms + hop); // The first REQ has waited in the socket.
        server.pause();
    }
    server.restart();
    CHECK(dial(net, client, "server:7471").is_connected());
}

TEST_CASE("a paused host runs no handler and no timer until it resumes")
{
    CatchNetwork net;
    Host& host = net.add_host("host");
    Timer timer{host.executor(1), 1s};
    const std::array<Outcome<>, 2> outcomes;
    timer.async_wait(outcomes[0]);
    asio::post(host.executor(), [&] { host.pause(); });
    asio::post(host.executor(), [&] { outcomes[1]({}); });
    net.run_for(1h);
    CHECK((!outcomes[0].done() && !outcomes[1].done()));
    host.resume();
    net.run_for(0s);
    CHECK((outcomes[0].done() && outcomes[1].done()));
}

TEST_CASE("each process runs the programs anew, and its end destroys them")
{
    CatchNetwork net;
    Host& host = net.add_host("host");
    int starts = 0;
    std::weak_ptr<int> local;
    host.crash();
    host.start([&]() -> asio::awaitable<void> {
        const auto own = std::make_shared<int>(++starts);
        local = own;
        co_await keep_connections();
    });
    net.run_for(1s);
    CHECK(starts == 0);

    for (int run = 1; run <= 3; ++run) {
        host.restart();
        CHECK(local.expired());
        net.run_for(1s);
        CHECK(starts == run);
        CHECK(!local.expired());
    }
}

TEST_CASE_METHOD(TwoHosts, "a handler may end its own process, and nothing more runs or leaves")
{
    const auto end = GENERATE(&Host::crash, &Host::kill, &Host::restart);
    establish();
    const auto dreqs = watch(Kind::dreq);
    bool went_on = false;
    bool ran_later = false;
    auto kept = std::make_shared<Connector>(std::move(client()));
    const std::weak_ptr<Connector> watched = kept;
    asio::post(active.executor(), [&, later = active.executor(1)] {
        (active.*end)();
        went_on = !watched.expired();
        watched.lock()->close();
        asio::post(later, [&] { ran_later = true; });
    });
    asio::post(active.executor(), [&, owned = std::move(kept)] { ran_later = true; });
    net.run_for(1s);
    CHECK(went_on);
    CHECK(!ran_later);
    CHECK(watched.expired());
    CHECK(dreqs->empty());
    CHECK(server().is_connected());
}

TEST_CASE_METHOD(TwoHosts, "objects that the test holds across a crash can be destroyed")
{
    const bool restarts_first = GENERATE(false, true);
    establish();
    const std::array<Outcome<>, 4> pending;
    {
        QueuePair qp = server().queue_pair();
        const Registered memory{qp, Data(8), everything};
        const MemoryWindow window{qp.domain()};
        Timer timer{passive.executor(1), 1s};
        timer.async_wait(pending[0]);
        server().async_wait_disconnect(pending[1]);
        qp.async_send({}, {}, pending[2]);
        qp.completions().async_wait(Notify::any, pending[3]);
        connect();
        net.run_for(1ms);

        passive.crash();
        if (restarts_first) passive.restart();
        net.run_for(1s);
        servers.clear();
        listener.close();
    }
    clients.clear();
    if (!restarts_first) passive.restart();
    net.run_for(1min);
    CHECK(std::ranges::none_of(pending, &Outcome<>::done));
    listener = Listener{passive.executor(), address};
    establish();
}

// Threads

TEST_CASE("each thread has its own context, and the seed decides their order")
{
    std::set<std::string> orders;
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
        Network net{{.seed = seed}};
        Host& host = net.add_host("host");
        CHECK(host.executor() == host.executor(0));
        CHECK(host.executor(1) != host.executor(0));
        std::string order;
        asio::post(host.executor(0), [&] { order += 'a'; });
        asio::post(host.executor(1000), [&] { order += 'b'; });
        net.run_for(0s);
        orders.insert(order);
    }
    CHECK(orders == std::set<std::string>{"ab", "ba"});
}

TEST_CASE_METHOD(TwoHosts, "the threads of a host share its ports and its domain, and hosts do not")
{
    const auto domain_on = [](Host& host, std::size_t thread) {
        return ProtectionDomain::default_of(Adapter{host.executor(thread), host.address()});
    };
    const ProtectionDomain domain = domain_on(passive, 0);
    CHECK((domain == domain_on(passive, 1)));
    CHECK((domain != domain_on(active, 0)));
    CHECK(thrown_by([&] { const Listener second{passive.executor(1), ":7471"}; }).code ==
          Errc::address_in_use);
    CHECK(Listener{active.executor(), ":7471"}.local_address().port == 7471);
    passive.restart();
    CHECK((domain != domain_on(passive, 0)));
}

TEST_CASE_METHOD(TwoHosts, "what needs the real system is simulated or refused")
{
    start_progress_thread(passive.executor());
    establish();
    CHECK(Adapter{active.executor(), active.address(), Fabric::rdmacm}.fabric() == Fabric::roce);
    CompletionQueue queue = client().queue_pair().completions();
    CHECK(thrown_by([&] { static_cast<void>(queue.descriptor()); }).code == Errc::not_supported);
}

// Addresses

TEST_CASE("hosts are reached by name in any case, by IPv4 and IPv6, and by loopback")
{
    CatchNetwork net;
    const auto parse = &Address::parse;
    Host& both = net.add_host("Both.Example-1", {{parse("fd00::1"), parse("10.0.0.2:9")}});
    Host& four = net.add_host("four");
    Host& six = net.add_host("six", {{parse("fd00::6")}});
    both.start(keep_connections);
    CHECK(both.name() == "Both.Example-1");
    CHECK(both.address(5) == parse("[fd00::1]:5"));
    CHECK(four.address() == parse("10.0.0.3"));

    const auto reached = [&](Host& from, const char* peer) {
        const Connector connector = dial(net, from, peer);
        CHECK(connector.failure().message.empty() == connector.is_connected());
        if (!connector.is_connected()) return connector.failure().message;
        return connector.local_address().host() + " to " + connector.peer_address().host();
    };
    CHECK(reached(four, "both.EXAMPLE-1:7471") == "10.0.0.3 to 10.0.0.2");
    CHECK(reached(six, "both.example-1:7471") == "fd00::6 to fd00::1");
    CHECK(reached(both, "localhost:7471") == "::1 to ::1");
    CHECK(reached(both, "127.0.0.1:7471") == "127.0.0.1 to 127.0.0.1");
    CHECK(reached(both, "10.0.0.2:7471") == "10.0.0.2 to 10.0.0.2");
    CHECK(dial(net, four, "localhost:7471").failure().code == Errc::no_listener);
    CHECK(dial(net, four, "[fd00::1]:7471").failure().code == Errc::unreachable);
    CHECK(dial(net, four, "10.0.0.99:7471").failure().code == Errc::timed_out);
    CHECK_THAT(reached(four, "nobody:7471"), mentions("the simulated network has none"));
    CHECK(thrown_by([&] { const Listener wrong{four.executor(), six.address()}; }).code ==
          Errc::address_not_local);

    net.isolate(both);
    net.set_link({.loss = 1});
    CHECK(dial(net, both, "localhost:7471").is_connected());
}

TEST_CASE("in a handler, names and local addresses are those of the simulated host")
{
    CatchNetwork net;
    Host& host = net.add_host("host");
    net.run(host, [&]() -> asio::awaitable<void> {
        CHECK(resolve("HOST:1") == std::vector{host.address(1)});
        CHECK(local_addresses().front() == host.address());
        co_return;
    });
}

TEST_CASE_METHOD(TwoHosts, "a host's MTU is that of its connections")
{
    Host& small = net.add_host("small", {.mtu = cep::Mtu::b256});
    const Outcome<> connected;
    clients.emplace_back(small.executor()).async_connect(address, {}, connected);
    next_request().async_accept({}, Outcome<>{});
    REQUIRE(!await(connected));
    CHECK(server().queue_pair().query().path_mtu == cep::Mtu::b256);

    const auto packets = watch(Kind::send);
    Data sink(1025);
    const Data message = pattern(sink.size());
    posted(server().queue_pair().post_receive(0, sink));
    CHECK(!await([&](auto done) { client().queue_pair().async_send(message, {}, done); }));
    CHECK(packets->size() == 5);
}

// Memory

TEST_CASE_METHOD(TwoHosts, "a region answers to its remote address and to its pointer, in bounds")
{
    establish();
    Registered remote{server().queue_pair(), Data(16), everything | Access::remote_atomic};
    const RemoteAddress pointer{reinterpret_cast<std::uintptr_t>(remote.bytes.data()),
                                remote.region.remote().key};
    CHECK(pointer.address != remote.region.remote().address);
    const RemoteAddress start = GENERATE(false, true) ? pointer : remote.region.remote();

    QueuePair qp = client().queue_pair();
    const Data data = pattern(8);
    Data back(8);
    const Outcome<std::uint64_t> added;
    CHECK(!await([&](auto done) { qp.async_write(data, start + 8, {}, done); }));
    CHECK(!await([&](auto done) { qp.async_read(back, start + 8, {}, done); }));
    qp.async_fetch_add(start, UINT64_MAX, {}, added);
    CHECK(!await(added));
    CHECK(same(back, data));
    CHECK(same(std::span{remote.bytes}.first(8), Data(8, std::byte{0xff})));
    CHECK(same(std::span{remote.bytes}.last(8), data));
    CHECK(await([&](auto done) { qp.async_write(data, start + 9, {}, done); }) ==
          Status::remote_access);
}

} // namespace
} // namespace ndcm::tests
