// Completion queues, shared receive queues, and queues that are full.
#include "data_bench.hpp"

#include <thread>

namespace ndcm::tests {
namespace {

TEST_CASE("a full queue refuses the post, and takes it once there is room")
{
    DataBench net;
    net.a = QueuePair{net.adapter, {.send_depth = 2, .receive_depth = 1, .max_buffers = 1}};
    net.connect();
    posted(net.a.post_receive(1));
    CHECK(net.a.post_receive(2) == Errc::queue_full);

    // A completion holds its place until it is polled, so the QP's own queue cannot overflow.
    posted(net.a.post_write(3, {}, {}));
    posted(net.a.post_write(4, {}, {}));
    net.io.run_for(20ms);
    CHECK(net.a.post_write(5, {}, {}) == Errc::queue_full);
    net.succeeds(net.a, 3, Opcode::write);
    posted(net.a.post_write(5, {}, {}));
    net.succeeds(net.a, 4, Opcode::write);
    net.succeeds(net.a, 5, Opcode::write);
}

// On siw, the queue that is mapped at the 145th page fails unless ndcm keeps that page.
TEST_CASE("the smallest queues can be made in any number")
{
    Bench net;
    const Adapter adapter{net.executor, test_address()};
    // Each of their queues maps one page, so together they take every offset up to 1.2 MB.
    const QueuePairOptions smallest{.send_depth = 1, .receive_depth = 1};
    std::vector<QueuePair> qps;
    for (int i = 0; i < 100; ++i) REQUIRE_NOTHROW(qps.emplace_back(adapter, smallest));
}

TEST_CASE("unpolled requests leave room in the QP's own queue for its shared receives")
{
    DataBench net;
    const SharedReceiveQueue shared{net.a.domain(), 4};
    net.a = QueuePair{net.adapter, {.shared_receives = shared, .send_depth = 4}};
    net.connect();
    for (int i = 0; i < 4; ++i) posted(net.a.post_write(0, {}, {}));
    net.io.run_for(20ms);
    CHECK(net.a.post_write(0, {}, {}) == Errc::queue_full);
}

TEST_CASE("a request or a queue that makes no sense is refused")
{
    DataBench net;
    net.connect();
    std::array<char, 1> byte{};
    CHECK(net.a.post_send(0, std::vector<ConstBuffer>(5, byte)) == Errc::too_many_buffers);
    CHECK(net.a.post_receive(0, std::vector<MutableBuffer>(100, byte)) == Errc::too_many_buffers);
    CHECK(net.a.post_read(0, byte, {}, {.inline_data = true}) == Errc::bad_argument);
    CHECK(net.a.post_write(0, {}, {}, {.solicited = true}) == Errc::bad_argument);
    CHECK(net.a.post_write(0, {}, {}, {.invalidate = RemoteKey{1}}) == Errc::bad_argument);
    CHECK(net.client.is_connected());

    const auto making = [&](const QueuePairOptions& options) {
        return thrown_by([&] { const QueuePair qp{net.adapter, options}; });
    };
    CHECK_THAT(making({.send_depth = net.can.max_depth_alone + 1}).message,
               mentions(std::to_string(net.can.max_depth_alone)));
    CHECK(making({.max_buffers = 0}).code == Errc::bad_argument);
    CHECK(making({.max_inline = net.can.max_inline + 1}).code == Errc::bad_argument);
    CHECK(!making({.max_buffers = net.can.max_buffers, .max_inline = net.can.max_inline}).code);
    const Bench elsewhere;
    CHECK(making({.completions = CompletionQueue{elsewhere.adapter, 1}}).code ==
          Errc::bad_argument);
    CHECK(thrown_by([&] { const CompletionQueue empty{net.adapter, 0}; }).code ==
          Errc::bad_argument);
}

TEST_CASE("a wait ends with the next completion, or at once if one is there")
{
    DataBench net;
    net.connect();
    CompletionQueue queue = net.b.completions();
    posted(net.b.post_receive(1));
    const Outcome<> early;
    const Outcome<> on_error;
    queue.async_wait(Notify::any, early);
    queue.async_wait(Notify::errors, on_error);
    net.io.run_for(20ms);
    CHECK(!early.done());

    posted(net.a.post_send(2));
    CHECK(net.await(early) == error_code{});
    CHECK(net.await([&](auto done) { queue.async_wait(Notify::any, done); }) == error_code{});
    CHECK(queue.poll());
    queue.cancel();
    CHECK(net.await(on_error) == aborted);
}

TEST_CASE("a wait for solicited messages sleeps through the others, and wakes for a flush")
{
    DataBench net;
    net.connect();
    CompletionQueue queue = net.b.completions();
    for (const std::uint64_t context : {1U, 2U, 3U, 4U}) posted(net.b.post_receive(context));
    const Outcome<> woken;
    queue.async_wait(Notify::solicited, woken);

    posted(net.a.post_send(5));
    net.succeeds(net.a, 5, Opcode::send);
    net.io.run_for(50ms);
    if (net.can.tells_solicited) CHECK(!woken.done());
    posted(net.a.post_send(6, {}, {.solicited = true}));
    CHECK(net.await(woken) == error_code{});
    net.succeeds(net.b, 1, Opcode::receive);
    net.succeeds(net.b, 2, Opcode::receive);

    // One that came before the wait is not missed.
    posted(net.a.post_send(7, {}, {.solicited = true}));
    net.io.run_for(50ms);
    CHECK(net.await([&](auto done) { queue.async_wait(Notify::solicited, done); }) == error_code{});
    net.succeeds(net.b, 3, Opcode::receive);

    const Outcome<> flushed;
    queue.async_wait(Notify::solicited, flushed);
    net.b.flush();
    CHECK(net.await(flushed) == error_code{});
}

TEST_CASE("an overflow is reported to polls and waits, and ends the queue's connections")
{
    DataBench net;
    CompletionQueue small{net.adapter, 2};
    net.b = QueuePair{net.adapter, {.receive_completions = small}};
    for (const std::uint64_t context : {1U, 2U, 3U}) posted(net.b.post_receive(context));
    net.connect();
    for (int i = 0; i < 3; ++i) posted(net.a.post_send(0));
    // A device's entries are counted when they are looked at, which a wait does.
    net.run_until([&] {
        return net.await([&](auto done) { small.async_wait(Notify::any, done); }).failed();
    });

    CHECK(net.await([&](auto done) { small.async_wait(Notify::errors, done); }) ==
          Status::queue_overflow);
    CHECK(net.next(small).context == 1);
    CHECK(net.next(small).context == 2);
    CHECK(net.next(small).status == Status::queue_overflow);
    CHECK(!small.poll());
    net.await_end();
    CHECK(thrown_by([&] { const QueuePair qp{net.adapter, {.completions = small}}; }).code ==
          Status::queue_overflow);
}

TEST_CASE("a completion queue is resized with its entries in it")
{
    DataBench net;
    CompletionQueue queue{net.adapter, 4};
    QueuePair qp{net.adapter, {.completions = queue, .receive_depth = 2000}};
    for (const std::uint64_t context : {0U, 1U, 2U}) posted(qp.post_receive(context));
    qp.flush(); // This needs no connection.

    CHECK(thrown_by([&] { queue.resize(2); }).code == Errc::bad_argument);
    queue.resize(3);
    const error_code grown = thrown_by([&] { queue.resize(2000); }).code;
    CHECK(grown == (net.can.resizable_completions ? error_code{} : Errc::not_supported));
    REQUIRE(queue.capacity() == (grown ? 3 : 2000));

    for (std::uint64_t context = 3; context < queue.capacity(); ++context)
        posted(qp.post_receive(context));
    std::vector<Completion> all(3000);
    all.resize(queue.poll(all));
    REQUIRE(all.size() == queue.capacity());
    CHECK(std::ranges::is_sorted(all, {}, &Completion::context));
    CHECK(all.back().status == Status::flushed);
}

TEST_CASE("connections share a receive queue and a completion queue, and outlast each other")
{
    DataBench net;
    SharedReceiveQueue shared{ProtectionDomain{net.adapter}, 3};
    const CompletionQueue queue{net.adapter, 8};
    std::array<std::array<char, 6>, 3> inboxes{};
    for (std::size_t i = 0; i < inboxes.size(); ++i) posted(shared.post_receive(i, inboxes[i]));
    CHECK(shared.post_receive(3) == Errc::queue_full);

    std::vector<Connector> clients;
    std::vector<Connector> servers;
    for (const std::uint64_t context : {100U, 200U}) {
        net.a = QueuePair{net.adapter};
        net.b = QueuePair{net.adapter,
                          {.completions = queue, .shared_receives = shared, .context = context}};
        net.connect();
        clients.push_back(std::exchange(net.client, Connector{net.executor}));
        servers.push_back(std::move(net.server));
    }
    CHECK(net.b.post_receive(0) == Errc::wrong_state);

    const auto check_message = [&](std::size_t from, std::string_view text, std::uint64_t slot) {
        posted(clients[from].queue_pair().post_send(0, text));
        const Completion completion = net.next(queue);
        CHECK(completion.status == Status::success);
        CHECK(completion.qp_context == 100 * (from + 1));
        REQUIRE(completion.context == slot);
        CHECK(std::string_view{inboxes[slot].data(), completion.length} == text);
    };
    check_message(1, "second", 0);
    check_message(0, "first", 1);
    servers[0].close();
    check_message(1, "still", 2);
    posted(shared.post_receive(0, inboxes[0]));
    check_message(1, "again", 0);
}

TEST_CASE("a QP's own completion queue grows with its shared receive queue")
{
    DataBench net;
    SharedReceiveQueue shared{net.a.domain(), 16};
    net.b = QueuePair{net.adapter, {.shared_receives = shared}};
    net.connect();
    const Failure refusal = thrown_by([&] { shared.resize(256); });
    if (!net.can.resizable_completions) {
        CHECK(refusal.code == Errc::not_supported);
        return;
    }
    REQUIRE(refusal.code == error_code{});

    // b is not polled until all its completions have arrived.
    for (std::uint64_t i = 0; i < 256; ++i) {
        posted(shared.post_receive(i));
        posted(net.a.post_send(i));
        net.succeeds(net.a, i, Opcode::send);
    }
    for (std::uint64_t i = 0; i < 256; ++i) net.succeeds(net.b, i, Opcode::receive);
    posted(net.b.post_write(256, {}, {}));
    net.succeeds(net.b, 256, Opcode::write);
    CHECK(thrown_by([&] { net.b.completions().resize(256); }).code == Errc::bad_argument);
}

TEST_CASE("awaited receives never overrun a small shared completion queue", "[rdmacm]")
{
    constexpr std::size_t many = 2100; // More than the spare room of the device's queue.
    DataBench net;
    net.a = QueuePair{net.adapter, {.send_depth = many}};
    net.b = QueuePair{net.adapter,
                      {.completions = CompletionQueue{net.adapter, 4}, .receive_depth = many}};
    net.connect();

    std::size_t received = 0;
    std::size_t refused = 0;
    std::size_t ended = 0;
    for (std::size_t count = 0; count < many; ++count) {
        net.b.async_receive({}, [&](error_code error, const Completion&) {
            ++ended;
            received += error ? 0U : 1U;
            refused += error == Errc::queue_full ? 1U : 0U;
        });
    }
    net.io.restart();
    net.io.poll();
    // A queue that cannot grow refuses the posts that it has no room for.
    CHECK((refused == 0) == net.can.resizable_completions);
    REQUIRE(refused <= many - 1023);
    // They have left the application the room that it asked for.
    QueuePair other{net.adapter, {.completions = net.b.completions()}};
    for (std::uint64_t context = 0; context < 4; ++context) posted(other.post_receive(context));

    // Nothing here collects the receives.
    const std::size_t messages = many - refused;
    for (std::size_t count = 0; count < messages; ++count) posted(net.a.post_send(count));
    const auto limit = std::chrono::steady_clock::now() + 30s;
    while (net.a.completions().size() < messages && std::chrono::steady_clock::now() < limit)
        std::this_thread::sleep_for(1ms);

    net.run_until([&] { return ended == many; });
    CHECK(received == messages);
    CHECK(net.server.is_connected());
}

} // namespace
} // namespace ndcm::tests
