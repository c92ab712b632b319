// The codec against messages that Linux sent.
#include "capture.hpp"
#include "catch.hpp"

#include <cep/describe.hpp>

#include <map>

namespace ndcm::cep {
namespace {

using tests::read_capture;

wire::Packet decoded(const tests::Frame& frame)
{
    const auto packet = wire::decode(frame.mad());
    REQUIRE(packet);
    return *packet;
}

template <class Body>
Body body_of(const tests::Frame& frame)
{
    return std::get<Body>(decoded(frame).body);
}

TEST_CASE("addresses compare as their bytes do")
{
    static_assert(IpAddress::v4(127, 0, 0, 1).is_loopback() && IpAddress{}.is_wildcard());
    static_assert(IpAddress::v4(9, 0, 0, 1) < IpAddress::v4(10, 0, 0, 0));
    const IpAddress any = IpAddress::v4(0, 0, 0, 0);
    for (std::size_t i = 0; i < any.bytes.size(); ++i) {
        IpAddress a = any;
        a.bytes[i] ^= 0x80U;
        CHECK(a.is_v4() == (i >= 12));
        for (std::size_t j = 0; j < any.bytes.size(); ++j) {
            IpAddress b = any;
            b.bytes[j] ^= 0x80U;
            CHECK((a == b) == (i == j));
            CHECK((a < b) == (a.bytes < b.bytes));
        }
    }
}

TEST_CASE("every captured CM message decodes, and encodes back to the same bytes")
{
    struct Expected {
        std::uint16_t port;
        std::string messages;
    };
    const std::map<std::string, Expected> captures{
        {"connect-disconnect", {7001, "REQ REP RTU DREQ DREP "}},
        {"rejected-by-peer", {7002, "REQ REJ "}},
        {"no-listener", {7003, "REQ REJ "}},
        {"ipv6", {7004, "REQ REP RTU DREQ DREP "}},
        {"slow-accept", {7005, "REQ REQ MRA REP RTU DREQ DREP "}},
        {"rping", {7006, "REQ REP RTU DREQ DREP "}},
        {"greedy-reply", {7007, "REQ REP RTU DREQ DREP "}},
    };

    for (const std::string& capture : tests::capture_names) {
        INFO(capture);
        const auto frames = read_capture(capture);
        std::string messages;
        for (const tests::Frame& frame : frames) {
            if (!frame.is_cm()) continue;
            messages += std::string{name(decoded(frame).body)} + " ";
            CHECK(std::ranges::equal(wire::encode(decoded(frame)), frame.mad()));
        }
        CHECK(messages == captures.at(capture).messages);

        const auto req = body_of<wire::Req>(frames[0]);
        CHECK(req.service_id == wire::service_id(captures.at(capture).port));
        CHECK(req.local_gid == frames[0].source.ip);
        CHECK(req.ip.source == frames[0].source.ip);
        CHECK(req.remote_gid == frames[0].destination.ip);
        CHECK(req.ip.destination == frames[0].destination.ip);
    }
}

TEST_CASE("a captured connection reads field by field")
{
    const auto frames = read_capture("connect-disconnect");

    const auto req = body_of<wire::Req>(frames[0]);
    CHECK(decoded(frames[0]).tid == 0x2'43b6'9477);
    CHECK(decoded(frames[0]).local_id == CommId{0x7794b643});
    CHECK(req.terms.depths == Depths{8, 2});
    CHECK(quote(req.terms.data) == "\"hello\"");
    CHECK(req.terms.data.size() == 56);
    CHECK(req.terms.qp.qpn == Qpn{0x11});
    CHECK(req.terms.qp.psn == Psn{0x07bbbf});
    CHECK(req.terms.mtu == Mtu::b1024);
    CHECK(req.terms.ack_timeout == TimeoutCode{17});
    CHECK(req.terms.retry_count == 7);
    CHECK(req.terms.rnr_retry == 7);
    CHECK(req.ca_guid == Guid{0x505400fffe000003});
    CHECK(req.remote_response_timeout == TimeoutCode{20});
    CHECK(req.local_response_timeout == TimeoutCode{20});
    CHECK(req.max_cm_retries == 15);
    CHECK(req.flow_label == 0x61845);
    CHECK(req.ip.source == IpAddress::v4(192, 0, 2, 3));
    CHECK(req.ip.source_port == 46484);

    const auto rep = body_of<wire::Rep>(frames[1]);
    CHECK(decoded(frames[1]).remote_id == CommId{0x7794b643});
    CHECK(rep.terms.depths == Depths{2, 4});
    CHECK(quote(rep.terms.data) == "\"welcome\"");
    CHECK(rep.terms.data.size() == 196);
    CHECK(rep.terms.qp.psn == Psn{0x175d01});
    CHECK(rep.terms.rnr_retry == 7);
    CHECK(rep.ca_guid == Guid{0x505400fffe000002});

    CHECK(body_of<wire::Dreq>(frames[3]).remote_qpn == rep.terms.qp.qpn);
}

TEST_CASE("the other captures hold what their README says")
{
    const auto rejected = read_capture("rejected-by-peer");
    CHECK(body_of<wire::Rej>(rejected[1]).terms.reason == RejectReason{28});
    CHECK(quote(body_of<wire::Rej>(rejected[1]).terms.data) == "\"busy\"");

    CHECK(body_of<wire::Rej>(read_capture("no-listener")[1]).terms.reason == RejectReason{8});

    const auto ipv6 = body_of<wire::Req>(read_capture("ipv6")[0]).ip;
    CHECK(ipv6.ip_version == 6);
    CHECK(ipv6.source == IpAddress{{0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3}});
    CHECK(ipv6.destination == IpAddress{{0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2}});

    const auto mra = body_of<wire::Mra>(read_capture("slow-accept")[2]);
    CHECK(mra.subject == wire::Subject::req);
    CHECK(mra.service_timeout == TimeoutCode{24});

    CHECK(body_of<wire::Req>(read_capture("rping")[0]).terms.mtu == Mtu::b1024);

    const auto greedy = read_capture("greedy-reply");
    CHECK(body_of<wire::Req>(greedy[0]).terms.depths == Depths{4, 2});
    CHECK(body_of<wire::Rep>(greedy[1]).terms.depths == Depths{16, 16});
}

TEST_CASE("what is not one of our seven messages does not decode")
{
    const wire::Mad good = wire::encode({.body = wire::Rtu{}});
    REQUIRE(wire::decode(good));
    CHECK(!wire::decode({}));
    CHECK(!wire::decode(Bytes{good}.first(255)));

    // Base version, class, class version, method; then attributes below REQ and above DREP.
    const std::vector<std::pair<std::size_t, int>> changes{{0, 2},  {1, 3},     {2, 1},    {3, 1},
                                                           {16, 1}, {17, 0x0f}, {17, 0x17}};
    for (const auto& [offset, value] : changes) {
        wire::Mad bad = good;
        bad[offset] = static_cast<std::byte>(value);
        CHECK(!wire::decode(bad));
    }
}

} // namespace
} // namespace ndcm::cep
