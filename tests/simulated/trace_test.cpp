// The levels and codes of the trace.
#include "catch.hpp"

#include <ndi/context.hpp>
#include <ndi/listener.hpp>
#include <ndi/testing/catch2.hpp>

#include <boost/asio/detached.hpp>

namespace ndcm::tests::tracing {
namespace {

namespace asio = boost::asio;
using namespace ndi;
using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

struct Traced {
    void log(testing::Host& host, TraceLevel least)
    {
        set_tracer(
            host.executor(),
            [this](const TraceEvent& event) {
                lines.push_back(std::string{name(event.level)} + ' ' +
                                std::string{name(event.code)});
                last = event;
            },
            least);
    }

    /// Connects to `peer`, and accepts if a request comes.
    void connect(const std::string& peer = "server:7471")
    {
        near = Connector{client.executor()};
        near.async_connect(peer, {}, asio::detached);
        listener.async_get_request([this](error_code error, Connector request) {
            if (!error) (far = std::move(request)).async_accept({}, asio::detached);
        });
        net.run_for(1s);
    }

    Lines lines;
    TraceEvent last;
    testing::CatchNetwork net;
    testing::Host& server = net.add_host("server");
    testing::Host& client = net.add_host("client");
    Listener listener{server.executor(), ":7471"};
    Connector near;
    Connector far;
};

TEST_CASE("the trace of a connection has a level, a code and a time for each step")
{
    Traced traced;
    traced.log(traced.client, TraceLevel::debug);
    traced.connect();
    CHECK(traced.lines == Lines{"debug path", "debug qp_moved", "debug message_sent",
                                "debug message_received", "debug qp_moved", "debug qp_moved",
                                "debug path", "debug message_sent", "info established"});
    CHECK(traced.last.time == traced.net.now() - 1s + 2 * testing::Link{}.latency);
    CHECK(traced.last.peer == traced.server.address(7471));
}

TEST_CASE("each ending is one entry, at a level that says whose attention it needs")
{
    Traced traced;
    traced.log(traced.client, TraceLevel::info);

    traced.connect("nowhere:7471");
    CHECK(traced.last.error == Errc::name_not_found);
    traced.connect("server:1");
    CHECK(traced.last.error == Errc::no_listener);
    traced.connect();
    traced.far.close();
    traced.net.run_for(1s);
    CHECK(!traced.last.error);
    traced.connect();
    traced.server.kill();
    traced.net.run_for(5s);
    CHECK(traced.last.error == Status::retry_exceeded);
    CHECK(traced.last.rung.text == traced.near.failure().message);

    CHECK(traced.lines == Lines{"warning handshake_failed", "warning handshake_failed",
                                "info established", "info closed", "info established",
                                "error connection_failed"});
}

TEST_CASE("a request that ndcm refuses is a warning")
{
    Traced traced;
    Options options;
    options.mtu = cep::Mtu::b1024;
    const Listener small{traced.server.executor(), ":7472", options};
    traced.log(traced.server, TraceLevel::warning);
    traced.connect("server:7472");
    CHECK(traced.lines == Lines{"warning refused"});
    CHECK_THAT(traced.last.rung.text, mentions("path MTU of 4096"));
}

TEST_CASE("entries that a slow tracer has no room for are counted, and it may replace itself")
{
    Traced traced;
    const Executor executor = traced.client.executor();
    const auto fail_once = [&] {
        Connector{executor}.async_connect("no port", {}, asio::detached);
    };
    std::size_t count = 0;
    set_tracer(executor, [&](const TraceEvent& event) {
        for (int more = count++ == 0 ? 16'384 + 3 : 0; more != 0; --more) fail_once();
        traced.last = event;
        if (event.code == TraceCode::entries_lost) set_tracer(executor, {});
    });
    fail_once();
    fail_once();
    CHECK(count == 1 + 16'384 + 1);
    CHECK(traced.last.rung.text == "3 trace entries were lost");
}

} // namespace
} // namespace ndcm::tests::tracing
