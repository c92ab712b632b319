// Framing and ICRC against packets that Linux sent.
#include "capture.hpp"
#include "catch.hpp"

#include <cep/big_endian.hpp>
#include <cep/framing.hpp>

namespace ndcm::cep::framing {
namespace {

using tests::read_capture;

TEST_CASE("every captured packet is intact, whatever its IPv4 id")
{
    int packets = 0;
    for (const std::string& name : tests::capture_names) {
        for (const tests::Frame& frame : read_capture(name)) {
            ++packets;
            CHECK(is_intact(frame.source, frame.destination, frame.payload));
            CHECK(is_intact(read_ethernet(frame.ethernet).value()));
        }
    }
    CHECK(packets == 47);
}

TEST_CASE("any flipped bit is noticed, but for the congestion marks")
{
    const tests::Frame frame = read_capture(GENERATE("ipv6", "rping")).front();
    for (std::size_t bit = 0; bit < 8 * frame.payload.size(); ++bit) {
        auto damaged = frame.payload;
        damaged[bit / 8] ^= std::byte{1} << bit % 8;
        REQUIRE(is_intact(frame.source, frame.destination, damaged) == (bit / 8 == 4));
    }
    CHECK(!is_intact(frame.destination, frame.source, frame.payload));
    CHECK(!is_intact(frame.source, frame.destination, Bytes{frame.payload}.first(15)));
}

TEST_CASE("sealing gives Linux's ICRC")
{
    for (const tests::Frame& frame : read_capture("ipv6")) {
        auto packet = frame.payload;
        std::ranges::fill(std::span{packet}.last(transport::icrc_size), std::byte{});
        seal(frame.source, frame.destination, packet);
        CHECK(packet == frame.payload);
    }
}

TEST_CASE("a MAD is framed as Linux frames it")
{
    const tests::Frame frame = read_capture("connect-disconnect").front();
    const auto mad = transport::mad_in(frame.payload);
    REQUIRE(mad);
    wire::Mad copy{};
    std::ranges::copy(*mad, copy.begin());

    auto expected = frame.payload;
    std::ranges::fill(std::span{expected}.subspan(8, 4), std::byte{}); // Its PSN and "acknowledge".
    std::ranges::fill(std::span{expected}.last(transport::icrc_size), std::byte{});
    CHECK(std::ranges::equal(transport::cm_packet(copy), expected));

    // Opcode, version, partition, QP and Q_Key
    for (const std::size_t offset : {0U, 1U, 3U, 7U, 15U}) {
        auto other = frame.payload;
        other[offset] ^= std::byte{2};
        CHECK(!transport::mad_in(other));
    }
}

TEST_CASE("the built-in CRC is Ethernet's, and can be continued")
{
    const auto digits = std::to_array<std::uint8_t>({'1', '2', '3', '4', '5', '6', '7', '8', '9'});
    CHECK(crc32(0, digits.data(), 9) == 0xcbf4'3926);
    CHECK(crc32(crc32(0, digits.data(), 4), &digits[4], 5) == 0xcbf4'3926);
}

TEST_CASE("a whole IPv6 frame is written as Linux wrote it")
{
    for (const tests::Frame& captured : read_capture("ipv6")) {
        const Frame frame = read_ethernet(captured.ethernet).value();
        std::array<std::byte, 400> room;
        room.fill(std::byte{0x5a});
        CHECK(
            std::ranges::equal(write_ethernet(frame.route, frame.packet, room), captured.ethernet));
    }
}

TEST_CASE("a whole IPv4 frame has the right ICRC and header checksum")
{
    // An ACK that Linux sent. With id 0 in place of 0x281e, the checksum is that much more.
    const auto ack = std::to_array<std::uint8_t>(
        {0x11, 0, 0xff, 0xff, 0, 0, 0, 0x18, 0, 0xe3, 0x51, 0xa4, 0x1f, 0, 0, 1, 0, 0, 0, 0});
    const Route route{.source = {IpAddress::v4(192, 0, 2, 2), 0xe00f},
                      .destination = {IpAddress::v4(192, 0, 2, 3), standard_port}};
    std::array<std::byte, 62> room{};
    REQUIRE(write_ethernet(route, std::as_bytes(std::span{ack}), room).size() == room.size());

    std::uint32_t checksum = 0;
    std::uint32_t icrc = 0;
    big_endian::Reader{room}.number(24, 2, checksum);
    big_endian::Reader{room}.number(58, 4, icrc);
    CHECK(checksum == 0x8e99 + 0x281e);
    CHECK(icrc == 0x1299'24f4);
}

Route route_with_vlan(bool v4)
{
    const auto ip = [&](std::uint8_t host) {
        return v4 ? IpAddress::v4(192, 0, 2, host)
                  : IpAddress{{0xfd, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, host}};
    };
    return {{2, 0, 0, 0, 0, 1}, {2, 0, 0, 0, 0, 2},     0x6064,
            {ip(1), 49152},     {ip(2), standard_port}, 104};
}

TEST_CASE("a MAD goes into a frame and comes out, and a frame that is cut short gives none")
{
    const Route route = route_with_vlan(GENERATE(false, true));
    const wire::Mad mad = wire::encode({.tid = 7, .body = wire::Rtu{}});
    std::array<std::byte, most_overhead + sizeof(transport::CmPacket) + 4> room{};
    const Bytes written = write_ethernet(route, transport::cm_packet(mad), room);

    const Frame frame = read_ethernet(room).value(); // With an FCS or padding after it.
    CHECK(frame.route.source_mac == route.source_mac);
    CHECK(frame.route.destination_mac == route.destination_mac);
    CHECK(frame.route.vlan == route.vlan);
    CHECK(frame.route.source == route.source);
    CHECK(frame.route.destination == route.destination);
    CHECK(frame.route.traffic_class == route.traffic_class);
    CHECK(std::ranges::equal(mad_in(frame).value(), mad));

    for (std::size_t size = 0; size < written.size(); ++size) {
        const std::optional<Frame> cut = read_ethernet(written.first(size));
        REQUIRE(cut.has_value() == (size >= written.size() - frame.size));
        if (cut) REQUIRE((cut->size == frame.size && !mad_in(*cut)));
    }
}

TEST_CASE("a supplied CRC routine is the one that is used")
{
    const Crc32 other = [](std::uint32_t crc, const std::uint8_t* bytes, std::size_t size) {
        return crc32(crc, bytes, size) + 1;
    };
    std::array<std::byte, 400> room{};
    const Frame frame =
        read_ethernet(write_ethernet(route_with_vlan(true), transport::cm_packet({}), room, other))
            .value();
    CHECK(mad_in(frame, other));
    CHECK(!mad_in(frame));
}

TEST_CASE("a frame that cannot be written is empty")
{
    const transport::CmPacket packet = transport::cm_packet({});
    Route route = route_with_vlan(false);
    std::array<std::byte, most_overhead + sizeof packet> room{};
    CHECK(write_ethernet(route, packet, room).size() == room.size());
    CHECK(write_ethernet(route, packet, std::span{room}.subspan(1)).empty());
    CHECK(write_ethernet(route, Bytes{packet}.first(15), room).empty());
    route.source.ip = IpAddress::v4(192, 0, 2, 1);
    CHECK(write_ethernet(route, packet, room).empty());
}

TEST_CASE("what is not a plain UDP datagram is no frame")
{
    const std::vector<std::byte> good = read_capture("no-listener").front().ethernet;
    // EtherType, IP options, total length, more fragments, fragment offset, protocol, UDP length
    for (const auto& [offset, bit] :
         {std::pair{12U, 1}, {14, 2}, {17, 1}, {20, 0x20}, {21, 1}, {23, 1}, {39, 1}}) {
        auto other = good;
        other[offset] ^= static_cast<std::byte>(bit);
        CHECK(!read_ethernet(other));
    }
}

TEST_CASE("InfiniBand and RoCE v1 are read by their routing headers")
{
    const std::vector<std::byte> v2 = read_capture("ipv6").front().ethernet;
    const Frame model = read_ethernet(v2).value();
    std::vector<std::byte> grh(model.headers.begin(), model.headers.end() - 8);
    grh[5] = std::byte{280 % 256};
    grh[6] = std::byte{0x1b};
    grh.insert(grh.end(), model.packet.begin(), model.packet.end());

    const Frame v1 = read_after_ether_type(0x8915, grh).value();
    CHECK(v1.protocol == Protocol::roce_v1);
    CHECK(v1.route.source == Address{model.route.source.ip});
    CHECK(std::ranges::equal(v1.packet, model.packet));

    const bool is_global = GENERATE(false, true);
    std::vector<std::byte> native(8);
    const big_endian::Writer lrh{native};
    lrh.number(1, 1, is_global ? 3 : 2);
    lrh.number(2, 2, 0x0102);
    lrh.number(4, 2, is_global ? 82 : 72);
    lrh.number(6, 2, 0x0304);
    native.insert(native.end(), grh.begin() + (is_global ? 0 : 40), grh.end());
    native.resize(native.size() + 2); // The variant CRC.

    const Frame frame = read_infiniband(native).value();
    CHECK(frame.destination_lid == 0x0102);
    CHECK(frame.source_lid == 0x0304);
    CHECK(frame.route.destination.ip == (is_global ? model.route.destination.ip : IpAddress{}));
    CHECK(std::ranges::equal(frame.packet, model.packet));
}

TEST_CASE("a capture's packets are read in any partition, and from their first bytes")
{
    for (tests::Frame& frame : read_capture("rping")) {
        const std::optional<transport::Packet> whole = transport::decode(frame.payload);
        frame.payload[3] = std::byte{1};
        CHECK(!transport::decode(frame.payload));
        if (frame.is_cm()) {
            CHECK(transport::peek_mad(Bytes{frame.payload}.first(50)).value().size() == 30);
            continue;
        }
        const auto [packet, overhead] = transport::peek(Bytes{frame.payload}.first(13)).value();
        CHECK(packet.kind == whole.value().kind);
        CHECK(packet.psn == whole.value().psn);
        CHECK(frame.payload.size() - overhead == whole.value().payload.size());
        CHECK(!transport::peek(Bytes{frame.payload}.first(11)));
    }
}

} // namespace
} // namespace ndcm::cep::framing
