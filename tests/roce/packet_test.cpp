// Framing and ICRC against packets that Linux sent.
#include "capture.hpp"
#include "catch.hpp"

#include <ndi/roce/packet.hpp>

namespace ndcm::ndi::roce {
namespace {

using tests::Frame;
using tests::read_capture;

TEST_CASE("every captured packet is intact, whatever its IPv4 id")
{
    int packets = 0;
    for (const std::string& name : tests::capture_names) {
        for (const Frame& frame : read_capture(name)) {
            ++packets;
            CHECK(is_intact(frame.source, frame.destination, frame.payload));
        }
    }
    CHECK(packets == 47);
}

TEST_CASE("any flipped bit is noticed, but for the congestion marks")
{
    const Frame frame = read_capture(GENERATE("ipv6", "rping")).front();
    for (std::size_t bit = 0; bit < 8 * frame.payload.size(); ++bit) {
        auto damaged = frame.payload;
        damaged[bit / 8] ^= std::byte{1} << bit % 8;
        REQUIRE(is_intact(frame.source, frame.destination, damaged) == (bit / 8 == 4));
    }
    CHECK(!is_intact(frame.destination, frame.source, frame.payload));
    CHECK(!is_intact(frame.source, frame.destination, cep::Bytes{frame.payload}.first(15)));
}

TEST_CASE("sealing gives Linux's ICRC")
{
    for (const Frame& frame : read_capture("ipv6")) {
        auto packet = frame.payload;
        std::ranges::fill(std::span{packet}.last(icrc_size), std::byte{});
        seal(frame.source, frame.destination, packet);
        CHECK(packet == frame.payload);
    }
}

TEST_CASE("a MAD is framed as Linux frames it")
{
    const Frame frame = read_capture("connect-disconnect").front();
    const auto mad = mad_in(frame.payload);
    REQUIRE(mad);
    cep::wire::Mad copy{};
    std::ranges::copy(*mad, copy.begin());

    auto expected = frame.payload;
    std::ranges::fill(std::span{expected}.subspan(8, 4), std::byte{}); // Its PSN and "acknowledge".
    std::ranges::fill(std::span{expected}.last(icrc_size), std::byte{});
    CHECK(std::ranges::equal(cm_packet(copy, cep::Psn{}), expected));

    // Opcode, version, partition, QP and Q_Key
    for (const std::size_t offset : {0U, 1U, 3U, 7U, 15U}) {
        auto other = frame.payload;
        other[offset] ^= std::byte{2};
        CHECK(!mad_in(other));
    }
}

} // namespace
} // namespace ndcm::ndi::roce
