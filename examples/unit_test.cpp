// An application's own test of its connection logic, on the simulated pair.
#include <cep/testing/catch2.hpp>

using namespace ndcm;
using namespace std::chrono_literals;

TEST_CASE("the client tries again after a busy server, though a reply is lost")
{
    cep::testing::CatchPair net;
    net.server().listen(7471);
    net.lose_next<cep::wire::Rep>();

    int requests = 0;
    net.server().on_notice([&](cep::testing::Connection& connection, cep::Notice notice) {
        if (notice != cep::Notice::request) return;
        ++requests == 1 ? connection.reject("busy") : connection.accept();
    });

    // The logic under test
    cep::testing::Connection* current = &net.client().open(7471);
    net.client().on_notice([&](cep::testing::Connection& connection, cep::Notice notice) {
        if (notice == cep::Notice::reply) connection.complete();
        if (notice == cep::Notice::closed && connection.peer_text() == "busy") {
            current = &net.client().open(7471);
            current->connect({8, 2});
        }
    });
    current->connect({8, 2});

    net.run_for(1s); // Of virtual time.
    CHECK(current->state() == cep::State::established);
    CHECK(current->qp().attributes().max_rd_atomic == 8);
    CHECK(net.transcript()[3] == "< REP (lost)");
}
