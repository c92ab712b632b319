// An Endpoint's messages as bytes.
#include "catch.hpp"

#include <cep/describe.hpp>
#include <cep/side_channel.hpp>

namespace ndcm::cep::side_channel {
namespace {

using namespace std::string_view_literals;

constexpr Port sender{IpAddress::v4(192, 0, 2, 1), 0x0102};

TEST_CASE("a request has the layout that later releases must read")
{
    const Req req{.qp = {Qpn{0xa1a2a3}, Psn{0xb1b2b3}, true},
                  .depths = {8, 2},
                  .mtu = Mtu::b2048,
                  .traffic_class = 0x68,
                  .ack_timeout = TimeoutCode{17},
                  .retry_count = 6,
                  .rnr_retry = 5,
                  .data = bytes_of("hi\0"sv)};
    const Bytes head = bytes_of("ndcm\1\0\1\2"
                                "\0\0\0\0\0\0\0\0\0\0\xff\xff\xc0\0\2\1"
                                "\xa1\xa2\xa3\xb1\xb2\xb3\1\x08\2\5\4\x68\x11\6\0\0\0\0\0\0"
                                "\3hi"sv);
    Record expected{};
    std::ranges::copy(head, expected.begin());
    CHECK(encode({req, sender}) == expected);
    CHECK(encode(decode(expected).value()) == expected);
    CHECK(std::get<Req>(decode(expected).value().message).data.size() == 3);
}

TEST_CASE("every message comes back as it went")
{
    const std::string longest(PrivateData::capacity, 'x');
    const Rep rep{{Qpn{2}, Psn{3}}, {4, 5}, 6, bytes_of(longest)};
    const Rej rej{RejectReason{4711}, bytes_of("busy")};
    for (const Message& message : std::array<Message, 5>{rep, Rtu{}, rej, Dreq{}, Drep{}}) {
        const Record record = encode({message, sender});
        const Contents back = decode(record).value();
        CHECK(describe(back.message) == describe(message));
        CHECK(back.sender == sender);
    }
    const Record record = encode({rep});
    CHECK(std::get<Rep>(decode(record).value().message).qp == rep.qp);
}

TEST_CASE("other bytes are no message")
{
    const Record good = encode({Drep{}});
    CHECK(!decode(Bytes{good}.first(good.size() - 1)));
    for (std::size_t offset = 0; offset < 6; ++offset) {
        Record other = good;
        other[offset] ^= std::byte{2};
        CHECK(!decode(other));
    }
}

} // namespace
} // namespace ndcm::cep::side_channel
