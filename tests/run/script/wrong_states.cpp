// Calls that the id's state does not allow. Those that crash librdmacm are left out.
#include "scenarios.hpp"
#include "side.hpp"

#include <array>

namespace script {
namespace {

void try_reject(const Side& side)
{
    side.called("rdma_reject", rdma_reject(side.id, nullptr, 0));
}

void try_resolve_route(const Side& side)
{
    side.called("rdma_resolve_route", rdma_resolve_route(side.id, 5000));
}

void try_resolve_addr(const Side& side)
{
    sockaddr_in address = local_address;
    side.called("rdma_resolve_addr",
                rdma_resolve_addr(side.id, nullptr, as_sockaddr(address), 5000));
}

void try_create_qp(const Side& side)
{
    ibv_qp_init_attr attr = small_qp();
    side.called("rdma_create_qp", rdma_create_qp(side.id, nullptr, &attr));
}

void try_listen(const Side& side)
{
    side.called("rdma_listen", rdma_listen(side.id, 1));
}

void when_idle()
{
    const Side side{"id"};
    try_reject(side);
    side.show_attributes(IBV_QPS_INIT);
    side.called("rdma_notify", rdma_notify(side.id, IBV_EVENT_COMM_EST));
    side.called("rdma_ack_cm_event of null", rdma_ack_cm_event(nullptr));
}

void when_listening()
{
    const Side side{"id"};
    side.listen();
    try_listen(side);
    try_resolve_addr(side);
    try_resolve_route(side);
    side.connect(offer(1, 1));
    rdma_cm_id* request = nullptr;
    side.called("rdma_get_request with a channel", rdma_get_request(side.id, &request));
}

void when_the_address_is_resolved()
{
    const Side side{"id"};
    try_resolve_addr(side);
    side.event();
    try_resolve_addr(side);
    try_listen(side);
    side.show_attributes(IBV_QPS_INIT);
    side.connect(offer(1, 1));
}

void when_the_route_is_resolved()
{
    const Pair pair;
    const Side& client = pair.client;
    try_resolve_route(client);
    try_reject(client);
    client.accept(offer(1, 1));
    client.disconnect();
    client.show_attributes(IBV_QPS_RTR);
    client.show_attributes(IBV_QPS_RTS);
    try_create_qp(client);
    try_create_qp(client);
    client.called("rdma_establish", rdma_establish(client.id));
}

void during_the_handshake()
{
    Pair pair;
    pair.client.create_own_qp();
    pair.client.connect(offer(1, 1));
    pair.take_request();
    pair.client.connect(offer(1, 1));
    pair.client.show_attributes(IBV_QPS_RTR);
    pair.client.disconnect();
    pair.server->disconnect();
    pair.server->connect(offer(1, 1));
    try_listen(*pair.server);

    pair.server->create_qp();
    pair.server->accept(offer(1, 1));
    pair.client.event();
}

void when_established()
{
    Pair pair;
    pair.establish();
    pair.client.connect(offer(1, 1));
    try_listen(pair.client);
    try_resolve_addr(pair.client);
    try_reject(pair.client);
    try_reject(*pair.server);
    pair.client.called("rdma_establish", rdma_establish(pair.client.id));
    pair.server->accept(offer(1, 1));
    pair.client.no_event();
    pair.client.show_state();
    pair.server->show_state();
}

void when_disconnected()
{
    Pair pair;
    pair.establish();
    pair.client.disconnect();
    pair.server->event();
    pair.server->disconnect();
    pair.client.event();
    pair.client.connect(offer(1, 1));
    try_reject(*pair.server);
    pair.server->show_attributes(IBV_QPS_RTS);
}

} // namespace

std::span<const Scenario> wrong_states()
{
    static constexpr auto all = std::to_array<Scenario>({
        {"when_idle", when_idle},
        {"when_listening", when_listening},
        {"when_the_address_is_resolved", when_the_address_is_resolved},
        {"when_the_route_is_resolved", when_the_route_is_resolved},
        {"during_the_handshake", during_the_handshake},
        {"when_established", when_established},
        {"when_disconnected", when_disconnected},
    });
    return all;
}

} // namespace script
