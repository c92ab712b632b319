// What roce puts off for speed must still happen when the application stops calling.
#include "bench.hpp"

#include <ndi/roce/stack.hpp>

#include <deque>

namespace ndcm::tests {
namespace {

/// Two contexts, as two processes would have, which run only when they are told to.
struct TwoContexts {
    static bool within_patience(const auto& step)
    {
        const auto limit = std::chrono::steady_clock::now() + 20s;
        while (!step()) {
            if (std::chrono::steady_clock::now() > limit) return false;
        }
        return true;
    }

    /// Runs the initiators' context up to its last handler, and not a step further.
    void connect(std::size_t count)
    {
        std::size_t connected = 0;
        for (std::size_t i = 0; i < count; ++i) {
            listener.async_get_request([this](error_code, Connector request) {
                servers.emplace_back(std::move(request)).async_accept({}, [this](error_code error) {
                    accepted += error ? 0U : 1U;
                });
            });
            clients.emplace_back(active.get_executor())
                .async_connect(listener.local_address(), {},
                               [&](error_code error) { connected += error ? 0U : 1U; });
        }
        REQUIRE(within_patience([&] {
            passive.poll();
            while (connected != count && active.poll_one() != 0) {
            }
            return connected == count;
        }));
    }

    [[nodiscard]] bool all_accepted()
    {
        return within_patience([&] { return passive.poll(), accepted == clients.size(); });
    }

    asio::io_context active;
    asio::io_context passive;
    Listener listener{passive.get_executor(), test_address()};
    std::deque<Connector> clients;
    std::deque<Connector> servers;
    std::size_t accepted = 0;
};

TEST_CASE_METHOD(TwoContexts, "in a burst, an RTU has left before its handler runs")
{
    connect(GENERATE(1U, 50U, 200U));
    CHECK(all_accepted());
}

TEST_CASE_METHOD(TwoContexts, "in a burst, a close tells the peer without the context")
{
    connect(50);
    REQUIRE(all_accepted());
    for (Connector& client : clients) client.close();
    CHECK(within_patience([&] {
        passive.poll();
        return std::ranges::none_of(servers, &Connector::is_connected);
    }));
    CHECK(servers.front().adapter().counters().peers_lost == 0);
}

TEST_CASE_METHOD(TwoContexts, "the last message of a rally is acknowledged, though no call follows")
{
    connect(1);
    REQUIRE(all_accepted());
    QueuePair a = clients.front().queue_pair();
    QueuePair b = servers.front().queue_pair();
    CompletionQueue a_done = a.completions();
    CompletionQueue b_done = b.completions();
    std::size_t a_sends = 0;
    std::size_t a_sends_done = 0;
    const auto await = [&](CompletionQueue& queue, Opcode opcode) {
        std::optional<Completion> done;
        return within_patience([&] {
                   done = queue.poll();
                   if (done && &queue == &a_done && done->opcode == Opcode::send) ++a_sends_done;
                   return done && done->opcode == opcode;
               }) &&
               done->status == Status::success;
    };

    const auto runtime = ndi::detail::Runtime::of(passive.get_executor());
    const auto owes_ack = [&] {
        const auto held = runtime->lock();
        return static_cast<roce::Stack&>(runtime->provider(Fabric::roce)).rally().expects_answer();
    };
    const bool rallied = within_patience([&] {
        ++a_sends;
        const bool arrived = !a.post_receive(0) && !b.post_receive(0) && !a.post_send(0) &&
                             await(b_done, Opcode::receive);
        return !arrived || owes_ack() || b.post_send(0) || !await(a_done, Opcode::receive);
    });
    REQUIRE(rallied);
    REQUIRE(clients.front().is_connected());

    SECTION("when it is left alone")
    {
        // Its own context and queue stand still, so only the minder can send the ACK.
        CHECK(within_patience([&] { return !owes_ack(); }));
        std::size_t sends_done = 0;
        while (const auto done = a_done.poll())
            sends_done += done->status == Status::success ? 1U : 0U;
        CHECK(a_sends_done + sends_done == a_sends);
        REQUIRE_FALSE(a.post_write(7, {}, {}));
        CHECK(within_patience([&] {
            passive.poll(); // Which watches its socket again.
            const auto done = a_done.poll();
            return done && done->context == 7 && done->status == Status::success;
        }));
    }
    SECTION("when it is closed")
    {
        servers.front().close();
        CHECK(within_patience([&] {
            const auto done = a_done.poll();
            if (done && done->opcode == Opcode::send) REQUIRE(done->status == Status::success);
            return !clients.front().is_connected() && a_done.size() == 0;
        }));
    }
}

} // namespace
} // namespace ndcm::tests
