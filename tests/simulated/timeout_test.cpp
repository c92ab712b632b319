// Deadlines and retries, with the default options.
#include "two_hosts.hpp"

#include <ndi/context.hpp>

namespace ndcm::tests {
namespace {

/// The default cm_timeout, as InfiniBand's 4.096 us times a power of two.
constexpr cep::Duration cm_pause = 4096ns * (1 << 18);

TEST_CASE_METHOD(TwoHosts, "a listener that never answers, while another connection goes on",
                 "[scenario-5]")
{
    const Listener deaf{passive.executor(), ":1"};
    Connector earlier{active.executor(), {.timeout = 1h}};
    Connector waiting{active.executor()};
    const Outcome<> pending;
    const Outcome<> outcome;
    earlier.async_connect("passive:1", {}, pending);
    waiting.async_connect("passive:1", {}, outcome);

    establish();
    CHECK(await(outcome) == std::errc::timed_out);
    CHECK(lap() == 60s);
    CHECK(!pending.done()); // Each connector has its own deadline.
    CHECK_THAT(waiting.failure().message,
               mentions("timed out after 60 s: no reply from 10.0.0.2:1, which has the request"));
    CHECK(client().is_connected());
}

TEST_CASE_METHOD(TwoHosts, "a silent host uses up the retries, and holds up no other connection",
                 "[scenario-14]")
{
    establish();
    net.add_host("silent").crash();
    const auto requests = watch(Kind::req);
    Connector waiting{active.executor()};
    const Outcome<> outcome;
    lap();
    waiting.async_connect("silent:4791", {}, outcome);

    CHECK(!await([&](auto done) { client().queue_pair().async_read({}, {}, {}, done); }));
    CHECK(lap() == 2 * hop);
    CHECK(await(outcome) == Errc::timed_out);
    CHECK(lap() == 16 * cm_pause - 2 * hop);
    CHECK_THAT(waiting.failure().message, mentions("every retry used"));

    // The pauses double, up to cm_timeout.
    REQUIRE(requests->size() > 16);
    for (std::size_t i = 1; i < requests->size(); ++i) {
        const cep::Duration pause = (*requests)[i] - (*requests)[i - 1];
        CHECK((i <= 4 ? is_pause(pause, 50ms * (1 << i)) : pause == cm_pause));
    }
}

TEST_CASE_METHOD(TwoHosts, "an initiator that never completes")
{
    const Outcome<> requested;
    const Outcome<> accepted;
    clients.emplace_back(active.executor()).async_request(address, {}, requested);
    next_request().async_accept({}, accepted);
    lap();
    CHECK(await(accepted) == Errc::timed_out);
    CHECK(lap() == 60s);
    CHECK(await(requested) == error_code{});

    net.run_for(hop);
    CHECK(client().queue_pair().query().state == QpState::error);
    CHECK(await([&](auto done) { client().async_complete(done); }));
    CHECK(client().failure().phase == Phase::complete);
}

TEST_CASE_METHOD(TwoHosts, "a disconnect from a stopped peer ends at its deadline, or if cancelled",
                 "[scenario-8]")
{
    const bool cancels = GENERATE(false, true);
    establish();
    passive.pause();
    lap();
    const Outcome<> ended;
    client().async_disconnect(ended);
    if (cancels) net.after(1s, [&] { client().cancel(); });
    CHECK(await(ended) == (cancels ? aborted : Errc::timed_out));
    CHECK(await_end(client()) == error_code{});
    CHECK(lap() == (cancels ? 1s : 3s));
}

TEST_CASE_METHOD(TwoHosts, "a disconnect's timeout does not count the wait behind our other DREQs")
{
    // 64 at a time, and a second for each batch: the last leaves well after the timeout.
    establish(std::size_t{5} * 64);
    net.set_link({.latency = 500ms});
    lap();
    const std::vector<Outcome<>> ended(clients.size());
    for (std::size_t i = 0; i < clients.size(); ++i) clients[i].async_disconnect(ended[i]);
    for (const Outcome<>& outcome : ended) REQUIRE(await(outcome) == error_code{});
    CHECK(lap() == 5s);
}

TEST_CASE_METHOD(TwoHosts, "a failed QP is reported within the disconnect timeout, with no DREP",
                 "[scenario-23]")
{
    establish();
    net.partition(active, passive);
    lap();
    client().queue_pair().flush();
    CHECK(await_end(client()) == Errc::qp_failed);
    CHECK(lap() == 3s);
}

TEST_CASE("32 clients get past a backlog of 4 and a slow acceptor", "[scenario-15]")
{
    TwoHosts two{{.backlog = 4}};
    std::array<Outcome<>, 32> connected;
    for (Outcome<>& outcome : connected) outcome = two.connect();
    two.net.run_for(30s);

    // Those that wait are handed over at once.
    const std::array<Outcome<Connector>, 32> waiting;
    for (const auto& call : waiting) two.listener.async_get_request(call);
    two.listener.cancel();
    for (const auto& call : waiting) {
        if (two.await(call)) continue;
        two.servers.emplace_back(std::move(call.value())).async_accept({}, Outcome<>{});
    }
    CHECK(two.servers.size() == 4);

    while (two.servers.size() < 32) two.next_request().async_accept({}, Outcome<>{});
    for (const Outcome<>& outcome : connected) CHECK(two.await(outcome) == error_code{});
}

TEST_CASE_METHOD(TwoHosts, "a reject says whether it came in time, and is counted by its reason")
{
    const Outcome<> refused = connect();
    CHECK(next_request().reject());
    CHECK(await(refused) == Errc::rejected);
    const std::map<cep::RejectReason, std::uint64_t> one{{cep::RejectReason::consumer, 1}};
    CHECK(counters(passive).rejects_sent == one);
    CHECK(counters(active).rejects_received == one);
    CHECK(counters(active).by_name().back() ==
          std::pair{std::string{"rejects_received.28"}, std::uint64_t{1}});

    connect();
    next_request();
    client().close();
    net.run_for(hop);
    CHECK(!server().reject());
    CHECK(server().failure().code == Errc::peer_gave_up);
}

// Injected faults

TEST_CASE_METHOD(TwoHosts, "a connect outlasts an injected partition, by retries")
{
    set_faults(active.executor(), Faults::parse("partition=0+10s"));
    establish();
    CHECK(net.elapsed() > 10s);
    CHECK(net.elapsed() <= 10s + cm_pause + 3 * hop);
    CHECK(counters(active).dropped.injected != 0);
    CHECK(counters(active).handshake_retries == 13);
}

TEST_CASE_METHOD(TwoHosts, "an injected delay holds an arriving packet back, and does not lose it")
{
    set_faults(passive.executor(), {.delay = 50ms});
    connect();
    next_request();
    CHECK(lap() == 50ms + hop);
    CHECK(counters(passive).dropped.injected == 0);
}

TEST_CASE_METHOD(TwoHosts, "data arrives whole through injected faults, which are counted")
{
    establish();
    set_faults(active.executor(), {.loss = 0.03, .repeat = 0.1, .reorder = 0.03, .seed = 1});
    Registered remote{server().queue_pair(), Data(std::size_t{100} * 4096), everything};
    const Data message = pattern(remote.bytes.size());
    QueuePair qp = client().queue_pair();
    CHECK(!await([&](auto done) { qp.async_write(message, remote.region.remote(), {}, done); }));
    CHECK(same(remote.bytes, message));

    const Counters sender = counters(active);
    CHECK(sender.dropped.injected != 0);
    CHECK(sender.data_retries != 0);
    CHECK(sender.packets_sent >= 100 + sender.data_retries);
    CHECK(counters(passive).dropped.out_of_sequence != 0);
    CHECK(counters(passive).data_duplicates != 0);
}

} // namespace
} // namespace ndcm::tests
