// The server's threads, signals and log.
#include "server.hpp"

#include <ndi/context.hpp>
#include <ndi/units.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <iostream>
#include <random>
#include <thread>

namespace asio = boost::asio;
namespace ndi = ndcm::ndi;

namespace {

void log_line(std::string_view level, std::string_view text)
{
    static std::mutex mutex;
    const std::lock_guard held{mutex};
    std::cerr << level << ": " << text << '\n';
}

void log_event(const ndi::TraceEvent& event)
{
    log_line(name(event.level), event.peer.to_string() + ": " + event.rung.text);
}

void serve(const ndi::Address& address, std::size_t cores)
{
    std::vector<asio::io_context> contexts(cores);
    std::vector<ndi::Executor> executors;
    std::vector<ndi::Adapter> adapters; // For each context's counters.
    for (asio::io_context& io : contexts) {
        executors.emplace_back(io.get_executor());
        adapters.emplace_back(io.get_executor(), address);
        ndi::set_tracer(io.get_executor(), log_event, ndi::TraceLevel::warning);
    }

    std::random_device random;
    kv::Server server{executors,
                      address,
                      {.id = std::uniform_int_distribution<std::uint64_t>{1}(random),
                       .on_error = [](const auto& error) { log_line("session", error.what()); }}};
    asio::signal_set signals{contexts[0], SIGINT, SIGTERM};
    signals.async_wait([&](ndi::error_code, int) {
        signals.clear(); // A second signal ends the process.
        server.stop();
    });
    std::cout << "listening on " << server.address() << '\n' << std::flush;
    if (!server.has_counter()) log_line("warning", "this device has no atomics, so no counter");

    std::future<void> listening = asio::co_spawn(contexts[0], server.run(), asio::use_future);
    {
        std::vector<std::jthread> threads;
        std::vector<asio::executor_work_guard<asio::io_context::executor_type>> guards;
        for (asio::io_context& io : contexts) {
            guards.push_back(asio::make_work_guard(io));
            threads.emplace_back([&io] { io.run(); });
        }
        listening.wait();
        asio::post(contexts[0], [&] { signals.cancel(); }); // In case the listener has failed.
    } // Without its guard, a thread ends with its last session.
    listening.get();

    for (std::size_t core = 0; core < cores; ++core) {
        const ndi::Counters counters = adapters[core].counters();
        std::cout << "thread " << core << ": " << counters.established << " connections, "
                  << counters.open_connections << " open, " << counters.bytes_received
                  << " bytes of requests, " << counters.failed_completions << " failures\n";
    }
}

} // namespace

int main(int argc, char** argv)
try {
    if ((argc != 2 && argc != 3) || argv[1][0] == '-') {
        std::cerr << "usage: kv_server ADDR:PORT [THREADS]\n";
        return 2;
    }
    const unsigned cores = std::max(1U, std::thread::hardware_concurrency());
    serve(ndi::resolve(argv[1]).front(), argc == 3 ? ndi::parse_number(argv[2], 1, 1024) : cores);
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
