// What roce puts off for speed must still happen when the application stops calling.
#include "bench.hpp"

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

} // namespace
} // namespace ndcm::tests
