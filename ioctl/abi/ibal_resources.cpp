#include <ioctl/abi/ibal_resources.hpp>

#include <ioctl/address.hpp>
#include <ioctl/objects/memory.hpp>
#include <ioctl/objects/qp.hpp>
#include <uapi/ibal.h>
#include <uapi/query.h>

namespace ndcm::ioctl::ibal {
namespace {

std::uint32_t ib_status_of(const BadHandle& bad)
{
    if (bad.wanted == typeid(Adapter)) return NDCM_IB_INVALID_CA_HANDLE;
    if (bad.wanted == typeid(Pd)) return NDCM_IB_INVALID_PD_HANDLE;
    if (bad.wanted == typeid(Cq)) return NDCM_IB_INVALID_CQ_HANDLE;
    if (bad.wanted == typeid(Mr)) return NDCM_IB_INVALID_MR_HANDLE;
    if (bad.wanted == typeid(Srq)) return NDCM_IB_INVALID_SRQ_HANDLE;
    if (bad.wanted == typeid(Qp)) return NDCM_IB_INVALID_QP_HANDLE;
    return NDCM_IB_INVALID_HANDLE;
}

std::uint32_t ib_status_of(ndcm_status status)
{
    switch (status) {
    case NDCM_STATUS_INSUFFICIENT_RESOURCES: return NDCM_IB_INSUFFICIENT_RESOURCES;
    case NDCM_STATUS_NO_MEMORY: return NDCM_IB_INSUFFICIENT_MEMORY;
    case NDCM_STATUS_INVALID_ADDRESS:
    case NDCM_STATUS_INVALID_BUFFER_SIZE:
    case NDCM_STATUS_INVALID_PARAMETER: return NDCM_IB_INVALID_PARAMETER;
    case NDCM_STATUS_SHARING_VIOLATION: return NDCM_IB_INVALID_SETTING;
    case NDCM_STATUS_NO_SUCH_DEVICE: return NDCM_IB_NOT_FOUND;
    case NDCM_STATUS_ACCESS_DENIED:
    case NDCM_STATUS_ACCESS_VIOLATION: return NDCM_IB_INVALID_PERMISSION;
    case NDCM_STATUS_NOT_SUPPORTED: return NDCM_IB_UNSUPPORTED;
    case NDCM_STATUS_INVALID_DEVICE_STATE: return NDCM_IB_INVALID_STATE;
    case NDCM_STATUS_BUFFER_OVERFLOW: return NDCM_IB_INVALID_CQ_SIZE;
    default: return NDCM_IB_ERROR;
    }
}

void require_no_vendor(const auto& in)
{
    require(in.vendor.input_size == 0 && in.vendor.output_size == 0, NDCM_STATUS_NOT_SUPPORTED,
            "vendor buffers must be empty; post and poll through uapi/queue.h");
}

/// For the limits that have an IB status of their own.
bool is_within(std::uint64_t limit, std::uint64_t size)
{
    if (size > limit) set_last_error("a size is outside the limits that NDCM_QUERY_ADDRESS gives");
    return size <= limit;
}

template <class T>
std::uint32_t destroy(Exchange& x, const std::uint64_t& handle)
{
    x.session().free(x.get<T>(handle));
    return NDCM_IB_SUCCESS;
}

// The file and the adapter

void bind_version(Exchange& x, const std::uint32_t& number)
{
    x.bind(NDCM_FAMILY_IBAL, number);
}

/// The session ends with the first file, even if the second is still open.
void bind_nd(Exchange& x, const ndcm_file& other)
{
    x.bind_file(other, false);
}

/// Only signals its caller: with success, or given any input, with a timeout.
void noop(Exchange& x)
{
    x.pend().finish(x.input().empty() ? NDCM_STATUS_SUCCESS : NDCM_STATUS_TIMEOUT);
}

ndcm_ibal_library get_library(Exchange& x, const std::uint64_t& guid)
{
    static_cast<void>(Adapter::open(x.engine(), guid));
    return {NDCM_IB_SUCCESS, "ndcm"};
}

ndcm_ibal_created open_ca(Exchange& x, const ndcm_ibal_open_ca& in)
{
    require_no_vendor(in);
    return {.handle = x.session().add(Adapter::open(x.engine(), in.guid))};
}

ndcm_ibal_sized query_ca(Exchange& x, const ndcm_ibal_query_ca& in)
{
    static_cast<void>(x.get<Adapter>(in.ca));
    fail(NDCM_STATUS_NOT_SUPPORTED, "use NDCM_QUERY_ADDRESS for the adapter's limits");
}

// Memory

ndcm_ibal_created alloc_pd(Exchange& x, const ndcm_ibal_alloc_pd& in)
{
    auto& adapter = x.get<Adapter>(in.ca);
    require_no_vendor(in);
    require(in.type == 0, NDCM_STATUS_NOT_SUPPORTED, "the type of a PD must be 0");
    return {.handle = x.make<Pd>(adapter)};
}

ndcm_ibal_registered reg_mr(Exchange& x, const ndcm_ibal_reg_mr& in)
{
    const auto mr = std::make_shared<Mr>(x.get<Pd>(in.pd));
    require(in.access < 2 * NDCM_IB_ACCESS_WINDOW_BIND, NDCM_STATUS_INVALID_PARAMETER,
            "a right of the region is unknown");
    const auto when = [&](std::uint32_t bit, ndi::Access access) {
        return (in.access & bit) != 0 ? access : ndi::Access::none;
    };
    const ndi::Access access = when(NDCM_IB_ACCESS_LOCAL_WRITE, ndi::Access::local_write) |
                               when(NDCM_IB_ACCESS_REMOTE_READ, ndi::Access::remote_read) |
                               when(NDCM_IB_ACCESS_REMOTE_WRITE, ndi::Access::remote_write);
    ndi::MemoryRegion region;
    x.unlocked(
        [&] { region = register_memory(mr->pd(), in.address, in.length, access, in.address); });
    const ndcm_nd_mr_tokens tokens = mr->adopt(std::move(region), access);
    return {.lkey = tokens.local, .rkey = tokens.remote, .mr = x.session().add(mr)};
}

// Completion queues

ndcm_ibal_created_cq create_cq(Exchange& x, const ndcm_ibal_create_cq& in)
{
    auto& adapter = x.get<Adapter>(in.ca);
    require_no_vendor(in);
    if (!is_within(adapter.limits().max_completion_queue_depth, in.size))
        return {.status = NDCM_IB_INVALID_CQ_SIZE};
    return {.cq = x.make<Cq>(adapter, in.size), .size = in.size};
}

ndcm_ibal_sized modify_cq(Exchange& x, const ndcm_ibal_modify_cq& in)
{
    Cq& cq = x.get<Cq>(in.cq);
    require_no_vendor(in);
    cq.resize(in.size);
    return {.size = in.size};
}

void notify_cq(Exchange& x, const ndcm_ibal_notify_cq& in)
{
    x.get<Cq>(in.cq).notify(in.type, x.pend());
}

void cancel_cq(Exchange& x, const std::uint64_t& handle)
{
    x.get<Cq>(handle).cancel();
}

// QPs

ndcm_ibal_qp_attributes attributes_of(Qp& qp)
{
    const cep::QpAttributes attributes = qp.queue().query();
    const std::uint8_t state = qp.state();
    return {.max_inline = qp.max_inline(),
            .init_depth = attributes.max_rd_atomic,
            .resp_res = attributes.max_dest_rd_atomic,
            .state = state == NDCM_QP_ERROR ? NDCM_IB_QP_ERROR : 1U << state,
            .qpn = swap_network(static_cast<std::uint32_t>(qp.queue().number())),
            .dest_qpn = swap_network(static_cast<std::uint32_t>(attributes.dest_qpn))};
}

ndcm_ibal_created_qp create_qp(Exchange& x, const ndcm_ibal_create_qp& in)
{
    const Qp::Parts parts{.pd = x.get<Pd>(in.pd),
                          .send_cq = x.get<Cq>(in.send_cq),
                          .receive_cq = x.get<Cq>(in.receive_cq),
                          .send_depth = in.send_depth,
                          .receive_depth = in.receive_depth,
                          .max_sge = std::max(in.send_sge, in.receive_sge),
                          .max_inline = in.max_inline,
                          .context = in.context};
    if (in.srq != 0) throw BadHandle{typeid(Srq), Srq::noun};
    require_no_vendor(in);
    require(in.type == 0, NDCM_STATUS_NOT_SUPPORTED, "a QP must be reliable connected");

    const ndcm_nd_adapter_info& limits = parts.pd.adapter().limits();
    if (!is_within(limits.max_initiator_queue_depth, std::max(in.send_depth, in.receive_depth)))
        return {.status = NDCM_IB_INVALID_MAX_WRS};
    if (!is_within(limits.max_initiator_sge, parts.max_sge))
        return {.status = NDCM_IB_INVALID_MAX_SGE};

    const auto qp = std::make_shared<Qp>(parts);
    return {.attributes = attributes_of(*qp), .qp = x.session().add(qp)};
}

ndcm_ibal_queried_qp query_qp(Exchange& x, const ndcm_ibal_query_qp& in)
{
    Qp& qp = x.get<Qp>(in.qp);
    require_no_vendor(in);
    return {.attributes = attributes_of(qp)};
}

void modify_qp(Exchange& x, const ndcm_ibal_modify_qp& in)
{
    Qp& qp = x.get<Qp>(in.qp);
    if (in.state == NDCM_IB_QP_ERROR) {
        qp.queue().flush();
    } else {
        require(in.state == NDCM_IB_QP_INIT && qp.state() == NDCM_QP_INIT,
                NDCM_STATUS_DRIVER_INTERNAL_ERROR, "only the handshake moves a QP beyond INIT");
    }
    x.output().write_word(qp.state());
}

} // namespace

std::uint32_t ib_status_of_exception()
{
    const ndcm_status status = status_of_exception();
    try {
        throw;
    } catch (const BadHandle& bad) {
        return ib_status_of(bad);
    } catch (...) {
        return ib_status_of(status);
    }
}

Abi resource_calls(std::uint32_t number)
{
    const bool is_13 = number == 13;
    return {.family = NDCM_FAMILY_IBAL,
            .version = number,
            .exact_sizes = true,
            .wrong_size = NDCM_STATUS_INVALID_PARAMETER,
            .wrong_bind_state = NDCM_STATUS_INVALID_PARAMETER,
            .entries = {
                {NDCM_IBAL_BIND, bind_version, {.opens = true}},
                {NDCM_IBAL_BIND_ND, bind_nd},
                {is_13 ? NDCM_IBAL13_NOOP : NDCM_IBAL7_NOOP, noop},

                {NDCM_IBAL_GET_VENDOR_LIBCFG, in_band<get_library>},
                {NDCM_IBAL_OPEN_CA, in_band<open_ca>},
                {NDCM_IBAL_QUERY_CA, in_band<query_ca>},
                {NDCM_IBAL_CLOSE_CA, in_band<destroy<Adapter>>, {.frees = true}},

                {NDCM_IBAL_ALLOC_PD, in_band<alloc_pd>},
                {NDCM_IBAL_DEALLOC_PD, in_band<destroy<Pd>>, {.frees = true}},
                {NDCM_IBAL_REG_MR, in_band<reg_mr>},
                {NDCM_IBAL_DEREG_MR, in_band<destroy<Mr>>, {.frees = true}},

                {is_13 ? NDCM_IBAL13_CREATE_CQ : NDCM_IBAL7_CREATE_CQ, in_band<create_cq>},
                {NDCM_IBAL_MODIFY_CQ, in_band<modify_cq>},
                {is_13 ? NDCM_IBAL13_NOTIFY_CQ : NDCM_IBAL7_NOTIFY_CQ,
                 notify_cq,
                 {.status_map = {{NDCM_STATUS_DATA_OVERRUN, NDCM_STATUS_INTERNAL_ERROR}}}},
                {is_13 ? NDCM_IBAL13_CANCEL_CQ : NDCM_IBAL7_CANCEL_CQ, cancel_cq},
                {NDCM_IBAL_DESTROY_CQ, in_band<destroy<Cq>>, {.frees = true}},

                {NDCM_IBAL_CREATE_QP, in_band<create_qp>},
                {NDCM_IBAL_QUERY_QP, in_band<query_qp>},
                {is_13 ? NDCM_IBAL13_MODIFY_QP : NDCM_IBAL7_MODIFY_QP,
                 modify_qp,
                 {.longer_input = true}},
                {NDCM_IBAL_DESTROY_QP, in_band<destroy<Qp>>, {.frees = true}},
            }};
}

} // namespace ndcm::ioctl::ibal
