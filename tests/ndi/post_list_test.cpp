// QueuePair::post() of a list.
#include "data_bench.hpp"

namespace ndcm::tests {
namespace {

void check_posted(const Posted& result, std::size_t count, error_code error = {})
{
    REQUIRE(result.error == error);
    REQUIRE(result.count == count);
}

TEST_CASE("a request keeps its own scatter/gather list")
{
    DataBench net;
    std::array<std::string, 2> inboxes{"....", "...."};
    check_posted(
        net.b.post({WorkRequest::receive(0, inboxes[0]), WorkRequest::receive(1, inboxes[1])}), 2);
    net.connect();

    const std::array<std::string, 4> parts{"h0", "b0", "h1", "b1"};
    std::vector<WorkRequest> requests;
    for (const std::size_t first : {0U, 2U}) {
        requests.push_back(WorkRequest::send(
            first, std::array{ConstBuffer{parts.at(first)}, ConstBuffer{parts.at(first + 1)}}));
    }
    check_posted(net.a.post(requests), 2);
    net.succeeds(net.b, 0, Opcode::receive);
    net.succeeds(net.b, 1, Opcode::receive);
    CHECK(inboxes == std::array<std::string, 2>{"h0b0", "h1b1"});
}

TEST_CASE("a list of every kind of request completes in order")
{
    DataBench net;
    Registered target{net.b, Data(108),
                      net.can.atomics ? everything | Access::remote_atomic : everything};
    const RemoteAddress remote = target.region.remote();
    Data inbox(5);
    Data gathered(100);
    check_posted(
        net.b.post(std::array{WorkRequest::receive(8, inbox), WorkRequest::receive(9, gathered)}),
        2);
    net.connect();

    const Data data = pattern(100);
    const std::array<ConstBuffer, 2> pieces{std::span{data}.first(30), std::span{data}.last(70)};
    Registered sink{net.a, untouched(100)};
    std::vector requests{WorkRequest::write(1, data, remote + 8, {.silent = true}),
                         WorkRequest::read(2, sink.all(), remote + 8),
                         WorkRequest::receive(7),
                         WorkRequest::send(3, "hello", {.inline_data = true}),
                         WorkRequest::send(4, pieces),
                         WorkRequest::fetch_add(5, remote, 11),
                         WorkRequest::compare_swap(6, remote, 11, 12)};
    net.can.atomics ? check_posted(net.a.post(requests), 7)
                    : check_posted(net.a.post(requests), 5, Errc::not_supported);
    requests.clear();

    net.succeeds(net.a, 2, Opcode::read);
    net.succeeds(net.a, 3, Opcode::send);
    net.succeeds(net.a, 4, Opcode::send);
    if (net.can.atomics) {
        CHECK(net.succeeds(net.a, 5, Opcode::fetch_add).original == 0);
        CHECK(net.succeeds(net.a, 6, Opcode::compare_swap).original == 11);
        const std::array<std::uint64_t, 1> swapped{12};
        CHECK(same(std::span{target.bytes}.first(8), std::as_bytes(std::span{swapped})));
    }
    net.succeeds(net.b, 8, Opcode::receive);
    net.succeeds(net.b, 9, Opcode::receive);
    CHECK(same(sink.bytes, data));
    CHECK(same(inbox, cep::bytes_of("hello")));
    CHECK(same(gathered, data));
    posted(net.b.post_send(0));
    net.succeeds(net.a, 7, Opcode::receive);
}

// On siw, they end as soon as TCP has them.
TEST_CASE("writes behind a long read complete after it")
{
    DataBench net;
    Registered source{net.b, pattern(500'000), everything};
    Registered sink{net.a, untouched(source.bytes.size())};
    net.connect();
    const RemoteAddress remote = source.region.remote();
    for (int round = 0; round < 4; ++round) {
        check_posted(
            net.a.post({WorkRequest::read(1, sink.all(), remote), WorkRequest::write(2, {}, {}),
                        WorkRequest::write(3, {}, {}), WorkRequest::read(4, sink.all(), remote),
                        WorkRequest::write(5, {}, {})}),
            5);
        for (std::uint64_t context = 1; context <= 5; ++context)
            net.succeeds(net.a, context, context % 3 == 1 ? Opcode::read : Opcode::write);
    }
    CHECK(same(sink.bytes, source.bytes));
}

TEST_CASE("a list stops at its first error, and what came before is carried out")
{
    DataBench net;
    const std::array requests{WorkRequest::write(1, {}, {}),
                              WorkRequest::read(2, {}, {}, {.inline_data = true}),
                              WorkRequest::write(3, {}, {})};
    check_posted(net.a.post(requests), 0, Errc::not_connected);
    check_posted(net.a.post({}), 0);
    net.connect();
    check_posted(net.a.post(requests), 1, Errc::bad_argument);
    net.succeeds(net.a, 1, Opcode::write);
    posted(net.a.post_write(4, {}, {}));
    net.succeeds(net.a, 4, Opcode::write);
}

TEST_CASE("a list that is longer than the queue is posted in parts, each request once")
{
    DataBench net;
    net.a = QueuePair{net.adapter, {.send_depth = 4, .receive_depth = 0}};
    net.connect();
    std::vector<WorkRequest> requests;
    requests.reserve(30);
    for (std::uint64_t i = 0; i < 30; ++i) requests.push_back(WorkRequest::write(i, {}, {}));

    std::uint64_t completed = 0;
    for (std::span rest{requests}; !rest.empty();) {
        const std::size_t room = std::min<std::size_t>(4, rest.size());
        check_posted(net.a.post(rest), room, room < rest.size() ? Errc::queue_full : error_code{});
        rest = rest.subspan(room);
        for (std::size_t i = 0; i < room; ++i) net.succeeds(net.a, completed++, Opcode::write);
    }
    CHECK(!net.a.completions().poll());
}

/// Silent writes of one byte each, which fill `target` from `source`.
std::vector<WorkRequest> silent_writes(Registered& source, const Registered& target,
                                       std::size_t count)
{
    std::vector<WorkRequest> requests;
    requests.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        // Every third goes by a bounce buffer or inline.
        const ConstBuffer byte{source.part(i, 1).bytes,
                               i % 3 == 2 ? LocalKey::any : source.region.key()};
        requests.push_back(
            WorkRequest::write(i, byte, target.region.remote() + i, {.silent = true}));
    }
    return requests;
}

TEST_CASE("lists of silent requests end by themselves, and leave nothing behind at a disconnect")
{
    const std::size_t count = GENERATE(2U, 16U, 17U, 100U);
    DataBench net;
    Registered source{net.a, pattern(count)};
    const Registered target{net.b, Data(count), everything};
    net.connect();
    for (std::size_t round = 1; round <= 3; ++round) {
        check_posted(net.a.post(silent_writes(source, target, count)), count);
        REQUIRE(net.await([&](auto done) { net.a.async_drain(done); }) == error_code{});
        CHECK(net.a.counters().successful_completions == round * count);
    }
    REQUIRE(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
    CHECK(same(target.bytes, source.bytes));
    CHECK(!net.a.completions().poll());
}

TEST_CASE("when one silent request of a list fails, those before it have succeeded")
{
    DataBench net;
    if (!net.is_acknowledged()) return; // There, the sender sees only a disconnect.
    Registered source{net.a, pattern(8)};
    const Registered target{net.b, Data(8), everything};
    net.connect();
    std::vector requests = silent_writes(source, target, 8);
    // For a bad local key Soft-RoCE flushes all that is under way. mana refuses it at the post.
    const bool is_local = GENERATE(false, true);
    if (is_local && net.info.fabric == Fabric::rdmacm && net.info.driver != "mana") return;
    const ConstBuffer byte{source.part(5, 1).bytes,
                           is_local ? LocalKey{0xbad00} : source.region.key()};
    requests[5] =
        WorkRequest::write(5, byte, target.region.remote() + (is_local ? 5 : 8), {.silent = true});
    check_posted(net.a.post(requests), 8);

    const Completion culprit = net.next(net.a);
    CHECK(culprit.context == 5);
    CHECK(culprit.status != Status::flushed);
    for (const std::uint64_t context : {6U, 7U}) {
        const Completion completion = net.next(net.a);
        CHECK((completion.context == context && completion.status == Status::flushed));
    }
    CHECK(net.a.counters().successful_completions == 5);
    CHECK(same(std::span{target.bytes}.first(5), std::span{source.bytes}.first(5)));
}

TEST_CASE("a list on a QP that has stopped is flushed")
{
    DataBench net;
    net.connect();
    net.a.flush();
    check_posted(net.a.post(std::array{WorkRequest::send(1), WorkRequest::receive(2)}), 2);
    for (const std::uint64_t context : {1U, 2U}) {
        const Completion completion = net.next(net.a);
        CHECK((completion.context == context && completion.status == Status::flushed));
    }
}

} // namespace
} // namespace ndcm::tests
