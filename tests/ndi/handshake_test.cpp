#include "bench.hpp"

#include <ndi/context.hpp>

namespace ndcm::tests {
namespace {

/// Checks what the connector says against what its QP is set to.
void check_depths(Connector& connector, Depths expected)
{
    const cep::QpAttributes qp = connector.queue_pair().query();
    CHECK(depths_of(connector) == expected);
    CHECK(qp.state == QpState::rts);
    CHECK(Depths{qp.max_rd_atomic, qp.max_dest_rd_atomic} == expected);
}

TEST_CASE("a handshake carries private data, and sets both QPs to the negotiated depths")
{
    Bench net;
    net.send_request({{8, 2}, "hello"});
    CHECK(peer_text(net.server) == "hello");
    CHECK(depths_of(net.server) == Depths{2, 8});

    // iWARP's drivers serve as many reads as the request asks for.
    const std::uint32_t served = net.info.has_rtu ? 4 : 8;
    net.send_reply({{16, 4}, "welcome"});
    CHECK(peer_text(net.client) == "welcome");
    CHECK(depths_of(net.client) == Depths{served, 2});
    CHECK(!net.client.is_connected());
    if (net.has_rtu()) {
        CHECK(net.client.queue_pair().query().state == QpState::init);
        CHECK(!net.accepted.done());
    }

    net.complete();
    check_depths(net.client, {served, 2});
    check_depths(net.server, {2, served});
    CHECK((net.client.is_connected() && net.server.is_connected()));
    CHECK(net.client.peer_address() == net.address);
    CHECK(net.client.local_address() == net.server.peer_address());
    CHECK(net.server.local_address() == net.address);
    CHECK(net.server.adapter().fabric() == net.info.fabric);
}

TEST_CASE("wishes are lowered to the adapter's limits and to lower ones, and never refused")
{
    SECTION("the adapter's")
    {
        Bench net;
        net.establish({{100'000, 255}}, {{255, 100'000}});
        const std::uint32_t most =
            std::min(net.info.max_depths.init_depth, net.info.max_depths.resp_res);
        CHECK(depths_of(net.client) == Depths{most, most});
    }
    SECTION("the options'")
    {
        Bench net{with([](Options& options) { options.max_depths.init_depth = 4; })};
        net.client =
            Connector{net.executor, with([](Options& options) { options.max_depths = {16, 32}; })};
        net.establish();
        check_depths(net.client, {16, 4});
        check_depths(net.server, {4, 16});
    }
}

TEST_CASE("a depth of zero means zero")
{
    Bench net;
    net.establish({{0, 1}}, {{0, 16}});
    check_depths(net.client, {0, 0});
    check_depths(net.server, {0, 0});
    if (!net.has_rtu()) return; // The driver owns the access flags.
    CHECK(!net.client.queue_pair().query().remote_read);
    CHECK(net.client.queue_pair().query().remote_write);
}

TEST_CASE("private data of any length up to the limit arrives, with only zeros after it",
          "[scenario-3]")
{
    Bench net;
    const cep::DataLimits limits = net.info.max_private_data;
    const auto check = [&](const Connector& receiver, const std::string& sent, std::size_t limit) {
        std::string expected = sent;
        if (!net.info.exact_private_data) expected.resize(limit);
        CHECK(std::ranges::equal(receiver.peer_data_and_depths().data.bytes(),
                                 cep::bytes_of(expected)));
    };

    for (const std::size_t size : {255U, 0U, 1U, 40U}) {
        const std::string request(std::min<std::size_t>(size, limits.request), 'q');
        const std::string reply(std::min<std::size_t>(size, limits.reply), '\xff');
        const std::string reject(std::min<std::size_t>(size, limits.reject), 'j');

        net.client = Connector{net.executor};
        net.establish({.data = request}, {.data = reply});
        check(net.server, request, limits.request);
        check(net.client, reply, limits.reply);

        net.client = Connector{net.executor};
        net.send_request();
        net.server.reject(reject);
        CHECK(net.await(net.requested) == Errc::rejected);
        check(net.client, reject, limits.reject);
    }
}

TEST_CASE("an array of char is private data whole, and only a literal loses its terminator")
{
    char binary[4] = {1, 0, 2, 0};
    const char unterminated[2] = {'o', 'k'};
    const char* text = "text";
    CHECK(Bytes{binary}.size() == 4);
    CHECK(Bytes{unterminated}.size() == 2);
    CHECK(Bytes{"a\0b"}.size() == 3);
    CHECK(Bytes{text}.size() == 4);
}

TEST_CASE("too much private data is an error that names the limit, and the connector stays usable",
          "[scenario-4]")
{
    Bench net;
    const cep::DataLimits limits = net.info.max_private_data;
    // One over; and two sizes that a length of 8 bits would take for nothing and for the limit.
    const int which = GENERATE(0, 1, 2);
    const auto over = [&](std::size_t limit) {
        return std::string(which == 0 ? limit + 1 : (which == 1 ? 256 : limit + 256), 'x');
    };
    const auto check = [](const Failure& failure, std::size_t limit) {
        CHECK(failure.code == Errc::private_data_too_long);
        CHECK_THAT(failure.message, mentions("at most " + std::to_string(limit)));
    };

    const std::string request = over(limits.request);
    CHECK(net.await([&](auto done) {
        net.client.async_connect(net.address, {.data = request}, done);
    }) == std::errc::message_size);
    check(net.client.failure(), limits.request);
    net.send_request({.data = "shorter"});
    CHECK(peer_text(net.server) == "shorter");

    const std::string reply = over(limits.reply);
    CHECK(net.await([&](auto done) { net.server.async_accept({.data = reply}, done); }));
    check(net.server.failure(), limits.reply);
    check(thrown_by([&] { net.server.reject(over(limits.reject)); }), limits.reject);

    net.send_reply();
    net.complete();
}

TEST_CASE("the initiator can reject the reply")
{
    Bench net;
    net.send_request();
    net.send_reply({.data = "version 1"});
    net.client.reject("too old");

    if (net.has_rtu()) {
        CHECK(net.await(net.accepted) == Errc::rejected);
        CHECK(net.server.failure().phase == Phase::accept);
        CHECK(peer_text(net.server) == "too old");
    } else {
        CHECK(!net.await(net.accepted));
        CHECK(!net.await([&](auto done) { net.server.async_wait_disconnect(done); }));
    }
    CHECK(net.server.queue_pair().query().state == QpState::error);
}

TEST_CASE("the tunables reach both QPs")
{
    Bench net{with([](Options& options) { options.rnr_retry = 5; })};
    net.client = Connector{net.executor, with([](Options& options) {
                               options.ack_timeout = 2s;
                               options.retry_count = 3;
                               options.rnr_timer = 5ms;
                               options.tos = 96;
                           })};
    net.establish();
    if (!net.has_rtu()) return; // TCP does the retrying.

    const cep::QpAttributes active = net.client.queue_pair().query();
    const cep::QpAttributes passive = net.server.queue_pair().query();
    for (const cep::QpAttributes& qp : {active, passive}) {
        CHECK(qp.timeout == cep::TimeoutCode{19});
        CHECK(qp.retry_cnt == 3);
        CHECK(qp.rnr_retry == 5);
        CHECK(qp.path_mtu == net.adapter.mtu_to(net.address));
        if (net.info.transport == "RoCE") CHECK(qp.traffic_class == 96);
    }
    CHECK(to_duration(active.min_rnr_timer) == 5120us);
    CHECK(to_duration(passive.min_rnr_timer) == 640us);
    CHECK(active.dest_qpn == net.server.queue_pair().number());
    CHECK(passive.dest_qpn == net.client.queue_pair().number());
    CHECK(active.sq_psn == passive.rq_psn);
    CHECK(active.rq_psn == passive.sq_psn);
}

TEST_CASE("a QP of the caller's is used, once")
{
    Bench net;
    const QueuePair active{net.adapter};
    const QueuePair passive{net.adapter};
    CHECK(active.query().state == QpState::init);

    net.client.attach(active);
    net.send_request();
    net.server.attach(passive);
    net.send_reply();
    net.complete();
    CHECK(net.client.queue_pair().number() == active.number());
    CHECK(passive.query().state == QpState::rts);

    CHECK(thrown_by([&] { Connector{net.executor}.attach(active); }).code == Errc::wrong_state);
    CHECK(thrown_by([&] { net.server.attach(QueuePair{net.adapter}); }).code == Errc::wrong_state);

    Bench elsewhere;
    CHECK(thrown_by([&] { elsewhere.client.attach(QueuePair{net.adapter}); }).code ==
          Errc::bad_argument);
}

TEST_CASE("a QP that another connector took first can be replaced")
{
    Bench net;
    const QueuePair contested{net.adapter};
    Connector first{net.executor};
    first.attach(contested);
    net.client.attach(contested);
    const Listener deaf{net.executor, test_address()};
    first.async_connect(deaf.local_address(), {}, Outcome<>{});

    CHECK(net.await([&](auto done) { net.client.async_connect(net.address, {}, done); }) ==
          Errc::wrong_state);
    net.client.attach(QueuePair{net.adapter});
    net.establish();
}

TEST_CASE("a connector can be bound to a source port")
{
    Bench net;
    const Address source = Listener{net.executor, test_address()}.local_address(); // Free again.
    net.client.bind(source);
    net.establish();
    CHECK(net.client.local_address() == source);
    CHECK(net.server.peer_address() == source);
}

TEST_CASE("a reserved port serves a connect, and on rdmacm nobody else can take it")
{
    using enum PortReservation::Sharing;
    Bench net;
    const Address source = Listener{net.executor, test_address()}.local_address(); // Free again.
    const PortReservation reserved{net.adapter, source.port, none};
    if (net.info.fabric == Fabric::rdmacm) {
        const auto second = [&] { PortReservation{net.adapter, source.port, none}; };
        CHECK(thrown_by(second).code == Errc::address_in_use);
        CHECK(thrown_by([&] { Listener{net.executor, source}; }).code == Errc::address_in_use);
    }
    net.client.bind(source);
    net.establish();
    CHECK(net.server.peer_address() == source);
}

TEST_CASE("the trace shows the messages, the QP moves, and what was asked and granted")
{
    Bench net;
    std::string trace;
    set_tracer(net.executor, [&](const TraceEvent& event) {
        if (!event.received && event.rung.side == cep::Side::active)
            trace += event.rung.text + "\n";
    });
    net.establish({{8, 4}, "hi"}, {{2, 8}});
    set_tracer(net.executor, {});

    CHECK_THAT(trace, mentions("QP -> INIT\nREQ init_depth 8, resp_res 4, \"hi\"\n"));
    CHECK_THAT(trace, mentions("asked 8/4, granted 8/2"));
    if (net.has_rtu()) CHECK_THAT(trace, mentions("QP -> RTS: max_rd_atomic 8"));
}

} // namespace
} // namespace ndcm::tests
