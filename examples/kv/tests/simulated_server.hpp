// What server_main.cpp does, for a simulated host.
#pragma once

#include "server.hpp"

#include <ndi/testing/network.hpp>

/// Adds the host "server", which serves port 7471 on two threads whenever it is up.
inline ndcm::ndi::testing::Host& add_server(ndcm::ndi::testing::Network& net)
{
    ndcm::ndi::testing::Host& host = net.add_host("server");
    host.start([&]() -> boost::asio::awaitable<void> {
        kv::Server server{{host.executor(0), host.executor(1)},
                          host.address(7471),
                          {.id = net.random(), .capacity = 16}};
        co_await server.run();
    });
    return host;
}
