#include "side.hpp"

#include <poll.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace script {
namespace {

constexpr int patience_ms = 10'000;
constexpr int short_wait_ms = 100;

bool readable(const Channel& channel, int milliseconds)
{
    pollfd wanted{.fd = channel->fd, .events = POLLIN};
    return poll(&wanted, 1, milliseconds) == 1;
}

std::string field(const char* name, int value)
{
    return std::string{", "} + name + ' ' + std::to_string(value);
}

std::string describe(const ibv_qp_attr& attr, int mask)
{
    std::string text;
    if ((mask & IBV_QP_ACCESS_FLAGS) != 0) text += ", access " + access_names(attr.qp_access_flags);
    if ((mask & IBV_QP_MAX_QP_RD_ATOMIC) != 0)
        text += ", max_rd_atomic " + depth(attr.max_rd_atomic);
    if ((mask & IBV_QP_MAX_DEST_RD_ATOMIC) != 0)
        text += ", max_dest_rd_atomic " + depth(attr.max_dest_rd_atomic);
    if ((mask & IBV_QP_RETRY_CNT) != 0) text += field("retry_cnt", attr.retry_cnt);
    if ((mask & IBV_QP_RNR_RETRY) != 0) text += field("rnr_retry", attr.rnr_retry);
    if ((mask & IBV_QP_TIMEOUT) != 0) text += field("timeout", attr.timeout);
    if ((mask & IBV_QP_MIN_RNR_TIMER) != 0) text += field("min_rnr_timer", attr.min_rnr_timer);
    if ((mask & IBV_QP_AV) != 0) {
        text += field("is_global", attr.ah_attr.is_global) +
                field("traffic_class", attr.ah_attr.grh.traffic_class);
    }
    return text;
}

} // namespace

sockaddr* as_sockaddr(sockaddr_in& address)
{
    return reinterpret_cast<sockaddr*>(&address);
}

void require(bool succeeded, const std::string& step)
{
    if (!succeeded) throw std::runtime_error{step + ": " + outcome(-1)};
}

rdma_conn_param offer(std::uint8_t initiator_depth, std::uint8_t responder_resources,
                      std::string_view text)
{
    return {.private_data = text.data(),
            .private_data_len = static_cast<std::uint8_t>(text.size()),
            .responder_resources = responder_resources,
            .initiator_depth = initiator_depth,
            .retry_count = 7,
            .rnr_retry_count = 7};
}

ibv_qp_init_attr small_qp()
{
    return {.cap = {.max_send_wr = 4, .max_recv_wr = 4, .max_send_sge = 1, .max_recv_sge = 1},
            .qp_type = IBV_QPT_RC};
}

Channel new_channel()
{
    rdma_event_channel* channel = rdma_create_event_channel();
    require(channel != nullptr, "rdma_create_event_channel");
    return {channel, rdma_destroy_event_channel};
}

Side::Side(std::string name, Channel events) : channel{std::move(events)}, name_{std::move(name)}
{
    require(rdma_create_id(channel.get(), &id, this, RDMA_PS_TCP) == 0, "rdma_create_id");
}

Side::Side(std::string name, rdma_cm_id* made, Channel events)
    : id{made}, channel{std::move(events)}, name_{std::move(name)}
{}

Side::~Side()
{
    if (id != nullptr) release();
}

int Side::release()
{
    if (own_qp_ != nullptr) ibv_destroy_qp(std::exchange(own_qp_, nullptr));
    if (own_cq_ != nullptr) ibv_destroy_cq(std::exchange(own_cq_, nullptr));
    if (id->qp != nullptr) rdma_destroy_qp(id);
    return rdma_destroy_id(std::exchange(id, nullptr));
}

void Side::note(const std::string& text) const
{
    say(name_ + ": " + text);
}

void Side::called(const std::string& call, int result) const
{
    const std::string text = outcome(result);
    note(call + " = " + text);
}

void Side::bind(sockaddr_in address) const
{
    require(rdma_bind_addr(id, as_sockaddr(address)) == 0, "rdma_bind_addr");
}

void Side::listen() const
{
    bind();
    require(rdma_listen(id, 0) == 0, "rdma_listen");
}

void Side::resolve(sockaddr_in peer) const
{
    require(rdma_resolve_addr(id, nullptr, as_sockaddr(peer), patience_ms) == 0,
            "rdma_resolve_addr");
    skip(RDMA_CM_EVENT_ADDR_RESOLVED);
    require(rdma_resolve_route(id, patience_ms) == 0, "rdma_resolve_route");
    skip(RDMA_CM_EVENT_ROUTE_RESOLVED);
}

void Side::create_qp() const
{
    ibv_qp_init_attr attr = small_qp();
    require(rdma_create_qp(id, nullptr, &attr) == 0, "rdma_create_qp");
}

void Side::create_own_qp()
{
    own_cq_ = ibv_create_cq(id->verbs, 8, nullptr, nullptr, 0);
    require(own_cq_ != nullptr, "ibv_create_cq");
    ibv_qp_init_attr attr = small_qp();
    attr.send_cq = attr.recv_cq = own_cq_;
    own_qp_ = ibv_create_qp(id->pd, &attr);
    require(own_qp_ != nullptr, "ibv_create_qp");
}

Side::Event Side::next(int milliseconds, bool with_timewait) const
{
    while (readable(channel, milliseconds)) {
        rdma_cm_event* fetched = nullptr;
        require(rdma_get_cm_event(channel.get(), &fetched) == 0, "rdma_get_cm_event");
        Event event{fetched, rdma_ack_cm_event};
        if (with_timewait || event->event != RDMA_CM_EVENT_TIMEWAIT_EXIT) return event;
    }
    return {nullptr, rdma_ack_cm_event};
}

void Side::skip(rdma_cm_event_type expected) const
{
    const Event event = next(patience_ms);
    if (event && event->event == expected) return;
    show_event(event.get());
    throw std::runtime_error{std::string{"that is not "} + rdma_event_str(expected)};
}

void Side::await_readable() const
{
    if (!readable(channel, patience_ms)) throw std::runtime_error{name_ + " got no event"};
}

sockaddr_in Side::address() const
{
    return id->route.addr.src_sin;
}

void Side::connect(rdma_conn_param param) const
{
    if (own_qp_ != nullptr) param.qp_num = own_qp_->qp_num;
    called("rdma_connect", rdma_connect(id, &param));
}

void Side::accept(rdma_conn_param param) const
{
    if (own_qp_ != nullptr) param.qp_num = own_qp_->qp_num;
    called("rdma_accept", rdma_accept(id, &param));
}

void Side::disconnect() const
{
    called("rdma_disconnect", rdma_disconnect(id));
}

void Side::destroy()
{
    called("rdma_destroy_id", release());
}

rdma_cm_id* Side::event() const
{
    const Event event = next(patience_ms);
    if (!event) throw std::runtime_error{name_ + " got no event"};
    show_event(event.get());
    return event->id;
}

void Side::timewait_exit() const
{
    show_event(next(patience_ms, true).get());
}

void Side::no_event() const
{
    show_event(next(short_wait_ms).get());
}

void Side::show_event(const rdma_cm_event* event) const
{
    if (event == nullptr) return note("no event");
    std::string text = rdma_event_str(event->event) + std::strlen("RDMA_CM_EVENT_");
    text += field("status", event->status);
    if (event->id != id) text += ", another id";
    if (event->listen_id != nullptr) text += event->listen_id == id ? ", of ours" : ", listen_id";

    const rdma_conn_param& param = event->param.conn;
    if (param.private_data != nullptr || param.private_data_len != 0)
        text += ", data " + private_data(param.private_data, param.private_data_len);
    if (param.qp_num != 0 || param.initiator_depth != 0 || param.responder_resources != 0) {
        text += ", initiator_depth " + depth(param.initiator_depth) + ", responder_resources " +
                depth(param.responder_resources) + field("retry_count", param.retry_count) +
                field("rnr_retry_count", param.rnr_retry_count) +
                field("flow_control", param.flow_control) + field("srq", param.srq);
    }
    note(text);
}

void Side::show_id() const
{
    note("verbs " + yes_no(id->verbs != nullptr) + ", pd " + yes_no(id->pd != nullptr) +
         field("port_num", id->port_num) + ", source port " + yes_no(rdma_get_src_port(id) != 0) +
         ", destination port " + yes_no(rdma_get_dst_port(id) != 0) +
         field("paths", id->route.num_paths));
}

void Side::show_state() const
{
    ibv_qp_attr attr{};
    ibv_qp_init_attr init{};
    require(ibv_query_qp(qp(), &attr, IBV_QP_STATE, &init) == 0, "ibv_query_qp");
    note("QP " + state_name(attr.qp_state));
}

void Side::show_qp() const
{
    constexpr int mask = IBV_QP_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MAX_QP_RD_ATOMIC |
                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                         IBV_QP_TIMEOUT | IBV_QP_MIN_RNR_TIMER;
    ibv_qp_attr attr{};
    ibv_qp_init_attr init{};
    require(ibv_query_qp(qp(), &attr, mask, &init) == 0, "ibv_query_qp");
    note("QP " + state_name(attr.qp_state) + describe(attr, mask));
}

int Side::show_attributes(ibv_qp_state state, ibv_qp_attr& attr) const
{
    const std::string call = "rdma_init_qp_attr " + state_name(state);
    attr = {.qp_state = state};
    int mask = 0;
    if (const int result = rdma_init_qp_attr(id, &attr, &mask); result != 0) {
        called(call, result);
        return 0;
    }
    note(call + " gives " + mask_names(mask) + describe(attr, mask));
    return mask;
}

void Side::show_attributes(ibv_qp_state state) const
{
    ibv_qp_attr attr{};
    show_attributes(state, attr);
}

void Side::move_own_qp(ibv_qp_state state) const
{
    ibv_qp_attr attr{};
    const int mask = show_attributes(state, attr);
    errno = ibv_modify_qp(own_qp_, &attr, mask);
    require(errno == 0, "ibv_modify_qp");
}

Pair::Pair()
{
    listener.listen();
    client.resolve(listener.address());
}

void Pair::take_request()
{
    server = std::make_unique<Side>("server", listener.event(), new_channel());
    require(rdma_migrate_id(server->id, server->channel.get()) == 0, "rdma_migrate_id");
}

void Pair::establish()
{
    rdma_conn_param param = offer(2, 2);
    client.create_qp();
    require(rdma_connect(client.id, &param) == 0, "rdma_connect");

    listener.await_readable();
    rdma_cm_event* request = nullptr;
    require(rdma_get_cm_event(listener.channel.get(), &request) == 0, "rdma_get_cm_event");
    server = std::make_unique<Side>("server", request->id, new_channel());
    rdma_ack_cm_event(request);
    require(rdma_migrate_id(server->id, server->channel.get()) == 0, "rdma_migrate_id");

    server->create_qp();
    require(rdma_accept(server->id, &param) == 0, "rdma_accept");
    client.skip(RDMA_CM_EVENT_ESTABLISHED);
    server->skip(RDMA_CM_EVENT_ESTABLISHED);
}

} // namespace script
