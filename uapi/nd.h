/* The calls of Microsoft's ndioctl.h, with its codes and layouts. docs/ioctl.md has the rules.
 *
 * Every input begins with NDCM_ND_VERSION. Reserved fields, padding and bytes after the structure
 * are ignored. Beside each code: its input -> its output, where "handle" is a ndcm_nd_handle going
 * in and a uint64_t coming out, and other names lack their "struct ndcm_nd_". */
#ifndef NDCM_UAPI_ND_H
#define NDCM_UAPI_ND_H

#include "types.h"

#define NDCM_ND_VERSION 1
#define NDCM_ND_INFO_VERSION 0x20000

#define NDCM_ND_PROVIDER_INIT 0x00120000U               /**< handle, 0 */
#define NDCM_ND_PROVIDER_BIND_FILE 0x00120004U          /**< handle of a fresh file */
#define NDCM_ND_PROVIDER_QUERY_ADDRESS_LIST 0x00120008U /**< handle, 0 -> ndcm_sockaddr[] */
#define NDCM_ND_PROVIDER_RESOLVE_ADDRESS 0x0012000CU    /**< resolve_address -> uint64_t id */

#define NDCM_ND_ADAPTER_OPEN 0x00120100U               /**< open_adapter -> descriptor */
#define NDCM_ND_ADAPTER_CLOSE 0x00120104U              /**< handle */
#define NDCM_ND_ADAPTER_QUERY 0x00120108U              /**< adapter_query -> adapter_info */
#define NDCM_ND_ADAPTER_QUERY_ADDRESS_LIST 0x0012010CU /**< handle -> ndcm_sockaddr[] */

#define NDCM_ND_PD_CREATE 0x00120200U /**< handle of the adapter -> handle */
#define NDCM_ND_PD_FREE 0x00120204U   /**< handle */

#define NDCM_ND_CQ_CREATE 0x00120300U       /**< create_cq -> descriptor */
#define NDCM_ND_CQ_FREE 0x00120304U         /**< handle */
#define NDCM_ND_CQ_CANCEL_IO 0x00120308U    /**< handle */
#define NDCM_ND_CQ_GET_AFFINITY 0x0012030CU /**< handle -> affinity */
#define NDCM_ND_CQ_MODIFY 0x00120310U       /**< cq_modify -> descriptor */
#define NDCM_ND_CQ_NOTIFY 0x00120314U       /**< cq_notify; pends */

#define NDCM_ND_MR_CREATE 0x00120400U     /**< handle of the PD -> handle */
#define NDCM_ND_MR_FREE 0x00120404U       /**< handle */
#define NDCM_ND_MR_CANCEL_IO 0x00120408U  /**< handle */
#define NDCM_ND_MR_REGISTER 0x0012040CU   /**< mr_register -> mr_tokens; pends */
#define NDCM_ND_MR_DEREGISTER 0x00120410U /**< handle; pends */

#define NDCM_ND_MW_CREATE 0x00120500U /**< handle of the PD -> handle */
#define NDCM_ND_MW_FREE 0x00120504U   /**< handle */

#define NDCM_ND_SRQ_CREATE 0x00120600U       /**< create_srq -> descriptor */
#define NDCM_ND_SRQ_FREE 0x00120604U         /**< handle */
#define NDCM_ND_SRQ_CANCEL_IO 0x00120608U    /**< handle */
#define NDCM_ND_SRQ_GET_AFFINITY 0x0012060CU /**< handle -> affinity */
#define NDCM_ND_SRQ_MODIFY 0x00120610U       /**< srq_modify -> descriptor */
#define NDCM_ND_SRQ_NOTIFY 0x00120614U       /**< handle; pends */

#define NDCM_ND_CONNECTOR_CREATE 0x00120700U            /**< handle of the adapter -> handle */
#define NDCM_ND_CONNECTOR_FREE 0x00120704U              /**< handle */
#define NDCM_ND_CONNECTOR_CANCEL_IO 0x00120708U         /**< handle */
#define NDCM_ND_CONNECTOR_BIND 0x0012070CU              /**< bind */
#define NDCM_ND_CONNECTOR_CONNECT 0x00120710U           /**< connect; pends */
#define NDCM_ND_CONNECTOR_COMPLETE_CONNECT 0x00120714U  /**< handle -> QP state; pends */
#define NDCM_ND_CONNECTOR_ACCEPT 0x00120718U            /**< accept -> QP state; pends */
#define NDCM_ND_CONNECTOR_REJECT 0x0012071CU            /**< reject */
#define NDCM_ND_CONNECTOR_GET_READ_LIMITS 0x00120720U   /**< handle -> read_limits */
#define NDCM_ND_CONNECTOR_GET_PRIVATE_DATA 0x00120724U  /**< handle -> bytes */
#define NDCM_ND_CONNECTOR_GET_PEER_ADDRESS 0x00120728U  /**< handle -> ndcm_sockaddr */
#define NDCM_ND_CONNECTOR_GET_ADDRESS 0x0012072CU       /**< handle -> ndcm_sockaddr */
#define NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT 0x00120730U /**< handle; pends */
#define NDCM_ND_CONNECTOR_DISCONNECT 0x00120734U        /**< handle -> QP state; pends */

#define NDCM_ND_LISTENER_CREATE 0x00120800U                 /**< handle of the adapter -> handle */
#define NDCM_ND_LISTENER_FREE 0x00120804U                   /**< handle */
#define NDCM_ND_LISTENER_CANCEL_IO 0x00120808U              /**< handle */
#define NDCM_ND_LISTENER_BIND 0x0012080CU                   /**< bind */
#define NDCM_ND_LISTENER_LISTEN 0x00120810U                 /**< listen */
#define NDCM_ND_LISTENER_GET_ADDRESS 0x00120814U            /**< handle -> ndcm_sockaddr */
#define NDCM_ND_LISTENER_GET_CONNECTION_REQUEST 0x00120818U /**< get_request; pends */

#define NDCM_ND_QP_CREATE 0x00120900U          /**< create_qp -> descriptor */
#define NDCM_ND_QP_CREATE_WITH_SRQ 0x00120904U /**< create_qp_with_srq -> descriptor */
#define NDCM_ND_QP_FREE 0x00120908U            /**< handle */
#define NDCM_ND_QP_FLUSH 0x0012090CU           /**< handle -> QP state */

/* For kernel callers only, and so refused with NDCM_STATUS_INVALID_DEVICE_REQUEST. */
#define NDCM_ND_KERNEL_MR_REGISTER 0x00120414U
#define NDCM_ND_PARTITION_RESOLVE_ADAPTER_ID 0x00120A00U
#define NDCM_ND_PARTITION_CREATE 0x00120A04U
#define NDCM_ND_PARTITION_FREE 0x00120A08U
#define NDCM_ND_PARTITION_BIND 0x00120A0CU
#define NDCM_ND_PARTITION_UNBIND 0x00120A10U
#define NDCM_ND_PARTITION_BIND_LUID 0x00120A14U

/* The flags of a region. */
#define NDCM_ND_MR_LOCAL_WRITE 0x1U
#define NDCM_ND_MR_REMOTE_READ 0x2U
#define NDCM_ND_MR_REMOTE_WRITE 0x5U            /**< Includes local write. */
#define NDCM_ND_MR_READ_SINK 0x8U               /**< Reads may fill it. Only iWARP insists. */
#define NDCM_ND_MR_DO_NOT_SECURE_VM 0x80000000U /**< Ignored. */

/* The flags of an adapter. */
#define NDCM_ND_ADAPTER_IN_ORDER_DMA 0x1U
#define NDCM_ND_ADAPTER_CQ_RESIZE 0x100U
#define NDCM_ND_ADAPTER_LOOPBACK 0x10000U

/** ND_HANDLE: the input of a call that only names an object. */
struct ndcm_nd_handle {
    uint32_t version;
    uint32_t reserved;
    ndcm_u64 handle;
};

/** ND_RESOURCE_DESCRIPTOR. There are no mappings. */
struct ndcm_nd_descriptor {
    ndcm_u64 handle; /**< 0 after a modify. */
    uint32_t mapping_count;
    uint32_t mappings_offset;
};

/** GROUP_AFFINITY. Ignored in input. */
struct ndcm_nd_affinity {
    ndcm_u64 mask;
    uint16_t group;
    uint16_t reserved[3];
};

/** ND_RESOLVE_ADDRESS. */
struct ndcm_nd_resolve_address {
    uint32_t version;
    uint32_t reserved;
    struct ndcm_sockaddr address; /**< Local. Its port is ignored. */
};

/** ND_OPEN_ADAPTER. */
struct ndcm_nd_open_adapter {
    uint32_t version;
    uint32_t reserved;
    uint32_t mapping_count; /**< Must be 0. */
    uint32_t mappings_offset;
    ndcm_u64 adapter_id;
};

/** ND_ADAPTER_QUERY. */
struct ndcm_nd_adapter_query {
    uint32_t version;
    uint32_t info_version; /**< NDCM_ND_INFO_VERSION. */
    ndcm_u64 adapter;
};

/** ND2_ADAPTER_INFO, in its 64-bit form for every caller. */
struct ndcm_nd_adapter_info {
    uint32_t info_version;
    uint16_t vendor_id; /**< 0. */
    uint16_t device_id; /**< 0. */
    ndcm_u64 adapter_id;
    ndcm_u64 max_registration_size;
    ndcm_u64 max_window_size; /**< 0 if there are no windows. */
    uint32_t max_initiator_sge;
    uint32_t max_receive_sge;
    uint32_t max_read_sge;
    uint32_t max_transfer_length;
    uint32_t max_inline_data_size;
    uint32_t max_inbound_read_limit;  /**< resp_res. */
    uint32_t max_outbound_read_limit; /**< init_depth. */
    uint32_t max_receive_queue_depth;
    uint32_t max_initiator_queue_depth;
    uint32_t max_shared_receive_queue_depth; /**< 0 if there are none. */
    uint32_t max_completion_queue_depth;
    uint32_t inline_request_threshold; /**< A hint. */
    uint32_t large_request_threshold;  /**< A hint. */
    uint32_t max_caller_data;          /**< With a connect. */
    uint32_t max_callee_data;          /**< With an accept or a reject. */
    uint32_t flags;                    /**< NDCM_ND_ADAPTER_*. */
};

/** ND_CREATE_CQ. */
struct ndcm_nd_create_cq {
    uint32_t version;
    uint32_t depth;
    uint32_t mapping_count; /**< Must be 0. */
    uint32_t mappings_offset;
    ndcm_u64 adapter;
    struct ndcm_nd_affinity affinity;
};

/** ND_CQ_MODIFY. */
struct ndcm_nd_cq_modify {
    uint32_t version;
    uint32_t depth;
    uint32_t mapping_count; /**< Must be 0. */
    uint32_t mappings_offset;
    ndcm_u64 cq;
};

/** ND_CQ_NOTIFY. It also arms the queue. */
struct ndcm_nd_cq_notify {
    uint32_t version;
    uint32_t type; /**< NDCM_NOTIFY_*. */
    ndcm_u64 cq;
};

/** ND_CREATE_SRQ. */
struct ndcm_nd_create_srq {
    uint32_t version;
    uint32_t depth;
    uint32_t mapping_count; /**< Must be 0. */
    uint32_t mappings_offset;
    uint32_t max_sge;
    uint32_t notify_threshold; /**< A notify ends when fewer receives are left. */
    ndcm_u64 pd;
    struct ndcm_nd_affinity affinity;
};

/** ND_SRQ_MODIFY. 0 keeps a setting. */
struct ndcm_nd_srq_modify {
    uint32_t version;
    uint32_t depth;
    uint32_t mapping_count; /**< Must be 0. */
    uint32_t mappings_offset;
    uint32_t notify_threshold;
    uint32_t reserved;
    ndcm_u64 srq;
};

/** ND_CREATE_QP_HDR. */
struct ndcm_nd_qp_header {
    uint32_t version;
    uint32_t max_inline_data;
    uint32_t mapping_count; /**< Must be 0. */
    uint32_t mappings_offset;
    uint32_t initiator_depth;
    uint32_t max_initiator_sge;
    ndcm_u64 receive_cq;
    ndcm_u64 initiator_cq;
    ndcm_u64 pd;
};

/** ND_CREATE_QP. */
struct ndcm_nd_create_qp {
    struct ndcm_nd_qp_header header;
    uint32_t receive_depth;
    uint32_t max_receive_sge;
};

/** ND_CREATE_QP_WITH_SRQ. */
struct ndcm_nd_create_qp_with_srq {
    struct ndcm_nd_qp_header header;
    ndcm_u64 srq;
};

/** ND_MR_REGISTER, with its header's fields. */
struct ndcm_nd_mr_register {
    uint32_t version;
    uint32_t flags; /**< NDCM_ND_MR_*. */
    ndcm_u64 length;
    ndcm_u64 target_address; /**< The peer's name for the first byte; usually `address`. */
    ndcm_u64 mr;
    ndcm_u64 address;
};

/** The optional output of a registration, as WinOFED has it. */
struct ndcm_nd_mr_tokens {
    uint32_t local;
    uint32_t remote; /**< The verbs rkey, in network order. */
};

/** ND_BIND. */
struct ndcm_nd_bind {
    uint32_t version;
    uint32_t reserved;
    ndcm_u64 handle;
    struct ndcm_sockaddr address; /**< The adapter's or the wildcard. Port 0 picks one. */
    uint8_t pad0[4];
};

/** ND_READ_LIMITS, always in the caller's view. */
struct ndcm_nd_read_limits {
    uint32_t inbound;  /**< resp_res: how many of the peer's reads I serve at once. */
    uint32_t outbound; /**< init_depth: how many of mine may be in flight. */
};

/** ND_CONNECT, with up to 56 bytes of private data. */
struct ndcm_nd_connect {
    uint32_t version;
    uint32_t reserved;
    struct ndcm_nd_read_limits read_limits; /**< A wish. */
    uint32_t private_data_length;
    uint32_t private_data_offset; /**< From the start of the input; past this structure. */
    ndcm_u64 connector;
    ndcm_u64 qp;
    struct ndcm_sockaddr destination;
    uint8_t destination_hardware_address[34]; /**< Ignored. */
    uint8_t pad0[2];
};

/** ND_ACCEPT, with up to 148 bytes of private data. */
struct ndcm_nd_accept {
    uint32_t version;
    uint32_t reserved;
    struct ndcm_nd_read_limits read_limits; /**< A wish. */
    uint32_t private_data_length;
    uint32_t private_data_offset; /**< From the start of the input; past this structure. */
    ndcm_u64 connector;
    ndcm_u64 qp;
};

/** ND_REJECT, with up to 148 bytes of private data. */
struct ndcm_nd_reject {
    uint32_t version;
    uint32_t reserved;
    uint32_t private_data_length;
    uint32_t private_data_offset; /**< From the start of the input; past this structure. */
    ndcm_u64 connector;
};

/** ND_LISTEN. */
struct ndcm_nd_listen {
    uint32_t version;
    uint32_t backlog; /**< Ignored: no request is refused for want of room. */
    ndcm_u64 listener;
};

/** ND_GET_CONNECTION_REQUEST. */
struct ndcm_nd_get_request {
    uint32_t version;
    uint32_t reserved;
    ndcm_u64 listener;
    ndcm_u64 connector; /**< A fresh one, which gets the request. */
};

#include "layout/nd.h"

#endif
