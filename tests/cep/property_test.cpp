// What holds for any wishes, limits and faults. Seeded, so that every run is the same.
#include "catch.hpp"

#include <cep/testing/catch2.hpp>

#include <rapidcheck.h>

#include <cstdlib>

namespace ndcm::cep {
namespace {

using testing::Connection;

template <class Property>
void check(const Property& property)
{
    setenv("RC_PARAMS", "seed=7471 max_success=3000", 0);
    CHECK(rc::check(property));
}

Depths any_depths()
{
    const auto depth =
        rc::gen::oneOf(rc::gen::element(0U, 1U, 255U),
                       rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, 256U)));
    return {*depth, *depth};
}

bool qp_matches(Connection& connection)
{
    const QpAttributes qp = connection.qp().attributes();
    return qp.state == QpState::rts && qp.remote_read == (connection.depths().resp_res != 0) &&
           Depths{qp.max_rd_atomic, qp.max_dest_rd_atomic} == connection.depths();
}

TEST_CASE("each direction gets the lowest of two wishes and two limits, and the QPs are set to it")
{
    check([] {
        const Depths a_wish = any_depths();
        const Depths a_limit = any_depths();
        const Depths b_wish = any_depths();
        const Depths b_limit = any_depths();
        testing::Pair::Config config;
        config.client.settings.max_depths = a_limit;
        config.server.settings.max_depths = b_limit;

        testing::Pair net{config};
        net.server().listen(1);
        Connection& a = net.client().open(1);
        RC_ASSERT(!a.connect(a_wish));
        net.settle();
        Connection& b = *net.server().take_request(1);
        RC_ASSERT(!b.accept(b_wish));
        net.settle();
        RC_ASSERT(!a.complete());
        net.settle();

        const auto a_reads =
            std::min({a_wish.init_depth, a_limit.init_depth, b_wish.resp_res, b_limit.resp_res});
        const auto b_reads =
            std::min({b_wish.init_depth, b_limit.init_depth, a_wish.resp_res, a_limit.resp_res});
        RC_ASSERT(a.depths() == (Depths{a_reads, b_reads}));
        RC_ASSERT(b.depths() == (Depths{b_reads, a_reads}));
        RC_ASSERT(qp_matches(a) && qp_matches(b));
    });
}

TEST_CASE("whatever a stock server replies, we keep to our offer and serve its reads or none")
{
    check([] {
        const Depths wish = any_depths();
        const Depths limit = any_depths();
        const Depths reply = any_depths();
        Endpoint endpoint{{.max_depths = limit}};
        for (const Input& input :
             {Input{Connect{.depths = wish}}, {QpMoved{}}, {Rep{.depths = reply}}})
            RC_ASSERT(!endpoint.handle(input).error);

        const bool offered_reads = wish.resp_res != 0 && limit.resp_res != 0;
        if (offered_reads && reply.init_depth > limit.resp_res) {
            RC_ASSERT(endpoint.ending() == Ending::reply_too_greedy);
            return;
        }
        const Depths depths = endpoint.peer_data_and_depths().depths;
        RC_ASSERT(endpoint.state() == State::rep_rcvd);
        RC_ASSERT(depths.init_depth ==
                  std::min({wish.init_depth, limit.init_depth, reply.resp_res}));
        RC_ASSERT(depths.resp_res == (offered_reads ? reply.init_depth : 0));
    });
}

TEST_CASE("over a bad link every connection is made once, ends once, and leaves nothing")
{
    const std::uint64_t seed = GENERATE(range(0U, 100U));
    CAPTURE(seed);
    testing::CatchPair net{{.faults = {.loss = 0.2, .repeat = 0.2, .reorder = 0.3}, .seed = seed}};
    int established = 0;
    int closed = 0;
    const auto behave = [&](Connection& connection, Notice notice) {
        if (notice == Notice::request) connection.accept();
        if (notice == Notice::reply) connection.complete();
        if (notice == Notice::established) ++established;
        if (notice == Notice::closed) ++closed;
        if (notice == Notice::closed) connection.destroy();
    };
    net.server().listen(1);
    net.server().on_notice(behave);
    net.client().on_notice(behave);

    std::vector<Connection*> clients(5);
    for (Connection*& client : clients) client = &net.client().open(1);
    for (Connection* client : clients) client->connect();
    net.run_until_quiet();
    for (Connection* client : clients) client->disconnect();
    net.run_until_quiet();

    CHECK(established == 10);
    CHECK(closed == 10);
    CHECK(net.client().manager().size() + net.server().manager().size() == 0U);
}

} // namespace
} // namespace ndcm::cep
