// The simulation of more than two hosts.
#include "listening_pair.hpp"

namespace ndcm::tests {
namespace {

using testing::Host;

void answer_everything(Connection& connection, Notice notice)
{
    if (notice == Notice::request) connection.accept();
    if (notice == Notice::reply) connection.complete();
}

TEST_CASE("each of many hosts connects to each, itself included, on bad links")
{
    const auto run = [](std::uint64_t seed) {
        testing::Network net{
            {.faults = {.loss = 0.2, .repeat = 0.1, .reorder = 0.2}, .seed = seed}};
        std::vector<Host*> hosts;
        for (const char name : std::string_view{"abcdefghij"}) {
            Host& host = *hosts.emplace_back(&net.add_host({name}));
            host.listen(port);
            host.on_notice(answer_everything);
        }
        std::vector<std::pair<Connection*, Host*>> connections;
        for (Host* from : hosts) {
            for (Host* to : hosts)
                connections.emplace_back(&from->open(*to, port), to).first->connect();
        }
        REQUIRE(net.run_until_quiet());
        for (const auto& [connection, peer] : connections) {
            REQUIRE(connection->state() == State::established);
            REQUIRE(connection->ends().remote == Address{peer->ip(), port});
        }
        for (const Host* host : hosts) REQUIRE(host->manager().size() == 2 * hosts.size());
        return net.ladder();
    };
    CHECK(run(1) == run(1));
    CHECK(run(1) != run(2));
}

TEST_CASE("a link that is cut stops only its own two hosts")
{
    testing::CatchNetwork net;
    Host& server = net.add_host("server");
    Host& near = net.add_host("near");
    Host& far = net.add_host("far");
    server.listen(port);
    for (Host* host : {&server, &near, &far}) host->on_notice(answer_everything);
    net.link(far, server).set_faults({.loss = 1});

    Connection& cut = far.open(server, port);
    Connection& whole = near.open(server, port);
    cut.connect({1, 2});
    whole.connect();
    net.settle();
    CHECK(net.transcript() == Lines{"far > server: REQ (lost)", "near > server: REQ",
                                    "server > near: REP", "near > server: RTU"});
    CHECK(net.ladder().starts_with(
        "     0.000 |  |  *  far: QP -> INIT\n"
        "     0.000 <-----o  far > server: REQ init_depth 1, resp_res 2 (lost)\n"));

    net.run_until_quiet();
    CHECK(whole.state() == State::established);
    CHECK(cut.ending() == Ending::timed_out);
}

TEST_CASE("hosts get addresses of their own")
{
    testing::Network net;
    Host& first = net.add_host("first", {.ip = IpAddress::v4(198, 51, 100, 2)});
    CHECK(net.add_host("second").ip() == IpAddress::v4(198, 51, 100, 1));
    CHECK(first.open(port).ends().remote.ip == IpAddress::v4(198, 51, 100, 1));
    CHECK(net.add_host("third").ip() == IpAddress::v4(198, 51, 100, 3));
}

TEST_CASE("a connection reaches the host that it names, though another has that address")
{
    testing::Network net;
    Host& client = net.add_host("client");
    Host& first = net.add_host("first");
    Host& second = net.add_host("second", {.ip = first.ip()});
    second.listen(port);
    for (Host* host : {&client, &second}) host->on_notice(answer_everything);
    client.open(second, port).connect();
    net.settle();
    CHECK(net.transcript() ==
          Lines{"client > second: REQ", "second > client: REP", "client > second: RTU"});
}

TEST_CASE("a Pair's two machines may have one address")
{
    const Host::Config loopback{.ip = IpAddress::v4(127, 0, 0, 1)};
    ListeningPair net{{.client = loopback, .server = loopback}};
    CHECK(net.establish().passive.state() == State::established);
}

} // namespace
} // namespace ndcm::tests
