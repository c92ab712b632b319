// Packets that our own requester would not send: Linux's, and bad ones.
#include "capture.hpp"
#include "rc_pair.hpp"

#include <ndi/roce/packet.hpp>

namespace ndcm::tests {
namespace {

using Lines = std::vector<std::string>;
using cep::Psn;
using rc::Kind;

TEST_CASE("Linux's RC packets decode, and encode back to the same bytes")
{
    std::vector<Kind> kinds;
    for (const Frame& frame : read_capture("rping")) {
        const std::optional<rc::Packet> packet = rc::decode(frame.payload);
        REQUIRE(packet.has_value() != frame.is_cm());
        if (!packet) continue;
        kinds.push_back(packet->kind);
        if (packet->kind == Kind::read_request || (packet->kind == Kind::write && packet->first))
            CHECK(packet->message_length == 2500);

        rc::PacketBuffer buffer;
        const rc::Frame again = encode(*packet, packet->payload.size(), buffer);
        std::ranges::copy(packet->payload, again.payload.begin());
        const std::size_t size = frame.payload.size() - roce::icrc_size;
        CHECK(same(again.whole.first(size), std::span{frame.payload}.first(size)));

        for (std::size_t cut = 0; cut < frame.payload.size() - packet->payload.size(); ++cut)
            CHECK(!rc::decode(std::span{frame.payload}.first(cut)));
    }
    CHECK(kinds.size() == 16);
    CHECK(std::ranges::count(kinds, Kind::read_response) == 3);
    CHECK(std::ranges::count(kinds, Kind::write) == 3);
}

TEST_CASE("a malformed request is refused, and changes no byte")
{
    RcPair net{{}};
    Data memory = untouched(4000);
    const RemoteAddress remote = net.b.expose(memory);
    net.b.post_receive(memory);
    const Data payload = pattern(1100);

    struct Case {
        rc::Packet packet;
        std::size_t size;
    };
    const auto [packet, size] = GENERATE_COPY(values<Case>({
        {{.kind = Kind::send, .first = false}, 10},
        {{.kind = Kind::send, .last = false}, 1000},
        {{.kind = Kind::send}, 1025},
        {{.kind = Kind::write, .remote = remote, .message_length = 11}, 10},
        {{.kind = Kind::write, .remote = remote, .message_length = 9}, 10},
        {{.kind = Kind::write, .last = false, .remote = remote, .message_length = 1024}, 1024},
        {{.kind = Kind::write, .message_length = 0}, 10},
        {{.kind = Kind::read_request, .remote = remote, .message_length = 0x8000'0001}, 0},
        {{.kind = Kind::read_request, .remote = remote, .message_length = 1}, 4},
        {{.kind = Kind::unsupported_request}, 28},
    }));
    rc::Packet in_sequence = packet;
    in_sequence.psn = Psn{100};
    net.inject(in_sequence, std::span{payload}.first(size));
    CHECK(net.take_transcript() == Lines{"< invalid 100"});
    CHECK(net.b.transport.has_failed());
    CHECK(same(memory, untouched(4000)));
}

TEST_CASE("the responder keeps the depth contract")
{
    const auto reads_taken_at_once = [](std::uint8_t depth) {
        RcPair net{{.depth = depth}};
        for (std::uint32_t i = 0; i < 10; ++i)
            net.b.transport.receive({}, {.kind = Kind::read_request, .psn = Psn{100 + i}});
        net.run();
        const Lines lines = net.take_transcript();
        CHECK(lines.back().starts_with("< invalid"));
        return lines.size() - 1;
    };
    CHECK(reads_taken_at_once(0) == 0);
    CHECK(reads_taken_at_once(2) == 2);
    CHECK(reads_taken_at_once(3) == 4); // As the peer's device rounds up.
}

TEST_CASE(
    "a duplicate read is answered only if it is remembered, inside the original, and still allowed")
{
    RcPair net{{.depth = 1}};
    Data memory = pattern(4000);
    const RemoteAddress remote = net.b.expose(memory);
    const auto read = [&](std::uint32_t psn, std::size_t offset, std::uint32_t length) {
        net.inject({.kind = Kind::read_request,
                    .psn = Psn{psn},
                    .remote = remote + offset,
                    .message_length = length});
        return net.take_transcript();
    };
    REQUIRE(read(100, 0, 2000) == Lines{"< data 100", "< data 101"});
    CHECK(read(101, 1024, 976) == Lines{"< data 101"});
    CHECK(read(101, 1024, 977).empty());
    CHECK(read(101, 2048, 976).empty());

    REQUIRE(read(102, 0, 1) == Lines{"< data 102"});
    CHECK(read(100, 0, 2000).empty());
    net.b.keys.remote.clear();
    CHECK(read(102, 0, 1).empty());
    CHECK(!net.b.transport.has_failed());
}

TEST_CASE(
    "a duplicate write is acknowledged with a PSN that is no read's, and a far one not at all")
{
    RcPair net{{}};
    const rc::Packet write{.kind = Kind::write, .wants_ack = true, .psn = Psn{100}};
    net.inject(write);
    net.inject({.kind = Kind::read_request, .psn = Psn{101}});
    net.inject(write);
    CHECK(net.take_transcript() == Lines{"< ack 100", "< data 101", "< ack 100"});

    for (const Psn far : {Psn{0x40'0000}, Psn{0xc0'0000}})
        net.inject({.kind = Kind::write, .wants_ack = true, .psn = far});
    CHECK(net.take_transcript().empty());
}

TEST_CASE("a key that is revoked stops a write midway, and only a window can be invalidated")
{
    RcPair net{{}};
    Data memory = untouched(2048);
    const RemoteAddress remote = net.b.expose(memory);
    const Data payload = pattern(1024);
    net.inject({.kind = Kind::write,
                .last = false,
                .psn = Psn{100},
                .remote = remote,
                .message_length = 2048},
               payload);

    if (GENERATE(true, false)) {
        net.b.keys.remote.clear();
        net.inject({.kind = Kind::write, .first = false, .psn = Psn{101}}, payload);
        CHECK(net.take_transcript() == Lines{"< denied 101"});
        CHECK(same(std::span{memory}.last(1024), untouched(1024)));
    } else {
        net.inject({.kind = Kind::write, .first = false, .psn = Psn{101}}, payload);
        net.b.post_receive({});
        net.inject({.kind = Kind::send, .psn = Psn{102}, .invalidate = remote.key});
        CHECK(net.take_transcript() == Lines{"< denied 102"});
        CHECK(net.b.received.at(0).status == Status::local_access);
        CHECK(net.b.keys.remote.contains(remote.key));
    }
}

TEST_CASE(
    "the requester ignores responses to what it never sent, and fails on those that make no sense")
{
    RcPair net{{.faults = {.loss = 1}}};
    Data sink = untouched(100);
    const bool reads = GENERATE(true, false);
    net.a.post(reads ? Opcode::read : Opcode::write, sink);
    net.run(1ms);
    for (const Psn psn : {Psn{99}, Psn{101}}) {
        net.a.transport.receive({}, {.kind = Kind::acknowledge, .psn = psn});
        net.a.transport.receive(
            {}, {.kind = Kind::acknowledge, .psn = psn, .syndrome = rc::Syndrome::access_error});
    }
    REQUIRE(net.a.done.empty());

    const Data too_much = pattern(101);
    net.a.transport.receive({},
                            {.kind = Kind::read_response, .psn = Psn{100}, .payload = too_much});
    CHECK(net.a.done == std::vector{reads ? Status::local_length : Status::bad_response});
    CHECK(same(sink, untouched(100)));
}

} // namespace
} // namespace ndcm::tests
