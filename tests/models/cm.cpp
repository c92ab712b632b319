// The connection manager: its events, and the depths in them.
#include "control.hpp"
#include "state.hpp"

#include <rdma/rdma_cma.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>

namespace model {
namespace {

/// OPA_MTU_10240, which K hfi1/qp.c verbs_mtu_enum_to_int() expects of a path record.
constexpr std::uint8_t omni_path_mtu = 7;

struct Id {
    bool is_synchronous = false;
    bool is_deaf = false;
    bool was_reset = false;
    const rdma_cm_id* listener = nullptr; ///< Of a request.
    Offer offer;
};

struct Ids {
    std::map<rdma_cm_id*, Id> known;
    /// The model's events, each by the id of ours whose own event stands for it on the channel.
    std::map<rdma_cm_id*, rdma_cm_event> carried;
    std::map<rdma_cm_event*, std::unique_ptr<rdma_cm_event>> unacknowledged;
    std::optional<sockaddr_storage> next_address;
};

Ids& ids()
{
    static Ids& one = *new Ids; // As state() is.
    return one;
}

int fail_with(int error)
{
    errno = error;
    return -1;
}

sockaddr_storage with_port(sockaddr_storage address, in_port_t port)
{
    reinterpret_cast<sockaddr_in&>(address).sin_port = port; // IPv6 has it in the same place.
    return address;
}

/// Only the kernel can make a channel readable. It does so for an id that resolves its own address.
void raise_on(rdma_cm_id* id, rdma_cm_event_type type, int status = 0)
{
    rdma_cm_id* carrier = nullptr;
    sockaddr_storage own = with_port(id->route.addr.src_storage, 0);
    auto* address = reinterpret_cast<sockaddr*>(&own);
    if (REAL(rdma_create_id)(id->channel, &carrier, nullptr, RDMA_PS_TCP) != 0 ||
        REAL(rdma_resolve_addr)(carrier, address, address, 1000) != 0)
        give_up("cannot raise an event of the connection manager");
    ids().carried[carrier] = {.id = id, .event = type, .status = status};
}

void raise_on_bound_ids(rdma_cm_event_type type)
{
    for (auto& [handle, id] : ids().known) {
        if (handle->verbs == nullptr || id.is_synchronous) continue;
        id.is_deaf = true;
        raise_on(handle, type);
    }
}

bool has_no_device()
{
    const Lock held = lock();
    return driver().transport == Transport::efa || state().is_removed;
}

/// The wildcard and loopback bind without one.
bool needs_device(const sockaddr& address)
{
    if (address.sa_family == AF_INET) {
        const in_addr_t host = ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr);
        return host != INADDR_ANY && host >> 24U != IN_LOOPBACKNET;
    }
    const in6_addr& host = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
    return !IN6_IS_ADDR_UNSPECIFIED(&host) && !IN6_IS_ADDR_LOOPBACK(&host);
}

/// The parameters as the driver would put them on the wire.
rdma_conn_param offer(rdma_cm_id* id, rdma_conn_param param, bool is_active)
{
    const Lock held = lock();
    const ibv_device_attr& limits = state().contexts.at(id->verbs).limits;
    const auto most_init_depth = static_cast<std::uint8_t>(limits.max_qp_init_rd_atom);
    const auto most_resp_res = static_cast<std::uint8_t>(limits.max_qp_rd_atom);
    std::uint8_t& init_depth = param.initiator_depth;
    std::uint8_t& resp_res = param.responder_resources;
    if (init_depth == RDMA_MAX_INIT_DEPTH) init_depth = most_init_depth;
    if (resp_res == RDMA_MAX_RESP_RES) resp_res = most_resp_res;

    // Both begin with an empty read. K cxgb4/cm.c c4iw_connect() and c4iw_accept_cr(); K irdma/cm.c
    // irdma_record_ird_ord().
    if (driver().depths == Depths::cxgb4 || driver().depths == Depths::irdma) {
        std::uint8_t& needed = is_active ? init_depth : resp_res;
        needed = std::max<std::uint8_t>(needed, 1);
    }
    // K irdma/cm.c irdma_accept() does not look at the depths, and answers with the device's.
    if (driver().depths == Depths::irdma && !is_active) {
        init_depth = most_init_depth;
        resp_res = most_resp_res;
    }

    const Offer made{init_depth, resp_res};
    ids().known[id].offer = made;
    const std::uint32_t number = id->qp != nullptr ? id->qp->qp_num : param.qp_num;
    for (auto& [key, qp] : state().qps) {
        if (key.second == number) qp.offer = made;
    }
    return param;
}

/// K core/cma.c passes an iWARP event's ird as initiator_depth, and its ord as responder_resources.
/// In a request siw has the peer's there, and in "established" our own.
void set_depths(rdma_cm_event& event)
{
    std::uint8_t& ird = event.param.conn.initiator_depth;
    std::uint8_t& ord = event.param.conn.responder_resources;
    const bool is_request = event.event == RDMA_CM_EVENT_CONNECT_REQUEST;
    // siw raises the ord to what the peer would serve, and the others only lower it.
    if (!is_request) ord = std::min(ord, ids().known[event.id].offer.init_depth);

    const auto most = static_cast<std::uint8_t>(driver().limits.resp_res);
    switch (driver().depths) {
    case Depths::unchanged: break;
    case Depths::cxgb4: // K cxgb4/cm.c connect_reply_upcall() and established_upcall()
        ird = std::min(ird, most);
        ord = std::min(ord, most);
        if (!is_request) std::swap(ird, ord);
        break;
    case Depths::irdma: // K irdma/cm.c irdma_send_cm_event()
        if (!is_request) break;
        ird = most;
        ord = 0;
        break;
    case Depths::erdma: // K erdma/erdma_cm.c erdma_cm_upcall()
        ird = ord = is_request ? most : 0;
        break;
    }
}

void adapt(rdma_cm_event& event)
{
    rdma_cm_id& id = *event.id;
    const bool is_request = event.event == RDMA_CM_EVENT_CONNECT_REQUEST;
    if (is_request) ids().known[&id] = {.listener = event.listen_id};
    if (is_request && ids().next_address) {
        id.route.addr.src_storage = with_port(*ids().next_address, rdma_get_src_port(&id));
        ids().next_address.reset();
    }
    if (driver().transport == Transport::omni_path && id.route.path_rec != nullptr)
        id.route.path_rec->mtu = omni_path_mtu;
    // An adapter would have told of its own QP's failure before the peer left.
    if (event.event == RDMA_CM_EVENT_DISCONNECTED) look_for_errors();

    if (!is_iwarp()) return;
    if (is_request || event.event == RDMA_CM_EVENT_ESTABLISHED) set_depths(event);
    if (event.event == RDMA_CM_EVENT_REJECTED) event.status = -driver().rejected;

    rdma_conn_param& param = event.param.conn;
    if (driver().lengthens_private_data && param.private_data != nullptr) {
        // librdmacm's event has room for 256 bytes.
        auto* data = static_cast<std::uint8_t*>(const_cast<void*>(param.private_data));
        std::fill_n(data + param.private_data_len, 4, 0xa5);
        param.private_data_len += 4;
    }
}

/// What the program gets for the kernel's event. Null if it gets nothing.
rdma_cm_event* replace(rdma_cm_event* event)
{
    Lock held = lock();
    rdma_cm_id* id = event->id;
    const auto carried = ids().carried.extract(id);
    const bool is_unheard = event->event == RDMA_CM_EVENT_CONNECT_REQUEST &&
                            (has_no_device() || ids().known[event->listen_id].is_deaf);
    if (!carried && !is_unheard) {
        adapt(*event);
        return event;
    }

    if (is_unheard) rdma_reject(id, nullptr, 0);
    REAL(rdma_ack_cm_event)(event);
    REAL(rdma_destroy_id)(id);
    if (!carried) return nullptr;
    auto ours = std::make_unique<rdma_cm_event>(carried.mapped());
    rdma_cm_event* result = ours.get();
    ids().unacknowledged[result] = std::move(ours);
    return result;
}

} // namespace

void tell_ids_of_removal()
{
    raise_on_bound_ids(RDMA_CM_EVENT_DEVICE_REMOVAL);
}

} // namespace model

using namespace model;

int rdma_create_id(rdma_event_channel* channel, rdma_cm_id** id, void* context, rdma_port_space ps)
{
    if (REAL(rdma_create_id)(channel, id, context, ps) != 0) return -1;
    const Lock held = lock();
    ids().known[*id] = {.is_synchronous = channel == nullptr};
    return 0;
}

int rdma_destroy_id(rdma_cm_id* id)
{
    Lock held = lock();
    ids().known.erase(id);
    for (auto& [handle, other] : ids().known)
        other.was_reset |= other.listener == id && driver().listener_owns_requests;
    std::vector<rdma_cm_id*> carriers;
    for (const auto& [carrier, event] : ids().carried) {
        if (event.id == id) carriers.push_back(carrier);
    }
    for (rdma_cm_id* carrier : carriers) ids().carried.erase(carrier);
    held.unlock();

    for (rdma_cm_id* carrier : carriers) REAL(rdma_destroy_id)(carrier);
    return REAL(rdma_destroy_id)(id);
}

int rdma_bind_addr(rdma_cm_id* id, sockaddr* addr)
{
    // K core/cma.c cma_acquire_dev_by_src_ip()
    if (has_no_device() && needs_device(*addr)) return fail_with(ENODEV);
    return REAL(rdma_bind_addr)(id, addr);
}

int rdma_resolve_addr(rdma_cm_id* id, sockaddr* src_addr, sockaddr* dst_addr, int timeout_ms)
{
    if (has_no_device()) return fail_with(ENODEV);
    return REAL(rdma_resolve_addr)(id, src_addr, dst_addr, timeout_ms);
}

int rdma_resolve_route(rdma_cm_id* id, int timeout_ms)
{
    // librdmacm/cma.c ucma_set_ib_route() waits for ibacm's answer on a socket.
    const char* fifo = std::getenv("NDCM_TEST_MODEL_ACM");
    if (fifo != nullptr && driver().transport == Transport::omni_path) {
        std::ifstream answer{fifo};
        if (!answer) give_up("cannot open the FIFO that NDCM_TEST_MODEL_ACM names");
        answer.ignore(std::numeric_limits<std::streamsize>::max());
    }
    return REAL(rdma_resolve_route)(id, timeout_ms);
}

int rdma_init_qp_attr(rdma_cm_id* id, ibv_qp_attr* qp_attr, int* qp_attr_mask)
{
    if (REAL(rdma_init_qp_attr)(id, qp_attr, qp_attr_mask) != 0) return -1;
    if (driver().transport == Transport::omni_path && (*qp_attr_mask & IBV_QP_PATH_MTU) != 0)
        qp_attr->path_mtu = static_cast<ibv_mtu>(omni_path_mtu);
    return 0;
}

int rdma_connect(rdma_cm_id* id, rdma_conn_param* conn_param)
{
    if (!is_iwarp() || conn_param == nullptr) return REAL(rdma_connect)(id, conn_param);
    rdma_conn_param param = offer(id, *conn_param, true);
    if (REAL(rdma_connect)(id, &param) == 0) return 0;
    if (errno != ECONNREFUSED) return -1;

    // siw makes its TCP connection inside the call, and the others after it.
    const Lock held = lock();
    if (ids().known[id].is_synchronous) return fail_with(ECONNREFUSED);
    raise_on(id, RDMA_CM_EVENT_REJECTED, -driver().closed_port);
    return 0;
}

int rdma_accept(rdma_cm_id* id, rdma_conn_param* conn_param)
{
    if (!is_iwarp()) return REAL(rdma_accept)(id, conn_param);
    if (const Lock held = lock(); ids().known[id].was_reset) return fail_with(EINVAL);
    const rdma_conn_param most{.responder_resources = RDMA_MAX_RESP_RES,
                               .initiator_depth = RDMA_MAX_INIT_DEPTH};
    rdma_conn_param param = offer(id, conn_param != nullptr ? *conn_param : most, false);
    return REAL(rdma_accept)(id, &param);
}

int rdma_get_cm_event(rdma_event_channel* channel, rdma_cm_event** event)
{
    do {
        if (REAL(rdma_get_cm_event)(channel, event) != 0) return -1;
        *event = replace(*event);
    } while (*event == nullptr);
    return 0;
}

int rdma_ack_cm_event(rdma_cm_event* event)
{
    const Lock held = lock();
    return ids().unacknowledged.erase(event) != 0 ? 0 : REAL(rdma_ack_cm_event)(event);
}

void ndcm_model_change_address()
{
    const Lock held = lock();
    raise_on_bound_ids(RDMA_CM_EVENT_ADDR_CHANGE); // K core/cma.c cma_netdev_change()
}

void ndcm_model_readdress_next_request(const sockaddr_storage* local)
{
    const Lock held = lock();
    ids().next_address = *local;
}
