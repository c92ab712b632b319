// Listeners, backlogs and limits.
#include "listening_pair.hpp"

namespace ndcm::tests {
namespace {

TEST_CASE("a port without a listener rejects with reason 8, and keeps nothing")
{
    ListeningPair net;
    Connection& active = net.client().open(port + 1);
    active.connect();
    net.settle();
    CHECK(active.endpoint().reject_reason() == RejectReason::invalid_service_id);
    CHECK(net.server().manager().size() == 0);
}

TEST_CASE("32 clients get through a backlog of 4, however slow the acceptor")
{
    ListeningPair net;
    net.server().stop_listening(port);
    net.server().listen(port, 4);
    std::vector<Connection*> clients(32);
    for (Connection*& client : clients) client = &net.send_request();

    for (std::size_t taken = 0; taken < clients.size(); ++taken) {
        net.run_for(2s);
        REQUIRE(net.server().manager().size() <= taken + 4);
        net.take_request().accept();
    }
    net.settle();
    CHECK(net.server().manager().counters().backlog_full > 0);
    CHECK(std::ranges::count(clients, State::rep_rcvd, &Connection::state) == 32);
}

TEST_CASE("a listener that stops rejects its backlog, and leaves collected requests alone")
{
    ListeningPair net;
    Connection& first = net.send_request();
    Connection& second = net.send_request();
    Connection& collected = net.take_request();
    net.server().stop_listening(port);
    collected.accept();
    net.settle();
    CHECK(first.state() == State::rep_rcvd);
    CHECK(second.ending() == Ending::peer_rejected);
    net.check_nothing_is_left({&first, &second, &collected});
}

TEST_CASE("a full table rejects, and timewait gives way to a new request")
{
    ListeningPair net{{.server = {.ip = IpAddress::v4(198, 51, 100, 2), .max_endpoints = 1}}};
    const auto [active, passive] = net.establish();
    Connection& surplus = net.send_request();
    net.settle();
    CHECK(surplus.endpoint().reject_reason() == RejectReason::no_resources);

    passive.destroy();
    net.settle();
    CHECK(net.establish().passive.state() == State::established);
}

TEST_CASE("timewait is bounded")
{
    Manager manager{{.random = [] { return 0; }, .max_timewait = 3}};
    for (int i = 0; i < 10; ++i) {
        const auto id = manager.open({}, {});
        REQUIRE(id);
        CHECK(*id != CommId{});
        manager.release({}, *id);
    }
    CHECK(manager.size() == 3);
}

TEST_CASE("listeners may not overlap")
{
    const IpAddress any6{};
    const IpAddress any4 = IpAddress::v4(0, 0, 0, 0);
    const IpAddress one = IpAddress::v4(198, 51, 100, 1);
    const IpAddress two = IpAddress::v4(198, 51, 100, 2);
    const IpAddress six{{0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
    const auto clash = [](const Address& first, const Address& second) {
        Manager manager{{.random = std::mt19937_64{1}}};
        REQUIRE(!manager.listen(first, 1));
        return manager.listen(second, 1) == std::errc::address_in_use;
    };

    CHECK(clash({one, 1}, {one, 1}));
    CHECK(clash({one, 1}, {any4, 1}));
    CHECK(clash({any6, 1}, {one, 1}));
    CHECK(clash({any4, 1}, {any6, 1}));
    CHECK(!clash({one, 1}, {one, 2}));
    CHECK(!clash({one, 1}, {two, 1}));
    CHECK(!clash({any4, 1}, {six, 1}));

    const Address only6{any6, 1, Address::ipv6_only};
    CHECK(clash(only6, {six, 1}));
    CHECK(clash(only6, {any6, 1}));
    CHECK(!clash(only6, {one, 1}));
    CHECK(!clash({any4, 1}, only6));
}

} // namespace
} // namespace ndcm::tests
