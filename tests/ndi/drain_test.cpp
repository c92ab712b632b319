// QueuePair::async_drain()
#include "data_bench.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>

namespace ndcm::tests {
namespace {

error_code drain(DataBench& net)
{
    return net.await([&](auto done) { net.a.async_drain(done); });
}

TEST_CASE("a drain with nothing to wait for succeeds, and waits for no receive")
{
    DataBench net;
    CHECK(drain(net) == error_code{});
    posted(net.a.post_receive(1));
    net.connect();
    CHECK(drain(net) == error_code{});
    net.a.flush();
    CHECK(drain(net) == error_code{});
}

TEST_CASE("after a drain, a disconnect overtakes no message, even a silent one")
{
    DataBench net;
    constexpr std::size_t count = 20;
    const Data message = pattern(20'000);
    std::vector<Data> inboxes(count, Data(message.size()));
    for (std::size_t i = 0; i < count; ++i) posted(net.b.post_receive(i, inboxes[i]));
    net.connect();
    for (std::size_t i = 0; i < count; ++i) posted(net.a.post_send(i, message, {.silent = i != 3}));

    REQUIRE(drain(net) == error_code{});
    CHECK(net.a.counters().successful_completions == count);
    REQUIRE(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
    for (std::size_t i = 0; i < count; ++i) {
        net.succeeds(net.b, i, Opcode::receive);
        CHECK(same(inboxes[i], message));
    }
    net.succeeds(net.a, 3, Opcode::send); // The drain has left it in the queue.
    CHECK(!net.a.completions().poll());
}

TEST_CASE("a drain waits for the requests before it only, and cancelling it changes nothing")
{
    DataBench net;
    if (!net.is_acknowledged()) return; // There, no send waits for a receive.
    net.connect();
    asio::cancellation_signal signal;
    const Outcome<> first;
    const Outcome<> cancelled;
    const Outcome<> second;
    posted(net.a.post_send(1, {}, {.silent = true}));
    net.a.async_drain(first);
    net.a.async_drain(asio::bind_cancellation_slot(signal.slot(), cancelled));
    posted(net.a.post_send(2, {}, {.silent = true}));
    net.a.async_drain(second);

    signal.emit(asio::cancellation_type::total);
    CHECK(net.await(cancelled) == aborted);
    CHECK(!first.done());
    posted(net.b.post_receive(1));
    CHECK(net.await(first) == error_code{});
    net.succeeds(net.b, 1, Opcode::receive);
    CHECK(!second.done());

    const bool is_flushed = GENERATE(false, true);
    is_flushed ? net.a.flush() : posted(net.b.post_receive(2));
    CHECK(net.await(second) == (is_flushed ? Status::flushed : Status::success));
}

TEST_CASE("a drain fails with the first request that failed, then and later")
{
    DataBench net;
    net.connect();
    Data sink(8);
    posted(net.a.post_read(1, sink, {8, RemoteKey{1}}, {.silent = true}));
    posted(net.a.post_read(2, sink, {8, RemoteKey{1}}, {.silent = true}));
    const error_code error = drain(net);
    CHECK(error == net.next(net.a).status);
    CHECK(error);
    if (net.is_acknowledged()) CHECK(error == Status::remote_access);
    CHECK(drain(net) == error);
}

} // namespace
} // namespace ndcm::tests
