// A listener's requests, its timers and its trace on other threads. Only the main thread asserts.
#include "catch.hpp"

#include <ndi/context.hpp>
#include <ndi/listener.hpp>
#include <ndi/timer.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <list>
#include <thread>

namespace ndcm::tests::workers {
namespace {

namespace asio = boost::asio;
using namespace ndi;
using namespace std::chrono_literals;
using asio::use_future;

Address local()
{
    const char* text = std::getenv("NDCM_TEST_ADDRESS");
    return Address::parse(text != nullptr ? text : "127.0.0.1");
}

/// A context on a thread of its own, which ends only if nothing is left open or pending.
struct Worker {
    asio::io_context io;
    Executor executor = io.get_executor();
    std::jthread thread;
    asio::executor_work_guard<asio::io_context::executor_type> work{io.get_executor()};

    Worker()
    {
        thread = std::jthread{[this] { io.run(); }};
    }
};

TEST_CASE("workers own the connections of a listener whose context is gone", "[scenario-31]")
{
    Worker clients;
    std::array<Worker, 3> workers;
    const std::string text = "one registration";
    const Adapter adapter{clients.executor, local()};
    const MemoryRegion region{ProtectionDomain::default_of(adapter), text, Access::remote_read};

    std::list<std::pair<Connector, Connector>> all;
    {
        Worker listening;
        Listener listener{listening.executor, local()};
        for (std::size_t number = 0; number < 9; ++number) {
            const Executor& executor = workers[number % workers.size()].executor;
            Connector near{clients.executor};
            auto connected =
                near.async_connect(listener.local_address(), {.data = "hello"}, use_future);
            Connector far = number % 2 == 0 ? listener.async_get_request(executor, use_future).get()
                                            : listener.async_get_request(use_future).get();
            far.move_to(executor);
            CHECK(far.peer_data_and_depths().data.text() == "hello");
            // A queue of the worker's serves it, which one of another context could not.
            const CompletionQueue queue{Adapter{executor, local()}, 8};
            far.attach(QueuePair{far.adapter(), {.completions = queue}});
            far.async_accept({}, use_future).get();
            connected.get();
            all.emplace_back(std::move(near), std::move(far));
        }
    }

    for (auto& [near, far] : all) {
        std::string read(text.size(), ' ');
        near.queue_pair().async_read(read, region.remote(), {}, use_future).get();
        CHECK(read == text);

        std::promise<bool> is_on_worker;
        const auto own = *far.get_executor().target<asio::io_context::executor_type>();
        far.queue_pair().async_receive({}, [&](error_code error, const Completion&) {
            is_on_worker.set_value(!error && own.running_in_this_thread());
        });
        near.queue_pair().async_send({}, {}, use_future).get();
        CHECK(is_on_worker.get_future().get());

        near.async_disconnect(use_future).get();
        far.async_wait_disconnect(use_future).get();
    }
    CHECK(Adapter{workers[0].executor, local()}.counters().established == 3);
}

TEST_CASE("a worker rejects a request that was moved to it")
{
    Worker listening;
    Worker worker;
    Listener listener{listening.executor, local()};
    Connector near{listening.executor};
    auto connected = near.async_connect(listener.local_address(), {}, use_future);
    CHECK(listener.async_get_request(worker.executor, use_future).get().reject("busy"));
    CHECK_THROWS_AS(connected.get(), Error);
    CHECK(near.failure().code == Errc::rejected);
    CHECK(near.peer_data_and_depths().data.text() == "busy");
}

TEST_CASE("a timer expires by the steady clock, and another thread can cancel or reset it")
{
    Worker worker;
    const cep::Time before = std::chrono::steady_clock::now();
    Timer timer{worker.executor, 5ms};
    CHECK(timer.expiry() >= before + 5ms);
    timer.async_wait(use_future).get();
    CHECK(now(worker.executor) >= timer.expiry());
    CHECK(now(worker.executor) <= std::chrono::steady_clock::now() + 1s);
    timer.async_wait(use_future).get(); // It stays expired.

    for (const auto end : {+[](Timer& t) { t.cancel(); }, +[](Timer& t) { t.expires_at({}); },
                           +[](Timer& t) { t = Timer{t.get_executor()}; }}) {
        timer.expires_after(cep::Duration::max());
        std::promise<error_code> ended;
        timer.async_wait([&](error_code error) { ended.set_value(error); });
        end(timer);
        CHECK(ended.get_future().get() == asio::error::operation_aborted);
    }
}

TEST_CASE("a tracer that blocks holds up no other thread, and may call ndcm")
{
    Worker worker;
    Listener listener{worker.executor, local()};
    Connector near{worker.executor};
    auto connected = near.async_connect(listener.local_address(), {}, use_future);
    Connector far = listener.async_get_request(use_future).get();
    far.async_accept({}, use_future).get();
    connected.get();

    std::promise<void> has_entered;
    std::promise<void> may_leave;
    std::vector<TraceEvent> events;
    std::vector<cep::State> states;
    set_tracer(
        worker.executor,
        [&](const TraceEvent& event) {
            events.push_back(event);
            states.push_back(near.state());
            if (events.size() != 1) return;
            has_entered.set_value();
            may_leave.get_future().wait();
        },
        TraceLevel::info);

    // The worker may be the thread that delivers, so this one does the context's work by polling.
    std::jthread closing{[&] { near.close(); }};
    has_entered.get_future().wait();
    CompletionQueue queue = far.queue_pair().completions();
    while (far.state() != cep::State::closed) static_cast<void>(queue.poll());
    may_leave.set_value();
    closing.join();
    set_tracer(worker.executor, {});

    REQUIRE(!events.empty());
    CHECK(events.front().code == TraceCode::closed);
    CHECK(events.front().level == TraceLevel::info);
    CHECK(states.front() == cep::State::closed);
}

} // namespace
} // namespace ndcm::tests::workers
