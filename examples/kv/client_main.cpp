// The client's commands.
#include "load.hpp"

#include <cep/describe.hpp>
#include <ndi/offer.hpp>
#include <ndi/timeout.hpp>
#include <ndi/units.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <iostream>

namespace asio = boost::asio;
namespace ndi = ndcm::ndi;

namespace {

void rethrow(const std::exception_ptr& error)
{
    if (error) std::rethrow_exception(error);
}

/// Runs until a signal. It reports each server once that has served every client.
void run_load(const std::string& server, std::size_t clients)
{
    asio::io_context io;
    ndi::Timer stop{io.get_executor(), ndcm::cep::Duration::max()};
    asio::signal_set signals{io, SIGINT, SIGTERM};
    signals.async_wait([&](ndi::error_code, int) { stop.expires_after({}); });

    kv::Load load{clients};
    std::map<std::uint64_t, std::set<std::size_t>> served;
    const auto one_client = [&](std::size_t number) -> asio::awaitable<void> {
        kv::Client client{io.get_executor(), server};
        for (;;) {
            const bool succeeded = co_await load.round(client, number);
            if (!succeeded) continue;
            std::set<std::size_t>& those = served[client.server_id()];
            if (those.insert(number).second && those.size() == clients)
                std::cout << "server " << served.size() << " has served every client\n";
        }
    };
    for (std::size_t number = 0; number < clients; ++number)
        asio::co_spawn(io, ndi::until(stop, one_client(number)),
                       [](const std::exception_ptr& error, bool) { rethrow(error); });
    io.run();

    const kv::Load::Totals& totals = load.totals();
    std::cout << "no wrong value: " << totals.puts << " puts, " << totals.values << " values, "
              << totals.increments << " increments, " << totals.unknown << " unknown, "
              << totals.unavailable << " unavailable\n";
}

asio::awaitable<void> run_command(std::span<const std::string> words)
{
    kv::Client client{co_await asio::this_coro::executor, words[0]};
    if (words[1] == "put") {
        co_await client.put(words[2], words[3]);
    } else if (words[1] == "incr") {
        const std::uint64_t count = co_await client.increment();
        std::cout << count << '\n';
    } else {
        const std::optional<std::string> value = co_await client.get(words[2]);
        if (!value) throw std::runtime_error{"no such key"};
        std::cout << ndcm::cep::quote(ndi::Bytes{*value}) << '\n';
    }
}

} // namespace

int main(int argc, char** argv)
try {
    std::cout << std::unitbuf;
    const std::vector<std::string> words(argv + 1, argv + argc);
    const auto is = [&](std::string_view command, std::size_t arguments) {
        return words.size() == 2 + arguments && words[1] == command;
    };
    if (is("load", 1)) {
        run_load(words[0], ndi::parse_number(words[2], 1, 500));
    } else if (is("get", 1) || is("put", 2) || is("incr", 0)) {
        asio::io_context io;
        asio::co_spawn(io, run_command(words), rethrow);
        io.run();
    } else {
        std::cerr << "usage: kv_client HOST:PORT get KEY | put KEY VALUE | incr | load CLIENTS\n";
        return 2;
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
