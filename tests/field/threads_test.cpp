// Four threads on one io_context. These are for ThreadSanitizer, and only the main thread asserts.
#include "catch.hpp"

#include <ndi/context.hpp>
#include <ndi/listener.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <atomic>
#include <thread>

namespace ndcm::tests {
namespace {

namespace asio = boost::asio;
using namespace ndi;
using namespace std::chrono_literals;

constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

asio::awaitable<void> echo(Connector connector)
{
    QueuePair qp = connector.queue_pair();
    std::array<std::uint64_t, 2> slots{};
    const auto slot = [&](std::uint64_t turn) { return std::span{&slots[turn % 2], 1}; };
    if (qp.post_receive(0, slot(0))) co_return;
    co_await connector.async_accept();

    CompletionQueue queue = qp.completions();
    for (std::uint64_t turn = 0;; ++turn) {
        std::optional<Completion> done;
        while (!(done = queue.poll())) co_await queue.async_wait();
        if (done->status != Status::success || qp.post_receive(0, slot(turn + 1))) break;
        const auto [error] = co_await qp.async_send(slot(turn), {}, no_throw);
        if (error) break;
    }
    qp.flush();
}

/// An echo server whose connections each have a strand, and the threads that run it.
class Farm {
public:
    Farm()
    {
        asio::co_spawn(strand(), serve(), asio::detached);
        for (std::jthread& thread : threads_) thread = std::jthread{[this] { io.run(); }};
    }

    Farm(const Farm&) = delete;
    Farm& operator=(const Farm&) = delete;

    /// The threads end only if nothing is left open or pending.
    ~Farm()
    {
        listener.close();
        work_.reset();
    }

    Executor strand() { return asio::make_strand(io); }

    asio::io_context io;
    Listener listener{strand(), test_address()};
    Address address = listener.local_address();

private:
    static Address test_address()
    {
        const char* text = std::getenv("NDCM_TEST_ADDRESS");
        return Address::parse(text != nullptr ? text : "127.0.0.1");
    }

    asio::awaitable<void> serve()
    {
        for (;;) {
            Connector request = co_await listener.async_get_request();
            asio::co_spawn(strand(), echo(std::move(request)), asio::detached);
        }
    }

    asio::executor_work_guard<asio::io_context::executor_type> work_{io.get_executor()};
    std::array<std::jthread, 4> threads_;
};

/// How many echoes came back right.
asio::awaitable<int> call(std::string address, int connections, int rounds)
{
    int right = 0;
    for (int i = 0; i < connections; ++i) {
        Connector connector{co_await asio::this_coro::executor};
        co_await connector.async_connect(address);
        QueuePair qp = connector.queue_pair();
        CompletionQueue queue = qp.completions();
        for (std::uint64_t sent = 1; std::cmp_less_equal(sent, rounds); ++sent) {
            std::uint64_t received = 0;
            if (qp.post_receive(0, std::span{&received, 1})) co_return right;
            co_await qp.async_send(std::span{&sent, 1});
            while (!queue.poll()) co_await queue.async_wait();
            right += received == sent ? 1 : 0;
        }
        co_await connector.async_disconnect();
    }
    co_return right;
}

TEST_CASE("strands connect, move data and disconnect, while another thread looks on")
{
    std::atomic<int> traced = 0;
    Farm farm;
    if (GENERATE(false, true)) start_progress_thread(farm.strand());
    const Adapter adapter{farm.strand(), farm.address};
    const std::string by_name = farm.address.host() == "127.0.0.1"
                                    ? "localhost:" + std::to_string(farm.address.port)
                                    : farm.address.to_string();

    std::vector<std::future<int>> clients(8);
    for (std::size_t i = 0; i < clients.size(); ++i) {
        clients[i] =
            asio::co_spawn(farm.strand(), call(i == 0 ? by_name : farm.address.to_string(), 5, 10),
                           asio::use_future);
    }
    for (auto& client : clients) {
        while (client.wait_for(1ms) != std::future_status::ready) {
            set_tracer(farm.strand(), [&](const TraceEvent&) { ++traced; });
            static_cast<void>(adapter.counters());
        }
        CHECK(client.get() == 50);
    }
    CHECK(adapter.counters().established == 80);
}

TEST_CASE("a connector is cancelled, closed or destroyed from outside, whatever it is doing")
{
    std::atomic<int> endings = 0;
    constexpr int attempts = 120;
    {
        Farm farm;
        for (int i = 0; i < attempts; ++i) {
            const auto signal = std::make_shared<asio::cancellation_signal>();
            const Executor strand = farm.strand();
            Connector connector{strand};
            const auto on_end = [&endings, signal](error_code) { ++endings; };
            connector.async_connect(farm.address, {},
                                    asio::bind_cancellation_slot(signal->slot(), on_end));
            std::this_thread::sleep_for(std::chrono::microseconds{i * i % 2000});
            if (i % 4 == 0) connector.cancel();
            if (i % 4 == 1) connector.close();
            if (i % 4 == 2)
                asio::post(strand, [signal] { signal->emit(asio::cancellation_type::terminal); });
            static_cast<void>(connector.failure());
        }
    }
    CHECK(endings == attempts);
}

TEST_CASE("faults come and go, and take the device, under connections on four threads", "[roce]")
{
    Farm farm;
    REQUIRE(farm.listener.fabric() == Fabric::roce);
    set_faults(farm.strand(), {.loss = 0.02, .repeat = 0.1, .reorder = 0.1});
    std::vector<std::future<int>> clients(4);
    const auto start = [&](int rounds) {
        for (auto& client : clients)
            client = asio::co_spawn(farm.strand(), call(farm.address.to_string(), 1, rounds),
                                    asio::use_future);
    };
    start(20);
    for (auto& client : clients) CHECK(client.get() == 20);

    start(1'000'000);
    set_faults(farm.strand(), Faults::parse("removal=50ms"));
    for (auto& client : clients) CHECK_THROWS_AS(client.get(), boost::system::system_error);
}

} // namespace
} // namespace ndcm::tests
