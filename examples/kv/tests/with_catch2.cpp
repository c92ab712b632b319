#include "client.hpp"
#include "simulated_server.hpp"

#include <ndi/testing/catch2.hpp>

using namespace ndcm::ndi::testing;
using namespace std::chrono_literals;

TEST_CASE("a get waits for a partition to heal")
{
    CatchNetwork net;
    Host& server = add_server(net);
    Host& laptop = net.add_host("laptop");
    kv::Client client{laptop.executor(), "server:7471"};
    net.run(laptop, client.put("colour", "blue"));

    net.partition(laptop, server);
    net.after(20s, [&] { net.heal(); });
    CHECK(net.run(laptop, client.get("colour")) == "blue");
    CHECK(net.elapsed() > 20s); // Of virtual time.
}
