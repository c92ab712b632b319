// Many connections, on the fabric and address of NDCM_FABRIC and NDCM_TEST_ADDRESS. It fails unless
// all are established on both sides, and descriptors and memory then return to where they began.
#include "processes.hpp"

#include <ndi/listener.hpp>
#include <ndi/units.hpp>

#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include <malloc.h>
#include <sys/resource.h>

#include <filesystem>
#include <list>

// Where a sanitizer has replaced malloc, mallinfo2() knows nothing.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace {

using namespace ndcm::ndi;
using namespace ndcm::tests;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr auto usage =
    R"(usage: ndcm_burst at-once PROCESSES EACH   all connect to one listener at once
       ndcm_burst idle COUNT SECONDS      the same with tiny QPs, and what it costs to sit idle
       ndcm_burst cycles COUNT            connect and disconnect, one after another
)";

struct Footprint {
    static std::size_t heap_in_use()
    {
        if (__sanitizer_get_current_allocated_bytes != nullptr)
            return __sanitizer_get_current_allocated_bytes();
        const struct mallinfo2 heap = mallinfo2();
        return heap.uordblks + heap.hblkhd;
    }

    std::size_t open = static_cast<std::size_t>(
        std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}));
    std::size_t heap_kib = heap_in_use() / 1024;
};

rusage usage_so_far()
{
    rusage used{};
    getrusage(RUSAGE_SELF, &used);
    return used;
}

/// One process's connections.
class Connections {
public:
    explicit Connections(bool tiny = false) : tiny_{tiny} {}

    Address listen()
    {
        listener_.emplace(io_.get_executor(), address_under_test());
        before_ = {};
        take_requests();
        return listener_->local_address();
    }

    void connect(const Address& peer)
    {
        Connector& connector = prepare(Connector{io_.get_executor()});
        connector.async_connect(peer, offer(), counted(connector));
    }

    /// Runs until so many operations have succeeded since the last call. Throws if one fails.
    void await(std::size_t count)
    {
        io_.restart();
        while (succeeded_ < count) require(io_.run_one_for(2min) != 0, "stuck");
        succeeded_ -= count;
    }

    void disconnect_all()
    {
        for (Connector& connector : connectors_) connector.async_disconnect(counted(connector));
        await_end();
    }

    void await_disconnects()
    {
        for (Connector& connector : connectors_)
            connector.async_wait_disconnect(counted(connector));
        await_end();
    }

    void idle(Clock::duration time)
    {
        const std::clock_t start = std::clock();
        const std::uint64_t sent = adapter_.counters().packets_sent;
        io_.run_for(time);
        fmt::print("idle for {:.0f} s: {:.2f} ms of processor time, {} packets sent\n",
                   Seconds{time}.count(),
                   1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC,
                   adapter_.counters().packets_sent - sent);
    }

    /// Waits for timewait to end, and describes what is still in use.
    std::string settle()
    {
        constexpr std::size_t slack_kib = 128; // For the allocator's and Asio's caches.
        const auto is_back = [&](const Footprint& now) {
            return now.open <= before_.open && now.heap_kib <= before_.heap_kib + slack_kib;
        };
        for (const auto limit = Clock::now() + 30s; !is_back({}) && Clock::now() < limit;) {
            io_.restart();
            io_.run_for(100ms);
        }
        const Footprint after;
        const std::string text =
            fmt::format("descriptors {} -> {}, heap {} -> {} KiB", before_.open, after.open,
                        before_.heap_kib, after.heap_kib);
        require(is_back(after), "not back where it began: " + text);
        return text;
    }

private:
    [[nodiscard]] Offer offer() const { return tiny_ ? Offer{{0, 0}} : Offer{}; }

    Connector& prepare(Connector connector)
    {
        if (tiny_) connector.attach(QueuePair{adapter_, {.send_depth = 1, .receive_depth = 1}});
        return connectors_.emplace_back(std::move(connector));
    }

    std::function<void(error_code)> counted(const Connector& connector)
    {
        return [this, &connector](error_code error) {
            if (error) throw Error{connector.failure()};
            ++succeeded_;
        };
    }

    void take_requests()
    {
        listener_->async_get_request([this](error_code error, Connector request) {
            require(!error, "the listener failed");
            Connector& connector = prepare(std::move(request));
            connector.async_accept(offer(), counted(connector));
            take_requests();
        });
    }

    void await_end()
    {
        await(connectors_.size());
        connectors_.clear();
    }

    boost::asio::io_context io_{1};
    Adapter adapter_{io_.get_executor(), address_under_test()};
    std::optional<Listener> listener_;
    std::list<Connector> connectors_;
    std::size_t succeeded_ = 0;
    bool tiny_;
    Footprint before_;
};

void at_once(std::size_t processes, std::size_t each, std::optional<Clock::duration> idle = {})
{
    const Pipe<Address> go;
    const Pipe<Clock::time_point> ready;
    for (std::size_t i = 0; i < processes; ++i) {
        start_client([&] {
            Connections clients{idle.has_value()};
            ready.put({});
            const Address listener = go.get();
            for (std::size_t made = 0; made < each; ++made) clients.connect(listener);
            clients.await(each);
            ready.put(Clock::now());
            clients.await_disconnects();
            clients.settle();
        });
    }

    Connections server{idle.has_value()};
    const Address address = server.listen();
    for (std::size_t i = 0; i < processes; ++i) static_cast<void>(ready.get());
    const auto start = Clock::now();
    for (std::size_t i = 0; i < processes; ++i) go.put(address);
    server.await(processes * each);
    auto end = Clock::now();
    for (std::size_t i = 0; i < processes; ++i) end = std::max(end, ready.get());
    fmt::print("{} x {} established on both sides in {:.3f} s; the listener has {} MiB resident\n",
               processes, each, Seconds{end - start}.count(), usage_so_far().ru_maxrss / 1024);

    if (idle) server.idle(*idle);
    server.disconnect_all();
    fmt::print("{}\n", server.settle());
    await_clients();
}

void cycles(std::size_t count)
{
    Connections both;
    const Address address = both.listen();
    const auto start = Clock::now();
    for (std::size_t i = 0; i < count; ++i) {
        both.connect(address);
        both.await(2);
        both.disconnect_all();
    }
    const Seconds elapsed = Clock::now() - start;
    fmt::print("{} cycles in {:.3f} s; {}\n", count, elapsed.count(), both.settle());
}

} // namespace

int main(int argc, char** argv)
try {
    const std::vector<std::string> words{argv + 1, argv + argc};
    const auto number = [&](std::size_t at) { return parse_number(words[at], 1, 10'000'000); };
    if (words.size() == 3 && words[0] == "at-once") {
        at_once(number(1), number(2));
    } else if (words.size() == 3 && words[0] == "idle") {
        at_once(1, number(1), parse_duration(words[2]));
    } else if (words.size() == 2 && words[0] == "cycles") {
        cycles(number(1));
    } else {
        std::fputs(usage, stderr);
        return 2;
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "ndcm_burst: %s\n", error.what());
    return 1;
}
