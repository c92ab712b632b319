// until() and with_timeout(), and results that come as the timer wins.
#include "two_hosts.hpp"

#include <ndi/timeout.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>

namespace ndcm::tests {
namespace {

asio::awaitable<void> sleep_for(cep::Duration time)
{
    Timer timer{co_await asio::this_coro::executor, time};
    co_await timer.async_wait();
}

TEST_CASE_METHOD(TwoHosts, "a timeout gives the result, or nothing once its time has passed")
{
    establish();
    lap();
    QueuePair qp = client().queue_pair();
    std::string inbox(5, ' ');
    CHECK(!net.run(active, with_timeout(2s, qp.async_receive(inbox))));
    CHECK(lap() == 2s);

    posted(server().queue_pair().post_send(0, "hello"));
    CHECK(net.run(active, with_timeout(2s, qp.async_receive(inbox))).value().length == 5);
    CHECK(inbox == "hello");
    CHECK(lap() == hop);

    CHECK(net.run(active, with_timeout(2s, sleep_for(1s))));
    CHECK(!net.run(active, with_timeout(2s, sleep_for(3s))));
    CHECK(lap() == 3s);
}

TEST_CASE_METHOD(TwoHosts, "a timeout throws a failure at once, with its cause")
{
    establish();
    net.after(1s, [&] { passive.kill(); });
    QueuePair qp = client().queue_pair();
    const Failure failure =
        thrown_by([&] { net.run(active, with_timeout(1h, qp.async_receive())); });
    CHECK(failure.code == Status::flushed);
    CHECK_THAT(failure.message, mentions(address.to_string()));
    CHECK(net.elapsed() < 10s);
}

TEST_CASE_METHOD(TwoHosts, "a timeout hides only the cancellation that it has caused")
{
    using asio::experimental::awaitable_operators::operator&&;
    CHECK(!net.run(active, with_timeout(1s, sleep_for(1h) && sleep_for(1h))));

    const auto fails_to_clean_up = []() -> asio::awaitable<void> {
        try {
            co_await sleep_for(1h);
        } catch (const Error&) {
            throw std::logic_error{"the clean-up"};
        }
    };
    CHECK_THROWS_AS(net.run(active, with_timeout(1s, fails_to_clean_up())), std::logic_error);

    // The inner one must not take the outer one's cancellation for its own timeout.
    CHECK(!net.run(active, with_timeout(1s, with_timeout(1h, sleep_for(1h)))).has_value());
}

TEST_CASE_METHOD(TwoHosts, "one timer stops several tasks when it is set anew")
{
    Timer stop{active.executor(), 1h};
    int stopped = 0;
    for (int i = 0; i < 3; ++i) {
        asio::co_spawn(
            active.executor(), until(stop, sleep_for(1h)),
            [&](const std::exception_ptr& error, bool ended) { stopped += !error && !ended; });
    }
    net.after(1s, [&] { stop.expires_after({}); });
    net.run_for(1s);
    CHECK(stopped == 3);
    CHECK(!net.run(active, until(stop, sleep_for(1h))));
}

TEST_CASE_METHOD(TwoHosts, "a timer of another context cancels a task on the task's own")
{
    const Executor own = active.executor();
    std::optional<bool> was_on_own;
    const auto task = [&]() -> asio::awaitable<void> {
        asio::cancellation_slot slot = (co_await asio::this_coro::cancellation_state).slot();
        slot.assign([&](asio::cancellation_type) {
            was_on_own = own.target<asio::io_context::executor_type>()->running_in_this_thread();
        });
        Timer pause{own, 2s};
        co_await pause.async_wait(
            asio::bind_cancellation_slot(asio::cancellation_slot{}, asio::use_awaitable));
    };
    CHECK(net.run(active, until(Timer{active.executor(1), 1s}, task())));
    CHECK(was_on_own == true);
}

TEST_CASE_METHOD(TwoHosts, "a message that comes as its timeout expires is never lost")
{
    establish();
    QueuePair qp = client().queue_pair();
    std::string inbox(5, ' ');
    posted(server().queue_pair().post_send(0, "hello"));
    const cep::Duration time = GENERATE(0ns, hop - 1ns, +hop, hop + 1ns);
    auto message = net.run(active, with_timeout(time, qp.async_receive(inbox)));
    if (!message) message = net.run(active, with_timeout(1s, qp.async_receive(inbox)));
    CHECK(message.value().length == 5);
    CHECK(inbox == "hello");
}

TEST_CASE_METHOD(TwoHosts, "a request that is cancelled just before its handler goes to the next")
{
    enum class Then : std::uint8_t { ask_again, ask_for_a_worker, close };
    const Then then = GENERATE(Then::ask_again, Then::ask_for_a_worker, Then::close);
    const Executor taker = passive.executor(GENERATE(0U, 1U));
    const Outcome<> connected = connect();
    net.run_for(1ms);

    asio::cancellation_signal signal;
    const Outcome<Connector> late;
    listener.async_get_request(taker, asio::bind_cancellation_slot(signal.slot(), late));
    signal.emit(asio::cancellation_type::terminal);
    CHECK(await(late) == aborted);

    if (then == Then::close) {
        listener.close();
        CHECK(await(connected) == Errc::rejected);
        return;
    }
    const Outcome<Connector> next;
    listener.async_get_request(passive.executor(then == Then::ask_again ? 0 : 2), next);
    REQUIRE(await(next) == error_code{});
    next.value().async_accept({}, Outcome<>{});
    CHECK(await(connected) == error_code{});
}

TEST_CASE_METHOD(TwoHosts, "a request that its listener can no longer take back is delivered")
{
    connect();
    net.run_for(1ms);
    asio::cancellation_signal signal;
    const Outcome<Connector> late;
    listener.async_get_request(asio::bind_cancellation_slot(signal.slot(), late));
    listener = Listener{passive.executor(), passive.address()};
    signal.emit(asio::cancellation_type::terminal);
    REQUIRE(await(late) == error_code{});
    CHECK(late.value().state() == cep::State::req_rcvd);
}

TEST_CASE_METHOD(TwoHosts, "a cancelled receive's size still limits its message, and is named")
{
    establish();
    QueuePair qp = client().queue_pair();
    std::string inbox(100, ' ');
    CHECK(!net.run(active, with_timeout(1s, qp.async_receive(std::span{inbox}.first(4)))));
    posted(server().queue_pair().post_send(0, "hello"));
    const Failure failure =
        thrown_by([&] { net.run(active, with_timeout(1s, qp.async_receive(inbox))); });
    CHECK(failure.code == Status::local_length);
    CHECK_THAT(failure.message, mentions("the cancelled receive of 4 bytes"));
}

TEST_CASE_METHOD(TwoHosts, "a task that waits on an object of an earlier process is told so")
{
    Timer stale{active.executor(), 1s};
    active.restart();
    const Failure failure =
        thrown_by([&] { net.run(active, stale.async_wait(asio::use_awaitable)); });
    CHECK_THAT(failure.message, mentions("that host has restarted"));
}

} // namespace
} // namespace ndcm::tests
