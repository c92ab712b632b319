// Run only when named, as it takes the device away. The two variables hold shell commands.
#include "data_bench.hpp"

#include <ndi/adapter_monitor.hpp>

#include <future>

namespace ndcm::tests {
namespace {

int run_command(const char* variable)
{
    const char* command = std::getenv(variable);
    return command == nullptr ? -1 : std::system(command);
}

TEST_CASE("device removal fails what pends and frees the device, which can be used once it is back",
          "[.removal]")
{
    Bench net;
    net.establish();
    QueuePair qp = net.client.queue_pair();
    Registered memory{qp, Data(5000)};
    const Outcome<Completion> receive;
    qp.async_receive(memory.bytes, receive);
    posted(qp.post_receive(1, memory.all()));
    const Listener deaf{net.executor, test_address()};
    Connector connecting{net.executor};

    AdapterMonitor monitor{net.adapter};
    const Outcome<AdapterEvent> event;
    monitor.async_next(event);
    const Outcome<> connect;
    const Outcome<> wait;
    const Outcome<Connector> request;
    connecting.async_connect(deaf.local_address(), {}, connect);
    net.client.async_wait_disconnect(wait);
    net.listener.async_get_request(request);
    net.io.run_for(200ms);

    // The command returns only once every user has closed the device, though our handles still
    // exist.
    auto removal = std::async(std::launch::async, run_command, "NDCM_TEST_REMOVE_DEVICE");
    CHECK(net.await(request) == Errc::device_removed);
    CHECK(net.await(connect) == Errc::device_removed);
    CHECK((!net.await(event) && event.value().kind == AdapterEvent::Kind::removed));
    CHECK(net.await(wait) == Errc::device_removed);
    CHECK_THAT(connecting.failure().message, mentions("device removed"));
    CHECK(net.await(receive) == Status::flushed);
    CHECK(qp.completions().poll().value_or(Completion{}).status == Status::flushed);
    CHECK(net.await([&](auto done) { qp.completions().async_wait(Notify::any, done); }) ==
          Errc::device_removed);
    CHECK(qp.query().state == QpState::error);
    CHECK(thrown_by([&] { const QueuePair late{net.adapter}; }).code == Errc::device_removed);
    net.run_until([&] { return removal.wait_for(0s) == std::future_status::ready; });
    REQUIRE(removal.get() == 0);

    REQUIRE(run_command("NDCM_TEST_RESTORE_DEVICE") == 0);
    net.run_until([&] {
        return !thrown_by([&] { net.listener = Listener{net.executor, test_address()}; }).code;
    });
    net.address = net.listener.local_address();
    net.client = Connector{net.executor};
    net.establish();
}

} // namespace
} // namespace ndcm::tests
