// The RC transport against itself, over a link that misbehaves.
#include "rc_pair.hpp"

#include <random>

namespace ndcm::tests {
namespace {

using Lines = std::vector<std::string>;
using Statuses = std::vector<Status>;
using enum Status;

TEST_CASE("a message is cut at the MTU, and a read takes a PSN for each response")
{
    RcPair net{{}};
    Data memory = pattern(2500);
    Data sink(2500);
    const RemoteAddress remote = net.b.expose(memory);
    net.a.post(Opcode::read, sink, remote);
    net.a.post(Opcode::write, sink, remote, {.fence = true});
    net.run();
    CHECK(net.take_transcript() == Lines{"> read 100", "< data 100", "< data 101", "< data 102",
                                         "> write 103", "> write 104", "> write 105", "< ack 105"});
    CHECK(same(memory, pattern(2500)));
}

TEST_CASE("a silent request asks for an ACK only if no transfer follows, or when it is repeated")
{
    RcPair net{{}};
    std::vector<bool> asked;
    net.tap = [&](cep::Side, const rc::Packet& packet) {
        if (!packet.is_response()) asked.push_back(packet.wants_ack);
    };
    const bool is_lost = GENERATE(false, true);
    if (is_lost) net.to_lose = {"> write 100"};
    for (int i = 0; i < 3; ++i) net.a.post(Opcode::write, {}, {}, {.silent = true});
    net.run();
    std::vector expected{false, false, true};
    if (is_lost) expected.insert(expected.end(), 3, true);
    CHECK(asked == expected);
    CHECK(net.a.done == Statuses{success, success, success});
}

TEST_CASE("silent requests use up their retries like any other")
{
    RcPair net{{.faults = {.loss = 1}}};
    for (int i = 0; i < 2; ++i) net.a.post(Opcode::write, {}, {}, {.silent = true});
    net.run(10s);
    CHECK(net.a.done == Statuses{retry_exceeded});
}

TEST_CASE("a gap draws one NAK, and the requester goes back to it")
{
    RcPair net{{}};
    Data inbox(4096);
    const Data message = pattern(4096);
    net.to_lose = {"> send 101"};
    net.b.post_receive(inbox);
    net.a.post(Opcode::send, message);
    net.run();
    CHECK(net.take_transcript() == Lines{"> send 100", "> send 101 (lost)", "> send 102",
                                         "> send 103", "< nak 101", "> send 101", "> send 102",
                                         "> send 103", "< ack 103"});
    CHECK(same(inbox, message));
}

TEST_CASE("a lost ACK is recovered early, at no retry's cost, and nothing is done twice")
{
    RcPair net{{.retry_count = 0}};
    net.a.post(Opcode::write, {}); // This measures the round trip.
    net.run();
    net.take_transcript();
    net.to_lose = {"< ack 101"};
    net.b.post_receive({});
    net.b.post_receive({});
    net.a.post(Opcode::send, {});
    net.run();
    CHECK(net.take_transcript() ==
          Lines{"> send 101", "< ack 101 (lost)", "> send 101", "< ack 101"});
    CHECK(net.now < cep::Time{} + 21ms);
    CHECK(net.a.done == Statuses{success, success});
    CHECK(net.b.received.size() == 1);
}

TEST_CASE("lost read data is asked for again from where it stopped, and no ACK ends a read")
{
    RcPair net{{}};
    Data memory = pattern(3000);
    Data sink(3000);
    net.to_lose = {GENERATE("< data 101", "< data 102")};
    const bool middle = net.to_lose.front() == "< data 101";
    net.a.post(Opcode::read, sink, net.b.expose(memory));
    net.a.post(Opcode::write, {});
    net.run();
    CHECK(std::ranges::count(net.take_transcript(), middle ? "> read 101" : "> read 102") == 1);
    CHECK(net.now < cep::Time{} + 1ms); // The PSN gap caused the retry, not a timer.
    CHECK(net.a.done == Statuses{success, success});
    CHECK(same(sink, memory));
}

TEST_CASE("an atomic whose acknowledgement is lost is asked for again, and no ACK ends it")
{
    RcPair net{{}};
    std::array<std::uint64_t, 1> word{5};
    const RemoteAddress remote =
        net.b.expose(std::as_writable_bytes(std::span{word}), Access::remote_atomic);
    net.to_lose = {"< original 100"};
    net.a.post_atomic(Opcode::compare_swap, remote, {.swap_or_add = 6, .compare = 5});
    Lines expected{"> swap 100", "< original 100 (lost)", "> swap 100", "< original 100"};
    if (GENERATE(false, true)) {
        net.a.post(Opcode::write, {});
        expected = {"> swap 100", "> write 101", "< original 100 (lost)", "< ack 101",
                    "> swap 100", "> write 101", "< original 100",        "< ack 101"};
    }
    net.run();
    CHECK(net.take_transcript() == expected);
    CHECK(net.a.originals == std::vector<std::uint64_t>{5}); // A second execution would give 6.
    CHECK(word[0] == 6);
}

TEST_CASE("atomics and reads share the requester's depth, and a fence waits for both")
{
    RcPair net{{.depth = 2}};
    std::array<std::uint64_t, 1> word{};
    const RemoteAddress remote =
        net.b.expose(std::as_writable_bytes(std::span{word}), Access::remote_atomic);
    net.a.post(Opcode::read, {});
    net.a.post_atomic(Opcode::fetch_add, remote, {1});
    net.a.post_atomic(Opcode::fetch_add, remote, {1});
    net.a.post(Opcode::write, {}, {}, {.fence = true});
    net.run();
    CHECK(net.take_transcript() == Lines{"> read 100", "> add 101", "< data 100", "< original 101",
                                         "> add 102", "< original 102", "> write 103",
                                         "< ack 103"});
}

TEST_CASE("a receiver that is not ready is asked again after its timer, as often as allowed")
{
    const auto rnr_retry = GENERATE(std::uint8_t{2}, std::uint8_t{7});
    RcPair net{{.rnr_retry = rnr_retry}};
    net.a.post(Opcode::send, {});
    net.run(100ms);
    REQUIRE(net.a.transport.has_failed() == (rnr_retry != 7)); // 7 means no limit.
    if (net.a.transport.has_failed()) {
        CHECK(net.take_transcript() == Lines{"> send 100", "< rnr 100", "> send 100", "< rnr 100",
                                             "> send 100", "< rnr 100"});
        CHECK(net.now >= cep::Time{} + 2 * 640us);
        CHECK(net.a.done == Statuses{rnr_retry_exceeded});
        return;
    }
    net.run(10s);
    net.take_transcript();
    net.run(10s);
    CHECK(std::ranges::count(net.take_transcript(), "< rnr 100") <=
          100); // It has backed off to 100 ms.
    net.b.post_receive({});
    net.run(101ms);
    CHECK(net.a.done == Statuses{success});
}

TEST_CASE("on a slow link, nothing is repeated once the round trip is known")
{
    const cep::Duration delay = GENERATE(25ms, 150ms);
    RcPair net{{.delay = delay}};
    const auto write = [&] {
        net.a.post(Opcode::write, {});
        net.run();
    };
    for (int i = 0; i < 3; ++i) write();
    net.a.statistics.data_retries = 0;
    for (int i = 0; i < 50; ++i) write();
    CHECK(net.a.statistics.data_retries == 0);
    CHECK(net.a.done == Statuses(53, success));
}

TEST_CASE("repeats to a silent peer back off")
{
    RcPair net{{}};
    net.a.post(Opcode::write, {});
    net.run();
    net.link.set_faults({.loss = 1});
    std::vector<std::int64_t> sent_at_ms;
    net.tap = [&](cep::Side, const rc::Packet&) {
        sent_at_ms.push_back(net.now.time_since_epoch() / 1ms);
    };
    net.a.post(Opcode::write, {});
    net.run(500ms);
    CHECK(sent_at_ms == std::vector<std::int64_t>{0, 20, 60, 140, 274, 408});
}

TEST_CASE("no retry is spent while other QPs' repeats get through, for up to a minute")
{
    RcPair net{{.faults = {.loss = 1}}};
    net.a.post(Opcode::write, {});
    net.a.peer.recovered_at = cep::Time::max();
    net.run();
    CHECK(net.a.done == Statuses{retry_exceeded});
    CHECK(net.now == cep::Time{} + 108 * to_duration(cep::TimeoutCode{17}));
}

TEST_CASE("a dead peer costs retry_count + 1 timeouts")
{
    RcPair net{{.retry_count = 3, .faults = {.loss = 1}}};
    net.a.post(Opcode::write, {});
    net.run();
    CHECK(net.a.done == Statuses{retry_exceeded});
    CHECK(net.now == cep::Time{} + 4 * to_duration(cep::TimeoutCode{17}));
}

TEST_CASE("requests before a refused one succeed, and it has the reason")
{
    RcPair net{{}};
    Data memory(10);
    const RemoteAddress remote = net.b.expose(memory);
    net.to_lose = {"< ack 100"};
    net.a.post(Opcode::write, memory, remote);
    net.a.post(GENERATE(Opcode::write, Opcode::read), memory, remote + 1);
    net.a.post(Opcode::write, memory, remote);
    net.run();
    CHECK(net.a.done == Statuses{success, remote_access});
    CHECK((net.a.transport.has_failed() && net.b.transport.has_failed()));
}

TEST_CASE("with depth 2 and a hundred reads, the wire never holds more than two, nor more than the "
          "window")
{
    const std::size_t size = GENERATE(0U, 100U, 3000U, 40'000U);
    RcPair net{{.depth = 2}};
    Data memory = pattern(100 * size);
    Data sink(memory.size());
    const RemoteAddress remote = net.b.expose(memory);

    // A read is on the wire until its last response has arrived, which takes the link's latency.
    std::vector<cep::Time> answered;
    std::size_t asked = 0;
    std::size_t most = 0;
    net.tap = [&](cep::Side side, const rc::Packet& packet) {
        if (side == cep::Side::passive && packet.last)
            answered.push_back(net.now + cep::testing::Link::latency);
        if (side == cep::Side::passive) return;
        const auto arrived = std::ranges::upper_bound(answered, net.now) - answered.begin();
        most = std::max(most, ++asked - static_cast<std::size_t>(arrived));
        REQUIRE(net.a.transport.in_flight() <= 16);
    };
    for (std::size_t i = 0; i < 100; ++i)
        net.a.post(Opcode::read, std::span{sink}.subspan(i * size, size), remote + i * size);
    net.run();
    CHECK(most == 2);
    CHECK(net.a.done == Statuses(100, success));
    CHECK(same(sink, memory));
}

/// Random sends, writes and reads from one side, each to memory of its own, among atomics.
class Traffic {
public:
    Traffic(RcSide& from, RcSide& to, std::uint64_t seed) : from_{from}, to_{to}
    {
        std::mt19937_64 random{seed};
        const RemoteAddress counter =
            to.expose(std::as_writable_bytes(std::span{counter_}), Access::remote_atomic);
        for (auto& [source, target] : messages_) {
            const std::size_t size = random() % 4 == 0 ? random() % 30'000 : random() % 1100;
            source = pattern(size, random() % 1000 + 1);
            target.resize(size);

            const auto opcode = static_cast<Opcode>(random() % 3);
            const bool takes_receive =
                opcode == Opcode::send || (opcode == Opcode::write && random() % 2 == 0);
            PostOptions options{.fence = random() % 8 == 0};
            if (takes_receive) options.immediate = receives_++;
            if (takes_receive)
                to.post_receive(opcode == Opcode::send ? std::span{target}
                                                       : std::span<std::byte>{});
            const bool reads = opcode == Opcode::read;
            from.post(opcode, reads ? target : source, to.expose(reads ? source : target), options);
            while (random() % 3 == 0) add_one(counter, random() % 2 == 0);
        }
    }

    void check() const
    {
        CHECK(from_.done == Statuses(messages_.size() + originals_.size(), success));
        CHECK(from_.originals == originals_);
        CHECK(counter_[0] == originals_.size());
        CHECK(std::ranges::all_of(
            messages_, [](const auto& message) { return same(message.first, message.second); }));
        REQUIRE(to_.received.size() == receives_);
        std::uint32_t expected = 0;
        CHECK(std::ranges::all_of(to_.received,
                                  [&](const Completion& c) { return c.immediate == expected++; }));
    }

private:
    void add_one(RemoteAddress counter, bool by_swap)
    {
        const std::uint64_t before = originals_.emplace_back(originals_.size());
        by_swap ? from_.post_atomic(Opcode::compare_swap, counter, {before + 1, before})
                : from_.post_atomic(Opcode::fetch_add, counter, {1});
    }

    RcSide& from_;
    RcSide& to_;
    std::array<std::pair<Data, Data>, 60> messages_;
    std::uint32_t receives_ = 0;
    std::array<std::uint64_t, 1> counter_{};
    std::vector<std::uint64_t> originals_;
};

TEST_CASE(
    "with datagrams lost, repeated and reordered, every message arrives once, whole and in order")
{
    const std::uint64_t seed = GENERATE(range(1U, 41U));
    const double rate = seed <= 32 ? 0.05 : 0.2;
    CAPTURE(seed);
    // 1024 and 512 are what links of 1500 and 1000 bytes carry. The PSNs wrap on the way.
    RcPair net{{.mtu = static_cast<cep::Mtu>(1 + seed % 5),
                .depth = static_cast<std::uint8_t>(1 + seed % 4),
                .psn = cep::Psn{0xff'ffc0U - (seed % 2 == 0 ? 0x80'0000U : 0U)},
                .window = std::array<std::size_t, 3>{1, 7, 64}[seed % 3],
                .faults = {.loss = rate,
                           .repeat = rate,
                           .reorder = rate,
                           .max_delay = seed % 7 == 0 ? 50ms : 100us},
                .seed = seed}};
    const Traffic there{net.a, net.b, seed};
    const Traffic back{net.b, net.a, seed + 1000};
    net.run();
    there.check();
    back.check();
}

} // namespace
} // namespace ndcm::tests
