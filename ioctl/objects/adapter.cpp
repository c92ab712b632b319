#include <ioctl/objects/adapter.hpp>

#include <cep/timing.hpp>
#include <ioctl/address.hpp>
#include <uapi/queue.h>

namespace ndcm::ioctl {
namespace {

// ND clients make their queues as deep as the adapter allows and fill them, so less is offered
// than most devices have. Windows' drivers keep a slot of each ring empty, and clients that halve
// the depth for their credits have come to rely on its being odd.
constexpr std::size_t max_queue_depth = 16'383;
constexpr std::size_t max_completions = 1'048'575;

std::uint32_t at_most(std::size_t limit, std::size_t number)
{
    return static_cast<std::uint32_t>(std::min(number, limit));
}

ndcm_nd_adapter_info limits_of(const ndi::AdapterInfo& info, const ndi::Options& options)
{
    const ndi::Capabilities& can = info.can;
    const cep::Depths depths = lowered(info.max_depths, options.max_depths);
    const std::uint32_t queue_depth = at_most(max_queue_depth, can.max_queue_depth);
    // ND has one limit for the receives of a QP and of a shared queue.
    const std::size_t receive_buffers =
        std::min(can.max_buffers, can.shared_receive_queues ? can.max_shared_buffers : SIZE_MAX);
    return {
        .info_version = NDCM_ND_INFO_VERSION,
        .adapter_id = adapter_id(info.address),
        .max_registration_size = can.max_region,
        .max_window_size = can.max_window,
        .max_initiator_sge = at_most(NDCM_MAX_SGE, can.max_buffers),
        .max_receive_sge = at_most(NDCM_MAX_SGE, receive_buffers),
        .max_read_sge = at_most(NDCM_MAX_SGE, can.max_read_buffers),
        .max_transfer_length = at_most(UINT32_MAX, can.max_message),
        .max_inline_data_size = at_most(UINT32_MAX, can.max_inline),
        .max_inbound_read_limit = depths.resp_res,
        .max_outbound_read_limit = depths.init_depth,
        .max_receive_queue_depth = queue_depth,
        .max_initiator_queue_depth = queue_depth,
        .max_shared_receive_queue_depth =
            can.shared_receive_queues ? at_most(max_queue_depth, can.max_shared_depth) : 0,
        .max_completion_queue_depth = at_most(max_completions, can.max_completions),
        .inline_request_threshold = at_most(64, can.max_inline),
        .large_request_threshold = 64 * 1024,
        .max_caller_data = max_caller_data,
        .max_callee_data = max_callee_data,
        .flags = NDCM_ND_ADAPTER_IN_ORDER_DMA | NDCM_ND_ADAPTER_LOOPBACK |
                 (can.resizable_completions ? NDCM_ND_ADAPTER_CQ_RESIZE : 0),
    };
}

} // namespace

/// ND sets no time by which a client must answer, so a live peer gets as long as the protocol can
/// wait. The retries find a dead one sooner.
ndi::Options device_options()
{
    return ndi::Options::from_environment({.timeout = cep::Timing{}.answer_timeout});
}

Adapter::Adapter(Engine& engine, const ndi::Address& local)
    : engine_{engine},
      device_{engine.executor(), as_local(local), options_.fabric},
      limits_{limits_of(info_, options_)}
{
    options_.fabric = info_.fabric;
}

std::shared_ptr<Adapter> Adapter::open(Engine& engine, std::uint64_t id)
{
    try {
        return std::make_shared<Adapter>(engine, address_of_adapter(id));
    } catch (const ndi::Error& error) {
        if (status_of(error.code()) != NDCM_STATUS_INVALID_ADDRESS) throw;
        fail(NDCM_STATUS_NO_SUCH_DEVICE, error.what());
    }
}

ndi::Address Adapter::own(const ndi::Address& address) const
{
    if (address.ip != info_.address.ip && !address.ip.is_wildcard()) {
        fail(NDCM_STATUS_INVALID_ADDRESS,
             address.host() + " is not the address of this adapter, " + info_.address.host());
    }
    return info_.address.with_port(address.port);
}

std::vector<ndi::Address> served_addresses(const Engine& engine)
{
    const ndi::Fabric fabric = ndi::Options::from_environment().fabric;
    std::vector<ndi::Address> hardware;
    std::vector<ndi::Address> software;
    for (const ndi::Address& local : ndi::local_addresses()) {
        try {
            const ndi::Adapter adapter{engine.executor(), local, fabric};
            (adapter.fabric() == ndi::Fabric::rdmacm ? hardware : software).push_back(local);
        } catch (const ndi::Error&) { // NOLINT(bugprone-empty-catch): resolving it tells why.
        }
    }
    hardware.insert(hardware.end(), software.begin(), software.end());
    return hardware;
}

} // namespace ndcm::ioctl
