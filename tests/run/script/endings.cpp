// Rejects, disconnects, and destroying an id in each state. A reject after an accept is left out,
// since that scenario takes 69 s on Linux.
#include "scenarios.hpp"
#include "side.hpp"

#include <array>

namespace script {
namespace {

void request(Pair& pair)
{
    pair.client.create_qp();
    pair.client.connect(offer(1, 1));
    pair.take_request();
}

/// The client has no id->qp, so the reply waits for its answer.
void reply(Pair& pair)
{
    pair.client.create_own_qp();
    pair.client.connect(offer(1, 1));
    pair.take_request();
    pair.server->create_qp();
    pair.server->accept(offer(1, 1));
    pair.client.event();
}

void no_listener()
{
    const Side bound{"bound"};
    bound.bind();
    const Side client{"client"};
    client.resolve(bound.address());
    client.create_qp();
    client.connect(offer(1, 1));
    client.event();
    client.show_state();
    client.connect(offer(1, 1));
}

void listener_gone()
{
    Pair pair;
    pair.listener.destroy();
    pair.client.create_qp();
    pair.client.connect(offer(1, 1));
    pair.client.event();
}

void reject_request()
{
    Pair pair;
    request(pair);
    const Side& server = *pair.server;
    const std::string data(149, 'j');
    server.called("rdma_reject with 149 bytes", rdma_reject(server.id, data.data(), 149));
    server.called("rdma_reject with 148 bytes", rdma_reject(server.id, data.data(), 148));
    pair.client.event();
    pair.client.show_state();
    server.no_event();
    server.called("rdma_reject", rdma_reject(server.id, nullptr, 0));
}

void reject_reply()
{
    Pair pair;
    reply(pair);
    pair.client.called("rdma_reject", rdma_reject(pair.client.id, "no", 2));
    pair.server->event();
    pair.server->show_state();
    pair.client.no_event();
}

void disconnect_in_turn(const Side& first, const Side& second)
{
    first.disconnect();
    first.show_state();
    second.event();
    second.show_state();
    first.no_event(); // The DREP waits for the application.
    second.disconnect();
    second.show_state();
    first.event();
}

void client_disconnects()
{
    Pair pair;
    pair.establish();
    disconnect_in_turn(pair.client, *pair.server);
    pair.client.timewait_exit();
    pair.server->timewait_exit();
}

void server_disconnects()
{
    Pair pair;
    pair.establish();
    disconnect_in_turn(*pair.server, pair.client);
    pair.client.no_event();
}

void both_disconnect()
{
    Pair pair;
    pair.establish();
    pair.client.disconnect();
    pair.server->disconnect();
    pair.client.event();
    pair.server->event();
    pair.client.disconnect();
    pair.server->disconnect();
    pair.client.no_event();
    pair.server->no_event();
}

void qp_error()
{
    Pair pair;
    pair.establish();
    ibv_qp_attr attr{.qp_state = IBV_QPS_ERR};
    pair.client.called("ibv_modify_qp ERR", ibv_modify_qp(pair.client.qp(), &attr, IBV_QP_STATE));
    pair.client.no_event();
    pair.server->no_event();
    pair.server->show_state();
    disconnect_in_turn(pair.client, *pair.server);
}

void qp_destroyed()
{
    Pair pair;
    pair.establish();
    rdma_destroy_qp(pair.client.id);
    pair.server->no_event();
    pair.client.disconnect();
    pair.server->event();
    pair.server->disconnect();
    pair.client.event();
}

void destroy_with_an_event_waiting()
{
    Side client{"client"};
    sockaddr_in address = local_address;
    require(rdma_resolve_addr(client.id, nullptr, as_sockaddr(address), 5000) == 0,
            "rdma_resolve_addr");
    client.await_readable();
    client.destroy();
    client.no_event();
}

void destroy_listener_with_a_request_waiting()
{
    Pair pair;
    pair.client.create_qp();
    pair.client.connect(offer(1, 1));
    pair.listener.await_readable();
    pair.listener.destroy();
    pair.client.event();
    pair.listener.no_event();
}

void destroy_listener_before_accepting()
{
    Pair pair;
    request(pair);
    pair.listener.destroy();
    pair.server->create_qp();
    pair.server->accept(offer(1, 1));
    pair.client.event();
    pair.server->event();
}

void destroy_client_after_its_request()
{
    Pair pair;
    request(pair);
    pair.server->create_qp();
    pair.client.destroy();

    // An id has no events before it accepts. Only this call shows that the reject has come.
    ibv_qp_attr attr{.qp_state = IBV_QPS_RTR};
    int mask = 0;
    for (int i = 0; i < 1000 && rdma_init_qp_attr(pair.server->id, &attr, &mask) == 0; ++i)
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
    pair.server->show_attributes(IBV_QPS_RTR);
    pair.server->no_event();
    pair.server->show_state();
    pair.server->accept(offer(1, 1));
}

void destroy_server_after_the_request()
{
    Pair pair;
    request(pair);
    pair.server->destroy();
    pair.client.event();
}

void destroy_client_after_the_reply()
{
    Pair pair;
    reply(pair);
    pair.client.destroy();
    pair.server->event();
}

void destroy_server_after_its_reply()
{
    Pair pair;
    reply(pair);
    pair.server->destroy();
    pair.client.event();
    pair.client.called("rdma_establish", rdma_establish(pair.client.id));
}

void destroy_established(Side& first, const Side& second)
{
    first.destroy();
    second.event();
    second.show_state();
    second.disconnect();
}

void destroy_established_client()
{
    Pair pair;
    pair.establish();
    destroy_established(pair.client, *pair.server);
}

void destroy_established_server()
{
    Pair pair;
    pair.establish();
    destroy_established(*pair.server, pair.client);
}

void destroy_after_a_dreq_is_sent()
{
    Pair pair;
    pair.establish();
    pair.client.disconnect();
    destroy_established(pair.client, *pair.server);
}

void destroy_after_a_dreq_is_received()
{
    Pair pair;
    pair.establish();
    pair.client.disconnect();
    pair.server->event();
    pair.server->destroy();
    pair.client.event();
}

} // namespace

std::span<const Scenario> endings()
{
    static constexpr auto all = std::to_array<Scenario>({
        {"no_listener", no_listener},
        {"listener_gone", listener_gone},
        {"reject_request", reject_request},
        {"reject_reply", reject_reply},
        {"client_disconnects", client_disconnects},
        {"server_disconnects", server_disconnects},
        {"both_disconnect", both_disconnect},
        {"qp_error", qp_error},
        {"qp_destroyed", qp_destroyed},
        {"destroy_with_an_event_waiting", destroy_with_an_event_waiting},
        {"destroy_listener_with_a_request_waiting", destroy_listener_with_a_request_waiting},
        {"destroy_listener_before_accepting", destroy_listener_before_accepting},
        {"destroy_client_after_its_request", destroy_client_after_its_request},
        {"destroy_server_after_the_request", destroy_server_after_the_request},
        {"destroy_client_after_the_reply", destroy_client_after_the_reply},
        {"destroy_server_after_its_reply", destroy_server_after_its_reply},
        {"destroy_established_client", destroy_established_client},
        {"destroy_established_server", destroy_established_server},
        {"destroy_after_a_dreq_is_sent", destroy_after_a_dreq_is_sent},
        {"destroy_after_a_dreq_is_received", destroy_after_a_dreq_is_received},
    });
    return all;
}

} // namespace script
