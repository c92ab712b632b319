// Packets that our own requester would not send: Linux's, and bad ones.
#include "capture.hpp"
#include "rc_pair.hpp"

#include <cep/framing.hpp>

#include <fmt/format.h>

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
        const rc::Encoded again = encode(*packet, packet->payload.size(), buffer);
        std::ranges::copy(packet->payload, again.payload.begin());
        const std::size_t size = frame.payload.size() - cep::transport::icrc_size;
        CHECK(same(again.whole.first(size), std::span{frame.payload}.first(size)));

        for (std::size_t cut = 0; cut < frame.payload.size() - packet->payload.size(); ++cut)
            CHECK(!rc::decode(std::span{frame.payload}.first(cut)));
    }
    CHECK(kinds.size() == 16);
    CHECK(std::ranges::count(kinds, Kind::read_response) == 3);
    CHECK(std::ranges::count(kinds, Kind::write) == 3);
}

TEST_CASE("an atomic and its acknowledgement have InfiniBand's layout")
{
    const auto check = [](const rc::Packet& packet, const std::string& expected) {
        rc::PacketBuffer buffer;
        const cep::Bytes bytes = encode(packet, 0, buffer).whole;
        std::string hex;
        for (const std::byte byte : bytes.first(bytes.size() - cep::transport::icrc_size))
            hex += fmt::format("{:02x}", std::to_integer<int>(byte));
        CHECK(hex == expected);
        const rc::Packet again = rc::decode(bytes).value();
        CHECK(std::tie(again.kind, again.remote.address, again.remote.key, again.swap_or_add,
                       again.compare, again.original) ==
              std::tie(packet.kind, packet.remote.address, packet.remote.key, packet.swap_or_add,
                       packet.compare, packet.original));
        for (std::size_t cut = 0; cut < bytes.size(); ++cut) CHECK(!rc::decode(bytes.first(cut)));
    };
    rc::Packet request{.kind = Kind::compare_swap,
                       .wants_ack = true,
                       .dest_qpn = cep::Qpn{0x11},
                       .psn = Psn{0x22},
                       .remote = {0xa1a2'a3a4'a5a6'a7a8, RemoteKey{0xb1b2'b3b4}},
                       .swap_or_add = 0xc1c2'c3c4'c5c6'c7c8,
                       .compare = 0xd1d2'd3d4'd5d6'd7d8};
    const std::string after_opcode =
        "00ffff0000001180000022a1a2a3a4a5a6a7a8b1b2b3b4c1c2c3c4c5c6c7c8d1d2d3d4d5d6d7d8";
    check(request, "13" + after_opcode);
    request.kind = Kind::fetch_add;
    check(request, "14" + after_opcode);
    check({.kind = Kind::atomic_acknowledge,
           .dest_qpn = cep::Qpn{0x11},
           .psn = Psn{0x22},
           .msn = 0x33,
           .original = 0xe1e2'e3e4'e5e6'e7e8},
          "1200ffff00000011000000221f000033e1e2e3e4e5e6e7e8");
}

TEST_CASE("a duplicate atomic gets the first answer or none, and is never executed again")
{
    RcPair net{{.depth = 2}};
    std::array<std::uint64_t, 2> words{10, 0};
    const RemoteAddress remote = net.b.expose(std::as_writable_bytes(std::span{words}),
                                              Access::remote_atomic | Access::remote_read);
    using Answers = std::vector<std::pair<std::uint64_t, std::uint32_t>>; // With their MSNs.
    Answers answers;
    net.tap = [&](cep::Side, const rc::Packet& packet) {
        answers.emplace_back(packet.original, packet.msn);
    };
    const auto add = [&](std::uint32_t psn) {
        return rc::Packet{
            .kind = Kind::fetch_add, .psn = Psn{psn}, .remote = remote, .swap_or_add = 1};
    };
    const auto answers_to = [&](const rc::Packet& packet) {
        net.inject(packet);
        return std::exchange(answers, {});
    };
    CHECK(answers_to(add(100)) == Answers{{10, 1}});
    CHECK(answers_to(add(101)) == Answers{{11, 2}});
    CHECK(answers_to(add(100)) == Answers{{10, 1}});

    // A stray copy does not hold up the answer to a later one, and is not answered twice.
    net.b.transport.receive({}, add(102));
    net.b.transport.receive({}, add(101));
    net.b.transport.receive({}, add(102));
    CHECK(answers_to(add(101)) == Answers{{11, 2}, {12, 3}});

    CHECK(answers_to(add(100)).empty()); // It is no longer remembered.
    rc::Packet other = add(102);
    other.remote = remote + 8;
    CHECK(answers_to(other).empty());
    CHECK(answers_to({.kind = Kind::read_request, .psn = Psn{102}, .remote = remote}).empty());

    // It was executed, so its answer is due even if the key has gone since.
    net.b.keys.remote.clear();
    CHECK(answers_to(add(102)) == Answers{{12, 3}});
    CHECK(words == std::array<std::uint64_t, 2>{13, 0});
    CHECK(!net.b.transport.has_failed());
}

TEST_CASE("an atomic that is refused gets the right NAK, and changes nothing")
{
    struct Case {
        std::string answer;
        std::uint64_t offset = 0;
        std::size_t payload = 0;
        std::uint8_t depth = 1;
        Access access = Access::remote_atomic;
    };
    const Case wrong = GENERATE(values<Case>({{.answer = "< invalid 100", .offset = 4},
                                              {.answer = "< invalid 100", .payload = 4},
                                              {.answer = "< invalid 100", .depth = 0},
                                              {.answer = "< denied 100", .offset = 8},
                                              {.answer = "< denied 100", .access = everything}}));
    RcPair net{{.depth = wrong.depth}};
    Data memory = untouched(15);
    net.inject({.kind = Kind::fetch_add,
                .psn = Psn{100},
                .remote = net.b.expose(memory, wrong.access) + wrong.offset,
                .swap_or_add = 1},
               pattern(wrong.payload));
    CHECK(net.take_transcript() == Lines{wrong.answer});
    CHECK(same(memory, untouched(15)));
}

TEST_CASE("atomics and reads share the responder's depth")
{
    RcPair net{{.depth = 2}};
    std::array<std::uint64_t, 1> word{};
    const RemoteAddress remote =
        net.b.expose(std::as_writable_bytes(std::span{word}), Access::remote_atomic);
    rc::Packet add{.kind = Kind::fetch_add, .psn = Psn{100}, .remote = remote, .swap_or_add = 1};
    net.b.transport.receive({}, add);
    net.b.transport.receive({}, {.kind = Kind::read_request, .psn = Psn{101}});
    add.psn = Psn{102};
    net.inject(add);
    CHECK(net.take_transcript() == Lines{"< original 100", "< data 101", "< invalid 102"});
    CHECK(word[0] == 1);
}

TEST_CASE("an atomic takes no read's response, and a read no atomic's")
{
    RcPair net{{.faults = {.loss = 1}}};
    Data sink = untouched(8);
    const Data eight = pattern(8);
    const bool reads = GENERATE(true, false);
    reads ? net.a.post(Opcode::read, sink) : net.a.post_atomic(Opcode::fetch_add, {}, {1});
    net.run(1ms);
    net.a.transport.receive({}, {.kind = reads ? Kind::atomic_acknowledge : Kind::read_response,
                                 .psn = Psn{100},
                                 .payload = eight});
    CHECK(net.a.done == std::vector{Status::bad_response});
    CHECK(same(sink, untouched(8)));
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
