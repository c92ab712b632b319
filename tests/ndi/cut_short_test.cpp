// Connections that end right after a message, or in the middle of one.
#include "data_bench.hpp"

#include <set>

namespace ndcm::tests {
namespace {

TEST_CASE("a send that has completed arrives, though its connection is closed at once")
{
    DataBench net;
    Registered inbox{net.b, Data(1U << 20U)};
    Registered message{net.a, pattern(inbox.bytes.size())};
    posted(net.b.post_receive(1, inbox.all()));
    net.connect();

    posted(net.a.post_send(2, message.all()));
    net.succeeds(net.a, 2, Opcode::send);
    net.client.close();
    std::ranges::fill(message.bytes, std::byte{});

    CHECK(net.succeeds(net.b, 1, Opcode::receive).length == inbox.bytes.size());
    CHECK(same(inbox.bytes, pattern(inbox.bytes.size())));
}

// Run only when named. The two variables hold shell commands that cut and mend the path.
TEST_CASE("a disconnect lets a send arrive that TCP still holds, though the peer goes on sending",
          "[.cut]")
{
    const auto run = [](const char* variable) {
        const char* command = std::getenv(variable);
        REQUIRE((command != nullptr && std::system(command) == 0));
    };
    DataBench net;
    net.client =
        Connector{net.executor, with([](Options& options) { options.disconnect_timeout = 20s; })};
    const Data message = pattern(1000);
    Data inbox(message.size());
    posted(net.b.post_receive(1, inbox));
    posted(net.a.post_receive(2));
    net.connect();

    run("NDCM_TEST_CUT_PATH");
    posted(net.a.post_send(3, message));
    net.succeeds(net.a, 3, Opcode::send);
    const Outcome<> disconnected;
    net.client.async_disconnect(disconnected);
    net.io.run_for(300ms);
    run("NDCM_TEST_MEND_PATH");
    posted(net.b.post_send(4, {}, {.silent = true}));

    net.succeeds(net.b, 1, Opcode::receive);
    CHECK(same(inbox, message));
    CHECK(net.await(disconnected) == error_code{});
}

TEST_CASE("a shared receive whose message never ends comes back once, so the queue's size is true")
{
    constexpr std::size_t depth = 6;
    DataBench net;
    SharedReceiveQueue shared{net.a.domain(), depth};
    CompletionQueue completions{net.adapter, 2 * depth};
    const std::size_t part = 3 * net.mtu;
    Registered inbox{net.a, Data(2 * part)};
    Registered message{net.a, pattern(part)};
    for (std::size_t i = 0; i < depth; ++i) posted(shared.post_receive(i, inbox.all()));
    const auto connect = [&] {
        net.client = Connector{net.executor};
        net.a = QueuePair{net.adapter};
        net.b = QueuePair{net.adapter, {.completions = completions, .shared_receives = shared}};
        net.connect();
    };

    // Soft-RoCE sends the first buffer before it looks at the second one's key. The others look
    // first, and then no receive is taken.
    const std::array<ConstBuffer, 2> broken{message.all(), {message.bytes, LocalKey{0x12'3456}}};
    for (int round = 0; round < 3; ++round) {
        connect();
        posted(net.a.post_send(1, broken));
        CHECK(error_code{net.next(net.a).status} == Status::local_protection);
        net.await_end();
    }
    std::set<std::uint64_t> returned;
    while (const auto completion = completions.poll()) {
        CHECK(error_code{completion->status} == Status::flushed);
        CHECK(returned.insert(completion->context).second);
    }
    const std::size_t left = shared.size();
    CHECK(left == depth - returned.size());

    // Each one that it counts can still take a message.
    connect();
    const Outcome<> emptied;
    shared.async_wait_below(1, emptied);
    for (std::size_t i = 0; i < left; ++i) posted(net.a.post_send(i, message.all()));
    CHECK(net.await(emptied) == error_code{});
    while (const auto completion = completions.poll()) {
        CHECK(completion->length == part);
        CHECK(returned.insert(completion->context).second);
    }
    CHECK(returned.size() == depth);
}

} // namespace
} // namespace ndcm::tests
