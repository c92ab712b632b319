// How a connection's end reaches the application: when, and with what cause.
#include "data_bench.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>

#include <thread>

namespace ndcm::tests {
namespace {

constexpr RemoteAddress never_given{0x1000, RemoteKey{77}};

/// The Error that `task` ends with.
Failure thrown_in(Bench& net, asio::awaitable<void> task)
{
    std::optional<std::exception_ptr> thrown;
    asio::co_spawn(net.io, std::move(task), [&](const std::exception_ptr& any) { thrown = any; });
    net.run_until([&] { return thrown.has_value(); });
    return thrown_by([&] {
        if (*thrown) std::rethrow_exception(*thrown);
    });
}

TEST_CASE("a program that only polls sees its peer go")
{
    DataBench net;
    posted(net.a.post_receive(1));
    net.connect();
    net.server.close();

    std::optional<Completion> completion;
    for (int i = 0; i < 20'000 && (!completion || net.client.is_connected()); ++i) {
        if (const auto polled = net.a.completions().poll()) completion = polled;
        std::this_thread::sleep_for(1ms);
    }
    REQUIRE(completion);
    CHECK(completion->status == Status::flushed);
    CHECK(!net.client.is_connected());
}

TEST_CASE("failure() has the cause by the time that a request's handler runs")
{
    DataBench net;
    net.connect();
    Data sink(8);
    Failure seen;
    const Outcome<> read;
    const MutableBuffer bad_key{sink, LocalKey{0x1234}};
    // On iWARP the peer's refusal would come first, and show only as a disconnect.
    const Registered source{net.b, Data(8), Access::remote_read};
    const RemoteAddress from = net.can.acknowledged ? never_given : source.region.remote();
    net.a.async_read(bad_key, from, {}, [&](error_code error) {
        seen = net.client.failure();
        read(error);
    });
    REQUIRE(net.await(read));
    CHECK(seen.code == Errc::qp_failed);
    CHECK_THAT(seen.message, mentions(net.address.to_string()));
    CHECK_THAT(seen.message, mentions(read.error().message()));
}

TEST_CASE("the side whose memory was tried with a bad key is told, and counts it")
{
    DataBench net;
    net.connect();
    Data bytes(8);
    const bool reads = GENERATE(false, true);
    // siw shows a write with a key that it does not know as the peer's disconnect, and nothing
    // more.
    const bool is_siw = net.info.device.starts_with("siw");
    const Registered closed{net.b, Data(8), Access::local_write};
    const RemoteAddress target = is_siw ? closed.region.remote() : never_given;
    posted(reads ? net.a.post_read(1, bytes, target) : net.a.post_write(1, bytes, target));

    CHECK(net.await([&](auto done) { net.server.async_wait_disconnect(done); }) == Errc::qp_failed);
    CHECK_THAT(net.server.failure().message, mentions("access violation"));
    // Nor does it tell a read that it refuses from one that it could not answer.
    CHECK(net.adapter.counters().access_violations == (is_siw && reads ? 0 : 1));
}

TEST_CASE("a failed co_await throws the text of failure()")
{
    DataBench net;
    const auto check = [&](asio::awaitable<void> task, const std::string& part) {
        const Failure thrown = thrown_in(net, std::move(task));
        CHECK(thrown.message == net.client.failure().message);
        CHECK_THAT(thrown.message, mentions(part));
        return thrown;
    };
    const Address closed = Listener{net.executor, test_address()}.local_address();

    SECTION("with no token")
    {
        const auto connect = [&]() -> asio::awaitable<void> {
            co_await net.client.async_connect(closed);
        };
        CHECK(check(connect(), closed.to_string()).code == Errc::no_listener);
    }
    SECTION("with use_awaitable, bound or not")
    {
        check(net.client.async_complete(asio::use_awaitable), "cannot complete");
        check(net.client.async_connect(closed, {},
                                       asio::bind_executor(net.executor, asio::use_awaitable)),
              closed.to_string());
    }
    SECTION("from a request that its connection's failure flushed")
    {
        net.connect();
        const auto receive = [&]() -> asio::awaitable<void> {
            asio::post(net.io, [&] { net.a.flush(); });
            co_await net.a.async_receive();
        };
        CHECK(check(receive(), "we flushed it").code == Status::flushed);
    }
}

TEST_CASE("a listener reports a request that it refuses for its MTU", "[roce][scenario-28]")
{
    Bench net{{.mtu = cep::Mtu::b1024}};
    std::vector<Refusal> refusals;
    net.listener.on_refusal([&](const Refusal& refusal) { refusals.push_back(refusal); });
    CHECK(net.await([&](auto done) { net.client.async_connect(net.address, {}, done); }) ==
          Errc::rejected);

    REQUIRE(refusals.size() == 1);
    CHECK(refusals.front().peer == net.client.local_address());
    CHECK(refusals.front().reason == cep::RejectReason::invalid_mtu);
    CHECK_THAT(refusals.front().message,
               mentions("path MTU of 4096, and our mtu option allows 1024"));
}

} // namespace
} // namespace ndcm::tests
