// The drivers' facts. K is Linux 6.12's drivers/infiniband, and R is rdma-core's providers.
// A number marked "firmware" is not in the source, and neither is any firmware version or the
// choice of part: those are plausible values.
#include "drivers.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace model {
namespace {

constexpr unsigned type_2_windows = IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B;

constexpr Driver mlx5{
    .name = "mlx5",
    .vendor = 0x02c9, // Firmware: K mlx5/main.c mlx5_query_vendor_id() does not use the PCI id.
    .part = 0x1017,
    .firmware = "16.35.3006",
    // K mlx5/main.c mlx5_ib_query_device() and mlx5_ib_calc_max_qp_wr(), from the firmware's sizes.
    .limits = {.qp_wr = 8192,
               .send_sge = 30,
               .recv_sge = 32,
               .read_sge = 30,
               .cqe = 4'194'303,
               .srq_wr = 32'767,
               .srq_sge = 31,
               .resp_res = 16,
               .init_depth = 16,
               .message = 1U << 30U},
    // R mlx5/verbs.c mlx5_calc_sq_size(); R mlx5/qp.c set_data_inl_seg().
    .inlined = {.grant = Grant::rest_of_wqe, .most = 828, .post_error = ENOMEM},
    .window_flags = type_2_windows, // mlx5_ib_query_device()
    .allocates_windows = true,
    .implicit_paging = true, // K mlx5/odp.c
    .resizes_cq = true,
    .srq_resize_error = EINVAL,           // K mlx5/srq.c mlx5_ib_modify_srq()
    .purge = Purge::on_reset_and_destroy, // R mlx5/verbs.c, the calls of mlx5_cq_clean()
};

constexpr Driver hfi1{
    .name = "hfi1",
    .transport = Transport::omni_path,
    // K hfi1/verbs.c hfi1_fill_device_attr(), with the module's default parameters.
    .vendor = 0x1175,
    .part = 0x24f0,
    .firmware = "1.27.0",
    .limits = {.qp_wr = 0x3fff,
               .send_sge = 0x60,
               .recv_sge = 0x60,
               .read_sge = 0x60,
               .cqe = 0x2f'ffff,
               .srq_wr = 0x1'ffff,
               .srq_sge = 128,
               .resp_res = 16,
               .init_depth = 255},
    // K rdmavt/qp.c rvt_create_qp(). Nothing there looks at the flag.
    .inlined = {.grant = Grant::none, .refuses_more = false, .flag = InlineFlag::ignored},
    .resizes_cq = true,           // R hfi1verbs/hfiverbs.c hfi1_ctx_common_ops
    .last_wqe = LastWqe::at_once, // K rdmavt/qp.c rvt_error_qp()
    .checks_keys_at_post = true,  // K rdmavt/qp.c rvt_post_one_wr()
};

constexpr Driver hns{
    .name = "hns",
    .vendor = 0x19e5, // K hns/hns_roce_main.c hns_roce_query_device(). The limits are firmware.
    .part = 0xa222,
    .firmware = "1.8.0",
    .limits = {.qp_wr = 32'768,
               .send_sge = 32,
               .recv_sge = 16,
               .read_sge = 32,
               .cqe = 4'194'304,
               .srq_wr = 32'767,
               .srq_sge = 15,
               .resp_res = 128,
               .init_depth = 128},
    // R hns/hns_roce_u_verbs.c get_max_inline_data(); R hns/hns_roce_u_hw_v2.c
    // check_inl_data_len(). The most is firmware, and 32 is what fits in the WQE itself.
    .inlined = {.grant = Grant::power_of_two, .most = 32, .refuses_more = false},
    // R hns/hns_roce_u.c hns_common_ops has no resize_cq and no alloc_mw.
    .srq_resize_error = EOPNOTSUPP,       // K hns/hns_roce_hw_v2.c hns_roce_v2_modify_srq()
    .purge = Purge::on_reset_and_destroy, // R hns/hns_roce_u_hw_v2.c hns_roce_v2_cq_clean()
};

constexpr Driver bnxt_re{
    .name = "bnxt_re",
    .vendor = 0x14e4, // K bnxt_re/ib_verbs.c bnxt_re_query_device()
    .part = 0x1750,
    .firmware = "227.0.134.0",
    // K bnxt_re/qplib_sp.c, with WQEs of a fixed size. The sizes of the queues are firmware.
    .limits = {.qp_wr = 65'534,
               .send_sge = 6,
               .recv_sge = 6,
               .read_sge = 6,
               .cqe = 1'048'575,
               .srq_wr = 65'534,
               .srq_sge = 6,
               .resp_res = 126,
               .init_depth = 126},
    // R bnxt_re/verbs.c bnxt_re_get_sq_slots() and bnxt_re_required_slots().
    .inlined = {.most = 96},
    // bnxt_re_query_device() has the flags, but R bnxt_re/main.c bnxt_re_cntx_ops has no alloc_mw.
    .window_flags = type_2_windows,
    .resizes_cq = true,
    .srq_resize_error = EINVAL,           // K bnxt_re/ib_verbs.c bnxt_re_modify_srq()
    .purge = Purge::on_reset_and_destroy, // R bnxt_re/verbs.c bnxt_re_cleanup_cq()
};

constexpr Driver mana{
    .name = "mana",
    // K mana/main.c mana_ib_query_device() sets no vendor, part or SRQ, and takes max_cqe from
    // max_qp_wr. mana_ib_query_port() sets no max_msg_sz. The other limits are firmware.
    .firmware = "0.0.0",
    .limits = {.qp_wr = 16'384,
               .send_sge = 30,
               .recv_sge = 15,
               .read_sge = 15,
               .cqe = 16'384,
               .resp_res = 16,
               .init_depth = 16,
               .message = 0},
    // R mana/qp.c and R mana/wr.c look at neither the size nor the flag.
    .inlined = {.refuses_more = false, .flag = InlineFlag::ignored},
    .queries_qp = false,          // R mana/mana.c mana_ctx_ops, which has no resize_cq either
    .checks_state_at_post = true, // R mana/wr.c mana_ib_post_send() and mana_ib_post_recv()
    .invalidates = false,         // R mana/wr.c is_opcode_supported()
    .has_atomics = false,         // mana_ib_query_device()
    // K mana/mr.c VALID_MR_FLAGS
    .region_flags = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
                    IBV_ACCESS_OPTIONAL_RANGE,
};

constexpr Driver cxgb4{
    .name = "cxgb4",
    .transport = Transport::iwarp,
    // K cxgb4/provider.c c4iw_query_device(), with the sizes in device.c and t4.h.
    .vendor = 0x1425,
    .part = 0x6407,
    .firmware = "1.27.5",
    .limits = {.qp_wr = 8190,
               .send_sge = 17,
               .recv_sge = 4,
               .read_sge = 1,
               .cqe = 65'518,
               .srq_wr = 8190,
               .srq_sge = 4,
               .resp_res = 32,
               .init_depth = 32,
               .message = ~0U},
    // K cxgb4/qp.c c4iw_create_qp(); R cxgb4/qp.c build_immd().
    .inlined = {.grant = Grant::most, .most = 280, .post_error = -EMSGSIZE},
    .window_flags = IBV_DEVICE_MEM_WINDOW, // R cxgb4/dev.c has no alloc_mw and no resize_cq.
    .srq_resize_error = EINVAL,            // K cxgb4/qp.c c4iw_modify_srq()
    .depths = Depths::cxgb4,
    .closed_port = ECONNRESET, // K cxgb4/cm.c status2errno()
    .rejected = ECONNREFUSED,  // K cxgb4/cm.c process_mpa_reply()
};

constexpr Driver irdma{
    .name = "irdma",
    .transport = Transport::iwarp,
    // K irdma/verbs.c irdma_query_device(), with the sizes in user.h, defs.h and icrdma_hw.h.
    .vendor = 0x8086,
    .part = 0x1592,
    .firmware = "1.72",
    .limits = {.qp_wr = 4063,
               .send_sge = 13,
               .recv_sge = 13,
               .read_sge = 13,
               .cqe = 1'048'574,
               .resp_res = 127,
               .init_depth = 255,
               .message = 0x7fff'ffff},
    .inlined = {.most = 101}, // K irdma/verbs.c irdma_validate_qp_attrs(); R irdma/uk.c
    .window_flags = IBV_DEVICE_MEM_WINDOW, // It has windows, but siw has none.
    .resizes_cq = true,
    .doubles_cq = true,         // R irdma/uverbs.c get_cq_size()
    .purge = Purge::on_destroy, // R irdma/uverbs.c irdma_clean_cqes()
    .depths = Depths::irdma,
    .lengthens_private_data = true, // K irdma/cm.c irdma_parse_mpa() counts MPA 2's 4 bytes in.
    .listener_owns_requests = true, // K irdma/cm.c irdma_dec_refcnt_listen()
    .closed_port = ECONNRESET,      // K irdma/cm.c irdma_event_connect_error()
    .rejected = ECONNREFUSED,       // K irdma/cm.c irdma_cm_event_handler()
};

constexpr Driver erdma{
    .name = "erdma",
    .transport = Transport::iwarp,
    // K erdma/erdma_verbs.c erdma_query_device(), with the sizes in erdma_verbs.h. The CQ's is
    // firmware.
    .vendor = 0x1ded,
    .part = 0x107f,
    .firmware = "0.2.0",
    .limits = {.qp_wr = 8192,
               .send_sge = 6,
               .recv_sge = 1,
               .read_sge = 1,
               .cqe = 1'048'576,
               .resp_res = 128,
               .init_depth = 128,
               .message = ~0U},
    .inlined = {.most = 96},     // K erdma/erdma_verbs.c erdma_qp_validate_cap()
    .needs_receive_queue = true, // The same
    .reads_first_sge = true,     // R erdma/erdma_verbs.c, the case IBV_WR_RDMA_READ
    .depths = Depths::erdma,
    .closed_port = ECONNRESET, // K erdma/erdma_cm.c, the case ERDMA_CM_WORK_PEER_CLOSE
    .rejected = ECONNRESET,    // K erdma/erdma_cm.c erdma_proc_mpareply()
};

// K efa/efa_verbs.c efa_get_port_immutable() claims no protocol, so K core/cma.c cma_supported()
// passes it over. efa_qp_validate_attr() refuses RC. The limits are firmware.
constexpr Driver efa{
    .name = "efa",
    .transport = Transport::efa,
    .vendor = 0x1d0f,
    .part = 0xefa0,
    .firmware = "0.0.0.0",
    .limits = {.qp_wr = 4096,
               .send_sge = 2,
               .recv_sge = 3,
               .read_sge = 1,
               .cqe = 32'768,
               .message = 8928},
};

constexpr std::array drivers{mlx5, hfi1, hns, bnxt_re, mana, cxgb4, irdma, erdma, efa};

Driver chosen()
{
    const char* name = std::getenv("NDCM_TEST_MODEL");
    const auto* found = std::ranges::find(drivers, name != nullptr ? name : "", &Driver::name);
    if (found == drivers.end()) {
        std::string why = "NDCM_TEST_MODEL must be one of";
        for (const Driver& known : drivers) why.append(" ").append(known.name);
        give_up(why);
    }

    Driver result = *found;
    if (const char* vendor = std::getenv("NDCM_TEST_MODEL_VENDOR")) {
        char* end = nullptr;
        result.vendor = static_cast<std::uint32_t>(std::strtoul(vendor, &end, 16));
        if (end == vendor || *end != '\0') give_up("NDCM_TEST_MODEL_VENDOR must be in hexadecimal");
    }
    return result;
}

} // namespace

const Driver& driver()
{
    static const Driver one = chosen();
    return one;
}

void give_up(std::string_view why)
{
    std::fprintf(stderr, "driver model: %.*s\n", static_cast<int>(why.size()), why.data());
    std::_Exit(125);
}

} // namespace model
