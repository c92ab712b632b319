// Faults that users of other connection managers have reported, and what shows their causes.
// docs/test-suites.md lists the scenarios.
#include "data_bench.hpp"

#include <ndi/context.hpp>

#include <dlfcn.h>
#include <netdb.h>

#include <semaphore>

namespace {

std::counting_semaphore<> name_server{0};

} // namespace

/// Wraps the C library's: a lookup of "slow.test" blocks until a test fails it.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int getaddrinfo(const char* name, const char* service, const addrinfo* hints, addrinfo** result)
{
    if (name != nullptr && std::string_view{name} == "slow.test") {
        name_server.acquire();
        return EAI_AGAIN;
    }
    const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
    return real(name, service, hints, result);
}

namespace ndcm::tests {
namespace {

Options limited_to(std::uint32_t depth)
{
    return with([&](Options& options) { options.max_depths = {depth, depth}; });
}

void use_listener(Bench& net, const Options& options)
{
    net.listener = Listener{net.executor, test_address(), options};
    net.address = net.listener.local_address();
}

void connect(DataBench& net, Depths request, Depths reply)
{
    net.client.attach(net.a);
    net.send_request({request});
    net.server.attach(net.b);
    net.send_reply({reply});
    net.complete();
}

TEST_CASE("between unequal devices each direction gets the lowest of all", "[scenario-1]")
{
    const bool swapped = GENERATE(false, true);
    DataBench net;
    net.client = Connector{net.executor, limited_to(swapped ? 4 : 16)};
    use_listener(net, limited_to(swapped ? 16 : 4));
    connect(net, {0, 16}, {16, 16});
    CHECK(depths_of(net.client) == Depths{0, 4});
    CHECK(depths_of(net.server) == Depths{4, 0});

    posted(net.b.post_receive(100)); // On iWARP the initiator must send first.
    posted(net.a.post_send(101));
    net.succeeds(net.b, 100, Opcode::receive);
    Registered remote{net.a, pattern(3200), Access::remote_read};
    Registered sink{net.b, Data(3200)};
    for (std::size_t i = 0; i < 32; ++i)
        posted(net.b.post_read(i, sink.part(i * 100, 100), remote.region.remote() + i * 100));
    for (std::size_t i = 0; i < 32; ++i) net.succeeds(net.b, i, Opcode::read);
    CHECK(same(sink.bytes, remote.bytes));
}

TEST_CASE("an acceptor that wants no reads gets a connection for sends", "[scenario-2]")
{
    DataBench net;
    posted(net.b.post_receive(1));
    connect(net, {1, 1}, {0, 0});
    posted(net.a.post_send(2));
    net.succeeds(net.b, 1, Opcode::receive);
    CHECK_THAT(net.b.post_read(3, {}, {}).message(), mentions("init_depth is 0"));
    // iWARP's drivers serve as many reads as the request asks for.
    if (net.has_rtu()) CHECK(net.a.post_read(4, {}, {}) == Errc::no_read_depth);
}

TEST_CASE("a failed transfer and then the peer's disconnect are one ending", "[scenario-9]")
{
    DataBench net;
    net.connect();
    Registered sink{net.a, Data(8)};
    const Outcome<> watched;
    net.client.async_wait_disconnect(watched);
    posted(net.a.post_read(1, sink.all(), {8, RemoteKey{0x1234}}));
    const Completion failed = net.next(net.a);
    REQUIRE(failed.status != Status::success);

    for (Connector* side : {&net.server, &net.client, &net.server})
        CHECK(net.await([&](auto done) { side->async_disconnect(done); }) == error_code{});
    net.await(watched);
    if (!net.is_acknowledged()) return; // The refusal shows only as a disconnect.
    CHECK(watched.error() == Errc::qp_failed);
    CHECK_THAT(net.client.failure().message, mentions(error_code{failed.status}.message()));
}

TEST_CASE("a connect is cancelled with the reply in flight", "[scenario-10]")
{
    Bench net;
    net.send_request();
    net.server.async_accept({}, net.accepted);
    net.client.cancel();
    CHECK(net.await(net.requested) == aborted);
    const error_code error = net.await(net.accepted);
    if (net.has_rtu()) CHECK((error == Errc::peer_gave_up || error == Errc::rejected));
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

TEST_CASE("a connect is cancelled while its name is looked up", "[scenario-10]")
{
    Bench net;
    net.client.async_connect("slow.test:1", {}, net.requested);
    net.io.run_for(50ms);
    net.client.cancel();
    CHECK(net.await(net.requested) == aborted);
    net.listener.close();
    CHECK(net.runs_out_of_work());
    name_server.release();
}

TEST_CASE("one who looks at the disconnect first still finds every message", "[scenario-12]")
{
    DataBench net;
    for (std::uint64_t i = 0; i < 100; ++i) posted(net.b.post_receive(i));
    net.connect();
    for (std::uint64_t i = 0; i < 100; ++i) posted(net.a.post_send(i));
    for (std::uint64_t i = 0; i < 100; ++i) net.succeeds(net.a, i, Opcode::send);
    net.client.async_disconnect(Outcome<>{});
    CHECK(net.await([&](auto done) { net.server.async_wait_disconnect(done); }) == error_code{});
    CHECK(net.b.completions().size() == 100);
    for (std::uint64_t i = 0; i < 100; ++i) net.succeeds(net.b, i, Opcode::receive);
}

TEST_CASE("a connect that gets nowhere ends at its deadline, and holds up no other",
          "[scenario-14]")
{
    const bool by_name = GENERATE(false, true);
    DataBench net;
    net.connect();
    const Listener deaf{net.executor, test_address()};
    Connector waiting{net.executor, with([](Options& options) { options.timeout = 200ms; })};
    const Outcome<> outcome;
    waiting.async_connect(by_name ? "slow.test:1" : deaf.local_address().to_string(), {}, outcome);

    // The lookup blocks throughout. If it ran on this thread, the loop would never end.
    while (!outcome.done())
        REQUIRE(net.await([&](auto done) { net.a.async_read({}, {}, {}, done); }) == error_code{});
    CHECK(outcome.error() == Errc::timed_out);
    CHECK_THAT(waiting.failure().message, mentions("timed out"));
    if (by_name) name_server.release();
}

TEST_CASE("32 clients get past a backlog of 4 and a slow acceptor", "[rdmacm][scenario-15]")
{
    Bench net{with([](Options& options) { options.backlog = 4; })};
    std::vector<Connector> connectors;
    const std::array<Outcome<>, 32> connected;
    for (const Outcome<>& outcome : connected)
        connectors.emplace_back(net.executor).async_connect(net.address, {}, outcome);
    net.io.run_for(500ms);

    // Those that wait are handed over at once.
    const std::array<Outcome<Connector>, 32> waiting;
    for (const auto& call : waiting) net.listener.async_get_request(call);
    net.listener.cancel();
    std::size_t found = 0;
    for (const auto& call : waiting) {
        if (net.await(call)) continue;
        ++found;
        connectors.emplace_back(std::move(call.value())).async_accept({}, Outcome<>{});
    }
    CHECK(found < 32); // The kernel lets others in while we collect.

    std::function<void(error_code, Connector)> accept = [&](error_code error, Connector request) {
        if (error) return;
        connectors.emplace_back(std::move(request)).async_accept({}, Outcome<>{});
        net.listener.async_get_request(accept);
    };
    net.listener.async_get_request(accept);
    for (const Outcome<>& outcome : connected) {
        const error_code error = net.await(outcome);
        INFO(error.message());
        CHECK((!error || (!net.info.has_rtu && error == std::errc::connection_refused)));
    }
}

TEST_CASE("a reject says whether it came in time, and is counted by its reason", "[rdmacm]")
{
    Bench net;
    net.send_request();
    CHECK(net.server.reject());
    CHECK(net.await(net.requested) == Errc::rejected);
    const Counters counters = net.adapter.counters();
    const std::map<cep::RejectReason, std::uint64_t> one{{cep::RejectReason::consumer, 1}};
    CHECK(counters.rejects_sent == one);
    CHECK(counters.rejects_received == one);
    CHECK(counters.by_name().back() ==
          std::pair{std::string{"rejects_received.28"}, std::uint64_t{1}});
    if (!net.has_rtu()) return; // iWARP cannot recall a request.

    net.client = Connector{net.executor};
    net.send_request();
    net.client.close();
    net.io.run_for(200ms);
    CHECK(!net.server.reject());
    CHECK(net.server.failure().code == Errc::peer_gave_up);
}

TEST_CASE("the trace shows the path, both QP numbers, and why a connection failed")
{
    DataBench net;
    std::string trace;
    set_tracer(net.executor, [&](const TraceEvent& event) { trace += event.rung.text + "\n"; });
    net.client = Connector{net.executor, with([](Options& options) { options.tos = 96; })};
    net.connect();
    net.client = Connector{net.executor};
    net.send_request();
    net.server.reject();
    net.await(net.requested);
    set_tracer(net.executor, {});

    const auto hex = [](const QueuePair& qp) {
        std::array<char, 16> text{};
        std::snprintf(text.data(), text.size(), "0x%06x", static_cast<unsigned>(qp.number()));
        return std::string{text.data()};
    };
    CHECK_THAT(trace, mentions(net.info.device));
    CHECK_THAT(trace, mentions("active on " + net.info.interface));
    CHECK_THAT(trace, mentions(net.client.failure().message));
    CHECK_THAT(trace, mentions("path: QP " + hex(net.a)));
    if (!net.has_rtu()) return;

    CHECK_THAT(trace, mentions(hex(net.a) + " to " + hex(net.b)));
    CHECK_THAT(trace, mentions("MTU " + std::to_string(net.mtu) + ", TOS 96"));
    // What the kernel gave the QP is what the adapter said that it would.
    const Gid& gid = net.info.gid;
    CHECK(gid.index.has_value() == (net.info.fabric == Fabric::rdmacm));
    const std::string entry =
        gid.index ? "GID " + std::to_string(*gid.index) + " (" + gid.type + ")" : gid.type;
    CHECK_THAT(trace, mentions(hex(net.b) + ", " + entry + ", MTU"));
}

} // namespace
} // namespace ndcm::tests
