// Busy QPs in many processes, against one receiver with a stock socket buffer. It fails unless no
// connection is lost, each moves data, and all disconnect.
#include "processes.hpp"

#include <ndi/listener.hpp>
#include <ndi/units.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include <cstring>

namespace {

namespace asio = boost::asio;
using namespace ndcm::ndi;
using namespace ndcm::tests;
using Clock = std::chrono::steady_clock;

constexpr auto usage =
    "usage: ndcm_load SECONDS PROCESSESxQPS...   as in: ndcm_load 30 16x200 1x2000\n";
constexpr std::size_t transfer_size = 16'384;

/// Runs the tasks that `start` spawns on a context of their own. The first to throw ends them all.
void run_all(const auto& start)
{
    asio::io_context io{1};
    start(io.get_executor(), [&](asio::awaitable<void> task) {
        asio::co_spawn(io, std::move(task), [](const std::exception_ptr& thrown) {
            if (thrown) std::rethrow_exception(thrown);
        });
    });
    io.run();
}

/// What one process's QPs have done.
struct Progress {
    std::uint64_t least = UINT64_MAX;
    std::uint64_t most = 0;
    std::uint64_t total = 0;
    Clock::duration longest_wait{};
    Counters counters;
};

/// Writes, and reads the same bytes back, until `time` is over.
asio::awaitable<void> keep_busy(Address receiver, Clock::duration time, Progress& progress)
{
    Connector connector{co_await asio::this_coro::executor};
    co_await connector.async_connect(receiver);
    RemoteAddress target;
    const auto reply = connector.peer_data_and_depths();
    std::memcpy(static_cast<void*>(&target), reply.data.bytes().data(), sizeof target);

    QueuePair qp = connector.queue_pair();
    std::vector<std::uint8_t> written(transfer_size);
    std::vector<std::uint8_t> read(transfer_size);
    std::uint64_t rounds = 0;
    for (auto now = Clock::now(), end = now + time; now < end; ++rounds) {
        std::memset(written.data(), static_cast<int>(rounds + 1), written.size());
        co_await qp.async_write(written, target);
        co_await qp.async_read(read, target);
        require(read == written, "wrong bytes");
        const auto began = std::exchange(now, Clock::now());
        progress.longest_wait = std::max(progress.longest_wait, now - began);
    }
    // With data in flight, so that the DREQs meet a full socket.
    require(!qp.post_write(0, written, target), "cannot post");
    co_await connector.async_disconnect();

    progress.least = std::min(progress.least, rounds);
    progress.most = std::max(progress.most, rounds);
    progress.total += rounds;
    progress.counters = connector.adapter().counters();
}

void client(const Address& receiver, std::size_t qps, Clock::duration time)
{
    Progress progress;
    run_all([&](const Executor&, const auto& spawn) {
        for (std::size_t i = 0; i < qps; ++i) spawn(keep_busy(receiver, time, progress));
    });
    fmt::print(
        "{} QPs: {} to {} rounds each, {} in all, the slowest in {:.2f} s; {:.1f}% of packets "
        "repeated\n",
        qps, progress.least, progress.most, progress.total,
        std::chrono::duration<double>{progress.longest_wait}.count(),
        100.0 * static_cast<double>(progress.counters.data_retries) /
            static_cast<double>(progress.counters.packets_sent));
}

asio::awaitable<void> serve(Connector connector)
{
    std::vector<std::byte> memory(transfer_size);
    const MemoryRegion region{connector.queue_pair().domain(), memory,
                              Access::remote_read | Access::remote_write};
    const std::array where{region.remote()};
    const Offer offer{.data = where};
    co_await connector.async_accept(offer);
    co_await connector.async_wait_disconnect();
}

asio::awaitable<void> receive(Listener listener, std::size_t count, auto spawn)
{
    for (std::size_t i = 0; i < count; ++i) {
        Connector request = co_await listener.async_get_request();
        spawn(serve(std::move(request)));
    }
}

void load(Clock::duration time, std::span<const std::string> groups)
{
    const Pipe<Address> go;
    std::size_t processes = 0;
    std::size_t connections = 0;
    for (const std::string_view group : groups) {
        const std::size_t times = group.find('x');
        require(times != std::string_view::npos, usage);
        const std::size_t qps = parse_number(group.substr(times + 1), 1, 100'000);
        for (auto left = parse_number(group.substr(0, times), 1, 1000); left != 0; --left) {
            start_client([&] { client(go.get(), qps, time); });
            ++processes;
            connections += qps;
        }
    }

    run_all([&](const Executor& executor, const auto& spawn) {
        Listener listener{executor, address_under_test()};
        for (std::size_t i = 0; i < processes; ++i) go.put(listener.local_address());
        spawn(receive(std::move(listener), connections, spawn));
    });
    await_clients();
    fmt::print("{} connections: none was lost, and all disconnected\n", connections);
}

} // namespace

int main(int argc, char** argv)
try {
    const std::vector<std::string> words{argv + 1, argv + argc};
    if (words.size() < 2) {
        std::fputs(usage, stderr);
        return 2;
    }
    load(parse_duration(words.front()), std::span{words}.subspan(1));
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "ndcm_load: %s\n", error.what());
    return 1;
}
