// REQ, REP and RTU over a link that misbehaves.
#include "listening_pair.hpp"

namespace ndcm::tests {
namespace {

std::vector<QpState> states_of(Connection& connection)
{
    std::vector<QpState> states;
    for (const QpAttributes& move : connection.qp().moves) states.push_back(move.state);
    return states;
}

TEST_CASE("a handshake carries data and depths both ways, and takes both QPs to RTS")
{
    ListeningPair net;
    Connection& active = net.send_request({8, 2}, "hello");
    Connection& passive = net.take_request();
    CHECK(passive.peer_text() == "hello");
    CHECK(passive.depths() == Depths{2, 8});
    CHECK(passive.ends() == Path{active.ends().remote, active.ends().local});

    passive.accept({16, 4}, "welcome");
    net.settle();
    CHECK(active.peer_text() == "welcome");
    CHECK(active.depths() == Depths{4, 2});
    CHECK(states_of(active) == std::vector{QpState::init});

    active.complete();
    net.run_until_quiet();
    CHECK(net.transcript() == Lines{"> REQ", "< REP", "> RTU"});
    CHECK(active.notices() == Notices{Notice::reply, Notice::established});
    CHECK(passive.notices() == Notices{Notice::request, Notice::established});

    for (const auto& [us, them] : {std::pair{&active, &passive}, std::pair{&passive, &active}}) {
        CHECK(states_of(*us) == std::vector{QpState::init, QpState::rtr, QpState::rts});
        CHECK(us->qp().attributes().dest_qpn == them->qp().identity.qpn);
        CHECK(us->qp().attributes().sq_psn == them->qp().attributes().rq_psn);
    }
    net.check_nothing_is_left({&active, &passive});
}

TEST_CASE("a handshake works over IPv6")
{
    const IpAddress one{{0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
    const IpAddress two{{0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2}};
    ListeningPair net{{.client = {.ip = one}, .server = {.ip = two}}};
    const auto [active, passive] = net.establish();
    CHECK(passive.state() == State::established);
    CHECK(passive.ends().remote.ip == one);
}

TEST_CASE("any one message may be lost, repeated or late")
{
    const auto kind =
        GENERATE(wire::Body{wire::Req{}}, wire::Body{wire::Rep{}}, wire::Body{wire::Rtu{}},
                 wire::Body{wire::Dreq{}}, wire::Body{wire::Drep{}});
    const int fault = GENERATE(0, 1, 2);
    ListeningPair net;
    std::visit(
        [&]<class Kind>(const Kind&) {
            if (fault == 0) net.lose_next<Kind>();
            if (fault == 1) net.repeat_next<Kind>();
            if (fault == 2) net.delay_next<Kind>(3s);
        },
        kind);

    std::vector<Connection*> requests;
    net.server().on_notice([&](Connection& connection, Notice notice) {
        if (notice != Notice::request) return;
        requests.push_back(&connection);
        connection.accept();
    });
    net.client().on_notice([](Connection& connection, Notice notice) {
        if (notice == Notice::reply) connection.complete();
    });

    Connection& active = net.send_request();
    net.run_for(1s);
    REQUIRE(requests.size() == 1);
    CHECK(requests[0]->state() == State::established);

    active.disconnect();
    net.run_until_quiet();
    REQUIRE(requests.size() == 1);
    CHECK(active.notices() == Notices{Notice::reply, Notice::established, Notice::closed});
    CHECK(requests[0]->notices() == Notices{Notice::request, Notice::established, Notice::closed});
    CHECK(active.ending() == Ending::disconnected);
    CHECK(requests[0]->ending() == Ending::peer_disconnected);
    net.check_nothing_is_left({&active, requests[0]});
}

TEST_CASE("a lost RTU")
{
    ListeningPair net;
    net.lose_next<wire::Rtu>();
    const auto [active, passive] = net.establish();
    REQUIRE(passive.state() == State::rep_sent);

    SECTION("is sent again when the REP is")
    {
        net.run_until_quiet();
        CHECK(net.take_transcript() == Lines{"< REP", "> RTU"});
    }
    SECTION("is made up for by the first data")
    {
        passive.handle(FirstData{});
        net.run_until_quiet();
        CHECK(net.take_transcript().empty());
    }
    CHECK(passive.notices() == Notices{Notice::request, Notice::established});
}

TEST_CASE("MRAs keep the peer waiting for a slow user, on either side")
{
    ListeningPair net;
    Connection& active = net.send_request();
    Connection& passive = net.take_request();
    net.run_for(5min);
    CHECK(std::ranges::count(net.take_transcript(), "< MRA") > 0);
    REQUIRE(!passive.accept());

    net.run_for(5min);
    CHECK(std::ranges::count(net.take_transcript(), "> MRA") > 0);
    REQUIRE(!active.complete());
    net.settle();
    CHECK(passive.state() == State::established);
}

TEST_CASE("a user who never answers does not hold the peer for ever")
{
    ListeningPair net;
    Connection& active = net.send_request();
    Connection& passive = net.take_request();
    CHECK(net.run_until_quiet(11min));
    CHECK(passive.ending() == Ending::timed_out);
    CHECK(active.ending() == Ending::peer_rejected);
}

TEST_CASE("a silent peer is given up after the stated time")
{
    ListeningPair net{{.client = {.ip = IpAddress::v4(198, 51, 100, 1),
                                  .timing = {.first_retry = 1h, .max_retries = 3}},
                       .faults = {.loss = 1}}};
    Connection& active = net.send_request();
    net.run_for(4 * to_duration(Timing{}.response_timeout) - 1ns);
    CHECK(active.state() == State::req_sent);
    CHECK(net.take_transcript() == Lines(4, "> REQ (lost)"));
    CHECK(net.datagrams().front() == net.datagrams().back());

    net.run_for(1ns);
    CHECK(active.ending() == Ending::timed_out);
    CHECK(net.take_transcript() == Lines{"> REJ (lost)"});
    CHECK(net.client().manager().counters().retries == 3);
    net.check_nothing_is_left({&active});
}

TEST_CASE("an acceptor whose initiator vanished gives up")
{
    ListeningPair net;
    const auto [active, passive] = net.reply();
    net.link().set_faults({.loss = 1});
    net.run_for(18s);
    CHECK(passive.ending() == Ending::timed_out);
}

TEST_CASE("the REP and the RTU wait for the QP")
{
    ListeningPair net;
    Connection& active = net.send_request();
    Connection& passive = net.take_request();
    active.qp().stalls_at = passive.qp().stalls_at = QpState::rts;

    passive.accept();
    net.run_for(1min);
    CHECK(active.state() == State::req_sent);
    passive.handle(QpMoved{});
    net.settle();

    active.complete();
    net.run_for(1min);
    CHECK(passive.state() == State::rep_sent);
    active.handle(QpMoved{});
    net.settle();
    CHECK(passive.state() == State::established);
}

TEST_CASE("a QP that refuses a move rejects the peer")
{
    const QpState step = GENERATE(QpState::rtr, QpState::rts);
    const bool on_active = GENERATE(false, true);
    ListeningPair net;
    Connection& active = net.send_request();
    Connection& passive = net.take_request();
    Connection& broken = on_active ? active : passive;
    Connection& other = on_active ? passive : active;
    broken.qp().fails_at = step;

    passive.accept();
    net.settle();
    active.complete();
    net.settle();
    CHECK(broken.ending() == Ending::qp_failed);
    CHECK(other.endpoint().reject_reason() == RejectReason::no_qp);
    net.check_nothing_is_left({&active, &passive});
}

TEST_CASE("a reject arrives with its data from either side, even if it is lost at first")
{
    const bool by_active = GENERATE(false, true);
    ListeningPair net;
    net.lose_next<wire::Rej>(GENERATE(0U, 2U));
    Connection& active = net.send_request({}, std::string(56, 'q'));
    Connection& passive = net.take_request();
    if (by_active) passive.accept({}, std::string(196, 'p'));
    net.settle();

    REQUIRE(!(by_active ? active : passive).reject("busy"));
    net.run_until_quiet();
    Connection& rejected = by_active ? passive : active;
    CHECK(rejected.ending() == Ending::peer_rejected);
    CHECK(rejected.endpoint().reject_reason() == RejectReason::consumer);
    CHECK(quote(rejected.endpoint().peer_data_and_depths().data.bytes()) == "\"busy\"");
    CHECK(rejected.endpoint().peer_data_and_depths().data.bytes().size() == 148);
    CHECK(net.server().take_request(port) == nullptr);
}

TEST_CASE("a request whose MTU is above the listener's is rejected unseen")
{
    ListeningPair net{
        {.server = {.ip = IpAddress::v4(198, 51, 100, 2), .settings = {.mtu = Mtu::b1024}}}};
    Connection& active = net.send_request();
    net.settle();
    CHECK(active.endpoint().reject_reason() == RejectReason::invalid_mtu);
    CHECK(net.server().take_request(port) == nullptr);
    net.check_nothing_is_left({&active});
}

} // namespace
} // namespace ndcm::tests
