// Connections on roce, and in cep alone.
#include "work.hpp"

#include "../../cli/bench/wire_pair.hpp"

#include <ndi/listener.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <unistd.h>

#include <cstdio>
#include <fstream>

namespace ndcm::bench {
namespace {

namespace asio = boost::asio;

/// A listener and its clients on one context, with every option at its default.
class BothSides {
public:
    /// Runs both coroutines to their ends.
    void run(asio::awaitable<void> server, asio::awaitable<void> client)
    {
        int running = 2;
        const auto on_end = [&](const std::exception_ptr& error) {
            if (error) std::rethrow_exception(error);
            if (--running == 0) io_.stop();
        };
        asio::co_spawn(io_, std::move(server), on_end);
        asio::co_spawn(io_, std::move(client), on_end);
        io_.restart();
        io_.run();
    }

    asio::awaitable<void> serve_in_turn(std::size_t count)
    {
        while (count-- != 0) {
            ndi::Connector server = co_await listener_.async_get_request();
            co_await server.async_accept();
            co_await server.async_wait_disconnect();
        }
    }

    asio::awaitable<void> connect_in_turn(std::size_t count)
    {
        while (count-- != 0) {
            ndi::Connector client{io_.get_executor()};
            co_await client.async_connect(address_);
            co_await client.async_disconnect();
        }
    }

    asio::awaitable<void> accept_all(std::span<ndi::Connector> servers)
    {
        for (ndi::Connector& server : servers) {
            server = co_await listener_.async_get_request();
            co_await server.async_accept();
        }
    }

    asio::awaitable<void> connect_all(std::span<ndi::Connector> clients)
    {
        for (ndi::Connector& client : clients) {
            client = ndi::Connector{io_.get_executor()};
            co_await client.async_connect(address_);
        }
    }

    static asio::awaitable<void> disconnect_all(std::span<ndi::Connector> connectors)
    {
        for (ndi::Connector& connector : connectors) {
            co_await connector.async_disconnect();
            connector = {};
        }
    }

private:
    asio::io_context io_{1};
    ndi::Listener listener_{io_.get_executor(), "127.0.0.1:0"};
    ndi::Address address_ = listener_.local_address();
};

std::size_t resident_bytes()
{
    std::size_t pages = 0;
    expect(!!(std::ifstream{"/proc/self/statm"} >> pages >> pages));
    return pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

} // namespace

void connect_and_disconnect(std::size_t count)
{
    BothSides both;
    warm_and_count([&] { both.run(both.serve_in_turn(count), both.connect_in_turn(count)); });
}

void open_in_bursts(std::size_t count)
{
    BothSides both;
    std::vector<ndi::Connector> servers(count);
    std::vector<ndi::Connector> clients(count);
    const std::size_t before = resident_bytes();
    std::size_t most = before;
    for (int burst = 0; burst < 4; ++burst) {
        both.run(both.accept_all(servers), both.connect_all(clients));
        most = std::max(most, resident_bytes());
        both.run(BothSides::disconnect_all(servers), BothSides::disconnect_all(clients));
    }
    std::printf("%zu\n", (most - before) / (2 * count));
}

void cycle_cep(std::size_t count)
{
    cli::WirePair pair{count / 2}; // The timewait table is full once it is warm.
    warm_and_count([&] {
        for (std::size_t left = count; left != 0; --left) pair.disconnect(pair.connect());
    });
    expect(pair.established == 4 * count && pair.closed == 4 * count);
}

} // namespace ndcm::bench
