#include <ndi/rdmacm/abilities.hpp>

#include <ndi/rdmacm/bounce.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

std::size_t size_of(int limit)
{
    return static_cast<std::size_t>(std::max(limit, 0));
}

bool has_implicit_paging(ibv_pd& pd)
{
    constexpr unsigned operations = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV |
                                    IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
                                    IBV_ODP_SUPPORT_SRQ_RECV;
    ibv_device_attr_ex attributes{};
    if (ibv_query_device_ex(pd.context, nullptr, &attributes) != 0 ||
        (attributes.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT) == 0 ||
        (attributes.odp_caps.per_transport_caps.rc_odp_caps & operations) != operations) {
        return false;
    }
    ibv_mr* region = register_everything(pd);
    return region != nullptr && ibv_dereg_mr(region) == 0;
}

/// No attribute gives it.
std::size_t largest_inline(ibv_pd& pd, ibv_cq& cq)
{
    for (std::uint32_t size = 512; size >= 32; size /= 2) {
        ibv_qp_init_attr wanted{
            .send_cq = &cq, .recv_cq = &cq, .cap = {1, 1, 1, 1, size}, .qp_type = IBV_QPT_RC};
        if (ibv_qp* qp = ibv_create_qp(&pd, &wanted)) {
            ibv_destroy_qp(qp);
            return size;
        }
    }
    return 0;
}

} // namespace

Driver driver_of(const ibv_device_attr& attributes)
{
    if (attributes.vendor_id == 0xff'ffff) return Driver::rxe;
    return attributes.vendor_id == 0x62'6d74 ? Driver::siw : Driver::other;
}

ibv_mr* register_everything(ibv_pd& pd)
{
    return ibv_reg_mr(&pd, nullptr, SIZE_MAX, IBV_ACCESS_ON_DEMAND | IBV_ACCESS_LOCAL_WRITE);
}

Capabilities probe_capabilities(const std::shared_ptr<ibv_context>& context,
                                const ibv_device_attr& attributes)
{
    const auto pd = own(ibv_alloc_pd(context.get()), ibv_dealloc_pd, "create a protection domain");
    const auto cq = own(ibv_create_cq(context.get(), 2, nullptr, nullptr, 0), ibv_destroy_cq,
                        "create a completion queue");
    ibv_port_attr port{};
    ibv_query_port(context.get(), 1, &port);

    const Driver driver = driver_of(attributes);
    const bool iwarp = context->device->transport_type == IBV_TRANSPORT_IWARP;
    const bool paging = has_implicit_paging(*pd);
    const std::size_t max_buffers = std::min(size_of(attributes.max_sge), detail::most_buffers);
    const std::size_t max_message = std::min<std::size_t>(port.max_msg_sz, std::size_t{1} << 31U);
    return {
        .max_queue_depth = size_of(attributes.max_qp_wr - 1), // We keep one, here and below.
        .max_completions = size_of(attributes.max_cqe - 1),
        .max_buffers = max_buffers,
        .max_read_buffers = std::min(size_of(attributes.max_sge_rd), max_buffers),
        .max_inline = largest_inline(*pd, *cq),
        .max_message = max_message,
        // Soft-RoCE claims no limit, pins all the pages, and only then fails.
        .max_region = driver == Driver::rxe ? std::uint64_t{1} << 30U : attributes.max_mr_size,
        .max_depth_alone = size_of(attributes.max_qp_wr - 1),
        .max_shared_depth = size_of(attributes.max_srq_wr),
        .max_shared_buffers = std::min(size_of(attributes.max_srq_sge), detail::most_buffers),
        .unregistered = paging ? Unregistered::on_demand : Unregistered::copied,
        .max_unregistered = paging ? max_message : BouncePool::largest,
        // iWARP hardware fills only memory that the peer may write.
        .unregistered_reads = !iwarp || driver == Driver::siw,
        .immediate_data = !iwarp,
        .memory_windows = (attributes.device_cap_flags &
                           (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)) != 0,
        .shared_receive_queues = attributes.max_srq > 0,
        .resizable_completions = ibv_resize_cq(cq.get(), cq->cqe + 1) == 0,
        .chosen_remote_address = driver != Driver::siw,
        .pins_memory = true,
        .tells_solicited = driver != Driver::siw,
        .waits_for_receives = !iwarp,
        .acknowledged = !iwarp,
        .initiator_sends_first = iwarp,
    };
}

} // namespace ndcm::ndi::rdmacm
