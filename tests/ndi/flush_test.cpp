// Asynchronous requests, and what becomes of requests when a connection ends.
#include "data_bench.hpp"

#include <ndi/context.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>

#include <atomic>
#include <thread>

namespace ndcm::tests {
namespace {

TEST_CASE("asynchronous requests need no poll, and mix with posted ones")
{
    DataBench net;
    net.connect();
    const Data message = pattern(10'000);
    Data inbox(20'000);
    Data echo(message.size());
    Registered remote{net.b, Data(message.size()), everything};

    const Outcome<Completion> received;
    posted(net.b.post_receive(1));
    net.b.async_receive(inbox, received);
    posted(net.a.post_send(2));
    CHECK(net.await([&](auto done) { net.a.async_send(message, {}, done); }) == error_code{});
    CHECK(net.await([&](auto done) {
        net.a.async_write(message, remote.region.remote(), {}, done);
    }) == error_code{});
    CHECK(net.await([&](auto done) { net.a.async_read(echo, remote.region.remote(), {}, done); }) ==
          error_code{});
    REQUIRE(net.await(received) == error_code{});

    CHECK(same(std::span{inbox}.first(received.value().length), message));
    CHECK(same(echo, message));
    net.succeeds(net.b, 1, Opcode::receive);
    net.succeeds(net.a, 2, Opcode::send);
    CHECK((!net.a.completions().poll() && !net.b.completions().poll()));
}

TEST_CASE("an asynchronous request ends with the post's error, or its status")
{
    DataBench net;
    CHECK(net.await([&](auto done) { net.a.async_send({}, {}, done); }) == Errc::not_connected);
    net.connect();
    Data sink(10);
    const error_code error =
        net.await([&](auto done) { net.a.async_read(sink, {8, RemoteKey{0x1234}}, {}, done); });
    CHECK((net.can.acknowledged ? error == Status::remote_access : error.failed()));
    net.await_end();
}

TEST_CASE("cancelling a send flushes its QP")
{
    DataBench net;
    net.connect();
    asio::cancellation_signal signal;
    const Outcome<Completion> receive;
    const Outcome<> send;
    net.a.async_receive({}, receive);
    net.a.async_send({}, {}, asio::bind_cancellation_slot(signal.slot(), send));
    signal.emit(asio::cancellation_type::terminal);

    CHECK(net.await(receive) == Status::flushed);
    CHECK(receive.error() == std::errc::operation_canceled);
    // On iWARP a send completes when TCP has it, which may be before the cancel.
    const error_code sent = net.await(send);
    CHECK((sent == aborted || (!sent && !net.can.acknowledged)));
    net.await_end();
}

TEST_CASE("what was delivered before a disconnect succeeds and is reported first, and the rest is "
          "flushed",
          "[scenario-12]")
{
    DataBench net;
    std::string order;
    for (int i = 0; i < 103; ++i)
        net.b.async_receive(
            {}, [&](error_code error, const Completion&) { order += error ? 'f' : 'r'; });
    posted(net.a.post_receive(1000));
    net.connect();
    const Outcome<> ended;
    net.server.async_wait_disconnect([&](error_code error) {
        order += 'D';
        ended(error);
    });

    for (std::uint64_t i = 0; i < 100; ++i) posted(net.a.post_send(i));
    for (std::uint64_t i = 0; i < 100; ++i) net.succeeds(net.a, i, Opcode::send);
    CHECK(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
    CHECK(net.await(ended) == error_code{});
    CHECK(order == std::string(100, 'r') + "fffD");
    CHECK(net.next(net.a).status == Status::flushed);

    // Later requests are taken, and flushed too.
    posted(net.a.post_send(1001, "late", {.silent = true}));
    posted(net.a.post_receive(1002));
    CHECK(net.next(net.a).context == 1001);
    CHECK(net.next(net.a).context == 1002);
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

TEST_CASE("flushed requests can be held back until the disconnect has been seen")
{
    DataBench net;
    posted(net.b.post_receive(1));
    net.connect();
    net.b.hold_flushed(true);
    const Outcome<Completion> awaited;
    net.b.async_receive({}, awaited);
    REQUIRE(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
    CHECK(net.await(awaited) == Status::flushed);
    posted(net.b.post_receive(2));
    CHECK(!net.b.completions().poll());

    GENERATE(true, false) ? net.b.hold_flushed(false) : net.b.flush();
    for (const std::uint64_t context : {1U, 2U}) {
        const Completion completion = net.next(net.b);
        CHECK(completion.context == context);
        CHECK(completion.status == Status::flushed);
    }
}

TEST_CASE("silent requests that were delivered leave nothing behind at a disconnect")
{
    DataBench net;
    for (const std::uint64_t context : {1U, 2U, 3U}) posted(net.b.post_receive(context));
    net.connect();
    for (int i = 0; i < 3; ++i) posted(net.a.post_send(0, {}, {.silent = true}));
    for (const std::uint64_t context : {1U, 2U, 3U}) net.succeeds(net.b, context, Opcode::receive);
    CHECK(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
    CHECK(!net.a.completions().poll());
}

TEST_CASE("the acceptor can answer a message before its accept has ended", "[scenario-11]")
{
    DataBench net;
    net.client.attach(net.a);
    net.send_request();
    net.server.attach(net.b);
    posted(net.a.post_receive(1));
    net.b.async_receive({}, [&](error_code error, const Completion&) {
        posted(error ? error : net.b.post_send(2));
    });
    net.send_reply();
    net.client.async_complete(Outcome<>{});
    posted(net.a.post_send(3, {}, {.silent = true}));
    net.succeeds(net.a, 1, Opcode::receive);
    CHECK(net.await(net.accepted) == error_code{});
}

TEST_CASE("the receives of a QP that never connects end with it, or with its connector")
{
    DataBench net;
    const Outcome<Completion> dropped;
    QueuePair{net.adapter}.async_receive({}, dropped);
    CHECK(net.await(dropped) == Status::flushed);

    const Outcome<Completion> rejected;
    net.send_request();
    net.server.queue_pair().async_receive({}, rejected);
    net.server.reject();
    CHECK(net.await(rejected) == Status::flushed);
}

TEST_CASE("threads post and poll with nobody running the context")
{
    DataBench net;
    net.connect();
    constexpr std::uint64_t count = 100;
    std::array<std::uint64_t, count> inbox{};
    for (std::uint64_t i = 0; i < count; ++i)
        posted(net.b.post_receive(i, std::span{&inbox[i], 1}));

    std::atomic<int> refused = 0;
    const auto send_half = [&](std::uint64_t first) {
        for (std::uint64_t value = first; value < count; value += 2)
            refused +=
                net.a.post_send(0, std::span{&value, 1}, {.silent = true, .inline_data = true}) ? 1
                                                                                                : 0;
    };
    {
        const std::jthread even{send_half, 0};
        const std::jthread odd{send_half, 1};
        CompletionQueue queue = net.b.completions();
        const auto limit = std::chrono::steady_clock::now() + 60s;
        for (std::uint64_t seen = 0; seen < count && std::chrono::steady_clock::now() < limit;)
            seen += queue.poll() ? 1U : 0U;
    }
    CHECK(refused == 0);
    std::ranges::sort(inbox);
    CHECK((std::ranges::adjacent_find(inbox) == inbox.end() && inbox.back() == count - 1));
}

TEST_CASE("with a progress thread a write lands while the application only watches its last byte")
{
    DataBench net;
    start_progress_thread(net.executor);
    net.connect();
    Data message = pattern(200'000);
    message.back() = std::byte{1};
    Registered remote{net.b, Data(message.size()), everything};
    posted(net.a.post_write(1, message, remote.region.remote()));

    const auto limit = std::chrono::steady_clock::now() + 60s;
    while (std::atomic_ref{remote.bytes.back()}.load() == std::byte{} &&
           std::chrono::steady_clock::now() < limit)
        std::this_thread::yield();
    CHECK(remote.bytes.back() == std::byte{1});
    net.succeeds(net.a, 1, Opcode::write);
    CHECK(same(remote.bytes, message));
}

} // namespace
} // namespace ndcm::tests
