// A completion queue's vector, and its descriptor. After the handshake, the context never runs.
#include "data_bench.hpp"

#include <ndi/context.hpp>

#include <fcntl.h>
#include <poll.h>

#include <thread>

namespace ndcm::tests {
namespace {

bool is_readable(CompletionQueue queue, std::chrono::milliseconds within = 0ms)
{
    pollfd input{.fd = queue.descriptor(), .events = POLLIN};
    return poll(&input, 1, static_cast<int>(within.count())) == 1;
}

/// The next completion. It polls the queue only when the descriptor says so.
Completion wait_by_descriptor(CompletionQueue queue)
{
    for (int round = 0; round < 10'000; ++round) {
        if (!is_readable(queue, 30s)) FAIL("the descriptor has not become readable");
        if (const std::optional<Completion> completion = queue.poll()) return *completion;
    }
    FAIL("the descriptor stays readable, and no completion comes");
    return {};
}

/// Whether a loop that polls the empty queue comes to rest.
bool goes_quiet(CompletionQueue queue)
{
    for (int round = 0; round < 5000; ++round) {
        if (!is_readable(queue, 20ms)) return true;
        CHECK(!queue.poll());
        std::this_thread::sleep_for(1ms); // A progress thread may be in the middle of its own poll.
    }
    return false;
}

TEST_CASE("a queue takes any of the device's completion vectors, and no other")
{
    DataBench net;
    const std::size_t vectors = net.can.completion_vectors;
    REQUIRE(vectors >= 1);
    const Failure refused = thrown_by([&] { const CompletionQueue none{net.adapter, 4, vectors}; });
    CHECK(refused.code == Errc::bad_argument);
    CHECK_THAT(refused.message, mentions("completion vector"));

    CompletionQueue last{net.adapter, 4, vectors - 1};
    net.b = QueuePair{net.adapter, {.completions = last}};
    posted(net.b.post_receive(1));
    net.connect();
    const Outcome<> woken;
    last.async_wait(Notify::any, woken);
    posted(net.a.post_send(2));
    CHECK(net.await(woken) == error_code{});
    net.succeeds(net.b, 1, Opcode::receive);
}

TEST_CASE("a descriptor reports each message, and then goes quiet")
{
    DataBench net;
    const CompletionQueue queue = net.b.completions();
    if (GENERATE(true, false)) CHECK(goes_quiet(queue)); // It may be made before the connection.
    net.connect();
    if (GENERATE(true, false)) start_progress_thread(net.executor);
    for (std::uint64_t round = 0; round < 20; ++round) {
        const Data message = pattern(round * 5000, round + 1);
        Data inbox(message.size());
        posted(net.b.post_receive(round, inbox));
        posted(net.a.post_send(round, message));
        CHECK(wait_by_descriptor(queue).context == round);
        CHECK(same(inbox, message));
        CHECK(wait_by_descriptor(net.a.completions()).status == Status::success);
    }
    CHECK(goes_quiet(queue));
    CHECK(goes_quiet(net.a.completions()));
}

TEST_CASE("a descriptor stays readable until the last completion is polled, also an earlier one")
{
    DataBench net;
    net.connect();
    for (const std::uint64_t context : {1U, 2U}) posted(net.a.post_write(context, {}, {}));
    REQUIRE(net.await([&](auto done) { net.a.async_drain(done); }) == error_code{});

    CompletionQueue queue = net.a.completions();
    for (const std::uint64_t context : {1U, 2U}) {
        CHECK(is_readable(queue));
        CHECK(queue.poll().value().context == context);
    }
    CHECK(goes_quiet(queue));
}

TEST_CASE("a descriptor reports the end of the connection")
{
    DataBench net;
    posted(net.b.post_receive(1));
    net.connect();
    CHECK(goes_quiet(net.b.completions()));
    net.client.close();
    CHECK(wait_by_descriptor(net.b.completions()).status == Status::flushed);
    CHECK(goes_quiet(net.b.completions()));
    CHECK(!net.server.is_connected());
}

TEST_CASE("a descriptor reports an overflow, and then goes quiet")
{
    DataBench net;
    const CompletionQueue queue{net.adapter, 1};
    net.a = QueuePair{net.adapter, {.completions = queue}};
    CHECK(goes_quiet(queue));
    for (const std::uint64_t context : {1U, 2U}) posted(net.a.post_receive(context));
    net.a.flush();
    CHECK(wait_by_descriptor(queue).context == 1);
    CHECK(wait_by_descriptor(queue).status == Status::queue_overflow);
    CHECK(goes_quiet(queue));
}

TEST_CASE("a descriptor's loop repeats a lost packet", "[roce]")
{
    DataBench net;
    net.connect();
    set_faults(net.executor, {.loss = 1});
    posted(net.a.post_write(1, {}, {}));
    set_faults(net.executor, {});
    CHECK(wait_by_descriptor(net.a.completions()).status == Status::success);
    CHECK(net.adapter.counters().data_retries != 0);
}

TEST_CASE("a queue has one descriptor, which closes with it and on exec")
{
    const DataBench net;
    const std::ptrdiff_t before = open_descriptors();
    {
        CompletionQueue queue{net.adapter, 1};
        const int descriptor = queue.descriptor();
        CHECK(CompletionQueue{queue}.descriptor() == descriptor);
        CHECK(fcntl(descriptor, F_GETFD) == FD_CLOEXEC);
        CHECK(open_descriptors() == before + 2);
    }
    CHECK(open_descriptors() == before);
}

} // namespace
} // namespace ndcm::tests
