// One side publishes memory in its reply, and the other reads it. Both are in this process.
#include "run.hpp"

#include <ndi/listener.hpp>

#include <boost/asio/experimental/awaitable_operators.hpp>

using namespace ndcm;
using namespace asio::experimental::awaitable_operators;

/// The reply's private data. Between machines that differ, give it a fixed byte order.
struct Advertisement {
    std::uint64_t address = 0;
    ndi::RemoteKey key{};
    std::uint32_t size = 0;
};

asio::awaitable<void> publish(ndi::Listener& listener)
{
    ndi::Connector connector = co_await listener.async_get_request();
    const std::string text = "read without the server's help";
    const ndi::MemoryRegion region{connector.queue_pair().domain(), text, ndi::Access::remote_read};

    const Advertisement where{region.remote().address, region.remote().key,
                              static_cast<std::uint32_t>(text.size())};
    co_await connector.async_accept({.data = where});
    co_await connector.async_wait_disconnect();
}

asio::awaitable<void> fetch(ndi::Address server)
{
    ndi::Connector connector{co_await asio::this_coro::executor};
    co_await connector.async_connect(server);
    const Advertisement where = connector.peer_data_and_depths().data.as<Advertisement>().value();

    std::string text(where.size, '\0');
    ndi::QueuePair qp = connector.queue_pair();
    co_await qp.async_read(text, {where.address, where.key});
    std::cout << text << '\n';
    co_await connector.async_disconnect();
}

asio::awaitable<void> both(std::string address)
{
    ndi::Listener listener{co_await asio::this_coro::executor, address};
    co_await (publish(listener) && fetch(listener.local_address()));
}

int main(int argc, char** argv)
{
    return run(both, {argv, argv + argc});
}
