// The simulation itself: running, the clock, and what happens to packets.
#include "two_hosts.hpp"

#include <ndi/timer.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <cmath>
#include <set>

namespace ndcm::tests {
namespace {

asio::awaitable<void> accept_one()
{
    Listener listener{co_await asio::this_coro::executor, ":7471"};
    Connector connector = co_await listener.async_get_request();
    co_await connector.async_accept({.data = "welcome"});
    co_await connector.async_wait_disconnect();
}

asio::awaitable<int> answer_after(cep::Duration time)
{
    co_await Timer{co_await asio::this_coro::executor, time}.async_wait();
    co_return 42;
}

TEST_CASE("a host connects to another by its name, and timers follow the virtual clock")
{
    CatchNetwork net;
    net.add_host("Server").start(accept_one);
    Host& client = net.add_host("client");
    net.lose_next(Kind::rep);

    const std::string greeting = net.run(client, [&]() -> asio::awaitable<std::string> {
        Connector connector{client.executor()};
        co_await connector.async_connect("server:7471");
        co_await Timer{client.executor(), 30min}.async_wait();
        co_await connector.async_disconnect();
        co_return connector.peer_data_and_depths().data.text();
    });
    CHECK(greeting == "welcome");
    CHECK(is_pause(net.elapsed() - 30min - 4 * hop, 100ms));
    CHECK_THAT(net.ladder(), mentions("\"welcome\" (lost)"));
}

// Running

TEST_CASE("nothing happens until a run, which does all that is due by its end")
{
    CatchNetwork net;
    Host& host = net.add_host("host");
    std::string order;
    net.after(2s, [&] { order += 'c'; });
    net.after(2s, [&] { asio::post(host.executor(), [&] { order += 'd'; }); });
    net.after(2s + 1ns, [&] { order += 'e'; });
    net.after(1s, [&] { order += 'b'; });
    asio::post(host.executor(), [&] { order += 'a'; });
    CHECK(order.empty());

    const cep::Time start = net.now();
    net.run_for(2s);
    CHECK(order == "abcd");
    net.run_for(-1s);
    CHECK(net.elapsed() == 2s);
    CHECK(net.now() == start + 2s);
    CHECK(now(host.executor()) == net.now());

    CHECK(net.run_until([&] { return order == "abcde"; }));
    CHECK(net.elapsed() == 2s + 1ns);
    CHECK(!net.run_until([] { return false; }, 1s - 1ns));
    CHECK(!net.run_until([] { return false; }));
    CHECK(net.elapsed() == 3s + Network::patience);
}

TEST_CASE_METHOD(TwoHosts, "a condition need hold only once, so it may poll")
{
    establish();
    QueuePair qp = client().queue_pair();
    posted(qp.post_write(1, {}, {}));
    lap();
    CHECK(net.run_until([&] { return qp.completions().poll().has_value(); }));
    CHECK(lap() == 2 * hop);
}

TEST_CASE("a task gives its result or its exception, or the reason why it has neither")
{
    CatchNetwork net;
    Host& host = net.add_host("host");
    CHECK(net.run(host, answer_after(1min), 1min) == 42);

    const Failure refused = thrown_by([&] {
        net.run(host, [&]() -> asio::awaitable<void> {
            Connector connector{host.executor()};
            co_await connector.async_connect("host:1");
        });
    });
    CHECK(refused.code == Errc::no_listener);

    const Failure late = thrown_by([&] { net.run(host, answer_after(3s), 2s); });
    CHECK(late.code == Errc::timed_out);
    CHECK_THAT(late.message, mentions("the task on host has not ended after 2 s"));

    net.after(1s, [&] { host.restart(); });
    const Failure cut_short = thrown_by([&] { net.run(host, answer_after(3s)); });
    CHECK(cut_short.code == Errc::wrong_state);
    CHECK_THAT(cut_short.message, mentions("the process on host ended before its task"));
}

TEST_CASE("a run passes on an exception, and the next one goes on")
{
    CatchNetwork net;
    Host& host = net.add_host("host");
    asio::post(host.executor(), [] { throw std::runtime_error{"handler"}; });
    net.after(1s, [] { throw std::runtime_error{"script"}; });
    host.start([]() -> asio::awaitable<void> {
        co_await answer_after(2s);
        throw std::runtime_error{"program"};
    });
    for (const char* thrower : {"handler", "script", "program"})
        CHECK_THROWS_WITH(net.run_for(1h), thrower);
    CHECK(net.elapsed() == 2s);
    CHECK_THAT(net.ladder(), mentions("host: its program throws \"program\""));
    CHECK(net.run(host, answer_after(1s)) == 42);
}

TEST_CASE("a run inside a run is refused, and its task does not start")
{
    CatchNetwork net;
    Host& host = net.add_host("host");
    bool started = false;
    const auto task = [&]() -> asio::awaitable<void> {
        started = true;
        co_return;
    };
    net.after(0s, [&] { net.run_for(1s); });
    CHECK_THAT(thrown_by([&] { net.run_for(1s); }).message, mentions("is running already"));
    asio::post(host.executor(), [&] { net.run(host, task); });
    CHECK(thrown_by([&] { net.run_for(1s); }).code == Errc::wrong_state);
    net.run_for(1s);
    CHECK(!started);
}

TEST_CASE("a timer of Asio's is an error, also if its process has ended since")
{
    CatchNetwork net;
    Host& host = net.add_host("sleeper");
    host.start([]() -> asio::awaitable<void> {
        asio::steady_timer timer{co_await asio::this_coro::executor, 24h};
        co_await timer.async_wait(asio::use_awaitable);
    });
    if (GENERATE(false, true)) net.after(1s, [&] { host.crash(); });
    const Failure failure = thrown_by([&] { net.run_for(1min); });
    CHECK(failure.code == Errc::not_supported);
    CHECK_THAT(failure.message, mentions("sleeper has made a timer or a socket of Asio's"));
    CHECK_THAT(failure.message, mentions("use ndi::Timer"));
}

TEST_CASE_METHOD(TwoHosts, "a program that polls does not stop the clock")
{
    establish();
    QueuePair qp = server().queue_pair();
    posted(qp.post_receive(7));
    net.after(5ms, [&] { posted(client().queue_pair().post_send(0)); });
    lap();
    const Completion received = net.run(passive, [&]() -> asio::awaitable<Completion> {
        for (;;) {
            if (const auto completion = qp.completions().poll()) co_return *completion;
            co_await asio::post(passive.executor(), asio::use_awaitable);
        }
    });
    CHECK(received.context == 7);
    CHECK(lap() == 5ms + hop);
}

TEST_CASE_METHOD(TwoHosts, "nor does an endless script, or an exchange with no latency")
{
    establish();
    net.set_link({.latency = 0s});
    QueuePair qp = client().queue_pair();
    std::size_t rounds = 0;
    std::function<void()> again;
    if (GENERATE(false, true)) {
        again = [&] { net.after(0s, [&] { ++rounds, again(); }); };
    } else {
        again = [&] { qp.async_write({}, {}, {}, [&](error_code) { ++rounds, again(); }); };
    }
    again();
    lap();
    CHECK(!net.run_until([&] { return rounds > 10'000; }, 2ms));
    CHECK(rounds > 100);
    CHECK(lap() == 2ms);
}

TEST_CASE_METHOD(TwoHosts, "a script that never ran may own a connection")
{
    establish(2);
    for (Connector& one : clients)
        net.after(1h, [kept = std::make_shared<Connector>(std::move(one))] {});
    net.run_for(1min);
    CHECK(connected_among(servers) == 2);
}

// Links

TEST_CASE_METHOD(TwoHosts, "a link has its latency, and one between two hosts overrides the rest")
{
    establish();
    const auto round_trip = [&] {
        lap();
        REQUIRE(!await([&](auto done) { client().queue_pair().async_write({}, {}, {}, done); }));
        return lap();
    };
    CHECK(round_trip() == 100us);
    net.set_link({.latency = 1ms});
    CHECK(round_trip() == 2ms);
    net.set_link(passive, active, {.latency = 3ms});
    net.set_link({.latency = 2ms});
    CHECK(round_trip() == 6ms);
}

std::ptrdiff_t lines_with(const Network& net, std::string_view part)
{
    return std::ranges::count_if(net.transcript(), [&](const std::string& line) {
        return line.find(part) != std::string::npos;
    });
}

TEST_CASE_METHOD(TwoHosts, "a link loses, repeats and delays as often as it is told")
{
    establish();
    net.set_link({.loss = 0.1, .repeat = 0.2, .reorder = 0.5, .max_delay = 1ms});
    for (int i = 0; i < 500; ++i)
        REQUIRE(!await([&](auto done) { client().queue_pair().async_write({}, {}, {}, done); }));

    const auto share = [&](std::string_view part) {
        return static_cast<double>(lines_with(net, part)) /
               static_cast<double>(lines_with(net, " > "));
    };
    CHECK(std::abs(share("(lost)") - 0.1) < 0.03);
    CHECK(std::abs(share("(repeated)") - 0.9 * 0.2) < 0.04);
    CHECK(std::abs(share("(delayed)") - 0.9 * 0.8 * 0.5) < 0.05);
}

TEST_CASE_METHOD(TwoHosts, "a partition holds in its directions until it is healed")
{
    establish();
    Host& third = net.add_host("third");
    // A send arrives within one hop, if that way is open.
    const auto open_ways = [&] {
        std::string ways;
        QueuePair a = client().queue_pair();
        QueuePair b = server().queue_pair();
        const std::array<Outcome<Completion>, 2> received;
        b.async_receive({}, received[0]);
        a.async_receive({}, received[1]);
        posted(a.post_send(0));
        posted(b.post_send(0));
        net.run_for(hop);
        if (received[0].done()) ways += '>';
        if (received[1].done()) ways += '<';
        net.heal();
        net.run_for(1s);
        CHECK((received[0].done() && received[1].done()));
        return ways;
    };
    net.partition(active, passive);
    CHECK(open_ways().empty());
    net.partition_one_way(active, passive);
    CHECK(open_ways() == "<");
    net.isolate(passive);
    CHECK(open_ways().empty());
    net.isolate(third);
    CHECK(open_ways() == "><");
    net.isolate(passive);
    net.heal(active, passive);
    CHECK(open_ways() == "><");
}

TEST_CASE_METHOD(TwoHosts, "a partition spares the packets that are on their way")
{
    connect();
    net.run_for(hop / 2);
    net.partition(active, passive);
    next_request();
    CHECK(lap() == hop);
}

TEST_CASE_METHOD(TwoHosts, "scripts for one kind apply in turn, and before the filter")
{
    establish(2);
    const auto filtered = watch(Kind::dreq);
    net.lose_next(Kind::dreq, 0);
    net.lose_next(Kind::dreq, 2);
    net.script_next(Kind::dreq, {.copies = 3, .delay = 7ms});
    client().async_disconnect(Outcome<>{});
    REQUIRE(net.run_until([&] { return lines_with(net, "(repeated)") == 1; }));
    CHECK(lines_with(net, "(lost)") == 2);
    lap();
    const std::uint64_t before = counters(passive).packets_received;
    CHECK(await_end(server()) == error_code{});
    CHECK(lap() == 7ms + hop);
    CHECK(counters(passive).packets_received - before == 3);
    CHECK(filtered->empty());
    clients.front().async_disconnect(Outcome<>{});
    net.run_for(hop);
    CHECK(filtered->size() == 1);
}

TEST_CASE_METHOD(TwoHosts, "a filter sees each packet's hosts, kind and payload")
{
    std::set<Kind> kinds;
    std::string seen;
    net.set_filter([&](const testing::Packet& packet) -> std::optional<testing::Fate> {
        kinds.insert(packet.kind);
        if (packet.kind != Kind::send || !seen.empty()) return std::nullopt;
        seen = packet.from.name() + " to " + packet.to.name() + ": ";
        for (const std::byte byte : packet.payload) seen += static_cast<char>(byte);
        return testing::Fate{.copies = 0};
    });
    const Outcome<> refused = connect();
    net.run_for(1s);
    next_request().reject();
    CHECK(await(refused) == Errc::rejected);

    establish();
    QueuePair qp = client().queue_pair();
    const Registered remote{server().queue_pair(), Data(8), everything | Access::remote_atomic};
    Data local(8);
    posted(qp.post_send(0, "hello"));
    posted(qp.post_write(0, local, remote.region.remote()));
    posted(qp.post_read(0, local, remote.region.remote()));
    posted(qp.post_fetch_add(0, remote.region.remote(), 1));
    net.run_for(4s);
    posted(server().queue_pair().post_receive(0, local));
    CHECK(!await([&](auto done) { qp.async_drain(done); }));
    CHECK(!await([&](auto done) { client().async_disconnect(done); }));
    CHECK(seen == "active to passive: hello");
    CHECK(lines_with(net, "(lost)") == 1);
    CHECK(kinds.size() == static_cast<std::size_t>(Kind::nak) + 1);

    kinds.clear();
    net.set_filter({});
    establish();
    CHECK(kinds.empty());
}

// Chaos

TEST_CASE("chaos strikes the hosts that it may, in the ways that it may, until it is stopped")
{
    const int only = GENERATE(0, 1, 2);
    CatchNetwork net;
    Host& struck = net.add_host("struck");
    net.add_host("spared");
    net.start_chaos({.mean_interval = 1s}); // The next one replaces it.
    net.start_chaos({.mean_interval = 1min,
                     .longest = 1s,
                     .crashes = only == 0,
                     .partitions = only == 1,
                     .pauses = only == 2,
                     .hosts = {&struck}});
    net.run_for(200min);
    net.stop_chaos();

    const std::array begun{lines_with(net, "crashes") + lines_with(net, "is killed"),
                           lines_with(net, "partitioned") + lines_with(net, "cannot"),
                           lines_with(net, "pauses")};
    const std::array mended{lines_with(net, "restarts"), lines_with(net, "healed"),
                            lines_with(net, "resumes")};
    CHECK(begun == mended);
    for (int way = 0; const std::ptrdiff_t count : begun)
        CHECK((way++ == only ? count > 170 && count < 230 : count == 0));
    CHECK(lines_with(net, "spared:") == 1);

    const std::size_t lines = net.transcript().size();
    net.run_for(1h);
    CHECK(net.transcript().size() == lines);
}

TEST_CASE_METHOD(TwoHosts, "stopping chaos mends its outages at once, and leaves the test's")
{
    Host& third = net.add_host("third");
    net.partition(active, passive);
    net.start_chaos({.mean_interval = 1s, .longest = 1000h, .crashes = false, .pauses = false});
    net.run_for(1min);
    net.start_chaos({.mean_interval = 1s,
                     .longest = 1000h,
                     .partitions = false,
                     .pauses = false,
                     .hosts = {&third}});
    REQUIRE(net.run_until([&] { return !third.is_up(); }));
    net.stop_chaos();
    CHECK(third.is_up());
    CHECK(await(connect()) == Errc::timed_out);
    net.heal(active, passive);
    establish();
}

// Bad arguments

TEST_CASE("a bad argument is refused with its cause")
{
    CatchNetwork net;
    Host& host = net.add_host("host");
    Network other;
    Host& foreign = other.add_host("foreign");
    const auto at = [](const char* text) { return testing::HostConfig{{Address::parse(text)}}; };
    const auto refuses = [](const char* part, const std::function<void()>& call) {
        const Failure failure = thrown_by(call);
        CHECK((failure.code == Errc::bad_argument || failure.code == Errc::bad_address));
        CHECK_THAT(failure.message, mentions(part));
    };

    for (const char* name : {"", "a b", "a:1", "10.0.0.9", "line\n"})
        refuses("is not a host name", [&] { net.add_host(name); });
    for (const char* name : {"HOST", "LocalHost"}) refuses("is taken", [&] { net.add_host(name); });
    for (const char* address : {"127.0.0.2", "::1", "10.0.0.1"})
        refuses("loopback, link-local or another", [&] { net.add_host("new", at(address)); });
    for (const char* address : {"0.0.0.0", "224.0.0.1"})
        refuses(address, [&] { net.add_host("new", at(address)); });
    refuses("MTU must be from 256", [&] { net.add_host("new", {.mtu = cep::Mtu{}}); });
    CHECK(net.add_host("new").address() == Address::parse("10.0.0.2"));

    refuses("chances must be from 0 to 1", [] { const Network lossy{{.link = {.loss = 5}}}; });
    refuses("chances must be", [&] { net.set_link({.repeat = -0.1}); });
    refuses("chances must be", [&] { net.set_link(host, host, {.reorder = std::nan("")}); });
    refuses("latency must be 0 or more", [&] { net.set_link({.latency = -1ns}); });
    refuses("max_delay must be", [&] { net.set_link({.max_delay = cep::Duration::max()}); });
    refuses("copies", [&] { net.script_next(Kind::req, {.copies = 101}); });
    refuses("delay must be", [&] { net.script_next(Kind::req, {.delay = -1s}); });
    refuses("interval of outages must be above 0", [&] { net.start_chaos({.mean_interval = 0s}); });
    refuses("longest outage must be above 0", [&] { net.start_chaos({.longest = 0s}); });
    refuses("is null", [&] { net.start_chaos({.hosts = {nullptr}}); });
    refuses("the action is empty", [&] { net.after(1s, {}); });
    refuses("the program is empty", [&] { host.start({}); });

    const char* const another = "foreign is a host of another network";
    refuses(another, [&] { net.set_link(host, foreign, {}); });
    refuses(another, [&] { net.partition(host, foreign); });
    refuses(another, [&] { net.partition_one_way(foreign, host); });
    refuses(another, [&] { net.isolate(foreign); });
    refuses(another, [&] { net.heal(host, foreign); });
    refuses(another, [&] { net.start_chaos({.hosts = {&foreign}}); });
    refuses(another, [&] { net.run(foreign, answer_after(1s)); });
}

// What it reports

TEST_CASE("the ladder has the seed and the last lines, and data only if asked")
{
    const bool draws_data = GENERATE(false, true);
    std::string heard;
    TwoHosts two{{}, {.seed = 9, .draws_data = draws_data, .on_line = [&](const std::string& line) {
                          heard += line + '\n';
                      }}};
    two.establish();
    posted(two.client().queue_pair().post_write(0, {}, {}));
    two.net.run_for(1s);
    two.net.note("all is well");

    // The first line was heard while there was one rail.
    CHECK(two.net.ladder().ends_with(heard.substr(heard.find('\n'))));
    CHECK(two.net.ladder(1) == "seed 9\n   1.000150 |  |  all is well\n");
    CHECK_THAT(heard, mentions("0.000000 o-->  active > passive: REQ"));
    CHECK_THAT(heard, mentions("0.000050 <--o  passive > active: REP"));
    CHECK((heard.find("WRITE") != std::string::npos) == draws_data);
    CHECK(lines_with(two.net, "active > passive: WRITE") == 1);
}

/// A run with faults, in which a remote address crosses the wire. Its last byte of data is `last`.
std::vector<std::string> transcript_of(std::uint64_t seed, std::byte last,
                                       std::vector<Data>& earlier_memory)
{
    TwoHosts two{{}, {.seed = seed, .link = {.loss = 0.1, .repeat = 0.1, .reorder = 0.1}}};
    two.establish(3);
    two.net.note(std::to_string(two.net.random()));
    Registered remote{two.server().queue_pair(), Data(50'000), everything};
    Data data = pattern(remote.bytes.size());
    data.back() = last;
    QueuePair qp = two.client().queue_pair();
    REQUIRE(!two.await([&](auto done) { qp.async_write(data, remote.region.remote(), {}, done); }));
    CHECK(same(remote.bytes, data));
    two.net.start_chaos();
    two.net.run_for(5min);
    earlier_memory.push_back(std::move(remote.bytes)); // So the next run has other pointers.
    return two.net.transcript();
}

TEST_CASE("a seed replays its run, and another seed or another byte does not")
{
    std::vector<Data> memory;
    const auto equals_first = [&, first = transcript_of(5, {}, memory)](std::uint64_t seed,
                                                                        std::byte last) {
        return transcript_of(seed, last, memory) == first;
    };
    for (int i = 0; i < 3; ++i) CHECK(equals_first(5, {}));
    CHECK(!equals_first(6, {}));
    CHECK(!equals_first(5, std::byte{1}));
}

} // namespace
} // namespace ndcm::tests
