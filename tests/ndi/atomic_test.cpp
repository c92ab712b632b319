// Fetch-and-add and compare-and-swap.
#include "data_bench.hpp"

#include <ndi/context.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>

#include <list>
#include <numeric>

namespace ndcm::tests {
namespace {

// No two bytes are alike, and their sum carries, so a wrong byte order shows.
constexpr std::uint64_t first_value = 0x0102'0304'f5f6'f7f8;
constexpr std::uint64_t addend = 0x1020'3040'5060'7080;

/// `b` has three words, of which the middle one is at `word`.
class AtomicBench : public DataBench {
public:
    /// Connects. Where the adapter has no atomics, checks that it says so instead.
    bool start(Depths depths = {}, Access access = Access::remote_atomic | everything)
    {
        connect(depths);
        if (info.fabric == Fabric::roce || is_rxe()) REQUIRE(can.atomics);
        if (!can.atomics) {
            check_not_supported();
            return false;
        }
        region = MemoryRegion{b.domain(), words, access};
        word = region.remote() + 8;
        return true;
    }

    std::uint64_t original(std::uint64_t context, Opcode opcode = Opcode::fetch_add)
    {
        const Completion completion = succeeds(a, context, opcode);
        CHECK(completion.length == 8);
        return completion.original;
    }

    void check_unchanged() const { CHECK(words == decltype(words){1, first_value, 3}); }

    std::array<std::uint64_t, 3> words{1, first_value, 3};
    MemoryRegion region;
    RemoteAddress word;

private:
    void check_not_supported()
    {
        const auto make_region = [&] { region = {b.domain(), words, Access::remote_atomic}; };
        CHECK(thrown_by(make_region).code == Errc::not_supported);
        CHECK(a.post_fetch_add(0, {}, 1) == Errc::not_supported);
        CHECK(a.post_compare_swap(0, {}, 0, 1) == Errc::not_supported);
        const Outcome<std::uint64_t> added;
        a.async_fetch_add({}, 1, {}, added);
        CHECK(await(added) == Errc::not_supported);
        CHECK(client.is_connected());
    }
};

TEST_CASE("a posted atomic changes one word, and gives what it held")
{
    AtomicBench net;
    if (!net.start()) return;
    posted(net.a.post_fetch_add(1, net.word, addend));
    posted(net.a.post_compare_swap(2, net.word, first_value, 7));
    posted(net.a.post_compare_swap(3, net.word, first_value + addend, UINT64_MAX));
    posted(net.a.post_fetch_add(4, net.word, 3));
    CHECK(net.original(1) == first_value);
    CHECK(net.original(2, Opcode::compare_swap) == first_value + addend);
    CHECK(net.original(3, Opcode::compare_swap) == first_value + addend);
    CHECK(net.original(4) == UINT64_MAX);
    CHECK(net.words == std::array<std::uint64_t, 3>{1, 2, 3}); // It wraps around.
    CHECK(!net.b.completions().poll());
}

TEST_CASE("an awaited atomic ends with what the word held, and a silent one leaves nothing")
{
    AtomicBench net;
    if (!net.start()) return;
    const Outcome<std::uint64_t> added;
    const Outcome<std::uint64_t> swapped;
    net.a.async_fetch_add(net.word, addend, {}, added);
    posted(net.a.post_fetch_add(1, net.word, 1, {.silent = true}));
    net.a.async_compare_swap(net.word, first_value + addend + 1, 9, {}, swapped);
    REQUIRE(net.await(swapped) == error_code{});
    REQUIRE(net.await(added) == error_code{});
    CHECK(added.value() == first_value);
    CHECK(swapped.value() == first_value + addend + 1);
    CHECK(net.words[1] == 9);
    CHECK(!net.a.completions().poll());
}

TEST_CASE("atomics and reads beyond init_depth wait their turn together")
{
    AtomicBench net;
    if (!net.start({.init_depth = GENERATE(1U, 2U)})) return;
    constexpr std::uint64_t rounds = 50;
    std::array<std::uint64_t, rounds> read{};
    // Twice, so that the send queue wraps around.
    for (const std::uint64_t before : {first_value, first_value + rounds}) {
        for (std::uint64_t i = 0; i < rounds; ++i) {
            posted(net.a.post_fetch_add(i, net.word, 1));
            posted(net.a.post_read(i, std::span{read}.subspan(i, 1), net.word + 8));
        }
        for (std::uint64_t i = 0; i < rounds; ++i) {
            CHECK(net.original(i) == before + i);
            net.succeeds(net.a, i, Opcode::read);
            CHECK(std::exchange(read.at(i), 0) == 3);
        }
    }
    CHECK(net.words[1] == first_value + 2 * rounds);
}

TEST_CASE("an atomic with init_depth 0 fails at once, and the connection lives on")
{
    AtomicBench net;
    if (!net.start({.init_depth = 0})) return;
    CHECK(net.a.post_fetch_add(1, net.word, 1) == Errc::no_read_depth);
    CHECK(net.a.post_compare_swap(1, net.word, first_value, 1) == Errc::no_read_depth);
    const Outcome<std::uint64_t> added;
    net.a.async_fetch_add(net.word, 1, {}, added);
    CHECK(net.await(added) == Errc::no_read_depth);
    net.check_unchanged();

    // The other direction has a depth of its own.
    posted(net.b.post_fetch_add(2, net.word, 1));
    CHECK(net.succeeds(net.b, 2, Opcode::fetch_add).original == first_value);
}

TEST_CASE("an atomic refuses the options of a send, and needs a connection")
{
    AtomicBench net;
    if (net.can.atomics) CHECK(net.a.post_fetch_add(1, {}, 1) == Errc::not_connected);
    if (!net.start()) return;
    for (const PostOptions& options :
         {PostOptions{.solicited = true}, PostOptions{.inline_data = true},
          PostOptions{.immediate = 1}, PostOptions{.invalidate = RemoteKey{1}}})
        CHECK(net.a.post_fetch_add(1, net.word, 1, options) == Errc::bad_argument);
    net.check_unchanged();
}

TEST_CASE("an atomic that is not aligned is refused, and the connection stays")
{
    AtomicBench net;
    if (!net.start()) return;
    CHECK(net.a.post_fetch_add(1, net.word + 1, 1) == Errc::misaligned);
    CHECK(net.a.post_compare_swap(1, net.word + 4, 0, 1) == Errc::misaligned);
    posted(net.a.post_fetch_add(2, net.word, 0));
    CHECK(net.succeeds(net.a, 2, Opcode::fetch_add).original == first_value);
}

TEST_CASE("an atomic needs its own right, the key, and a word inside the region")
{
    enum class Wrong : std::uint8_t { right, key, past_the_end, before_the_start };
    const Wrong wrong =
        GENERATE(Wrong::right, Wrong::key, Wrong::past_the_end, Wrong::before_the_start);
    AtomicBench net;
    if (!net.start({}, wrong == Wrong::right ? everything : Access::remote_atomic)) return;
    RemoteAddress at = net.word;
    if (wrong == Wrong::key) at.key = RemoteKey{static_cast<std::uint32_t>(at.key) ^ 1U};
    if (wrong == Wrong::past_the_end) at.address += 16;
    if (wrong == Wrong::before_the_start) at.address -= 16;

    const Outcome<std::uint64_t> swapped;
    net.a.async_compare_swap(at, first_value, 0, {}, swapped);
    CHECK(net.await(swapped) == Status::remote_access);
    net.await_end();
    net.check_unchanged();
}

TEST_CASE("the right to atomics allows no read and no write")
{
    AtomicBench net;
    if (!net.start({}, Access::remote_atomic)) return;
    std::array<std::uint64_t, 1> local{};
    posted(GENERATE(true, false) ? net.a.post_read(1, local, net.word)
                                 : net.a.post_write(1, local, net.word));
    net.check_refused(Status::remote_access);
    CHECK(local[0] == 0);
    net.check_unchanged();
}

TEST_CASE("an atomic works at a chosen remote address")
{
    AtomicBench net;
    if (!net.start() || !net.can.chosen_remote_address) return;
    const std::uint64_t start = reinterpret_cast<std::uintptr_t>(net.words.data()) % 0x1'0000;
    const MemoryRegion moved{net.b.domain(), net.words, Access::remote_atomic, start};
    posted(net.a.post_fetch_add(1, {start + 8, moved.remote().key}, 1));
    CHECK(net.original(1) == first_value);
    CHECK(net.words[1] == first_value + 1);
}

TEST_CASE("a window allows atomics only with that right, inside it, and while it is open")
{
    enum class Then : std::uint8_t { other_right, outside, closed };
    const Then then = GENERATE(Then::other_right, Then::outside, Then::closed);
    AtomicBench net;
    if (!net.start({}, Access::bind_windows | Access::local_write) || !net.can.memory_windows)
        return;
    MemoryWindow window{net.b.domain()};
    const auto bind = [&](Access access) {
        posted(net.b.post_bind(10, window, net.region,
                               MutableBuffer{std::span{net.words}.subspan(1, 1)}, access));
        net.succeeds(net.b, 10, Opcode::bind);
        return window.remote();
    };
    RemoteAddress at = bind(Access::remote_atomic);
    posted(net.a.post_fetch_add(1, at, 5));
    CHECK(net.original(1) == first_value);

    if (then == Then::outside) {
        at.address += 8;
    } else {
        posted(net.b.post_invalidate(11, window));
        net.succeeds(net.b, 11, Opcode::invalidate);
    }
    if (then == Then::other_right) at = bind(Access::remote_read | Access::remote_write);
    posted(net.a.post_fetch_add(2, at, 5));
    net.check_refused(Status::remote_access);
    CHECK(net.words == std::array<std::uint64_t, 3>{1, first_value + 5, 3});
}

TEST_CASE("a window on a region that may not be written allows no atomics")
{
    AtomicBench net;
    if (!net.start({}, Access::bind_windows) || !net.can.memory_windows) return;
    MemoryWindow window{net.b.domain()};
    CHECK(net.b.post_bind(1, window, net.region, MutableBuffer{net.words}, Access::remote_atomic) ==
          Status::window_bind);
}

TEST_CASE("an atomic follows earlier writes, and with a fence earlier reads")
{
    AtomicBench net;
    if (!net.start()) return;
    const std::array<std::uint64_t, 1> written{40};
    std::array<std::uint64_t, 1> read{};
    posted(net.a.post_write(1, written, net.word));
    posted(net.a.post_read(2, read, net.word));
    posted(net.a.post_fetch_add(3, net.word, 2, {.fence = true}));
    // This one waits for the atomic, as for a read.
    posted(net.a.post_write(4, read, net.word + 8, {.fence = true}));
    net.succeeds(net.a, 1, Opcode::write);
    net.succeeds(net.a, 2, Opcode::read);
    CHECK(net.original(3) == 40);
    net.succeeds(net.a, 4, Opcode::write);
    CHECK(net.words == std::array<std::uint64_t, 3>{1, 42, 40});
}

TEST_CASE("cancelling an awaited atomic flushes the QP, and later ones are flushed")
{
    AtomicBench net;
    if (!net.start()) return;
    asio::cancellation_signal signal;
    const Outcome<std::uint64_t> added;
    posted(net.a.post_send(1)); // It finds no receive, and holds up the atomic.
    net.a.async_fetch_add(net.word, 1, {}, asio::bind_cancellation_slot(signal.slot(), added));
    signal.emit(asio::cancellation_type::terminal);
    CHECK(net.await(added) == aborted);
    net.await_end();

    CHECK(net.next(net.a).status == Status::flushed);
    posted(net.a.post_fetch_add(2, net.word, 1));
    const Completion late = net.next(net.a);
    CHECK((late.status == Status::flushed && late.length == 0 && late.original == 0));
    net.check_unchanged();
}

/// Makes `total` fetch-and-adds on one word from 8 connections, over sockets that misbehave.
void count_over_faulty_sockets(std::uint64_t total)
{
    Bench net;
    std::array<std::uint64_t, 1> counter{};
    const MemoryRegion region{ProtectionDomain::default_of(net.adapter), counter,
                              Access::remote_atomic};
    struct Adder {
        Connector client, server;
        std::uint64_t left;
    };
    std::list<Adder> adders;
    for (int i = 0; i < 8; ++i) {
        net.client = Connector{net.executor};
        net.establish();
        adders.push_back({std::move(net.client), std::move(net.server), total / 8});
    }
    set_faults(net.executor, {.loss = 0.05, .repeat = 0.05});

    std::vector<std::uint64_t> seen;
    while (seen.size() < total) {
        const std::size_t before = seen.size();
        net.run_until([&] {
            for (auto& [client, server, left] : adders) {
                QueuePair qp = client.queue_pair();
                while (left != 0 && !qp.post_fetch_add(0, region.remote(), 1)) --left;
                while (const std::optional<Completion> done = qp.completions().poll()) {
                    if (done->status != Status::success) FAIL(client.failure().message);
                    seen.push_back(done->original);
                }
            }
            return seen.size() != before;
        });
    }
    std::vector<std::uint64_t> each_once(total);
    std::iota(each_once.begin(), each_once.end(), 0);
    std::ranges::sort(seen);
    CHECK(counter[0] == total);
    CHECK((seen == each_once));
    const Counters counters = net.adapter.counters();
    CHECK(counters.dropped.injected > total / 20);
    CHECK(counters.data_duplicates > total / 50);
}

TEST_CASE("fetch-and-adds from 8 connections count exactly, at 5% loss with repeats", "[roce]")
{
    count_over_faulty_sockets(2000);
}

TEST_CASE("100,000 fetch-and-adds count exactly, over sockets", "[roce][.][atomics-at-size]")
{
    count_over_faulty_sockets(100'000);
}

} // namespace
} // namespace ndcm::tests
