#include "client.hpp"
#include "simulated_server.hpp"

#include <ndi/testing/gtest.hpp>

using namespace ndcm::ndi::testing;
using namespace std::chrono_literals;

TEST(Client, FindsARestartedServerEmpty)
{
    GTestNetwork net;
    Host& server = add_server(net);
    Host& laptop = net.add_host("laptop");
    kv::Client client{laptop.executor(), "server:7471"};
    net.run(laptop, client.put("colour", "blue"));

    server.crash();
    net.after(20s, [&] { server.restart(); });
    EXPECT_EQ(net.run(laptop, client.get("colour")), std::nullopt);
    EXPECT_GT(net.elapsed(), 20s); // Of virtual time.
}
