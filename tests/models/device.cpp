// The device: its identity, its limits, and its asynchronous events.
#include "control.hpp"
#include "state.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace model {
namespace {

constexpr std::uint32_t rxe_vendor = 0xff'ffff;
constexpr std::uint32_t siw_vendor = 0x62'6d74;

void lower(auto& value, auto most)
{
    value = std::min<std::remove_reference_t<decltype(value)>>(value, most);
}

void describe(ibv_device_attr& device)
{
    const Limits& limits = driver().limits;
    device.vendor_id = driver().vendor;
    device.vendor_part_id = driver().part;
    std::ranges::fill(device.fw_ver, '\0');
    driver().firmware.copy(device.fw_ver, sizeof device.fw_ver - 1);

    lower(device.max_qp_wr, limits.qp_wr);
    // K core/uverbs_cmd.c copy_query_dev_fields()
    lower(device.max_sge, std::min(limits.send_sge, limits.recv_sge));
    lower(device.max_sge_rd, limits.read_sge);
    lower(device.max_cqe, limits.cqe);
    if (limits.srq_wr == 0) device.max_srq = 0;
    lower(device.max_srq_wr, limits.srq_wr);
    lower(device.max_srq_sge, limits.srq_sge);
    lower(device.max_qp_rd_atom, limits.resp_res);
    lower(device.max_qp_init_rd_atom, limits.init_depth);
    if (!driver().has_atomics) device.atomic_cap = IBV_ATOMIC_NONE;
    // Soft-RoCE claims no limit, but fails for more.
    if (!is_iwarp()) lower(device.max_mr_size, 1U << 30U);

    device.device_cap_flags &= ~unsigned{IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2A |
                                         IBV_DEVICE_MEM_WINDOW_TYPE_2B | IBV_DEVICE_SRQ_RESIZE};
    device.device_cap_flags |= driver().window_flags;
    if (driver().window_flags == 0) device.max_mw = 0;
    if (limits.srq_wr != 0 && driver().srq_resize_error == 0)
        device.device_cap_flags |= IBV_DEVICE_SRQ_RESIZE;
}

int query_device_ex(ibv_context* context, const ibv_query_device_ex_input* input,
                    ibv_device_attr_ex* device, std::size_t size)
{
    const Lock held = lock();
    if (state().is_removed) return EIO;
    const auto real = state().contexts.at(context).real.query_device_ex;
    if (const int error = real(context, input, device, size); error != 0) return error;
    describe(device->orig_attr);
    device->odp_caps = {};
    if (driver().implicit_paging) {
        device->odp_caps.general_caps = IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT;
        device->odp_caps.per_transport_caps.rc_odp_caps =
            IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_WRITE |
            IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_SRQ_RECV;
    }
    return 0;
}

int query_port(ibv_context* context, std::uint8_t number, ibv_port_attr* port, std::size_t size)
{
    const Lock held = lock();
    if (state().is_removed) return EIO;
    const auto real = state().contexts.at(context).real.query_port;
    if (const int error = real(context, number, port, size); error != 0) return error;
    lower(port->max_msg_sz, driver().limits.message);
    if (driver().transport == Transport::efa) port->link_layer = IBV_LINK_LAYER_UNSPECIFIED;
    if (driver().transport == Transport::omni_path) { // K hfi1/verbs.c query_port()
        port->link_layer = IBV_LINK_LAYER_INFINIBAND;
        port->active_mtu = port->max_mtu = IBV_MTU_4096;
    }
    return 0;
}

void describe(ibv_gid_entry& entry)
{
    if (driver().transport != Transport::omni_path && driver().transport != Transport::efa) return;
    entry.gid_type = IBV_GID_TYPE_IB;
    entry.ndev_ifindex = 0;
}

/// Takes over the verbs that are inline in verbs.h.
void replace_functions(verbs_context& verbs)
{
    verbs.query_device_ex = query_device_ex;
    verbs.query_port = query_port;
    verbs.create_cq_ex = nullptr;
    verbs.create_qp_ex = nullptr;
    verbs.create_srq_ex = nullptr;

    ibv_context_ops& ops = verbs.context.ops;
    ops.alloc_mw = alloc_mw;
    ops.dealloc_mw = dealloc_mw;
    ops.poll_cq = poll_cq;
    ops.req_notify_cq = req_notify_cq;
    ops.post_send = post_send;
    ops.post_recv = post_recv;
    ops.post_srq_recv = post_srq_recv;
}

/// The object's count of acknowledged events, or null if the event is not of an object.
std::uint32_t* acknowledged(const ibv_async_event& event)
{
    switch (event.event_type) {
    case IBV_EVENT_CQ_ERR: return &event.element.cq->async_events_completed;
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_SRQ_LIMIT_REACHED: return &event.element.srq->events_completed;
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
    case IBV_EVENT_COMM_EST:
    case IBV_EVENT_SQ_DRAINED:
    case IBV_EVENT_PATH_MIG:
    case IBV_EVENT_PATH_MIG_ERR:
    case IBV_EVENT_QP_LAST_WQE_REACHED: return &event.element.qp->events_completed;
    default: return nullptr;
    }
}

std::optional<ibv_async_event> next_async_event(ibv_context* context)
{
    const Lock held = lock();
    {
        const KernelDescriptor kernel = kernel_events(context);
        for (ibv_async_event event{}; REAL(ibv_get_async_event)(context, &event) == 0;) {
            if (event.event_type != IBV_EVENT_QP_LAST_WQE_REACHED) return event;
            ibv_ack_async_event(&event); // The model raises its own.
        }
    }
    const std::optional<ibv_async_event> event = state().contexts.at(context).events.take();
    if (!event) return std::nullopt;

    // A destroy waits until this count matches the kernel's, which does not know of our event.
    if (std::uint32_t* count = acknowledged(*event)) --*count;
    if (event->event_type == IBV_EVENT_QP_LAST_WQE_REACHED)
        release_receives(qp_of(event->element.qp));
    return event;
}

} // namespace

void withdraw_events(ibv_context* context, const void* object)
{
    state().contexts.at(context).events.withdraw([&](const ibv_async_event& event) {
        return acknowledged(event) != nullptr && event.element.qp == object;
    });
}

} // namespace model

using namespace model;

ibv_device** ibv_get_device_list(int* num_devices)
{
    ibv_device** list = REAL(ibv_get_device_list)(num_devices);
    const Lock held = lock();
    if (!state().may_destroy_removed) { // libibverbs/init.c reads it once, in the first such call.
        const char* setting = std::getenv("RDMAV_ALLOW_DISASSOC_DESTROY");
        state().may_destroy_removed = setting != nullptr && std::strcmp(setting, "0") != 0;
    }
    if (list == nullptr || driver().transport != Transport::efa) return list;
    for (ibv_device** device = list; *device != nullptr; ++device) {
        (*device)->node_type = IBV_NODE_UNSPECIFIED; // K efa/efa_main.c
        (*device)->transport_type = IBV_TRANSPORT_UNSPECIFIED;
    }
    return list;
}

ibv_context* ibv_open_device(ibv_device* device)
{
    const Lock held = lock();
    if (state().is_removed) return refuse(ENODEV);
    ibv_context* context = REAL(ibv_open_device)(device);
    if (context == nullptr) return nullptr;

    Context& ours = state().contexts.try_emplace(context, *context).first->second;
    REAL(ibv_query_device)(context, &ours.limits);
    if (ours.limits.vendor_id != (is_iwarp() ? siw_vendor : rxe_vendor))
        give_up(is_iwarp() ? "this model needs siw" : "this model needs Soft-RoCE");
    describe(ours.limits);
    verbs_context& verbs = *verbs_get_ctx(context);
    ours.real = verbs;
    replace_functions(verbs);
    return context;
}

int ibv_close_device(ibv_context* context)
{
    const Lock held = lock();
    for (auto& [key, qp] : state().qps) qp.is_abandoned |= key.first == context;
    state().contexts.erase(context);
    return REAL(ibv_close_device)(context);
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device_attr)
{
    const Lock held = lock();
    if (state().is_removed) return EIO;
    *device_attr = state().contexts.at(context).limits;
    return 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): libibverbs' names.
int _ibv_query_gid_ex(ibv_context* context, std::uint32_t port_num, std::uint32_t gid_index,
                      ibv_gid_entry* entry, std::uint32_t flags, std::size_t entry_size)
{
    const int error =
        REAL(_ibv_query_gid_ex)(context, port_num, gid_index, entry, flags, entry_size);
    if (error == 0) describe(*entry);
    return error;
}

ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* entries, std::size_t max_entries,
                             std::uint32_t flags, std::size_t entry_size)
{
    const ssize_t count =
        REAL(_ibv_query_gid_table)(context, entries, max_entries, flags, entry_size);
    for (ssize_t index = 0; index < count; ++index) describe(entries[index]);
    return count;
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

int ibv_get_async_event(ibv_context* context, ibv_async_event* event)
{
    do {
        if (const std::optional<ibv_async_event> next = next_async_event(context)) {
            *event = *next;
            return 0;
        }
    } while (wait_for_event(context->async_fd));
    return -1;
}

void ndcm_model_raise_event(ibv_context* context, ibv_async_event event)
{
    const Lock held = lock();
    state().contexts.at(context).events.raise(event);
}

void ndcm_model_raise_port_event(ibv_event_type type, int port)
{
    const Lock held = lock();
    for (auto& [handle, context] : state().contexts)
        context.events.raise({.element = {.port_num = port}, .event_type = type});
}

void ndcm_model_remove_device()
{
    const Lock held = lock();
    for (auto& [key, qp] : state().qps) {
        ibv_qp_attr error{.qp_state = IBV_QPS_ERR};
        if (!qp.is_abandoned) ibv_modify_qp(qp.handle, &error, IBV_QP_STATE);
    }
    ndcm_model_raise_port_event(IBV_EVENT_DEVICE_FATAL, 0);
    tell_ids_of_removal();
    state().is_removed = true;
}
