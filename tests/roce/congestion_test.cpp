// Many QPs on one socket, and what is repeated.
#include "two_contexts.hpp"

namespace ndcm::tests {
namespace {

/// Has each client write `size` bytes to its server, and counts those that succeed and fail.
struct Writes {
    Writes(TwoContexts& net, std::size_t size)
        : source{pattern(size)}, target{net.servers.front().queue_pair(), Data(size), everything}
    {
        for (Connector& client : net.clients) {
            client.queue_pair().async_write(
                source, target.region.remote(), {},
                [this](error_code error) { ++(error ? failed : done); });
        }
    }

    Data source;
    Registered target;
    std::size_t done = 0;
    std::size_t failed = 0;
};

TEST_CASE_METHOD(TwoContexts,
                 "any number of QPs together send no more than their peer's socket holds")
{
    establish(300);
    const Adapter adapter = clients.front().adapter();
    const std::uint64_t before = adapter.counters().packets_sent;
    Writes writes{*this, 16'384};
    CHECK(adapter.counters().packets_sent - before == 18); // Of 4 KiB, in 160 KiB of buffer.

    REQUIRE(run_until([&] { return writes.done + writes.failed == 300; }));
    CHECK(writes.failed == 0);
}

TEST_CASE_METHOD(TwoContexts, "sends that find no receive hold up no other QP")
{
    establish(51);
    for (std::size_t i = 1; i <= 50; ++i) posted(clients[i].queue_pair().post_send(0));
    // Until the sends have been refused four times each, on average. transport_test.cpp checks the
    // back-off, in virtual time.
    const Adapter adapter = clients.front().adapter();
    REQUIRE(run_until([&] {
        const Outcome<> write;
        clients.front().queue_pair().async_write({}, {}, {}, write);
        REQUIRE(run_until([&] { return write.done(); }));
        REQUIRE(write.error() == error_code{});
        return adapter.counters().receiver_not_ready >= 200;
    }));

    for (Connector& server : servers) posted(server.queue_pair().post_receive(0));
    std::size_t sent = 0;
    CHECK(run_until([&] {
        for (Connector& client : clients) sent += successes(client.queue_pair());
        return sent == 50;
    }));
}

} // namespace
} // namespace ndcm::tests
