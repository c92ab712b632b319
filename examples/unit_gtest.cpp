// An application's own test of its connection logic, with three hosts and GoogleTest.
#include <cep/testing/gtest.hpp>

using namespace ndcm;

TEST(Client, FailsOverWhenItsServerIsCutOff)
{
    cep::testing::GTestNetwork net;
    cep::testing::Host& client = net.add_host("client");
    cep::testing::Host& primary = net.add_host("primary");
    cep::testing::Host& backup = net.add_host("backup");
    for (cep::testing::Host* server : {&primary, &backup}) {
        server->listen(7471);
        server->on_notice([](cep::testing::Connection& connection, cep::Notice notice) {
            if (notice == cep::Notice::request) connection.accept();
        });
    }
    net.link(client, primary).set_faults({.loss = 1});

    // The logic under test
    cep::testing::Connection* current = &client.open(primary, 7471);
    client.on_notice([&](cep::testing::Connection& connection, cep::Notice notice) {
        if (notice == cep::Notice::reply) connection.complete();
        if (notice == cep::Notice::closed) (current = &client.open(backup, 7471))->connect();
    });
    current->connect();

    net.run_until_quiet();
    EXPECT_EQ(current->state(), cep::State::established);
    EXPECT_EQ(current->ends().remote, (cep::Address{backup.ip(), 7471}));
}
