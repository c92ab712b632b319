// Atomics on links that lose, repeat and reorder.
#include "catch.hpp"

#include <ndi/listener.hpp>
#include <ndi/testing/catch2.hpp>

#include <boost/asio/detached.hpp>

#include <list>
#include <numeric>

namespace ndcm::tests {
namespace {

namespace asio = boost::asio;
using namespace ndi;

/// Private data
struct CounterPlace {
    std::uint64_t address = 0;
    RemoteKey key{};
    std::uint32_t unused = 0;
};

/// Gives each client the address of `counter`.
asio::awaitable<void> serve_counter(std::span<std::uint64_t> counter, Address address)
{
    const Executor executor = co_await asio::this_coro::executor;
    Listener listener{executor, address};
    const MemoryRegion region{ProtectionDomain::default_of(Adapter{executor, address.with_port(0)}),
                              counter, Access::remote_atomic};
    const Offer offer{.data = CounterPlace{region.remote().address, region.remote().key}};
    for (std::list<Connector> clients;;) {
        Connector request = co_await listener.async_get_request();
        clients.emplace_back(std::move(request)).async_accept(offer, asio::detached);
    }
}

/// Adds 1 so many times, with a full send queue, and notes each earlier value.
asio::awaitable<void> add_ones(std::uint64_t count, Depths depths, std::vector<std::uint64_t>& seen)
{
    Connector connector{co_await asio::this_coro::executor};
    const Offer offer{depths};
    co_await connector.async_connect("server:7471", offer);
    const CounterPlace place = connector.peer_data_and_depths().data.as<CounterPlace>().value();
    const RemoteAddress counter{place.address, place.key};
    QueuePair qp = connector.queue_pair();
    CompletionQueue completions = qp.completions();
    for (std::uint64_t unposted = count; count != 0;) {
        while (unposted != 0 && !qp.post_fetch_add(0, counter, 1)) --unposted;
        co_await completions.async_wait();
        for (; const std::optional<Completion> done = completions.poll(); --count) {
            if (done->status != Status::success) throw Error{connector.failure()};
            seen.push_back(done->original);
        }
    }
}

void count_from_8_hosts(std::uint64_t total, Depths depths, const testing::Network::Config& config)
{
    std::array<std::uint64_t, 1> counter{};
    std::vector<std::uint64_t> seen;
    testing::CatchNetwork net{config};
    testing::Host& server = net.add_host("server");
    server.start([&] { return serve_counter(counter, server.address(7471)); });
    for (int i = 0; i < 8; ++i) {
        net.add_host("client" + std::to_string(i)).start([&] {
            return add_ones(total / 8, depths, seen);
        });
    }
    REQUIRE(net.run_until([&] { return seen.size() == total; }));
    net.run_for(std::chrono::seconds{1}); // For the copies that are still on their way.

    std::vector<std::uint64_t> each_once(total);
    std::iota(each_once.begin(), each_once.end(), 0);
    std::ranges::sort(seen);
    CHECK(counter[0] == total);
    CHECK((seen == each_once));
    CHECK(Adapter{server.executor(), server.address()}.counters().data_duplicates > total / 50);
}

TEST_CASE("100,000 fetch-and-adds from 8 connections end at 100,000, at 5% loss with repeats")
{
    count_from_8_hosts(100'000, {.init_depth = 4}, {.link = {.loss = 0.05, .repeat = 0.05}});
}

TEST_CASE("fetch-and-adds count exactly at any depth, when packets also overtake each other")
{
    const std::uint32_t depth = GENERATE(1U, 3U, 128U);
    count_from_8_hosts(2000, {.init_depth = depth},
                       {.seed = depth, .link = {.loss = 0.05, .repeat = 0.05, .reorder = 0.05}});
}

} // namespace
} // namespace ndcm::tests
