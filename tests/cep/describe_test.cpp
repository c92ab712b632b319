#include "listening_pair.hpp"

namespace ndcm::tests {
namespace {

TEST_CASE("a peer's bytes stay text")
{
    using namespace std::string_view_literals;
    CHECK(quote(bytes_of("a\"\\\x1b[2J\n\xff\0z\0\0"sv)) == R"("a\"\\\x1b[2J\x0a\xff\x00z")");
    CHECK(quote({}) == R"("")");
}

TEST_CASE("a reject reason is named, and numbered even if it has no name")
{
    CHECK(describe(RejectReason{8}) == "nobody listens on that port (reason 8)");
    CHECK_THAT(describe(RejectReason{4711}), mentions("(reason 4711)"));
}

TEST_CASE("the ladder shows times, directions, losses and QP moves")
{
    ListeningPair net;
    net.lose_next<wire::Rej>();
    net.send_request({8, 2}, "hello");
    net.take_request().reject("busy");

    CHECK(net.ladder() ==
          "        ms active                                                       passive\n"
          "     0.000 | QP -> INIT                                                       |\n"
          "     0.000 |-- REQ init_depth 8, resp_res 2, \"hello\" ------------------------>|\n"
          "     0.010 |<--------------- REJ consumer reject (reason 28), \"busy\" (lost) --|\n"
          "     0.010 |                                                 closed: rejected |\n");
}

TEST_CASE("a seed replays a run")
{
    const auto run = [](std::uint64_t seed) {
        ListeningPair net{{.faults = {.loss = 0.5, .repeat = 0.3, .reorder = 0.3}, .seed = seed}};
        net.send_request();
        net.run_for(10s);
        return net.ladder();
    };
    CHECK(run(7) == run(7));
    CHECK(run(7) != run(8));
}

} // namespace
} // namespace ndcm::tests
