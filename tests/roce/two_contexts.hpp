#pragma once

#include "data_bench.hpp"

#include <deque>

namespace ndcm::tests {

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

    /// Runs both until `condition` holds.
    bool run_until(const auto& condition)
    {
        return within_patience([&] {
            for (asio::io_context* io : {&active, &passive}) {
                io->restart();
                io->run_one_for(200us);
                io->poll();
            }
            return condition();
        });
    }

    /// Runs the initiators' context up to its last handler, and not a step further.
    void connect(std::size_t count, const Options& options = Options::from_environment())
    {
        std::size_t connected = 0;
        for (std::size_t i = 0; i < count; ++i) {
            listener.async_get_request([this](error_code, Connector request) {
                servers.emplace_back(std::move(request)).async_accept({}, [this](error_code error) {
                    accepted += error ? 0U : 1U;
                });
            });
            clients.emplace_back(active.get_executor(), options)
                .async_connect(listener.local_address(), {},
                               [&](error_code error) { connected += error ? 0U : 1U; });
        }
        active.restart();
        passive.restart();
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

    void establish(std::size_t count, const Options& options = Options::from_environment())
    {
        connect(count, options);
        REQUIRE(all_accepted());
    }

    asio::io_context active;
    asio::io_context passive;
    Listener listener{passive.get_executor(), test_address()};
    std::deque<Connector> clients;
    std::deque<Connector> servers;
    std::size_t accepted = 0;
};

/// Empties the QP's completion queue, and counts the successes.
inline std::size_t successes(const QueuePair& qp)
{
    std::size_t count = 0;
    while (const std::optional<Completion> done = qp.completions().poll())
        count += done->status == Status::success ? 1U : 0U;
    return count;
}

} // namespace ndcm::tests
