// On rdmacm, the kernel's objects stay with the parent of a fork(). A child reports by its exit
// status, which is the number of the first check that failed.
#include "data_bench.hpp"

#include <sys/wait.h>

#include <thread>

namespace ndcm::tests {
namespace {

/// Forks, and gives the child's exit status once `meanwhile` has run here.
int run_child(Bench& net, const std::function<int()>& child, const std::function<void()>& meanwhile)
{
    using Fork = asio::execution_context;
    net.io.notify_fork(Fork::fork_prepare);
    const pid_t pid = fork();
    net.io.notify_fork(pid == 0 ? Fork::fork_child : Fork::fork_parent);
    if (pid == 0) {
        alarm(30);
        net.io.restart();
        try {
            _exit(child());
        } catch (const std::exception& error) {
            std::fprintf(stderr, "the child failed: %s\n", error.what());
            _exit(100);
        }
    }
    meanwhile();
    int status = -1;
    net.run_until([&] { return waitpid(pid, &status, WNOHANG) == pid; });
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

template <class Value>
error_code result_of(asio::io_context& io, const Outcome<Value>& outcome)
{
    io.restart();
    while (!outcome.done()) io.run_one();
    return outcome.error();
}

TEST_CASE("a child can use nothing of the device that it inherited, and takes nothing from it",
          "[rdmacm][scenario-26]")
{
    DataBench net;
    REQUIRE(net.info.fabric == Fabric::rdmacm);
    SharedReceiveQueue shared{net.b.domain(), 2};
    net.b = QueuePair{net.adapter, {.shared_receives = shared}};
    posted(shared.post_receive(1));
    net.connect();
    // Its completions wait in the device's queues, which the two processes share.
    posted(net.a.post_send(2));
    std::this_thread::sleep_for(100ms);

    const auto child = [&] {
        const Outcome<Connector> request;
        net.listener.async_get_request(request);
        if (result_of(net.io, request) != Errc::forked) return 1;
        const Outcome<> waited;
        net.b.completions().async_wait(Notify::any, waited);
        if (result_of(net.io, waited) != Errc::forked) return 2;
        if (net.b.completions().poll()) return 3;
        if (shared.post_receive(3) != Errc::forked) return 4;
        if (thrown_by([&] { const QueuePair qp{net.adapter}; }).code != Errc::forked) return 5;
        const auto registering = [&] { const Registered memory{net.a, Data(8)}; };
        return thrown_by(registering).code != Errc::forked ? 6 : 0;
    };
    CHECK(run_child(net, child, [] {}) == 0);
    net.succeeds(net.b, 1, Opcode::receive);
    net.succeeds(net.a, 2, Opcode::send);
    CHECK(shared.size() == 0);
}

TEST_CASE("a child's new objects carry data, on a new context or the inherited one",
          "[scenario-26]")
{
    const bool inherits = GENERATE(false, true);
    DataBench net;
    net.connect();
    const Data message = pattern(5000);

    const auto child = [&] {
        asio::io_context fresh;
        asio::io_context& io = inherits ? net.io : fresh;
        Connector connector{io.get_executor()};
        const std::array<Outcome<>, 3> steps;
        // On roce the listener serves whichever process reads first.
        net.listener.close();
        connector.async_connect(net.address, {}, steps[0]);
        if (result_of(io, steps[0])) return 1;
        connector.queue_pair().async_send(message, {}, steps[1]);
        if (result_of(io, steps[1])) return 2;
        connector.async_disconnect(steps[2]);
        return result_of(io, steps[2]) ? 3 : 0;
    };
    Data inbox(message.size());
    Connector served;
    const Outcome<Completion> received;
    const auto serve = [&] {
        served = net.next_request();
        served.queue_pair().async_receive(inbox, received);
        served.async_accept({}, Outcome<>{});
    };
    CHECK(run_child(net, child, serve) == 0);
    CHECK(net.await(received) == error_code{});
    CHECK(same(inbox, message));
    CHECK(net.await([&](auto done) { net.a.async_write({}, {}, {}, done); }) == error_code{});
}

} // namespace
} // namespace ndcm::tests
