// Prints what happens to the adapter that has an address, until the device is removed. A port is
// ignored.
#include "run.hpp"

#include <ndi/adapter_monitor.hpp>

using namespace ndcm;

asio::awaitable<void> watch(std::string address)
{
    const ndi::Adapter adapter{co_await asio::this_coro::executor, ndi::resolve(address)[0]};
    ndi::AdapterMonitor monitor{adapter};
    std::cout << "watching " << adapter.info().interface << '\n';
    for (;;) {
        const ndi::AdapterEvent event = co_await monitor.async_next();
        std::cout << event.message << '\n';
        if (event.kind == ndi::AdapterEvent::Kind::removed) co_return;
    }
}

int main(int argc, char** argv)
{
    return run(watch, {argv, argv + argc});
}
