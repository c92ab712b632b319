// A peer that leaves, dies or stalls, with the default options.
#include "two_hosts.hpp"

namespace ndcm::tests {
namespace {

using cep::Side;

constexpr cep::Duration probe_interval = 3s;

/// Eight tries with the default ack_timeout, which is InfiniBand's 4.096 us times a power of two.
constexpr cep::Duration all_tries = 8 * 4096ns * (1 << 17);

/// How far a handshake has come.
enum class Stage : std::uint8_t { requested, collected, replied, established };

/// A handshake that has stopped at a stage.
struct Halted : TwoHosts {
    explicit Halted(Stage its_stage) : stage{its_stage}
    {
        clients.emplace_back(active.executor()).async_request(address, {}, requested);
        net.run_for(hop);
        if (stage >= Stage::collected) next_request();
        if (stage >= Stage::replied) server().async_accept({}, accepted);
        if (stage >= Stage::replied) REQUIRE(!await(requested));
        if (stage == Stage::established) client().async_complete(Outcome<>{});
        if (stage == Stage::established) REQUIRE(!await(accepted));
    }

    /// Has that side go on until its first error, or else the end of the connection.
    error_code carry_on(Side side)
    {
        if (side == Side::active) {
            if (await(requested)) return requested.error();
            const Outcome<> completed;
            if (stage < Stage::established) client().async_complete(completed);
            if (stage < Stage::established && await(completed)) return completed.error();
            return await_end(client());
        }
        if (stage < Stage::replied) server().async_accept({}, accepted);
        return await(accepted) ? accepted.error() : await_end(server());
    }

    /// The survivor gets an error that names its peer, or else an orderly disconnect.
    error_code check_ending(Side survivor)
    {
        const error_code error = carry_on(survivor);
        const Connector& connector = survivor == Side::active ? client() : server();
        CHECK(!connector.is_connected());
        if (error)
            CHECK_THAT(connector.failure().message, mentions(connector.peer_address().to_string()));
        return error;
    }

    Stage stage;
    Outcome<> requested;
    Outcome<> accepted;
};

TEST_CASE("a peer closes or is destroyed, at any step", "[scenario-10]")
{
    const Stage stage =
        GENERATE(Stage::requested, Stage::collected, Stage::replied, Stage::established);
    const Side leaving = GENERATE(Side::active, Side::passive);
    const bool closes = GENERATE(false, true);
    CAPTURE(stage, leaving, closes);
    Halted two{stage};

    if (stage == Stage::requested && leaving == Side::passive) {
        two.listener.close(); // It has no connector yet.
        two.listener = Listener{two.passive.executor(), two.address};
    } else if (closes) {
        (leaving == Side::active ? two.client() : two.server()).close();
    } else {
        (leaving == Side::active ? two.client() : two.server()) = {};
    }
    two.net.run_for(hop);
    two.lap();
    if (stage == Stage::established) {
        CHECK(two.check_ending(opposite(leaving)) == error_code{});
    } else if (stage != Stage::requested || leaving == Side::passive) {
        const error_code error = two.check_ending(opposite(leaving));
        CHECK((error == std::errc::connection_refused || error == Errc::peer_gave_up));
    }
    CHECK(two.lap() == 0s);
    two.establish();
}

TEST_CASE("a peer cancels, at any step", "[scenario-10]")
{
    const Stage stage = GENERATE(Stage::collected, Stage::replied, Stage::established);
    const Side leaving = GENERATE(Side::active, Side::passive);
    CAPTURE(stage, leaving);
    Halted two{stage};

    // Where nothing is pending, it starts the next operation.
    Connector& leaver = leaving == Side::active ? two.client() : two.server();
    if (stage == Stage::collected && leaving == Side::passive) leaver.async_accept({}, Outcome<>{});
    if (stage == Stage::replied && leaving == Side::active) leaver.async_complete(Outcome<>{});
    leaver.async_disconnect(Outcome<>{});
    leaver.cancel();
    two.net.run_for(hop);
    two.lap();
    const error_code error = two.check_ending(opposite(leaving));
    CHECK((!error || error == std::errc::connection_refused || error == Errc::peer_gave_up));
    CHECK(two.lap() == 0s);
    two.establish();
}

TEST_CASE("an acceptor is killed, at any step")
{
    const Stage stage =
        GENERATE(Stage::requested, Stage::collected, Stage::replied, Stage::established);
    CAPTURE(stage);
    Halted two{stage};
    two.passive.kill();

    const error_code error = two.check_ending(Side::active);
    if (stage < Stage::replied) {
        CHECK(error == Errc::no_listener);
        CHECK(is_pause(two.lap() - 2 * hop, 100ms));
    } else {
        CHECK(error == Status::retry_exceeded);
        CHECK(two.lap() == probe_interval + 4 * hop);
    }
}

TEST_CASE("an initiator is killed, at any step, and the listener still serves")
{
    const Stage stage =
        GENERATE(Stage::requested, Stage::collected, Stage::replied, Stage::established);
    CAPTURE(stage);
    Halted two{stage};
    two.active.kill();
    if (stage == Stage::requested) two.next_request();

    const error_code error = two.check_ending(Side::passive);
    if (stage == Stage::established) {
        CHECK(error == Status::retry_exceeded);
        CHECK(two.lap() == probe_interval + 5 * hop);
    } else {
        CHECK(error == Errc::peer_gave_up);
        CHECK(is_pause(two.lap() - 3 * hop, stage == Stage::replied ? 100ms : 0ms));
    }
    two.active.restart();
    two.establish();
}

TEST_CASE_METHOD(TwoHosts, "what was posted to a peer that is killed completes once each",
                 "[scenario-13]")
{
    establish();
    QueuePair qp = client().queue_pair();
    for (std::uint64_t i = 0; i < 16; ++i) posted(qp.post_receive(i));
    for (std::uint64_t i = 16; i < 20; ++i) posted(qp.post_send(i)); // The peer has no receives.
    passive.kill();
    CHECK(await_end(client()) == Status::retry_exceeded);

    std::map<std::uint64_t, Status> statuses;
    while (const std::optional<Completion> completion = qp.completions().poll())
        CHECK(statuses.emplace(completion->context, completion->status).second);
    CHECK(statuses.size() == 20);
    for (const auto& [context, status] : statuses)
        CHECK(status == (context == 16 ? Status::retry_exceeded : Status::flushed));
}

TEST_CASE_METHOD(TwoHosts, "a stopped peer is left alone, and a disconnect waits to be asked for",
                 "[scenario-7]")
{
    establish(2);
    CHECK(await([&](auto done) { clients[0].async_disconnect(done); }) == error_code{});
    passive.pause();
    net.run_for(1h);
    REQUIRE(client().is_connected());
    passive.resume();
    CHECK(await_end(servers[0]) == error_code{});
    CHECK(!await([&](auto done) { client().queue_pair().async_write({}, {}, {}, done); }));
}

TEST_CASE_METHOD(TwoHosts, "a connect that succeeds has the reply's data, though a REJ follows")
{
    const Outcome<> connected = connect();
    next_request().async_accept({.data = "ndcm: a reply (reason 3)"}, Outcome<>{});
    server().close();
    CHECK(await(connected) == error_code{});
    CHECK(await_end(client()) == Errc::rejected);
    CHECK(peer_text(client()) == "ndcm: a reply (reason 3)");
    CHECK(client().failure().reason == cep::RejectReason::consumer);
}

// Silence

TEST_CASE_METHOD(TwoHosts, "a silent peer is noticed by a request, or by the keepalive")
{
    const bool idle = GENERATE(false, true);
    establish(1, {.keepalive = idle ? 10s : 0s});
    QueuePair qp = client().queue_pair();
    posted(server().queue_pair().post_receive(1));
    const auto writes = watch(Kind::write);
    net.run_for(65s);
    CHECK(writes->size() == (idle ? 6 : 0));
    CHECK((!qp.completions().poll() && !server().queue_pair().completions().poll()));

    passive.crash();
    writes->clear();
    if (!idle) posted(qp.post_write(2, {}, {}));
    CHECK(await_end(client()) == Status::retry_exceeded);
    CHECK(net.elapsed() - writes->at(0) == all_tries);
    CHECK_THAT(client().failure().message,
               mentions("lost " + address.to_string() + ": it stopped acknowledging"));
    CHECK(qp.completions().poll().value_or(Completion{}).status ==
          (idle ? Status::success : Status::retry_exceeded));
    CHECK(counters(active).peers_lost == 1);
}

TEST_CASE_METHOD(TwoHosts, "QPs that wait for the window find a dead peer too")
{
    establish(100);
    passive.crash();
    lap();
    const Data source(16'384);
    const std::array<Outcome<>, 100> writes;
    for (std::size_t i = 0; i < writes.size(); ++i)
        clients[i].queue_pair().async_write(source, {}, {}, writes[i]);
    for (const Outcome<>& write : writes) CHECK(await(write) == Status::retry_exceeded);
    CHECK(lap() < all_tries + all_tries / 8); // Not one after the other.
}

// The liveness probe

TEST_CASE_METHOD(TwoHosts, "all the idle connections to one socket share one probe")
{
    establish(50);
    const auto probes = watch(Kind::probe);
    net.run_for(10 * probe_interval);
    CHECK(probes->size() == 20); // One each way.
    CHECK(counters(active).dropped.no_connection + counters(passive).dropped.no_connection == 0);
}

TEST_CASE_METHOD(TwoHosts, "connections whose DREQs were all lost end, and the others stay")
{
    establish(100);
    net.lose_next(Kind::dreq, UINT_MAX);
    const std::array<Outcome<>, 99> ended;
    for (std::size_t i = 0; i < ended.size(); ++i) clients[i].async_disconnect(ended[i]);
    for (const Outcome<>& outcome : ended) CHECK(await(outcome) == Errc::timed_out);

    net.run_for(1min); // The DREQs are repeated after the timeout too.
    CHECK(connected_among(servers) == 1);
    CHECK((client().is_connected() && server().is_connected()));
}

TEST_CASE_METHOD(TwoHosts, "a restarted peer is not the old one")
{
    establish(100);
    passive.restart();
    listener = Listener{passive.executor(), address};
    establish();

    net.run_for(probe_interval + 100ms);
    CHECK(connected_among(clients) == 1);
    CHECK((client().is_connected() && server().is_connected()));
    CHECK(await_end(clients[99]) == Status::retry_exceeded);
    CHECK_THAT(clients[99].failure().message, mentions("it has restarted, or gave up on us"));
}

TEST_CASE_METHOD(TwoHosts, "a closed socket gets one probe, and no DREQs to use up its ICMP rate")
{
    establish(40);
    const Listener keeps_the_context_running{active.executor(), ":0"};
    const std::uint64_t before = counters(active).packets_sent;
    passive.kill();

    REQUIRE(net.run_until([&] { return connected_among(clients) == 0; }));
    CHECK(lap() == probe_interval + 4 * hop);
    net.run_for(1min);
    CHECK(counters(active).packets_sent - before == 1);
    CHECK(counters(active).peers_lost == 40);
}

} // namespace
} // namespace ndcm::tests
