// Datagrams that no Manager of ours would send: Linux's, and bad ones.
#include "capture.hpp"
#include "listening_pair.hpp"

namespace ndcm::tests {
namespace {

wire::Packet decoded(Bytes bytes)
{
    const auto packet = wire::decode(bytes);
    REQUIRE(packet);
    return *packet;
}

TEST_CASE("garbage is counted and dropped")
{
    ListeningPair net;
    net.inject(Side::active, bytes_of("hello"));
    net.inject(Side::active, wire::Mad{});
    net.inject(Side::active, wire::encode({.body = wire::Req{}})); // It has no id.
    net.settle();
    CHECK(net.server().manager().counters().malformed == 3);
    CHECK(net.server().manager().counters().sent == 0);
}

TEST_CASE("a SIDR request is answered with status 1", "[scenario-30]")
{
    const auto mad = [](std::initializer_list<std::pair<std::size_t, std::uint8_t>> fields) {
        wire::Mad bytes{std::byte{1}, std::byte{7}, std::byte{2}, std::byte{3}};
        for (const auto& [offset, value] : fields) bytes[offset] = std::byte{value};
        return bytes;
    };
    // The transaction id, the attribute, the request's id, and then the rest.
    const auto request = mad({{15, 9}, {17, 0x17}, {27, 5}, {28, 0xff}, {36, 1}, {39, 7}, {40, 1}});
    const auto reply = mad({{15, 9}, {17, 0x18}, {27, 5}, {28, 1}, {40, 1}, {43, 7}});

    Manager manager{{.random = [] { return 1U; }}};
    manager.receive({}, {}, request);
    const auto answer = manager.poll_datagram();
    REQUIRE(answer);
    CHECK(answer->mad == reply);

    manager.receive({}, {}, reply);
    CHECK(!manager.poll_datagram());
}

TEST_CASE("an unusable REQ is rejected with the reason that fits")
{
    struct Fault {
        void (*plant)(wire::Req&);
        int reason;
    };
    const Fault fault = GENERATE(values<Fault>({
        {[](wire::Req& req) { req.service_id += 0x1'0000; }, 8},
        {[](wire::Req& req) { req.transport = 1; }, 9},
        {[](wire::Req& req) { req.terms.qp.qpn = Qpn{0}; }, 9},
        {[](wire::Req& req) { req.local_gid.bytes[15] = 9; }, 12},
        {[](wire::Req& req) { req.remote_gid.bytes[15] = 9; }, 12},
        {[](wire::Req& req) { req.alternate_lid = 1; }, 18},
        {[](wire::Req& req) { req.terms.mtu = Mtu{0}; }, 26},
        {[](wire::Req& req) { req.terms.mtu = Mtu{15}; }, 26},
        {[](wire::Req& req) { req.ip.version = 1; }, 28},
        {[](wire::Req& req) { req.ip.ip_version = 5; }, 28},
        {[](wire::Req& req) { req.ip.source.bytes[15] = 9; }, 28},
    }));

    ListeningPair net;
    net.lose_next<wire::Req>();
    Connection& active = net.send_request();
    const auto original = net.datagrams().front();
    wire::Packet packet = decoded(original);
    fault.plant(std::get<wire::Req>(packet.body));
    net.inject(Side::active, wire::encode(packet));
    net.settle();

    CHECK(active.endpoint().reject_reason() == static_cast<RejectReason>(fault.reason));
    CHECK(net.server().manager().counters().refused == 1);
    CHECK(net.server().manager().last_refusal().value().reason ==
          active.endpoint().reject_reason());
    CHECK(net.server().take_request(port) == nullptr);
}

TEST_CASE("a Manager answers Linux's recorded messages, and only from their address")
{
    const auto frames = read_capture(GENERATE("connect-disconnect", "ipv6"));
    const auto req = std::get<wire::Req>(decoded(frames[0].mad()).body);
    const Path path{frames[0].destination, {frames[0].source.ip, 4791}};
    const Address any{.port = static_cast<std::uint16_t>(req.service_id)};

    Manager manager{{.ca_guid = Guid{1}, .random = std::mt19937_64{1}}};
    manager.listen(any, 1);
    const CommId id = manager.receive({}, path, frames[0].mad());
    REQUIRE(manager.take_request(any) == id);
    const Qpn qpn = std::get<wire::Rep>(decoded(frames[1].mad()).body).terms.qp.qpn;
    manager.handle({}, id, Accept{.qp = {qpn}});
    for (int move = 0; move < 3; ++move) manager.handle({}, id, QpMoved{});

    const auto rep = manager.poll_datagram();
    REQUIRE(rep);
    CHECK(rep->path == path);
    CHECK(decoded(rep->mad).tid == decoded(frames[0].mad()).tid);

    // The recording has the other kernel's id in it, where ours belongs.
    const auto replay = [&](std::size_t index, const Path& from) {
        wire::Packet packet = decoded(frames[index].mad());
        packet.remote_id = id;
        manager.receive({}, from, wire::encode(packet));
        const auto view = manager.find(id);
        REQUIRE(view);
        return view->endpoint.state();
    };
    Path other_host = path;
    other_host.remote.ip.bytes[15] = 99;
    Path other_port = path;
    other_port.remote.port = 1;

    CHECK(replay(2, other_host) == State::rep_sent);
    CHECK(replay(2, path) == State::established);
    CHECK(replay(3, other_host) == State::established);
    CHECK(replay(3, other_port) == State::established);
    CHECK(manager.counters().unmatched == 3);
    CHECK(replay(3, path) == State::closed);
}

TEST_CASE("a DREQ for another QP is dropped")
{
    ListeningPair net;
    const auto [active, passive] = net.establish();
    wire::Packet packet = decoded(net.datagrams().back()); // The RTU has the right ids.
    packet.body = wire::Dreq{Qpn{0x999}};
    net.inject(Side::active, wire::encode(packet));
    net.settle();
    CHECK(passive.state() == State::established);
    CHECK(net.take_transcript() == Lines{"> DREQ"});
}

TEST_CASE("a cancelled connect says so in the one form that Linux can match")
{
    ListeningPair net;
    net.send_request().destroy();
    const wire::Packet req = decoded(net.datagrams()[0]);
    const wire::Packet packet = decoded(net.datagrams()[1]);
    const auto rej = std::get<wire::Rej>(packet.body);

    CHECK(packet.local_id == req.local_id);
    CHECK(packet.remote_id == CommId{});
    CHECK(rej.subject == wire::Subject::other);
    CHECK(rej.terms.reason == RejectReason::timeout);
    CHECK(rej.info_length == 8);
    CHECK(rej.ca_guid == std::get<wire::Req>(req.body).ca_guid);
}

} // namespace
} // namespace ndcm::tests
