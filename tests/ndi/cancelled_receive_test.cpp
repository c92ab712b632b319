// Giving up on an awaited receive keeps the connection, and loses no message.
#include "data_bench.hpp"

#include <ndi/timer.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/post.hpp>

namespace ndcm::tests {
namespace {

/// `a` sends, and `b` gives up on its receives.
class CancelBench : public DataBench {
public:
    CancelBench() { connect(); }

    Outcome<Completion> start_receive(const Sinks& buffers)
    {
        const Outcome<Completion> outcome;
        b.async_receive(buffers, asio::bind_cancellation_slot(signal.slot(), outcome));
        return outcome;
    }

    void cancel(const Outcome<Completion>& outcome)
    {
        signal.emit(asio::cancellation_type::terminal);
        REQUIRE(await(outcome) == aborted);
    }

    void give_up_on(const Sinks& buffers) { cancel(start_receive(buffers)); }

    /// Returns once `b` has the message. No handler runs meanwhile.
    void deliver(cep::Bytes bytes, const PostOptions& options = {})
    {
        const std::uint64_t before = b.counters().successful_completions;
        posted(a.post_send(1, bytes, options));
        const auto limit = std::chrono::steady_clock::now() + 30s;
        bool is_sent = false;
        while (!is_sent || b.counters().successful_completions == before) {
            is_sent = is_sent || a.completions().poll();
            if (b.completions().poll()) FAIL("an awaited receive has left a completion");
            if (std::chrono::steady_clock::now() > limit) FAIL("the message has not arrived");
        }
    }

    /// Checks that the next receive, into memory of its own, gets `expected`.
    void check_next_is(cep::Bytes expected)
    {
        Data inbox = untouched(message.size());
        const Outcome<Completion> received = start_receive(inbox);
        REQUIRE(await(received) == error_code{});
        CHECK(same(std::span{inbox}.first(received.value().length), expected));
    }

    asio::cancellation_signal signal;
    const Data message = pattern(9000);
};

TEST_CASE("a cancelled receive's unregistered buffer is free at once, and its message is kept")
{
    CancelBench net;
    Data first = untouched(net.message.size());
    net.give_up_on(first);
    CHECK(net.server.is_connected());

    const bool arrives_first = GENERATE(true, false);
    if (arrives_first) net.deliver(net.message);
    Data second = untouched(net.message.size());
    const Outcome<Completion> received = net.start_receive(second);
    if (!arrives_first) net.deliver(net.message);
    REQUIRE(net.await(received) == error_code{});
    CHECK(received.value().length == net.message.size());
    CHECK(same(second, net.message));
    CHECK(same(first, untouched(first.size())));
}

TEST_CASE("a posted receive resumes a cancelled one, with its own context")
{
    CancelBench net;
    Data inbox = untouched(100);
    net.give_up_on(inbox);
    const Data message = pattern(60);
    const std::optional<std::uint32_t> number =
        net.can.immediate_data ? std::optional{77U} : std::nullopt;

    const bool arrives_first = GENERATE(true, false);
    if (arrives_first) net.deliver(message, {.immediate = number});
    posted(net.b.post_receive(5, inbox));
    if (!arrives_first) posted(net.a.post_send(1, message, {.immediate = number}));
    const Completion received = net.succeeds(net.b, 5, Opcode::receive);
    CHECK(received.length == 60);
    CHECK(received.immediate == number);
    CHECK(same(std::span{inbox}.first(60), message));
    CHECK(same(std::span{inbox}.last(40), untouched(40)));
}

TEST_CASE("a cancelled receive is resumed into any buffers, even ones that overlap its own")
{
    CancelBench net;
    Registered memory{net.b, untouched(400)};
    Data plain = untouched(200);
    const auto loose = [&](std::size_t offset, std::size_t size) {
        return MutableBuffer{std::span{plain}.subspan(offset, size)};
    };
    const std::vector<std::vector<MutableBuffer>> layouts{
        {memory.part(0, 200)},
        {memory.part(30, 200)},
        {memory.part(100, 100), memory.part(0, 100)},
        {memory.part(300, 10), memory.part(0, 190)},
        {loose(0, 7), memory.part(0, 150), loose(100, 43)},
        {loose(150, 50), loose(0, 150)}};
    const bool arrives_first = GENERATE(true, false);

    std::uint64_t seed = 0;
    for (const auto& first : layouts) {
        for (const auto& second : layouts) {
            const Data message = pattern(200, ++seed);
            net.give_up_on(first);
            if (arrives_first) net.deliver(message);
            const Outcome<Completion> received = net.start_receive(second);
            if (!arrives_first) net.deliver(message);
            REQUIRE(net.await(received) == error_code{});

            Data found;
            for (const MutableBuffer& part : second)
                found.insert(found.end(), part.bytes.begin(), part.bytes.end());
            CAPTURE(seed);
            CHECK(same(found, message));
        }
    }
}

TEST_CASE("a receive may be cancelled more often than the queue is deep")
{
    CancelBench net;
    for (std::size_t i = 0; i < 2 * default_queue_depth; ++i) {
        Data inbox(net.message.size());
        net.give_up_on(inbox);
    }
    net.deliver(net.message);
    net.check_next_is(net.message);
}

TEST_CASE("cancelled receives are resumed in the order of their messages")
{
    CancelBench net;
    std::array<asio::cancellation_signal, 3> signals;
    const std::array<Outcome<Completion>, 3> outcomes{};
    std::array<Data, 3> inboxes{Data(10), Data(10), Data(10)};
    for (std::size_t i = 0; i < 3; ++i) {
        net.b.async_receive(inboxes.at(i),
                            asio::bind_cancellation_slot(signals.at(i).slot(), outcomes.at(i)));
    }
    for (const std::size_t i : {1U, 2U, 0U}) {
        signals.at(i).emit(asio::cancellation_type::terminal);
        REQUIRE(net.await(outcomes.at(i)) == aborted);
    }
    for (const std::uint64_t seed : {1U, 2U, 3U}) net.deliver(pattern(10, seed));
    for (const std::uint64_t seed : {1U, 2U, 3U}) net.check_next_is(pattern(10, seed));
}

TEST_CASE("a receive that may be too small for a cancelled one's message is refused")
{
    CancelBench net;
    Data large(100);
    Data small(50);
    net.give_up_on(large);
    CHECK(net.b.post_receive(1, small) == Errc::receive_too_small);
    CHECK(net.await(net.start_receive(small)) == Errc::receive_too_small);

    // Once the message is there, its own length counts.
    net.deliver(pattern(50));
    CHECK(net.b.post_receive(1, std::span{small}.first(49)) == Errc::receive_too_small);
    posted(net.b.post_receive(2, small));
    net.succeeds(net.b, 2, Opcode::receive);
    CHECK(same(small, pattern(50)));
}

TEST_CASE("a receive that is cancelled between its message and its handler keeps the message")
{
    CancelBench net;
    Registered memory{net.b, untouched(net.message.size())};
    const MutableBuffer inbox = GENERATE(true, false) ? memory.all() : MutableBuffer{memory.bytes};
    const Outcome<Completion> received = net.start_receive(inbox);
    net.deliver(net.message);
    net.cancel(received);
    std::ranges::fill(memory.bytes, std::byte{});

    // The same again, for the receive that resumes it.
    net.give_up_on(inbox);
    std::ranges::fill(memory.bytes, std::byte{});
    net.check_next_is(net.message);
}

TEST_CASE("a cancellation after the handler has run brings no message twice")
{
    CancelBench net;
    net.b.set_context(3);
    Data inbox(10);
    const Outcome<Completion> received = net.start_receive(inbox);
    net.deliver(pattern(10, 1));
    REQUIRE(net.await(received) == error_code{});
    CHECK(received.value().qp_context == 3);
    net.signal.emit(asio::cancellation_type::terminal);

    const Outcome<Completion> next = net.start_receive(inbox);
    net.deliver(pattern(10, 2));
    REQUIRE(net.await(next) == error_code{});
    CHECK(same(inbox, pattern(10, 2)));
}

TEST_CASE("a cancelled receive's message outlives the connection, and its registered buffer")
{
    CancelBench net;
    Registered memory{net.b, untouched(net.message.size())};
    net.give_up_on(memory.all());
    net.deliver(net.message);
    net.b.flush();
    std::ranges::fill(memory.bytes, std::byte{});
    net.check_next_is(net.message);
    CHECK(net.await(net.start_receive({})) == Status::flushed);
}

TEST_CASE("the receive that resumes a cancelled one learns how that failed")
{
    CancelBench net;
    Data inbox(10);
    net.give_up_on(inbox);
    const bool is_too_long = GENERATE(true, false);
    if (is_too_long) {
        posted(net.a.post_send(1, net.message));
    } else {
        net.client.close();
    }
    net.run_until([&] { return !net.server.is_connected(); });
    CHECK(!net.b.completions().poll());
    const error_code error = net.await(net.start_receive(inbox));
    CHECK(error == (is_too_long ? Status::local_length : Status::flushed));
}

TEST_CASE("a cancelled receive does not keep the context running")
{
    CancelBench net;
    net.give_up_on({});
    net.client.close();
    net.server.close();
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

/// Whether the message came before `timer` expired.
asio::awaitable<bool> receive_in_time(QueuePair qp, Data& inbox, Timer timer)
{
    using namespace asio::experimental::awaitable_operators;
    const auto winner = co_await (qp.async_receive(inbox, asio::use_awaitable) ||
                                  timer.async_wait(asio::use_awaitable));
    co_return winner.index() == 0;
}

TEST_CASE("in a receive || a timer, the timer may win although the message has arrived")
{
    CancelBench net;
    Data inbox(net.message.size());
    const auto race = [&](cep::Duration limit, const std::function<void()>& meanwhile) {
        std::optional<bool> in_time;
        asio::co_spawn(net.io, receive_in_time(net.b, inbox, Timer{net.executor, limit}),
                       [&](const std::exception_ptr& thrown, bool result) {
                           CHECK(!thrown);
                           in_time = result;
                       });
        asio::post(net.io, meanwhile);
        net.run_until([&] { return in_time.has_value(); });
        return *in_time;
    };
    CHECK(!race(1ms, [] {}));

    // The timer has expired, so its handler is queued before the message comes.
    bool had_message = false;
    CHECK(!race(0ms, [&] {
        net.deliver(net.message);
        had_message = same(inbox, net.message);
    }));
    CHECK(had_message);

    std::ranges::fill(inbox, std::byte{});
    CHECK(race(1h, [] {}));
    CHECK(same(inbox, net.message));
    CHECK(net.server.is_connected());
}

} // namespace
} // namespace ndcm::tests
