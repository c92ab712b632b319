// The calls for what the device does not have. Each must be defined all the same, since the real
// one would take our objects for its own and crash.
//
// This file includes no header of rdma-core's, so that it serves every release, and no call here
// names the arguments that it ignores. In C's calling conventions the caller cleans them up.
#include <compat/verbs/call.hpp>

using ndcm::compat::verbs::not_supported;

// NOLINTBEGIN(bugprone-macro-parentheses): these are definitions.
#define NDCM_GIVES_ERRNO(call)                                                                     \
    extern "C" int call()                                                                          \
    {                                                                                              \
        return not_supported();                                                                    \
    }
#define NDCM_GIVES_MINUS_ONE(call)                                                                 \
    extern "C" int call()                                                                          \
    {                                                                                              \
        return not_supported(), -1;                                                                \
    }
#define NDCM_GIVES_NULL(call)                                                                      \
    extern "C" void* call()                                                                        \
    {                                                                                              \
        return not_supported(), nullptr;                                                           \
    }
#define NDCM_GIVES_NOTHING(call)                                                                   \
    extern "C" void call()                                                                         \
    {                                                                                              \
        not_supported();                                                                           \
    }
// NOLINTEND(bugprone-macro-parentheses)

// Unreliable datagrams and multicast
NDCM_GIVES_NULL(ibv_create_ah)
NDCM_GIVES_NULL(ibv_create_ah_from_wc)
NDCM_GIVES_MINUS_ONE(ibv_init_ah_from_wc)
NDCM_GIVES_ERRNO(ibv_destroy_ah)
NDCM_GIVES_ERRNO(ibv_attach_mcast)
NDCM_GIVES_ERRNO(ibv_detach_mcast)
NDCM_GIVES_ERRNO(ibv_resolve_eth_l2_from_gid)

// Objects of another process
NDCM_GIVES_NULL(ibv_import_device)
NDCM_GIVES_NULL(ibv_import_pd)
NDCM_GIVES_NULL(ibv_import_mr)
NDCM_GIVES_NULL(ibv_import_dm)
NDCM_GIVES_NOTHING(ibv_unimport_pd)
NDCM_GIVES_NOTHING(ibv_unimport_mr)
NDCM_GIVES_NOTHING(ibv_unimport_dm)

// Memory of another device
NDCM_GIVES_NULL(ibv_reg_dmabuf_mr)
NDCM_GIVES_NULL(ibv_reg_mr_ex)
NDCM_GIVES_MINUS_ONE(ibv_dm_export_dmabuf_fd)
NDCM_GIVES_MINUS_ONE(ibv_export_buf_dmabuf_fd)
NDCM_GIVES_NULL(ibv_alloc_dmah)
NDCM_GIVES_ERRNO(ibv_dealloc_dmah)

// Completion counters
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): rdma-core's name.
NDCM_GIVES_ERRNO(_ibv_query_comp_cntr_caps)
NDCM_GIVES_NULL(ibv_create_comp_cntr)
NDCM_GIVES_ERRNO(ibv_destroy_comp_cntr)
NDCM_GIVES_ERRNO(ibv_set_comp_cntr)
NDCM_GIVES_ERRNO(ibv_set_err_comp_cntr)
NDCM_GIVES_ERRNO(ibv_inc_comp_cntr)
NDCM_GIVES_ERRNO(ibv_inc_err_comp_cntr)
NDCM_GIVES_ERRNO(ibv_read_comp_cntr)
NDCM_GIVES_ERRNO(ibv_read_err_comp_cntr)
NDCM_GIVES_ERRNO(ibv_qp_attach_comp_cntr)

// Vendors' options, and the speed of a link
NDCM_GIVES_ERRNO(ibv_query_ece)
NDCM_GIVES_ERRNO(ibv_set_ece)
NDCM_GIVES_ERRNO(ibv_query_port_speed)

// What librdmacm has beyond reliable connections
NDCM_GIVES_MINUS_ONE(rdma_join_multicast)
NDCM_GIVES_MINUS_ONE(rdma_join_multicast_ex)
NDCM_GIVES_MINUS_ONE(rdma_leave_multicast)
NDCM_GIVES_MINUS_ONE(rdma_query_addrinfo)
NDCM_GIVES_MINUS_ONE(rdma_resolve_addrinfo)
NDCM_GIVES_MINUS_ONE(rdma_write_cm_event)
NDCM_GIVES_MINUS_ONE(rsocket)
