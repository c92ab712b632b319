// Accepts every client that says "hello", until it is interrupted.
#include "run.hpp"

#include <ndi/listener.hpp>

#include <boost/asio/detached.hpp>

using namespace ndcm;

asio::awaitable<void> serve(ndi::Connector connector)
{
    if (connector.peer_data_and_depths().data.text() != "hello") {
        connector.reject("say hello");
        co_return;
    }
    co_await connector.async_accept({.depths = {16, 4}, .data = "welcome"});
    co_await connector.async_wait_disconnect();
    std::cout << connector.peer_address() << " has left\n";
}

asio::awaitable<void> server(std::string address)
{
    ndi::Listener listener{co_await asio::this_coro::executor, address};
    std::cout << "listening on " << listener.local_address() << '\n';
    for (;;) {
        ndi::Connector request = co_await listener.async_get_request();
        asio::co_spawn(listener.get_executor(), serve(std::move(request)), asio::detached);
    }
}

int main(int argc, char** argv)
{
    return run(server, {argv, argv + argc});
}
