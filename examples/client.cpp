// Connects, prints what the server answered, and disconnects.
#include <cep/describe.hpp>
#include <ndi/connector.hpp>

#include <boost/asio.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace ndcm;

asio::awaitable<void> client(std::string server)
{
    ndi::Connector connector{co_await asio::this_coro::executor};
    co_await connector.async_connect(server, {.depths = {8, 2}, .data = "hello"});

    const auto [data, depths] = connector.peer_data_and_depths();
    std::cout << cep::quote(data.bytes()) << ", " << depths << '\n';

    co_await connector.async_disconnect();
}

int main(int argc, char** argv)
try {
    asio::io_context io;
    auto done = asio::co_spawn(io, client(argc > 1 ? argv[1] : "localhost:7471"), asio::use_future);
    io.run();
    done.get();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
