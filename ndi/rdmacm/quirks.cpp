#include <ndi/rdmacm/quirks.hpp>

#include <algorithm>
#include <array>

namespace ndcm::ndi::rdmacm {
namespace {

constexpr std::string_view any = "any";
constexpr std::string_view unknown = "unknown";
constexpr std::string_view infiniband = "InfiniBand";
constexpr std::string_view iwarp = "iWARP";

/// What a driver's query_device() puts into vendor_id and vendor_part_id.
struct Identity {
    std::string_view driver;
    std::uint32_t vendor;
    std::uint32_t first_part = 0;
    std::uint32_t last_part = UINT32_MAX;
};

/// The first that matches holds.
constexpr auto identities = std::to_array<Identity>({
    {"bnxt_re", 0x14e4},
    {"cxgb4", 0x1425},
    {"erdma", 0x1ded},
    {"hfi1", 0x1175, 0x24f0, 0x24f1},
    {"hns", 0x19e5},
    {"irdma", 0x8086},
    {"mana", 0x1414},
    {"mana", 0}, // In Linux 6.12 it alone leaves the vendor out.
    {"mlx4", 0x02c9, 0x1002, 0x1010},
    {"mlx5", 0x02c9, 0x1011, 0x10ff},
    {"mlx5", 0x02c9, 0x2101, 0x2101},
    {"mlx5", 0x02c9, 0xa2d0, 0xa2ff}, // BlueField
    {"qib", 0x1175},
    {"rxe", 0xff'ffff},
    {"siw", 0x62'6d74},
    {"vmw_pvrdma", 0x15ad},
});

struct Row {
    std::string_view driver;
    std::string_view transport;
    Quirk quirk;
};

using enum Quirk;

/// Beside each row is its source: in Linux 6.12's drivers/infiniband, or after "rdma-core" in that.
// clang-format off
constexpr auto rows = std::to_array<Row>({
    {any, iwarp, moves_qp_itself},                 // core/iwcm.c, iwcm_init_qp_rts_attr()
    {any, iwarp, runs_over_tcp},                   // RFC 5044
    {any, iwarp, connect_blocks},                  // core/iwcm.c, destroy_cm_id()
    {any, iwarp, empty_request_needs_key},         // hw/irdma/hw.c, IRDMA_AE_STAG_ZERO_INVALID
    {any, infiniband, route_blocks},               // rdma-core librdmacm/acm.c, ucma_ib_resolve()

    {"bnxt_re", any, unsafe_resize},               // rdma-core providers/bnxt_re/verbs.c, bnxt_re_resize_cq()
    {"bnxt_re", any, empty_receive_needs_element}, // the same file, bnxt_re_build_srqe()

    {"cxgb4", iwarp, swaps_settled_depths},        // hw/cxgb4/cm.c, established_upcall()
    {"cxgb4", iwarp, reset_means_closed_port},     // hw/cxgb4/cm.c, status2errno()
    {"cxgb4", iwarp, read_needs_remote_write},     // core/rw.c, and RFC 5040

    {"erdma", iwarp, exchanges_no_depths},         // hw/erdma/erdma_cm.c, erdma_cm_upcall()
    {"erdma", iwarp, reset_may_be_closed_port},    // hw/erdma/erdma_cm.c, erdma_proc_mpareply()
    {"erdma", iwarp, swaps_queried_depths},        // hw/erdma/erdma_verbs.c, erdma_query_qp()
    {"erdma", iwarp, read_needs_remote_write},     // core/rw.c, and RFC 5040

    {"irdma", any, doubles_completions},           // rdma-core providers/irdma/uverbs.c, get_cq_size()
    {"irdma", any, flush_ends_poll},               // rdma-core providers/irdma/uk.c, irdma_uk_cq_poll_cmpl()
    {"irdma", iwarp, lengthens_private_data},      // hw/irdma/cm.c, irdma_parse_mpa()
    {"irdma", iwarp, listener_owns_requests},      // hw/irdma/cm.c, irdma_dec_refcnt_listen()
    {"irdma", iwarp, hides_peer_depths},           // hw/irdma/cm.c, irdma_send_cm_event()
    {"irdma", iwarp, reset_means_closed_port},     // hw/irdma/cm.c, irdma_event_connect_error()
    {"irdma", iwarp, read_needs_remote_write},     // core/rw.c, and RFC 5040

    {"mana", any, ignores_inline},                 // rdma-core providers/mana/wr.c

    {"mlx5", any, small_windows},                  // rdma-core providers/mlx5/qp.c, set_bind_wr()

    {"rxe", any, software_queues},                 // sw/rxe/rxe_queue.c, rxe_queue_init()
    {"rxe", any, overstates_region_size},          // sw/rxe/rxe_param.h, and seen
    {"rxe", any, retries_for_ever},                // sw/rxe/rxe_comp.c, rxe_completer()
    {"rxe", any, stale_port_state},                // sw/rxe/rxe_verbs.c, rxe_query_port()
    {"rxe", any, ignores_window_bounds},           // sw/rxe/rxe_resp.c, check_rkey()
    {"rxe", any, fails_without_notice},            // sw/rxe/rxe_cq.c, rxe_cq_post()
    {"rxe", any, bad_key_shows_as_flush},          // sw/rxe/rxe_mr.c, copy_data()
    {"rxe", any, refuses_without_event},           // sw/rxe/rxe_resp.c, rxe_receiver()
    {"rxe", any, stops_qps_with_port},             // sw/rxe/rxe_net.c, and seen
    {"rxe", any, keeps_taken_receive},             // sw/rxe/rxe_resp.c, flush_recv_queue()

    {"siw", any, software_queues},                 // sw/siw/siw_verbs.c, siw_create_qp()
    {"siw", any, swaps_queried_depths},            // sw/siw/siw_verbs.c, siw_query_qp()
    {"siw", any, refuses_one_offset},              // rdma-core providers/siw/siw.c, SIW_INVAL_UOBJ_KEY
    {"siw", any, empty_request_needs_element},     // rdma-core providers/siw/siw.c, push_send_wqe()
    {"siw", any, empty_receive_needs_element},     // the same file, push_recv_wqe()
    {"siw", any, ignores_iova},                    // sw/siw/siw_verbs.c, siw_reg_user_mr()
    {"siw", any, ignores_solicited},               // sw/siw/siw_qp.c, siw_rqe_complete()
    {"siw", any, bad_key_shows_as_general_error},  // sw/siw/siw_qp_tx.c, siw_qp_sq_process()
    {"siw", any, blames_peer_for_unanswered_read}, // the same

    // With these ndcm claims less, and still works on a driver that does not need them. The rows
    // for lost depths would claim more, so the depths in events are believed.
    {unknown, any, ignores_inline},
    {unknown, any, doubles_completions},
    {unknown, any, small_windows},
    {unknown, iwarp, listener_owns_requests},
    {unknown, iwarp, lengthens_private_data},
    {unknown, iwarp, reset_may_be_closed_port},
    {unknown, iwarp, read_needs_remote_write},
});
// clang-format on

std::string_view name_of(const ibv_device_attr& attributes)
{
    const auto* found = std::ranges::find_if(identities, [&](const Identity& known) {
        return known.vendor == attributes.vendor_id &&
               known.first_part <= attributes.vendor_part_id &&
               attributes.vendor_part_id <= known.last_part;
    });
    return found != identities.end() ? found->driver : unknown;
}

} // namespace

std::string_view transport_of(const ibv_device& device, const ibv_port_attr& port)
{
    if (device.transport_type == IBV_TRANSPORT_IWARP) return iwarp;
    return port.link_layer == IBV_LINK_LAYER_ETHERNET ? "RoCE" : infiniband;
}

Driver::Driver(const ibv_device& device, const ibv_device_attr& attributes,
               std::span<const ibv_port_attr> ports)
    : name_{name_of(attributes)}
{
    for (const ibv_port_attr& port : ports) {
        for (const Row& row : rows) {
            if ((row.driver == any || row.driver == name_) &&
                (row.transport == any || row.transport == transport_of(device, port)))
                quirks_ |= bit(row.quirk);
        }
    }
}

} // namespace ndcm::ndi::rdmacm
