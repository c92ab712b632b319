// An RDMA device that does nothing, so that what is left to measure is ndcm. Linked into a program,
// these definitions take the place of rdma-core's. The device serves every address, accepts every
// connect, and completes each signalled request during its post.
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <deque>
#include <mutex>
#include <span>

#undef ibv_query_port // A macro that calls the function which is defined here.

// bench/counts.py takes the instructions of this namespace's functions off each count.
namespace null_device {

/// ndcm's lock of the queue guards it.
struct Cq : ibv_cq {
    std::array<ibv_wc, 1024> entries;
    std::size_t first = 0;
    std::size_t end = 0;
};

int post_send(ibv_qp* qp, ibv_send_wr* list, ibv_send_wr** /*refused*/)
{
    Cq& cq = *static_cast<Cq*>(qp->send_cq);
    for (const ibv_send_wr* work = list; work != nullptr; work = work->next) {
        if ((work->send_flags & IBV_SEND_SIGNALED) == 0) continue;
        cq.entries[cq.end++ % cq.entries.size()] = {.wr_id = work->wr_id, .qp_num = qp->qp_num};
    }
    return 0;
}

int poll_cq(ibv_cq* handle, int room, ibv_wc* out)
{
    Cq& cq = *static_cast<Cq*>(handle);
    int count = 0;
    while (count < room && cq.first != cq.end)
        out[count++] = cq.entries[cq.first++ % cq.entries.size()];
    return count;
}

} // namespace null_device

namespace {

struct Channel : rdma_event_channel {
    std::mutex mutex;
    std::deque<rdma_cm_event> events;
};

std::atomic<std::uint32_t> last_number = 1;

int new_descriptor()
{
    return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE);
}

ibv_device& the_device()
{
    static ibv_device device{.transport_type = IBV_TRANSPORT_IB, .name = "null0"};
    return device;
}

int raise_event(rdma_cm_id* id, rdma_cm_event_type type)
{
    auto& channel = *static_cast<Channel*>(id->channel);
    const std::lock_guard held{channel.mutex};
    channel.events.push_back({.id = id, .event = type, .param = {.conn = {.qp_num = 2}}});
    return eventfd_write(channel.fd, 1);
}

int no_event()
{
    errno = EAGAIN;
    return -1;
}

template <class Object>
int destroy(Object* object)
{
    delete object;
    return 0;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): most go unnamed.

// libibverbs

ibv_context* ibv_open_device(ibv_device* device)
{
    auto* context = new ibv_context{.device = device, .cmd_fd = -1, .async_fd = new_descriptor()};
    context->ops.post_send = null_device::post_send;
    context->ops.poll_cq = null_device::poll_cq;
    context->ops.req_notify_cq = [](ibv_cq*, int) { return 0; };
    return context;
}

int ibv_close_device(ibv_context* context)
{
    close(context->async_fd);
    return destroy(context);
}

const char* ibv_get_device_name(ibv_device* device)
{
    return device->name;
}

int ibv_query_device(ibv_context*, ibv_device_attr* attributes)
{
    *attributes = {.max_mr_size = UINT64_MAX,
                   .max_qp_wr = 1024,
                   .max_sge = 16,
                   .max_sge_rd = 16,
                   .max_cqe = 4096,
                   .max_qp_rd_atom = 16,
                   .max_qp_init_rd_atom = 16,
                   .phys_port_cnt = 1};
    return 0;
}

int ibv_query_port(ibv_context*, std::uint8_t, _compat_ibv_port_attr* attributes)
{
    auto& port = *reinterpret_cast<ibv_port_attr*>(attributes);
    port.state = IBV_PORT_ACTIVE;
    port.active_mtu = IBV_MTU_4096;
    port.link_layer = IBV_LINK_LAYER_ETHERNET;
    return 0;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
ssize_t _ibv_query_gid_table(ibv_context*, ibv_gid_entry*, size_t, std::uint32_t, size_t)
{
    return 0;
}

int ibv_get_async_event(ibv_context*, ibv_async_event*)
{
    return no_event();
}

ibv_pd* ibv_alloc_pd(ibv_context* context)
{
    return new ibv_pd{context};
}

int ibv_dealloc_pd(ibv_pd* pd)
{
    return destroy(pd);
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* address, size_t length, std::uint64_t, unsigned)
{
    const std::uint32_t key = ++last_number;
    return new ibv_mr{pd->context, pd, address, length, key, key, key};
}

int ibv_dereg_mr(ibv_mr* region)
{
    return destroy(region);
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context)
{
    return new ibv_comp_channel{context, new_descriptor()};
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel)
{
    close(channel->fd);
    return destroy(channel);
}

ibv_cq* ibv_create_cq(ibv_context* context, int size, void* tag, ibv_comp_channel* channel, int)
{
    return new null_device::Cq{
        {.context = context, .channel = channel, .cq_context = tag, .cqe = size}};
}

int ibv_resize_cq(ibv_cq*, int)
{
    return EOPNOTSUPP;
}

int ibv_destroy_cq(ibv_cq* cq)
{
    return destroy(static_cast<null_device::Cq*>(cq));
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* wanted)
{
    return new ibv_qp{.context = pd->context,
                      .qp_context = wanted->qp_context,
                      .pd = pd,
                      .send_cq = wanted->send_cq,
                      .recv_cq = wanted->recv_cq,
                      .qp_num = ++last_number,
                      .qp_type = wanted->qp_type};
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int)
{
    qp->state = attributes->qp_state;
    return 0;
}

int ibv_query_qp(ibv_qp*, ibv_qp_attr*, int, ibv_qp_init_attr*)
{
    return EOPNOTSUPP;
}

int ibv_destroy_qp(ibv_qp* qp)
{
    return destroy(qp);
}

// librdmacm

rdma_event_channel* rdma_create_event_channel()
{
    return new Channel{{new_descriptor()}};
}

void rdma_destroy_event_channel(rdma_event_channel* channel)
{
    close(channel->fd);
    destroy(static_cast<Channel*>(channel));
}

int rdma_get_cm_event(rdma_event_channel* handle, rdma_cm_event** event)
{
    auto& channel = *static_cast<Channel*>(handle);
    const std::lock_guard held{channel.mutex};
    if (eventfd_t one = 0; eventfd_read(channel.fd, &one) != 0) return no_event();
    *event = new rdma_cm_event{channel.events.front()};
    channel.events.pop_front();
    return 0;
}

int rdma_ack_cm_event(rdma_cm_event* event)
{
    return destroy(event);
}

int rdma_create_id(rdma_event_channel* channel, rdma_cm_id** id, void*, rdma_port_space)
{
    *id = new rdma_cm_id{.channel = channel};
    return 0;
}

int rdma_destroy_id(rdma_cm_id* id)
{
    return destroy(id);
}

int rdma_set_option(rdma_cm_id*, int, int, void*, size_t)
{
    return 0;
}

int rdma_bind_addr(rdma_cm_id* id, sockaddr* address)
{
    static ibv_context library{.device = &the_device(), .cmd_fd = -1, .async_fd = -1};
    id->verbs = &library;
    id->port_num = 1;
    std::memcpy(&id->route.addr.src_storage, address, sizeof(sockaddr_in6));
    return 0;
}

int rdma_resolve_addr(rdma_cm_id* id, sockaddr*, sockaddr*, int)
{
    return raise_event(id, RDMA_CM_EVENT_ADDR_RESOLVED);
}

int rdma_resolve_route(rdma_cm_id* id, int)
{
    return raise_event(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
}

int rdma_init_qp_attr(rdma_cm_id*, ibv_qp_attr*, int*)
{
    return 0;
}

int rdma_connect(rdma_cm_id* id, rdma_conn_param*)
{
    return raise_event(id, RDMA_CM_EVENT_CONNECT_RESPONSE);
}

int rdma_establish(rdma_cm_id*)
{
    return 0;
}

int rdma_disconnect(rdma_cm_id* id)
{
    return raise_event(id, RDMA_CM_EVENT_DISCONNECTED);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
