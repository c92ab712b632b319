// What an Endpoint puts into its messages and its QP.
#include "catch.hpp"

#include <cep/describe.hpp>

namespace ndcm::cep {
namespace {

Endpoint after(const Settings& settings, std::initializer_list<Input> inputs)
{
    Endpoint endpoint{settings};
    for (const Input& input : inputs) REQUIRE(!endpoint.handle(input).error);
    return endpoint;
}

TEST_CASE("the passive QP takes the path from the request, and each PSN is its sender's to receive")
{
    const Req req{.qp = {Qpn{0x22}, Psn{2000}},
                  .depths = {8, 2},
                  .mtu = Mtu::b512,
                  .traffic_class = 96,
                  .ack_timeout = TimeoutCode{14},
                  .retry_count = 3,
                  .rnr_retry = 5};
    const Endpoint endpoint =
        after({.min_rnr_timer = RnrTimer{9}},
              {req, Accept{{Qpn{0x11}, Psn{1000}}, {16, 4}}, QpMoved{}, QpMoved{}});

    CHECK(endpoint.qp_attributes() == QpAttributes{.state = QpState::rts,
                                                   .remote_write = true,
                                                   .remote_read = true,
                                                   .remote_atomic = true,
                                                   .dest_qpn = Qpn{0x22},
                                                   .rq_psn = Psn{1000},
                                                   .path_mtu = Mtu::b512,
                                                   .traffic_class = 96,
                                                   .max_dest_rd_atomic = 4,
                                                   .min_rnr_timer = RnrTimer{9},
                                                   .sq_psn = Psn{2000},
                                                   .max_rd_atomic = 2,
                                                   .timeout = TimeoutCode{14},
                                                   .retry_cnt = 3,
                                                   .rnr_retry = 5});
}

TEST_CASE("a pending request shows the most that an accept can get")
{
    const Endpoint endpoint = after({.max_depths = {16, 4}}, {Req{.depths = {8, 2}}});
    CHECK(endpoint.peer_data_and_depths().depths == Depths{2, 4});
    CHECK(endpoint.peer_wish() == Depths{8, 2});
}

TEST_CASE("a greedy reply")
{
    const Settings device{.max_depths = {32, 32}};
    const auto answered = [&](Depths offer, Depths reply) {
        return after(device, {Connect{.depths = offer}, QpMoved{}, Rep{.depths = reply}});
    };

    SECTION("raises our resp_res, but not our init_depth")
    {
        CHECK(answered({4, 2}, {16, 16}).peer_data_and_depths().depths == Depths{4, 16});
    }
    SECTION("leaves remote reads off if we offered none")
    {
        const Endpoint endpoint = answered({4, 0}, {100, 16});
        CHECK(endpoint.peer_data_and_depths().depths == Depths{4, 0});
        CHECK(!endpoint.qp_attributes().remote_read);
    }
    SECTION("is rejected if the device cannot serve it")
    {
        const Endpoint endpoint = answered({4, 2}, {33, 16});
        CHECK(endpoint.ending() == Ending::reply_too_greedy);
        CHECK(endpoint.reject_reason() == RejectReason::insufficient_resp_res);
        CHECK(endpoint.peer_wish().init_depth == 33);
    }
}

TEST_CASE("on iWARP the driver's depths stand")
{
    const Settings iwarp{.handshake = Handshake::iwarp};
    CHECK(after(iwarp, {Connect{.depths = {4, 2}}, QpMoved{}, Rep{.depths = {16, 8}}})
              .peer_data_and_depths()
              .depths == Depths{8, 16});
    CHECK(after(iwarp,
                {Req{.depths = {8, 2}}, Accept{.depths = {1, 1}}, QpMoved{}, Rtu{Depths{8, 1}}})
              .peer_data_and_depths()
              .depths == Depths{1, 8});
}

TEST_CASE("as Linux, a depth above the device's limit is refused, and none is lowered")
{
    const Settings device{.max_depths = {16, 16}, .as_linux = true};
    Endpoint active{device};
    CHECK(active.handle(Connect{.depths = {17, 1}}).error == Errc::depth_too_large);
    CHECK(active.state() == State::idle);
    Endpoint passive = after(device, {Req{.depths = {2, 2}}});
    CHECK(passive.handle(Accept{.depths = {1, 17}}).error == std::errc::invalid_argument);
    REQUIRE(!passive.handle(Accept{.depths = {8, 4}}).error);
    CHECK(passive.peer_data_and_depths().depths == Depths{8, 4});

    CHECK(after(device, {Connect{.depths = {2, 2}}, QpMoved{}, Rep{.depths = {8, 4}}})
              .peer_data_and_depths()
              .depths == Depths{4, 8});
}

TEST_CASE("as Linux, each side's rnr_retry holds for the other's QP")
{
    Endpoint endpoint = after({.rnr_retry = 1, .as_linux = true},
                              {Req{.rnr_retry = 5}, Accept{.rnr_retry = 3}, QpMoved{}, QpMoved{}});
    CHECK(endpoint.qp_attributes().rnr_retry == 5);
    const Actions actions = endpoint.handle(QpMoved{});
    REQUIRE(actions.send);
    CHECK(std::get<Rep>(*actions.send).rnr_retry == 3);
}

TEST_CASE("too much private data is refused, and the endpoint stays usable")
{
    const std::string text(600, 'x');
    const auto check = [&](Endpoint endpoint, auto call, std::size_t limit) {
        const State state = endpoint.state();
        for (const std::size_t size : {limit + 1, std::size_t{256}, 256 + limit}) {
            call.data = bytes_of(text).first(size);
            const Actions actions = endpoint.handle(call);
            CHECK(actions.error == Errc::private_data_too_long);
            CHECK(actions.error == std::errc::message_size);
            CHECK((!actions.send && !actions.move_qp && endpoint.state() == state));
        }
        call.data = bytes_of(text).first(limit);
        CHECK(!endpoint.handle(call).error);
    };

    check(Endpoint{}, Connect{}, 56);
    check(after({}, {Req{}}), Accept{}, 196);
    check(after({}, {Req{}}), Reject{}, 148);
    check(Endpoint{{.max_data = {251, 251, 251}}}, Connect{}, 251);
}

TEST_CASE("timeout codes stand for the specified times")
{
    using std::chrono::microseconds;
    CHECK(to_duration(TimeoutCode{0}).count() == 4096);
    CHECK(to_duration(TimeoutCode{17}).count() == 536'870'912);
    CHECK(to_duration(RnrTimer{0}) == microseconds{655'360});
    CHECK(to_duration(RnrTimer{1}) == microseconds{10});
    CHECK(to_duration(RnrTimer{3}) == microseconds{30});
    CHECK(to_duration(RnrTimer{12}) == microseconds{640});
    CHECK(to_duration(RnrTimer{31}) == microseconds{491'520});
}

} // namespace
} // namespace ndcm::cep
