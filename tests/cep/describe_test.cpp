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

template <class T>
std::string printed(const T& value)
{
    return Catch::Detail::stringify(value);
}

TEST_CASE("addresses print as they are typed")
{
    const auto v6 = [](std::array<std::uint16_t, 8> groups) {
        IpAddress ip;
        for (std::size_t i = 0; i < 16; ++i)
            ip.bytes[i] = static_cast<std::uint8_t>(groups[i / 2] >> (i % 2 == 0 ? 8U : 0U));
        return ip;
    };
    CHECK(printed(v6({})) == "::");
    CHECK(printed(v6({0, 0, 0, 0, 0, 0, 0, 1})) == "::1");
    CHECK(printed(v6({0xfd00})) == "fd00::");
    CHECK(printed(v6({1, 0, 0, 2, 0, 0, 0, 0x30})) == "1:0:0:2::30");
    CHECK(printed(v6({1, 0, 0, 2, 0, 0, 3, 0})) == "1::2:0:0:3:0");
    CHECK(printed(v6({0, 1, 0x100, 3, 4, 5, 0, 7})) == "0:1:100:3:4:5:0:7");
    CHECK(printed(
              Path{{IpAddress::v4(192, 0, 2, 1), 1}, {v6({0xfe80, 0, 0, 0, 0, 0, 0, 1}), 2, 3}}) ==
          "192.0.2.1:1 to [fe80::1%3]:2");
}

TEST_CASE("values print with their meaning")
{
    CHECK(printed(Qpn{0x12}) == "0x000012");
    CHECK(printed(Mtu::b1024) == "1024");
    CHECK(printed(Mtu{200}) == "no MTU (code 200)");
    CHECK(printed(TimeoutCode{17}) == "536870 us (code 17)");
    CHECK(printed(std::optional<RejectReason>{}) == "none");
    CHECK(printed(std::optional{Notice::reply}) == "reply");
    CHECK(printed(Reject{bytes_of("busy")}) == R"(Reject {data "busy"})");
    CHECK(printed(Event{Told{CommId{1}, Notice::closed}}) == "Told {endpoint 0x00000001, closed}");
    CHECK(printed(transport::Syndrome{0x2c}) == "RNR NAK");
    CHECK(printed(QpAttributes{.sq_psn = Psn{1}}) != printed(QpAttributes{}));
    CHECK(printed(Endpoint{}.handle(Connect{})) == "Actions {QP -> INIT}");
}

template <class... Values>
void check_printed()
{
    for (const std::string& text : {printed(Values{})...}) {
        CAPTURE(text);
        CHECK(text.size() > 1); // An enumeration that Catch2 cannot print is its number.
        CHECK(text != "{?}");
    }
}

TEST_CASE("every public value prints")
{
    check_printed<Qpn, Psn, Guid, CommId, RemoteKey, RemoteAddress, Side, Mtu, TimeoutCode,
                  RnrTimer, IpAddress, Address, Path, Depths, QpState, QpAttributes, LocalQp,
                  RejectReason, State, Ending, Handshake, Notice, Errc, PrivateData, DataLimits,
                  Settings, Timing, PeerDataAndDepths, Actions, RejectCounts, Counters>();
    check_printed<Message, Req, Rep, Rtu, Rej, Dreq, Drep, Input, Connect, Accept, Complete, Reject,
                  Disconnect, Destroy, Timeout, FirstData, QpMoved, QpFailed, Event, RequestWaiting,
                  MoveQp, Told, Datagram, Manager::Refusal, Endpoint, EndpointState>();
    check_printed<wire::Packet, wire::Body, wire::Req, wire::Rep, wire::Mra, wire::Rej, wire::Rtu,
                  wire::Dreq, wire::Drep, wire::Subject, wire::IpHeader, transport::Headers, Rung,
                  side_channel::Port, side_channel::Contents, transport::Kind, transport::Syndrome,
                  transport::Packet, framing::Protocol, framing::Route, framing::Frame,
                  testing::Faults, testing::Fate>();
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
