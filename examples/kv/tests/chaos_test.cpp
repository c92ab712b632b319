// A server and four clients, under outages that the seed chooses.
#include "load.hpp"
#include "simulated_server.hpp"

#include <ndi/testing/catch2.hpp>

namespace kv {
namespace {

using namespace ndi::testing;
using namespace std::chrono_literals;

/// A wrong value is thrown from the network's run.
struct FiveHosts {
    FiveHosts(std::uint64_t seed, ndcm::cep::Duration mean_interval)
        : net{{.seed = seed, .link = {.loss = 0.01, .repeat = 0.01, .reorder = 0.01}}}
    {
        for (std::size_t number = 0; number < rounds.size(); ++number) {
            Host& host = net.add_host("client" + std::to_string(number));
            host.start([this, number] { return work(number); });
        }
        net.start_chaos({.mean_interval = mean_interval, .longest = 2 * mean_interval});
    }

    asio::awaitable<void> work(std::size_t number)
    {
        const ndi::Executor executor = co_await asio::this_coro::executor;
        Client client{executor, "server:7471"};
        for (ndi::Timer timer{executor};;) {
            const bool succeeded = co_await load.round(client, number);
            if (succeeded) {
                ++rounds.at(number);
                servers.insert(client.server_id());
            }
            // All begin at the same instants, so that gets meet puts.
            timer.expires_after(5s - net.elapsed() % 5s);
            co_await timer.async_wait();
        }
    }

    std::array<int, 4> rounds{};
    std::set<std::uint64_t> servers;
    Load load{rounds.size()};
    CatchNetwork net;
    Host& server = add_server(net);
};

TEST_CASE("an hour of crashes and partitions among five hosts gives no wrong value")
{
    FiveHosts hosts{1, 20s};
    for (auto time = 0min; time < 1h; time += 5min) {
        hosts.rounds = {};
        hosts.net.run_for(5min);
        CHECK(std::ranges::min(hosts.rounds) >= 15); // Of 60.
    }
    CHECK(hosts.servers.size() > 5);
    CHECK(hosts.load.totals().unknown > 20);
    CHECK(hosts.load.totals().values > 3000);

    hosts.net.stop_chaos();
    hosts.net.run_for(1min);
    hosts.rounds = {};
    hosts.net.run_for(1min);
    CHECK(std::ranges::min(hosts.rounds) >= 11); // Of 12.
}

TEST_CASE("a seed gives the same transcript 100 times, and another seed does not")
{
    const auto play = [](std::uint64_t seed) {
        FiveHosts hosts{seed, 1s};
        hosts.net.after(2s, [&] { hosts.server.restart(); });
        hosts.net.run_for(7s);
        REQUIRE(hosts.load.totals().values > 0);
        return hosts.net.transcript();
    };
    const std::vector<std::string> first = play(1);
    CHECK(first.size() > 100);
    for (int run = 1; run < 100; ++run) REQUIRE(play(1) == first);
    CHECK(play(2) != first);
}

} // namespace
} // namespace kv
