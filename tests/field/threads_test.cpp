// Several threads in ndi at once. These are for ThreadSanitizer, and only the main thread asserts.
#include "catch.hpp"
#include "held_registration.hpp"

#include <ndi/context.hpp>
#include <ndi/listener.hpp>
#include <ndi/memory.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <atomic>
#include <list>
#include <thread>

namespace ndcm::tests {
namespace {

namespace asio = boost::asio;
using namespace ndi;
using namespace std::chrono_literals;

constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);

Address test_address()
{
    const char* text = std::getenv("NDCM_TEST_ADDRESS");
    return Address::parse(text != nullptr ? text : "127.0.0.1");
}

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
class EchoServer {
public:
    EchoServer()
    {
        asio::co_spawn(strand(), serve(), asio::detached);
        for (std::jthread& thread : threads_) thread = std::jthread{[this] { io.run(); }};
    }

    EchoServer(const EchoServer&) = delete;
    EchoServer& operator=(const EchoServer&) = delete;

    /// The threads end only if nothing is left open or pending.
    ~EchoServer()
    {
        listener.close();
        work_.reset();
    }

    Executor strand() { return asio::make_strand(io); }

    asio::io_context io;
    Listener listener{strand(), test_address()};
    Address address = listener.local_address();

private:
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

/// An io_context with a thread of its own, which ends once nothing is left open or pending.
class RunningContext {
public:
    RunningContext() = default;
    RunningContext(const RunningContext&) = delete;
    RunningContext& operator=(const RunningContext&) = delete;
    ~RunningContext() { work_.reset(); }

    [[nodiscard]] Adapter adapter() { return Adapter{io_.get_executor(), test_address()}; }

private:
    asio::io_context io_;
    asio::executor_work_guard<asio::io_context::executor_type> work_{io_.get_executor()};
    std::jthread thread_{[this] { io_.run(); }};
};

/// Memory for some connections, in one region.
struct Registered {
    /// What one connection sends, receives, and reads back.
    using Slots = std::array<std::uint64_t, 3>;

    Registered(const ProtectionDomain& domain, std::size_t connections)
        : slots(connections),
          region{domain, std::as_writable_bytes(std::span{slots}),
                 Access::local_write | Access::remote_read | Access::read_sink}
    {}

    std::vector<Slots> slots;
    MemoryRegion region;
};

/// Both ends of a connection on one adapter, with QPs in `domain`. It throws instead of asserting.
class Loopback {
public:
    Loopback(const Adapter& adapter, const ProtectionDomain& domain)
        : sender_{adapter, {.domain = domain}},
          receiver_{adapter, {.domain = domain}},
          active_{adapter.get_executor()}
    {
        Listener listener{adapter.get_executor(), test_address()};
        active_.attach(sender_);
        auto connected = active_.async_connect(listener.local_address(), {}, asio::use_future);
        passive_ = listener.async_get_request(asio::use_future).get();
        passive_.attach(receiver_);
        passive_.async_accept({}, asio::use_future).get();
        connected.get();
    }

    /// Sends a new number and reads it back, by posts and polls alone, in the slots at `index`.
    /// Returns whether it came back right.
    bool round_trip(Registered& memory, std::size_t index)
    {
        Registered::Slots& slots = memory.slots[index];
        const auto slot = [&](std::size_t which) {
            return MutableBuffer{std::as_writable_bytes(std::span{&slots[which], 1}),
                                 memory.region.key()};
        };
        const std::size_t received_at = index * sizeof slots + sizeof slots[0];
        ++slots[0];
        check(receiver_.post_receive(0, slot(1)));
        check(sender_.post_send(0, slot(0)));
        await(received_);
        await(sent_);
        check(sender_.post_read(0, slot(2), memory.region.remote() + received_at));
        await(sent_);
        return slots[2] == slots[0];
    }

    /// How many of `count` round trips came back right.
    int round_trips(Registered& memory, std::size_t index, int count)
    {
        int right = 0;
        for (int i = 0; i < count; ++i) right += round_trip(memory, index) ? 1 : 0;
        return right;
    }

    void disconnect() { active_.async_disconnect(asio::use_future).get(); }

private:
    static void check(const error_code& error)
    {
        if (error) throw boost::system::system_error{error};
    }

    static void await(CompletionQueue& queue)
    {
        const auto deadline = std::chrono::steady_clock::now() + 60s;
        std::optional<Completion> done;
        while (!(done = queue.poll())) {
            if (std::chrono::steady_clock::now() > deadline)
                throw std::runtime_error{"no completion"};
            std::this_thread::yield();
        }
        if (done->status != Status::success) check(done->status);
    }

    QueuePair sender_;
    QueuePair receiver_;
    CompletionQueue sent_ = sender_.completions();
    CompletionQueue received_ = receiver_.completions();
    Connector active_;
    Connector passive_;
};

TEST_CASE("strands connect, move data and disconnect, while another thread looks on")
{
    std::atomic<int> traced = 0;
    EchoServer server;
    if (GENERATE(false, true)) start_progress_thread(server.strand());
    const Adapter adapter{server.strand(), server.address};
    const std::string by_name = server.address.host() == "127.0.0.1"
                                    ? "localhost:" + std::to_string(server.address.port)
                                    : server.address.to_string();

    std::vector<std::future<int>> clients(8);
    for (std::size_t i = 0; i < clients.size(); ++i) {
        clients[i] = asio::co_spawn(server.strand(),
                                    call(i == 0 ? by_name : server.address.to_string(), 5, 10),
                                    asio::use_future);
    }
    for (auto& client : clients) {
        while (client.wait_for(1ms) != std::future_status::ready) {
            set_tracer(server.strand(), [&](const TraceEvent&) { ++traced; });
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
        EchoServer server;
        for (int i = 0; i < attempts; ++i) {
            const auto signal = std::make_shared<asio::cancellation_signal>();
            const Executor strand = server.strand();
            Connector connector{strand};
            const auto on_end = [&endings, signal](error_code) { ++endings; };
            connector.async_connect(server.address, {},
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
    EchoServer server;
    REQUIRE(server.listener.fabric() == Fabric::roce);
    set_faults(server.strand(), {.loss = 0.02, .repeat = 0.1, .reorder = 0.1});
    std::vector<std::future<int>> clients(4);
    const auto start = [&](int rounds) {
        for (auto& client : clients)
            client = asio::co_spawn(server.strand(), call(server.address.to_string(), 1, rounds),
                                    asio::use_future);
    };
    start(20);
    for (auto& client : clients) CHECK(client.get() == 20);

    start(1'000'000);
    set_faults(server.strand(), Faults::parse("removal=50ms"));
    for (auto& client : clients) CHECK_THROWS_AS(client.get(), boost::system::system_error);
}

TEST_CASE("threads post and poll on their own QPs, while another connects and registers")
{
    constexpr std::size_t threads = 3;
    constexpr int cycles = 20;
    RunningContext context;
    const Adapter adapter = context.adapter();
    const ProtectionDomain domain{adapter};
    Registered memory{domain, threads};
    std::list<Loopback> connections;
    for (std::size_t i = 0; i < threads; ++i) connections.emplace_back(adapter, domain);

    // Each goes on until the connecting is over, and gives whether every round trip was right.
    std::atomic<bool> is_over = false;
    std::vector<std::future<bool>> pollers;
    for (Loopback& connection : connections) {
        pollers.push_back(std::async(std::launch::async, [&, index = pollers.size()] {
            while (connection.round_trip(memory, index)) {
                if (is_over) return true;
            }
            return false;
        }));
    }
    std::future<int> cycled = std::async(std::launch::async, [&] {
        int right = 0;
        for (int i = 0; i < cycles; ++i) {
            Registered own{domain, 1};
            Loopback connection{adapter, domain};
            right += connection.round_trips(own, 0, 1);
            connection.disconnect();
        }
        return right;
    });
    cycled.wait();
    is_over = true;

    CHECK(cycled.get() == cycles);
    for (auto& poller : pollers) CHECK(poller.get());
}

TEST_CASE("a domain and a region of one context serve the QPs of two others")
{
    constexpr int count = 50;
    RunningContext home;
    const ProtectionDomain domain{home.adapter()};
    Registered memory{domain, 2};

    const auto use = [&](std::size_t index) {
        RunningContext own;
        return Loopback{own.adapter(), domain}.round_trips(memory, index, count);
    };
    std::future<int> first = std::async(std::launch::async, use, 0);
    std::future<int> second = std::async(std::launch::async, use, 1);
    CHECK(first.get() == count);
    CHECK(second.get() == count);
}

TEST_CASE("a domain that outlives its context serves a shared receive queue on another")
{
    const ProtectionDomain domain{RunningContext{}.adapter()};
    CHECK_THROWS_WITH(SharedReceiveQueue(domain, 4), mentions("context is gone"));

    RunningContext own;
    const Adapter adapter = own.adapter();
    SharedReceiveQueue shared{adapter, domain, 4};
    CHECK(QueuePair{adapter, {.shared_receives = shared}}.domain() == domain);
    CHECK_NOTHROW(shared.async_wait_below(1, asio::use_future).get());
}

TEST_CASE("a registration delays no post or poll in its domain")
{
    RunningContext context;
    const Adapter adapter = context.adapter();
    const ProtectionDomain domain{adapter};
    Registered memory{domain, 1};
    std::optional<Registered> late;
    Loopback connection{adapter, domain};

    HeldRegistration held{[&] { late.emplace(domain, 1); }};
    CHECK(connection.round_trips(memory, 0, 3) == 3);
    CHECK(held.release());
    CHECK(connection.round_trip(*late, 0));
}

} // namespace
} // namespace ndcm::tests
