// Handshakes that succeed, and what their parameters become.
#include "scenarios.hpp"
#include "side.hpp"

#include <array>

namespace script {
namespace {

void finish(const Pair& pair)
{
    pair.client.event();
    pair.server->event();
    pair.client.show_qp();
    pair.server->show_qp();
}

/// With a QP on each id.
void handshake(Pair& pair, const rdma_conn_param& request, const rdma_conn_param& reply)
{
    pair.client.create_qp();
    pair.client.connect(request);
    pair.take_request();
    pair.server->create_qp();
    pair.server->accept(reply);
    finish(pair);
}

void handshake(const rdma_conn_param& request, const rdma_conn_param& reply)
{
    Pair pair;
    handshake(pair, request, reply);
}

void step_by_step()
{
    const Side listener{"listener"};
    listener.listen();
    sockaddr_in address = listener.address();

    const Side client{"client"};
    client.show_id();
    client.called("rdma_resolve_addr",
                  rdma_resolve_addr(client.id, nullptr, as_sockaddr(address), 5000));
    client.event();
    client.show_id();
    client.called("rdma_resolve_route", rdma_resolve_route(client.id, 5000));
    client.event();
    client.show_id();
    client.create_qp();
    client.show_state();
    client.note("the id is the context of its CQs: " +
                yes_no(client.id->send_cq->cq_context == client.id &&
                       client.id->recv_cq->cq_context == client.id));
    client.connect(offer(8, 2, "hello"));

    const Side server{"server", listener.event(), listener.channel};
    server.show_id();
    server.note(
        "has the listener's context and channel: " +
        yes_no(server.id->context == &listener && server.id->channel == listener.id->channel));
    server.note("has the client's device and domain: " +
                yes_no(server.id->verbs == client.id->verbs && server.id->pd == client.id->pd));
    server.note("has the client's ports, swapped: " +
                yes_no(rdma_get_dst_port(server.id) == rdma_get_src_port(client.id) &&
                       rdma_get_src_port(server.id) == rdma_get_dst_port(client.id)));
    server.create_qp();
    server.show_state();
    server.accept(offer(2, 4, "welcome"));
    server.show_state();

    // The RTU waits until the client fetches its event.
    client.await_readable();
    client.show_state();
    server.no_event();
    client.event();
    server.event();
    client.show_qp();
    server.show_qp();
}

void null_parameters()
{
    Pair pair;
    pair.client.called("rdma_connect with no QP", rdma_connect(pair.client.id, nullptr));
    pair.client.create_qp();
    pair.client.called("rdma_connect", rdma_connect(pair.client.id, nullptr));
    pair.take_request();
    pair.server->create_qp();
    pair.server->called("rdma_accept", rdma_accept(pair.server->id, nullptr));
    finish(pair);
}

void null_accept()
{
    Pair pair;
    pair.client.create_qp();
    pair.client.connect(offer(8, 2));
    pair.take_request();
    pair.server->create_qp();
    pair.server->called("rdma_accept", rdma_accept(pair.server->id, nullptr));
    finish(pair);
}

void retry_counts()
{
    rdma_conn_param request = offer(1, 1);
    request.retry_count = 5;
    request.rnr_retry_count = 3;
    request.flow_control = 1;
    rdma_conn_param reply = offer(1, 1);
    reply.retry_count = 2;
    reply.rnr_retry_count = 6;
    handshake(request, reply);
}

void retry_counts_above_7()
{
    rdma_conn_param param = offer(1, 1);
    param.retry_count = param.rnr_retry_count = 10;
    handshake(param, param);
}

void depths_above_the_limit()
{
    const auto above = static_cast<std::uint8_t>(depth_limit() + 1);
    Pair pair;
    pair.client.create_qp();
    pair.client.connect(offer(above, 1));
    pair.client.connect(offer(1, above));
    pair.client.connect(offer(depth_limit(), depth_limit()));
    pair.take_request();
    pair.server->create_qp();
    pair.server->accept(offer(above, 1));
    pair.server->accept(offer(1, above));
    pair.server->accept(offer(depth_limit(), depth_limit()));
    finish(pair);
}

void longest_data()
{
    handshake(offer(1, 1, std::string(56, 'q')), offer(1, 1, std::string(196, 'p')));
}

void request_too_long()
{
    const Pair pair;
    pair.client.create_qp();
    pair.client.connect(offer(1, 1, std::string(57, 'q')));
    pair.client.show_state();
    pair.listener.no_event();
    pair.client.connect(offer(1, 1, "shorter"));
}

void reply_too_long()
{
    Pair pair;
    pair.client.create_qp();
    pair.client.connect(offer(1, 1));
    pair.take_request();
    pair.server->create_qp();
    pair.server->accept(offer(1, 1, std::string(197, 'p')));
    pair.server->show_state();
    pair.client.event();
}

/// Leaves the client with the reply, and both QPs in RTS.
void reply_between_own_qps(Pair& pair)
{
    pair.client.create_own_qp();
    pair.client.move_own_qp(IBV_QPS_INIT);
    pair.client.connect(offer(8, 2, "hello"));
    pair.take_request();
    pair.server->create_own_qp();
    for (const auto state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS})
        pair.server->move_own_qp(state);
    pair.server->accept(offer(2, 4, "welcome"));
    pair.client.event();
    pair.client.show_state();
    for (const auto state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS})
        pair.client.move_own_qp(state);
}

void own_qps()
{
    Pair pair;
    reply_between_own_qps(pair);
    pair.server->no_event();
    pair.client.called("rdma_establish", rdma_establish(pair.client.id));
    pair.server->event();
    pair.client.no_event();
    pair.server->show_attributes(IBV_QPS_RTR);

    pair.client.disconnect();
    pair.server->event();
    pair.server->disconnect();
    pair.client.event();
    pair.client.show_state();
    pair.server->show_state();
}

void notify()
{
    Pair pair;
    reply_between_own_qps(pair);
    pair.server->called("rdma_notify", rdma_notify(pair.server->id, IBV_EVENT_COMM_EST));
    pair.server->event();
    pair.client.called("rdma_establish", rdma_establish(pair.client.id));
    pair.server->no_event();
    pair.server->called("rdma_notify", rdma_notify(pair.server->id, IBV_EVENT_COMM_EST));
}

void path_options()
{
    const Side listener{"listener"};
    listener.listen();
    const Side client{"client"};
    std::uint8_t tos = 32;
    std::uint8_t timeout = 14;
    client.called("rdma_set_option TOS",
                  rdma_set_option(client.id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
    client.called(
        "rdma_set_option ACK_TIMEOUT",
        rdma_set_option(client.id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
    client.resolve(listener.address());
    client.create_qp();
    client.connect(offer(1, 1));

    const Side server{"server", listener.event(), listener.channel};
    server.show_attributes(IBV_QPS_RTR);
    server.show_attributes(IBV_QPS_RTS);
    timeout = 12;
    server.called(
        "rdma_set_option ACK_TIMEOUT",
        rdma_set_option(server.id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
    server.create_qp();
    server.accept(offer(1, 1));
    client.event();
    server.event();
    client.show_attributes(IBV_QPS_RTR);
    client.show_qp();
    server.show_qp();
}

} // namespace

std::span<const Scenario> connects()
{
    static constexpr auto all = std::to_array<Scenario>({
        {"step_by_step", step_by_step},
        {"null_parameters", null_parameters},
        {"null_accept", null_accept},
        {"retry_counts", retry_counts},
        {"retry_counts_above_7", retry_counts_above_7},
        {"depths_of_0", [] { handshake(offer(0, 0), offer(0, 0)); }},
        {"connect_with_depths_of_255", [] { handshake(offer(255, 255), offer(2, 4)); }},
        {"accept_with_depths_of_255", [] { handshake(offer(8, 2), offer(255, 255)); }},
        {"accept_more_than_offered", [] { handshake(offer(2, 1), offer(4, 8)); }},
        {"depths_above_the_limit", depths_above_the_limit},
        {"longest_data", longest_data},
        {"request_too_long", request_too_long},
        {"reply_too_long", reply_too_long},
        {"own_qps", own_qps},
        {"notify", notify},
        {"path_options", path_options},
    });
    return all;
}

} // namespace script
