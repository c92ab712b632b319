// Ids with no channel, whose calls wait for their events.
#include "scenarios.hpp"
#include "side.hpp"

#include <arpa/inet.h>

#include <array>
#include <utility>

namespace script {
namespace {

void resolve_and_show(const Side& client, sockaddr_in peer)
{
    client.called("rdma_resolve_addr",
                  rdma_resolve_addr(client.id, nullptr, as_sockaddr(peer), 5000));
    client.show_event(client.id->event);
    client.called("rdma_resolve_route", rdma_resolve_route(client.id, 5000));
    client.show_event(client.id->event);
}

void synchronous_client()
{
    const Side listener{"listener"};
    listener.listen();
    const Side client{"client", nullptr};
    resolve_and_show(client, listener.address());
    client.create_qp();

    const Beside acceptor{[&] {
        const Side server{"server", listener.event(), listener.channel};
        server.create_qp();
        server.accept(offer(2, 4, "welcome"));
        server.event();
        server.event();
        server.disconnect();
    }};
    client.connect(offer(8, 2, "hello"));
    client.show_event(client.id->event);
    client.show_qp();
    client.disconnect();
    client.show_event(client.id->event);
}

void synchronous_client_rejected()
{
    const Side listener{"listener"};
    listener.listen();
    const Side client{"client", nullptr};
    resolve_and_show(client, listener.address());
    client.create_qp();

    const Beside acceptor{[&] {
        const Side server{"server", listener.event(), listener.channel};
        server.called("rdma_reject", rdma_reject(server.id, "no", 2));
    }};
    client.connect(offer(1, 1));
    client.show_event(client.id->event);
    client.show_state();
}

rdma_cm_id* create_ep(int flags, std::uint16_t port)
{
    std::array<char, INET_ADDRSTRLEN> host{};
    inet_ntop(AF_INET, &local_address.sin_addr, host.data(), host.size());
    const rdma_addrinfo hints{.ai_flags = flags, .ai_port_space = RDMA_PS_TCP};
    rdma_addrinfo* found = nullptr;
    require(rdma_getaddrinfo(host.data(), std::to_string(port).c_str(), &hints, &found) == 0,
            "rdma_getaddrinfo");
    const std::unique_ptr<rdma_addrinfo, void (*)(rdma_addrinfo*)> owned{found, rdma_freeaddrinfo};

    ibv_qp_init_attr attr = small_qp();
    rdma_cm_id* id = nullptr;
    require(rdma_create_ep(&id, found, nullptr, &attr) == 0, "rdma_create_ep");
    return id;
}

void endpoints()
{
    Side listener{"listener", create_ep(RAI_PASSIVE, 0), nullptr};
    listener.show_id();
    listener.note("has a QP: " + yes_no(listener.id->qp != nullptr));
    listener.called("rdma_listen", rdma_listen(listener.id, 0));

    Side client{"client", create_ep(0, ntohs(rdma_get_src_port(listener.id))), nullptr};
    client.show_id();
    client.show_state();
    {
        const Beside acceptor{[&] {
            rdma_cm_id* id = nullptr;
            require(rdma_get_request(listener.id, &id) == 0, "rdma_get_request");
            const Side server{"server", id, nullptr};
            server.show_event(id->event);
            server.show_state();
            server.called("rdma_accept", rdma_accept(id, nullptr));
            server.show_event(id->event);
            server.disconnect();
            server.show_event(id->event);
        }};
        client.connect(offer(8, 2, "hello"));
        client.show_event(client.id->event);
        client.disconnect();
        client.show_event(client.id->event);
    }
    rdma_destroy_ep(std::exchange(client.id, nullptr));
    rdma_destroy_ep(std::exchange(listener.id, nullptr));
}

void migrate_to_synchronous()
{
    const Side listener{"listener"};
    listener.listen();
    const Side client{"client"};
    client.called("rdma_migrate_id to no channel", rdma_migrate_id(client.id, nullptr));
    client.called("rdma_migrate_id to no channel", rdma_migrate_id(client.id, nullptr));
    resolve_and_show(client, listener.address());
    client.called("rdma_migrate_id", rdma_migrate_id(client.id, client.channel.get()));
    client.show_event(client.id->event);
    client.create_qp();
    client.connect(offer(1, 1));
    const Side server{"server", listener.event(), listener.channel};
    server.called("rdma_reject", rdma_reject(server.id, nullptr, 0));
    client.event();
}

} // namespace

std::span<const Scenario> synchronous_ids()
{
    static constexpr auto all = std::to_array<Scenario>({
        {"synchronous_client", synchronous_client},
        {"synchronous_client_rejected", synchronous_client_rejected},
        {"endpoints", endpoints},
        {"migrate_to_synchronous", migrate_to_synchronous},
    });
    return all;
}

} // namespace script
