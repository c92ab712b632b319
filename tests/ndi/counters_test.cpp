// A QP's counters, and their sums in the context's.
#include "data_bench.hpp"

namespace ndcm::tests {
namespace {

using NamedCounts = std::vector<std::pair<std::string, std::uint64_t>>;

NamedCounts counts(const QpCounters& counters)
{
    return counters.by_name();
}

TEST_CASE("a QP counts its bytes and completions, however they were asked for")
{
    DataBench net;
    Registered target{net.b, Data(1000),
                      net.can.atomics ? everything | Access::remote_atomic : everything};
    Registered local{net.a, Data(1000)};
    const RemoteAddress remote = target.region.remote();
    Data inbox(50);
    for (const std::uint64_t context : {1U, 2U}) posted(net.b.post_receive(context, inbox));
    net.connect();
    CHECK(counts(net.a.counters()) == counts({}));

    posted(net.a.post_send(1, local.part(0, 3)));
    posted(net.a.post_write(2, local.part(0, 40), remote, {.silent = true}));
    if (net.can.atomics) posted(net.a.post_fetch_add(3, remote, 1));
    REQUIRE(net.await([&](auto done) { net.a.async_read(local.part(0, 500), remote, {}, done); }) ==
            error_code{});
    net.succeeds(net.b, 1, Opcode::receive);

    const std::uint64_t atomics = net.can.atomics ? 1 : 0;
    const QpCounters of_a{43, 500 + 8 * atomics, 3 + atomics};
    CHECK(counts(net.a.counters()) == counts(of_a));
    CHECK(counts(net.client.counters()) == counts(of_a));
    CHECK(counts(net.b.counters()) == counts({.bytes_received = 3, .successful_completions = 1}));
    QpCounters sum{43, 503 + 8 * atomics, 4 + atomics};
    for (int twice = 0; twice < 2; ++twice) CHECK(counts(net.adapter.counters()) == counts(sum));

    // On iWARP this posts a read of ndcm's own, which does not count.
    REQUIRE(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
    net.await_end();
    CHECK(net.b.counters().flushed_completions == 1);

    // The sums outlive the QPs.
    net.client = {};
    net.server = {};
    net.a = net.b = QueuePair{net.adapter};
    sum.flushed_completions = 1;
    CHECK(counts(net.adapter.counters()) == counts(sum));
}

TEST_CASE("a request that fails counts apart from those that it flushes, and moves no bytes")
{
    DataBench net;
    Data small(4);
    for (const std::uint64_t context : {1U, 2U, 3U}) posted(net.b.post_receive(context, small));
    net.connect();
    posted(net.a.post_send(1, "too long"));
    net.await_end();
    CHECK(counts(net.b.counters()) == counts({.failed_completions = 1, .flushed_completions = 2}));
    CHECK(net.adapter.counters().failed_completions == (net.is_acknowledged() ? 2U : 1U));
}

TEST_CASE("open_connections follows each end, however it ends")
{
    DataBench net;
    const auto open = [&] { return net.adapter.counters().open_connections; };
    net.send_request();
    CHECK(open() == 0);
    net.server.reject();
    CHECK(net.await(net.requested) == Errc::rejected);
    CHECK(open() == 0);

    net.client = Connector{net.executor};
    net.connect();
    CHECK(open() == 2);
    const int ending = GENERATE(0, 1, 2, 3);
    if (ending == 0) net.client.async_disconnect(Outcome<>{});
    if (ending == 1) net.client.close();
    if (ending == 2) net.client = Connector{net.executor};
    if (ending == 3) net.a.flush();
    net.run_until([&] { return open() == 0; });

    net.client = {};
    net.server = {};
    CHECK(open() == 0);
    CHECK(net.adapter.counters().established == 2);
}

} // namespace
} // namespace ndcm::tests
