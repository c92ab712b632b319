#include "bench.hpp"

#include <sys/socket.h>

namespace ndcm::tests {
namespace {

TEST_CASE("addresses are read as people type them")
{
    const std::vector<std::pair<std::string, std::string>> cases{
        {"127.0.0.1:7471", "127.0.0.1:7471"},
        {" 127.0.0.1:07471\r\n", "127.0.0.1:7471"},
        {"127.0.0.1", "127.0.0.1"},
        {"[127.0.0.1]:1", "127.0.0.1:1"},
        {"[::1]:7471", "[::1]:7471"},
        {"[::1]", "::1"},
        {"::1", "::1"},
        {"[2001:DB8:0::A]:65535", "[2001:db8::a]:65535"},
        {"[::FFFF:127.0.0.1]:5", "127.0.0.1:5"},
        {"fe80::1%lo", "fe80::1%lo"},
        {"FE80::1%LO", "fe80::1%lo"},
        {"[fe80::1%1]:7471", "[fe80::1%lo]:7471"},
        {"fe80::1%lo:7471", "[fe80::1%lo]:7471"},
        {":7471", "[::]:7471"},
        {"*:7471", "[::]:7471"},
        {"7471", "[::]:7471"},
    };
    for (const auto& [typed, canonical] : cases) {
        const Address address = Address::parse(typed);
        CHECK(address.to_string() == canonical);
        CHECK(Address::parse(canonical) == address);
        const sockaddr_storage storage = address.to_sockaddr();
        CHECK(Address::from_sockaddr(reinterpret_cast<const sockaddr&>(storage)) == address);
    }
}

TEST_CASE("a malformed address is refused with the reason")
{
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "HOST:PORT"},
        {"127.0.0.1:65536", "0 to 65535"},
        {"127.0.0.1:-1", "0 to 65535"},
        {"127.0.0.1:", "0 to 65535"},
        {"127.0.0.1:http", "0 to 65535"},
        {"127.0.0.256:1", "four numbers"},
        {"[::1", "[IPV6]:PORT"},
        {"[::1]7471", "[IPV6]:PORT"},
        {"::1:74710", "[IPV6]:PORT"},
        {"rdma://host:1", "HOST:PORT"},
        {"[fe80::1]:1", "needs its interface"},
        {"fe80::1%nowhere0", "no interface \"nowhere0\""},
        {"\x1b[2J:1", "\\x1b[2J"},
        {"localhost:1", "host name"},
    };
    for (const auto& entry : cases) {
        const Failure failure = thrown_by([&] { static_cast<void>(Address::parse(entry.first)); });
        CHECK(failure.code == Errc::bad_address);
        CHECK_THAT(failure.message, mentions(entry.second));
    }
}

TEST_CASE("a host name works in any letter case, to listen and to connect")
{
    Bench net;
    const Options automatic;
    net.listener = Listener{net.executor, "LocalHost:0", automatic};
    CHECK(net.listener.local_address().ip.is_loopback());

    Connector client{net.executor, automatic};
    client.async_connect("LOCALHOST:" + std::to_string(net.listener.local_address().port), {},
                         net.requested);
    net.server = net.next_request();
    net.server.async_accept({}, net.accepted);
    CHECK(net.await(net.requested) == error_code{});
    CHECK(client.peer_address() == net.listener.local_address());
}

} // namespace
} // namespace ndcm::tests
