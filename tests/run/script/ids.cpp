// Binding, options, and the channels of an id.
#include "scenarios.hpp"
#include "side.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

namespace script {
namespace {

void try_bind(const Side& side, const std::string& what, sockaddr_in address)
{
    side.called("rdma_bind_addr " + what, rdma_bind_addr(side.id, as_sockaddr(address)));
}

void set_option(const Side& side, const std::string& what, int level, int name, std::size_t size)
{
    int value = 1;
    side.called("rdma_set_option " + what, rdma_set_option(side.id, level, name, &value, size));
}

void reuse_address(const Side& side)
{
    set_option(side, "REUSEADDR", RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, sizeof(int));
}

void bind_port_0()
{
    const Side side{"id"};
    try_bind(side, "port 0", local_address);
    side.show_id();
    try_bind(side, "again", local_address);
}

void bind_in_use()
{
    Side first{"first"};
    first.bind();
    const sockaddr_in taken = first.address();
    const Side second{"second"};
    try_bind(second, "the same port", taken);
    try_bind(second, "its wildcard", {.sin_family = AF_INET, .sin_port = taken.sin_port});
    first.called("rdma_listen", rdma_listen(first.id, 1));
    try_bind(second, "the same port", taken);
    first.destroy();
    try_bind(second, "the same port", taken);
}

void bind_wildcard()
{
    const Side side{"id"};
    try_bind(side, "the wildcard", {.sin_family = AF_INET});
    side.show_id();
}

void bind_bad_addresses()
{
    const Side side{"id"};
    sockaddr_in foreign{.sin_family = AF_INET};
    inet_pton(AF_INET, "203.0.113.77", &foreign.sin_addr);
    try_bind(side, "not local", foreign);
    try_bind(side, "AF_UNIX", {.sin_family = AF_UNIX});
    try_bind(side, "port 0", local_address);
}

void bind_with_reuseaddr()
{
    const Side first{"first"};
    const Side second{"second"};
    reuse_address(first);
    reuse_address(second);
    first.bind();
    try_bind(second, "the same port", first.address());
    first.called("rdma_listen", rdma_listen(first.id, 1));
}

void listen_on_ipv6_only(const Side& side, in_port_t port)
{
    set_option(side, "AFONLY", RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, sizeof(int));
    sockaddr_in6 any{.sin6_family = AF_INET6, .sin6_port = port};
    side.called("rdma_bind_addr ::", rdma_bind_addr(side.id, reinterpret_cast<sockaddr*>(&any)));
    side.called("rdma_listen", rdma_listen(side.id, 1));
}

void ipv6_only_beside_ipv4()
{
    Pair pair;
    const sockaddr_in address = pair.listener.address();
    const Side ipv6{"ipv6"};
    listen_on_ipv6_only(ipv6, address.sin_port);
    pair.listener.destroy();
    pair.client.create_qp();
    pair.client.connect(offer(1, 1));
    pair.client.skip(RDMA_CM_EVENT_REJECTED);

    const Side ipv4{"ipv4"};
    try_bind(ipv4, "the wildcard", {.sin_family = AF_INET, .sin_port = address.sin_port});
    ipv4.called("rdma_listen", rdma_listen(ipv4.id, 1));
    const Side client{"client"};
    client.resolve(address);
    client.create_qp();
    client.connect(offer(1, 1));
    const Side server{"server", ipv4.event(), ipv4.channel};
    ipv6.no_event();
}

void bind_beside_a_connection()
{
    Pair pair;
    pair.establish();
    const sockaddr_in address = pair.listener.address();
    pair.listener.destroy();
    const Side next{"next"};
    try_bind(next, "the listener's port", address);
}

void bound_client()
{
    const Side listener{"listener"};
    listener.listen();
    const Side client{"client"};
    client.bind();
    const auto port = rdma_get_src_port(client.id);
    client.resolve(listener.address());
    client.create_qp();
    client.connect(offer(1, 1));
    const Side server{"server", listener.event(), listener.channel};
    server.note("sees the port that was bound: " + yes_no(rdma_get_dst_port(server.id) == port));
}

void bad_options()
{
    const Side side{"id"};
    set_option(side, "level 99", 99, RDMA_OPTION_ID_TOS, 1);
    set_option(side, "name 99", RDMA_OPTION_ID, 99, 1);
    set_option(side, "TOS of 4 bytes", RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, 4);
    set_option(side, "ACK_TIMEOUT of 4 bytes", RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, 4);
    set_option(side, "REUSEADDR of 1 byte", RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, 1);
    set_option(side, "AFONLY", RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, sizeof(int));
    side.listen();
    set_option(side, "AFONLY when listening", RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, sizeof(int));
    reuse_address(side);
}

void migrate_with_an_event_waiting()
{
    Side client{"client"};
    sockaddr_in address = local_address;
    require(rdma_resolve_addr(client.id, nullptr, as_sockaddr(address), 5000) == 0,
            "rdma_resolve_addr");
    client.await_readable();

    const Side old{"old channel", nullptr, client.channel};
    client.channel = new_channel();
    client.called("rdma_migrate_id", rdma_migrate_id(client.id, client.channel.get()));
    old.no_event();
    client.event();
}

void migrate_a_listener()
{
    Pair pair;
    const Side old{"old channel", nullptr, pair.listener.channel};
    pair.listener.channel = new_channel();
    pair.listener.called("rdma_migrate_id",
                         rdma_migrate_id(pair.listener.id, pair.listener.channel.get()));
    pair.client.create_qp();
    pair.client.connect(offer(1, 1));
    pair.take_request();
    old.no_event();
}

void nonblocking_channel()
{
    const Side side{"id"};
    require(fcntl(side.channel->fd, F_SETFL, O_NONBLOCK) == 0, "fcntl");
    rdma_cm_event* event = nullptr;
    side.called("rdma_get_cm_event", rdma_get_cm_event(side.channel.get(), &event));
}

void forked_child()
{
    const Side side{"id"};
    sockaddr_in address = local_address;
    require(rdma_resolve_addr(side.id, nullptr, as_sockaddr(address), 5000) == 0,
            "rdma_resolve_addr");
    side.await_readable();

    const pid_t child = fork();
    if (child == 0) {
        rdma_cm_event* event = nullptr;
        rdma_cm_id* id = nullptr;
        side.called("the child's rdma_get_cm_event", rdma_get_cm_event(side.channel.get(), &event));
        side.called("the child's rdma_listen", rdma_listen(side.id, 1));
        side.called("the child's rdma_create_id",
                    rdma_create_id(side.channel.get(), &id, nullptr, RDMA_PS_TCP));
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    side.note("the child ends with status " + std::to_string(status));
    side.event();
}

} // namespace

std::span<const Scenario> ids()
{
    static constexpr auto all = std::to_array<Scenario>({
        {"bind_port_0", bind_port_0},
        {"bind_in_use", bind_in_use},
        {"bind_wildcard", bind_wildcard},
        {"bind_bad_addresses", bind_bad_addresses},
        {"bind_with_reuseaddr", bind_with_reuseaddr},
        {"ipv6_only_beside_ipv4", ipv6_only_beside_ipv4},
        {"bind_beside_a_connection", bind_beside_a_connection},
        {"bound_client", bound_client},
        {"bad_options", bad_options},
        {"migrate_with_an_event_waiting", migrate_with_an_event_waiting},
        {"migrate_a_listener", migrate_a_listener},
        {"nonblocking_channel", nonblocking_channel},
        {"forked_child", forked_child},
    });
    return all;
}

} // namespace script
