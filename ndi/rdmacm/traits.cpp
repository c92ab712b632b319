#include <ndi/rdmacm/quirks.hpp>

#include <ndi/rdmacm/bounce.hpp>

namespace ndcm::ndi::rdmacm {
namespace {

constexpr std::size_t two_gib = std::size_t{1} << 31U;

/// A deeper QP with the largest requests takes tens of MiB, and a trial would lock all that.
constexpr std::size_t most_assured_depth = 16'383;

std::size_t size_of(int limit)
{
    return static_cast<std::size_t>(std::max(limit, 0));
}

/// Those that answer. Throws if none does.
std::vector<ibv_port_attr> ports_of(ibv_context& context, const ibv_device_attr& attributes)
{
    std::vector<ibv_port_attr> ports;
    errno = ENODEV;
    for (unsigned number = 1; number <= attributes.phys_port_cnt; ++number) {
        ibv_port_attr port{};
        errno = ibv_query_port(&context, static_cast<std::uint8_t>(number), &port);
        if (errno == 0) ports.push_back(port);
    }
    if (ports.empty()) fail_in_verbs("query the RDMA device's ports");
    return ports;
}

std::size_t largest_message(std::span<const ibv_port_attr> ports)
{
    std::size_t largest = two_gib;
    for (const ibv_port_attr& port : ports) {
        // A driver that leaves it 0 has not stated a limit.
        if (port.max_msg_sz != 0) largest = std::min<std::size_t>(largest, port.max_msg_sz);
    }
    return largest;
}

/// Makes objects and destroys them at once, to learn what the device grants.
class Trials {
public:
    explicit Trials(ibv_context& context)
        : pd_{own(ibv_alloc_pd(&context), ibv_dealloc_pd, "create a protection domain")},
          cq_{own(ibv_create_cq(&context, 2, nullptr, nullptr, 0), ibv_destroy_cq,
                  "create a completion queue")}
    {}

    [[nodiscard]] std::size_t largest_inline() const
    {
        for (std::size_t size = 512; size >= 32; size /= 2) {
            if (const auto granted = make_qp(1, 1, size))
                return std::min<std::size_t>(size, granted->max_inline_data);
        }
        return 0;
    }

    /// An adapter's queue has a limit in bytes, and large requests reach that first.
    [[nodiscard]] std::size_t deepest_qp(std::size_t depth, std::size_t buffers,
                                         std::size_t inlined) const
    {
        while (depth > 1 && !make_qp(depth, buffers, inlined)) depth /= 2;
        return depth;
    }

    /// The device's flags are no guide: bnxt_re has them and no windows, and irdma the reverse.
    [[nodiscard]] bool has_windows() const
    {
        ibv_mw* window = ibv_alloc_mw(pd_.get(), IBV_MW_TYPE_2);
        return window != nullptr && ibv_dealloc_mw(window) == 0;
    }

    [[nodiscard]] bool resizes_cq() const { return ibv_resize_cq(cq_.get(), cq_->cqe + 1) == 0; }

    [[nodiscard]] bool has_implicit_paging() const
    {
        constexpr unsigned operations = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV |
                                        IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
                                        IBV_ODP_SUPPORT_SRQ_RECV;
        ibv_device_attr_ex attributes{};
        if (ibv_query_device_ex(pd_->context, nullptr, &attributes) != 0 ||
            (attributes.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT) == 0 ||
            (attributes.odp_caps.per_transport_caps.rc_odp_caps & operations) != operations) {
            return false;
        }
        ibv_mr* region = register_everything(*pd_, IBV_ACCESS_LOCAL_WRITE);
        return region != nullptr && ibv_dereg_mr(region) == 0;
    }

private:
    [[nodiscard]] std::optional<ibv_qp_cap> make_qp(std::size_t depth, std::size_t buffers,
                                                    std::size_t inlined) const
    {
        ibv_qp_init_attr wanted{.qp_context = own_tag(),
                                .send_cq = cq_.get(),
                                .recv_cq = cq_.get(),
                                .cap = sizes_of_qp(depth, depth, buffers, inlined),
                                .qp_type = IBV_QPT_RC};
        ibv_qp* qp = ibv_create_qp(pd_.get(), &wanted);
        if (qp == nullptr) return std::nullopt;
        ibv_destroy_qp(qp);
        return wanted.cap;
    }

    std::shared_ptr<ibv_pd> pd_;
    std::shared_ptr<ibv_cq> cq_;
};

} // namespace

ibv_qp_cap sizes_of_qp(std::size_t sends, std::size_t receives, std::size_t buffers,
                       std::size_t inlined)
{
    const auto narrow = [](std::size_t size) { return static_cast<std::uint32_t>(size); };
    return {.max_send_wr = narrow(sends + 1),
            .max_recv_wr = narrow(receives),
            .max_send_sge = narrow(buffers),
            .max_recv_sge = narrow(buffers),
            .max_inline_data = narrow(inlined)};
}

ibv_mr* register_everything(ibv_pd& pd, unsigned access)
{
    return ibv_reg_mr_iova2(&pd, nullptr, SIZE_MAX, 0, IBV_ACCESS_ON_DEMAND | access);
}

DeviceTraits probe_traits(ibv_context& context, bool wants_paging)
{
    using enum Quirk;
    ibv_device_attr device{};
    if (errno = ibv_query_device(&context, &device); errno != 0)
        fail_in_verbs("query the RDMA device");
    const std::vector<ibv_port_attr> ports = ports_of(context, device);
    const Driver driver{*context.device, device, ports};
    const Trials trials{context};

    const std::size_t depth = size_of(device.max_qp_wr - 1);
    const std::size_t assured = std::min(depth, most_assured_depth);
    const std::size_t buffers = std::min(size_of(device.max_sge), most_buffers);
    const std::size_t own_inline = driver.has(ignores_inline) ? 0 : trials.largest_inline();
    const std::size_t message = largest_message(ports);
    const std::uint64_t region =
        driver.has(overstates_region_size) ? 1U << 30U : device.max_mr_size;
    const bool windows = trials.has_windows();
    const bool paging = wants_paging && trials.has_implicit_paging();
    const bool tcp = driver.has(runs_over_tcp);
    // Drivers add an entry or two to what they are asked for, and we keep one.
    const int completions =
        driver.has(doubles_completions) ? device.max_cqe / 2 - 2 : device.max_cqe;

    Capabilities can{
        .max_queue_depth =
            driver.has(software_queues) ? assured : trials.deepest_qp(assured, buffers, own_inline),
        .max_completions = size_of(completions - 1),
        .max_buffers = buffers,
        .max_read_buffers = std::min(size_of(device.max_sge_rd), buffers),
        .max_inline = std::max(own_inline, default_max_inline),
        .max_message = message,
        .max_region = region,
        .max_window = windows ? region : 0,
        .max_depth_alone = depth,
        .max_shared_depth = size_of(device.max_srq_wr - 1),
        .max_shared_buffers = std::min(size_of(device.max_srq_sge), most_buffers),
        .unregistered = paging ? Unregistered::on_demand : Unregistered::copied,
        .max_unregistered = paging ? message : BouncePool::largest,
        .unregistered_reads = !driver.has(read_needs_remote_write),
        .immediate_data = !tcp,
        .memory_windows = windows,
        .shared_receive_queues = device.max_srq > 0,
        .resizable_completions = !driver.has(unsafe_resize) && trials.resizes_cq(),
        .chosen_remote_address = !driver.has(ignores_iova),
        .pins_memory = true,
        .tells_solicited = !driver.has(ignores_solicited),
        .waits_for_receives = !tcp,
        .acknowledged = !tcp,
        .initiator_sends_first = tcp,
        .atomics = device.atomic_cap != IBV_ATOMIC_NONE,
        .completion_vectors = size_of(std::max(context.num_comp_vectors, 1)),
    };
    if (driver.has(small_windows))
        can.max_window = std::min<std::uint64_t>(can.max_window, two_gib);
    return {driver, device, can, own_inline};
}

} // namespace ndcm::ndi::rdmacm
