// Sends one message, and prints the answer.
#include "run.hpp"

#include <cep/describe.hpp>
#include <ndi/connector.hpp>

#include <boost/asio/experimental/awaitable_operators.hpp>

using namespace ndcm;
using namespace asio::experimental::awaitable_operators;

asio::awaitable<void> client(std::string server)
{
    ndi::Connector connector{co_await asio::this_coro::executor};
    co_await connector.async_connect(server);

    ndi::QueuePair qp = connector.queue_pair();
    const std::string message = "is anyone there?";
    std::array<std::byte, 4096> answer{};
    const ndi::Completion received = co_await (qp.async_receive(answer, asio::use_awaitable) &&
                                               qp.async_send(message, {}, asio::use_awaitable));
    std::cout << cep::quote(std::span{answer}.first(received.length)) << '\n';

    co_await connector.async_disconnect();
}

int main(int argc, char** argv)
{
    return run(client, {argv, argv + argc});
}
