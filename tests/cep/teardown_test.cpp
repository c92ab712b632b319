// Disconnect, destroy and timewait.
#include "listening_pair.hpp"

namespace ndcm::tests {
namespace {

TEST_CASE("the library answers a disconnect by itself, and the QP runs until then")
{
    ListeningPair net;
    const auto [active, passive] = net.establish();
    passive.disconnect();
    CHECK(passive.qp().attributes().state == QpState::rts);

    net.settle();
    CHECK(net.take_transcript() == Lines{"< DREQ", "> DREP"});
    CHECK(passive.ending() == Ending::disconnected);
    CHECK(active.ending() == Ending::peer_disconnected);
    CHECK(passive.qp().attributes().state == QpState::error);
    CHECK(active.qp().attributes().state == QpState::error);
}

TEST_CASE("crossing disconnects end once on each side, with no error")
{
    ListeningPair net;
    const auto [active, passive] = net.establish();
    CHECK(!active.disconnect());
    CHECK(!passive.disconnect());
    CHECK(!passive.disconnect());
    net.run_until_quiet();

    CHECK(net.take_transcript() == Lines{"> DREQ", "< DREQ", "< DREP", "> DREP"});
    for (Connection* side : {&active, &passive}) {
        CHECK(side->ending() == Ending::disconnected);
        CHECK(std::ranges::count(side->notices(), Notice::closed) == 1);
    }
}

TEST_CASE("a disconnect from a dead peer ends in the stated time")
{
    ListeningPair net;
    const auto [active, passive] = net.establish();
    net.link().set_faults({.loss = 1});
    active.disconnect();
    net.run_for(18s);
    CHECK(active.ending() == Ending::timed_out);
    net.check_nothing_is_left({&active, &passive});
}

TEST_CASE("a DREQ for a forgotten connection is still answered")
{
    ListeningPair net;
    const auto [active, passive] = net.establish();
    net.lose_next<wire::Drep>(10); // Outlasts the peer's timewait.
    active.disconnect();
    net.settle();
    passive.destroy();
    net.run_until_quiet();
    CHECK(net.server().manager().counters().unmatched > 0);
    CHECK(active.ending() == Ending::disconnected);
}

TEST_CASE("a DREQ that overtakes the RTU shows that the connection was made")
{
    ListeningPair net;
    net.delay_next<wire::Rtu>(1ms);
    const auto [active, passive] = net.reply();
    active.complete();
    active.destroy();
    net.settle();
    CHECK(passive.notices() == Notices{Notice::request, Notice::established, Notice::closed});
}

TEST_CASE("a QP error disconnects")
{
    ListeningPair net;
    const auto [active, passive] = net.establish();
    passive.handle(QpFailed{});
    net.settle();
    CHECK(passive.ending() == Ending::qp_failed);
    CHECK(active.ending() == Ending::peer_disconnected);
}

TEST_CASE("destroy at any step, on either side, ends the peer too, even if its message is lost")
{
    const int steps = GENERATE(range(0, 7));
    const bool active_goes = GENERATE(false, true);
    ListeningPair net;
    if (GENERATE(false, true)) {
        net.lose_next<wire::Rej>();
        net.lose_next<wire::Dreq>();
    }

    Connection& active = net.send_request();
    Connection& passive = net.take_request();
    Connection& leaver = active_goes ? active : passive;
    Connection& survivor = active_goes ? passive : active;
    active.qp().stalls_at = passive.qp().stalls_at = QpState::rts;
    const std::vector<std::function<void()>> script{
        [&] { passive.accept(); },  [&] { passive.handle(QpMoved{}); },
        [&] { active.complete(); }, [&] { active.handle(QpMoved{}); },
        [&] { net.settle(); },      [&] { leaver.disconnect(); },
    };

    for (int step = 0; step < std::ssize(script); ++step) {
        if (step == steps) REQUIRE(!leaver.destroy());
        if (step != 4) net.settle();
        script[static_cast<std::size_t>(step)]();
    }
    if (steps == std::ssize(script)) REQUIRE(!leaver.destroy());
    CHECK(leaver.notices().back() == Notice::closed);
    CHECK(leaver.destroy() == Errc::unknown_endpoint);

    net.run_for(2s);
    CHECK(survivor.state() == State::closed);
    net.check_nothing_is_left({&survivor});
}

TEST_CASE("a request whose sender gave up")
{
    ListeningPair net;
    Connection& active = net.send_request();
    net.settle();

    SECTION("leaves the backlog")
    {
        active.destroy();
        net.settle();
        CHECK(net.server().take_request(port) == nullptr);
        net.check_nothing_is_left({});
    }
    SECTION("cannot be accepted")
    {
        Connection& passive = net.take_request();
        active.destroy();
        net.settle();
        CHECK(passive.accept() == Errc::wrong_state);
        CHECK(passive.endpoint().reject_reason() == RejectReason::timeout);
        CHECK(passive.qp().moves.empty());
    }
}

TEST_CASE("timewait keeps a late REQ from being taken as new")
{
    ListeningPair net;
    const auto [active, passive] = net.establish();
    const auto req = net.datagrams().front();
    active.destroy();
    net.settle();
    passive.destroy();

    net.run_for(4s);
    net.inject(Side::active, req);
    net.settle();
    CHECK(net.server().take_request(port) == nullptr);

    net.run_for(2s);
    CHECK(net.server().manager().size() == 0);
    net.inject(Side::active, req);
    CHECK(net.take_request().state() == State::req_rcvd);
}

TEST_CASE("a QP that is offered again ends its stale connection")
{
    ListeningPair net;
    const auto [old_active, old_passive] = net.establish();

    SECTION("in a request, whose retry then succeeds")
    {
        const auto dial_with_old_qp = [&, &old = old_active]() -> Connection& {
            Connection& connection = net.client().open(port);
            connection.qp().identity = old.qp().identity;
            connection.connect();
            net.settle();
            return connection;
        };
        CHECK(dial_with_old_qp().endpoint().reject_reason() == RejectReason::stale_connection);
        dial_with_old_qp();
        CHECK(net.take_request().state() == State::req_rcvd);
    }
    SECTION("in a reply")
    {
        Connection& active = net.send_request();
        Connection& passive = net.take_request();
        passive.qp().identity = old_passive.qp().identity;
        passive.accept();
        net.settle();
        CHECK(active.endpoint().reject_reason() == RejectReason::stale_connection);
        CHECK(passive.endpoint().reject_reason() == RejectReason::stale_connection);
    }
    CHECK(old_active.state() == State::closed);
    CHECK(old_passive.state() == State::closed);
}

TEST_CASE("an RTU that comes after timewait is rejected, so a lost REJ leaves nobody connected")
{
    ListeningPair net;
    const auto [active, passive] = net.reply();
    net.delay_next<wire::Rtu>(6s);
    net.lose_next<wire::Rej>();
    active.complete();
    passive.handle(GENERATE(Input{Destroy{}}, Input{QpFailed{}}));
    net.run_until_quiet();
    CHECK(active.endpoint().reject_reason() == RejectReason::invalid_comm_id);
    net.check_nothing_is_left({&active, &passive});
}

} // namespace
} // namespace ndcm::tests
