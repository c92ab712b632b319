// fork() with live objects. A child reports by its exit status, and never returns to Catch2.
#include "data_bench.hpp"

#include <ndi/context.hpp>
#include <ndi/os/system.hpp>

#include <fcntl.h>
#include <sys/wait.h>

namespace ndcm::tests {
namespace {

using Fork = asio::execution_context;

/// Runs `body` in a child, whose status is 0 if that returns true.
pid_t in_child(const std::function<bool()>& body)
{
    const pid_t child = fork();
    if (child != 0) return child;
    alarm(60);
    try {
        _exit(body() ? 0 : 1);
    } catch (...) {
        _exit(2);
    }
}

int status_of(pid_t child)
{
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

/// The same while `net` runs.
int status_of(pid_t child, Bench& net)
{
    int status = -1;
    net.run_until([&] { return waitpid(child, &status, WNOHANG) == child; });
    return status;
}

TEST_CASE("a child's destructors leave the parent unharmed", "[scenario-25]")
{
    const bool tells_asio = GENERATE(false, true);
    const bool has_thread = GENERATE(false, true);
    CAPTURE(tells_asio, has_thread);
    auto owned = std::make_unique<DataBench>();
    DataBench& net = *owned;
    if (has_thread) start_progress_thread(net.executor);
    net.connect();
    std::optional<Registered> memory{std::in_place, net.b, untouched(8), everything};
    posted(net.b.post_receive(1));
    Connector waiting{net.executor};
    waiting.async_request(net.address, {.data = "uncollected"}, net.requested);
    net.io.run_for(100ms);

    if (tells_asio) net.io.notify_fork(Fork::fork_prepare);
    const pid_t child = in_child([&] {
        if (tells_asio) net.io.notify_fork(Fork::fork_child);
        waiting = {};
        memory.reset();
        owned.reset();
        return true;
    });
    if (tells_asio) net.io.notify_fork(Fork::fork_parent);
    REQUIRE(status_of(child) == 0);

    // Awaited, so that the parent's waits must have survived too.
    const Data text = pattern(8);
    CHECK(net.await([&](auto done) {
        net.a.async_write(text, memory->region.remote(), {}, done);
    }) == error_code{});
    posted(net.a.post_send(2));
    net.succeeds(net.b, 1, Opcode::receive);
    CHECK(same(memory->bytes, text));

    Connector collected = net.next_request();
    CHECK(peer_text(collected) == "uncollected");
    collected.async_accept({}, Outcome<>{});
    CHECK(net.await(net.requested) == error_code{});
    CHECK((net.client.is_connected() && net.server.is_connected()));
}

TEST_CASE("in a child, an inherited connection has ended, and names fork", "[scenario-26]")
{
    DataBench net;
    net.connect();
    const Outcome<> ended;
    net.client.async_wait_disconnect(ended);

    net.io.notify_fork(Fork::fork_prepare);
    const pid_t child = in_child([&] {
        net.io.notify_fork(Fork::fork_child);
        net.io.restart();
        while (!ended.done()) net.io.run_one();
        return ended.error() == Errc::forked && !net.server.is_connected() &&
               net.client.failure().message.find("fork()") != std::string::npos;
    });
    net.io.notify_fork(Fork::fork_parent);
    CHECK(status_of(child) == 0);
    CHECK(net.await([&](auto done) { net.a.async_write({}, {}, {}, done); }) == error_code{});
    CHECK(!ended.done());
}

TEST_CASE("in a child, a connect that was looking up its name has ended too", "[scenario-26]")
{
    Bench net;
    const Outcome<> connect;
    net.client.async_connect("localhost:1", {}, connect);

    net.io.notify_fork(Fork::fork_prepare);
    const pid_t child = in_child([&] {
        net.io.notify_fork(Fork::fork_child);
        while (!connect.done()) net.io.run_one();
        return connect.error() == Errc::forked;
    });
    net.io.notify_fork(Fork::fork_parent);
    CHECK(status_of(child) == 0);
    CHECK(!connect.done());
}

TEST_CASE("a child that runs the context leaves the parent its socket, though a call pends",
          "[roce][scenario-25]")
{
    DataBench net;
    net.connect();
    const Outcome<Connector> request;
    net.listener.async_get_request(request);
    const std::uint64_t received = net.adapter.counters().packets_received;
    posted(net.a.post_write(1, {}, {})); // It waits in the listener's socket.

    net.io.notify_fork(Fork::fork_prepare);
    const pid_t child = in_child([&] {
        net.io.notify_fork(Fork::fork_child);
        net.io.restart();
        net.io.run_for(200ms);
        return net.adapter.counters().packets_received == received;
    });
    net.io.notify_fork(Fork::fork_parent);
    CHECK(status_of(child) == 0);
    net.succeeds(net.a, 1, Opcode::write);
}

TEST_CASE("a child connects to its parent, from a new context or the inherited one",
          "[roce][scenario-26]")
{
    const bool inherits = GENERATE(false, true);
    DataBench net;
    net.connect();
    net.io.notify_fork(Fork::fork_prepare);
    const pid_t child = in_child([&] {
        net.io.notify_fork(Fork::fork_child);
        asio::io_context fresh;
        asio::io_context& io = inherits ? net.io : fresh;
        Connector connector{io.get_executor()};
        const Outcome<> connected;
        connector.async_connect(net.address, {}, connected);
        while (!connected.done()) io.run_one();
        return !connected.error();
    });
    net.io.notify_fork(Fork::fork_parent);

    Connector request = net.next_request();
    CHECK(net.await([&](auto done) { request.async_accept({}, done); }) == error_code{});
    CHECK(status_of(child, net) == 0);
    CHECK(net.await([&](auto done) { net.a.async_write({}, {}, {}, done); }) == error_code{});
}

/// What a daemon does before it leaves its parent.
struct Daemon {
    bool tells_asio;
    bool asks_before_the_fork;
    bool parent_unwinds;
    bool has_thread;
};

/// Listens, reports the port, forks, and serves one connection in the child.
bool daemonize(const Daemon& how, int report)
{
    asio::io_context io;
    if (how.has_thread) start_progress_thread(io.get_executor());
    Listener listener{io.get_executor(), test_address()};
    Connector served;
    const auto serve = [&] {
        listener.async_get_request([&](error_code, Connector request) {
            served = std::move(request);
            served.async_accept({.data = "daemon"}, [&](error_code) { listener.close(); });
        });
    };
    if (how.asks_before_the_fork) serve();
    io.poll();

    if (how.tells_asio) io.notify_fork(Fork::fork_prepare);
    if (fork() != 0) {
        if (how.tells_asio) io.notify_fork(Fork::fork_parent);
        const std::uint16_t port = listener.local_address().port;
        const bool reported = write(report, &port, sizeof port) == sizeof port;
        if (!how.parent_unwinds) _exit(reported ? 0 : 1);
        return reported;
    }
    alarm(60);
    if (how.tells_asio) io.notify_fork(Fork::fork_child);
    if (!how.asks_before_the_fork) serve();
    io.restart();
    io.run();
    return true;
}

TEST_CASE("a listener that is carried into a daemon keeps working", "[roce][scenario-26]")
{
    const Daemon how = GENERATE(values<Daemon>({
        {.tells_asio = false, .asks_before_the_fork = true},
        {.tells_asio = false, .parent_unwinds = true},
        {.tells_asio = false, .has_thread = true},
        {.tells_asio = true, .asks_before_the_fork = true, .parent_unwinds = true},
        {.tells_asio = true, .asks_before_the_fork = true, .has_thread = true},
    }));
    CAPTURE(how.tells_asio, how.asks_before_the_fork, how.parent_unwinds, how.has_thread);
    std::array<int, 2> ends{};
    REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
    const os::Descriptor reports{ends[0]};
    const os::Descriptor theirs{ends[1]};
    REQUIRE(status_of(in_child([&] { return daemonize(how, theirs.get()); })) == 0);
    std::uint16_t port = 0;
    REQUIRE(read(reports.get(), &port, sizeof port) == sizeof port);

    Bench net;
    const Address address = test_address().with_port(port);
    CHECK(net.await([&](auto done) { net.client.async_connect(address, {}, done); }) ==
          error_code{});
    CHECK(peer_text(net.client) == "daemon");
    CHECK(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
}

} // namespace
} // namespace ndcm::tests
