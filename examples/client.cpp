// Connects, prints what the server answered, and disconnects.
#include "run.hpp"

#include <cep/describe.hpp>
#include <ndi/connector.hpp>

#include <boost/asio/co_spawn.hpp>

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
{
    return run(client, {argv, argv + argc});
}
