/* IBAL's NDI calls, in versions 6, 7 and 13. docs/ioctl.md has the rules, and says which layouts
 * are established and which, like most of 6 and 7, are reconstructed.
 *
 * Padding is ignored. Beside each code: its input -> its output, where "handle" is a uint64_t,
 * "cid" and "status" are a uint32_t, and other names lack their "struct ndcm_ibal_". */
#ifndef NDCM_UAPI_IBAL_H
#define NDCM_UAPI_IBAL_H

#include "types.h"

/* The same in every version. */
#define NDCM_IBAL_BIND 0x003B000CU              /**< uint32_t version */
#define NDCM_IBAL_BIND_ND 0x003B0028U           /**< a fresh ndcm_file */
#define NDCM_IBAL_GET_VENDOR_LIBCFG 0x003B0030U /**< CA GUID -> library */
#define NDCM_IBAL_OPEN_CA 0x003B0034U           /**< open_ca -> created */
#define NDCM_IBAL_QUERY_CA 0x003B0038U          /**< query_ca -> sized; unsupported */
#define NDCM_IBAL_CLOSE_CA 0x003B0040U          /**< handle -> status */
#define NDCM_IBAL_ALLOC_PD 0x003B0048U          /**< alloc_pd -> created */
#define NDCM_IBAL_DEALLOC_PD 0x003B004CU        /**< handle -> status */
#define NDCM_IBAL_CREATE_QP 0x003B0070U         /**< create_qp -> created_qp */
#define NDCM_IBAL_QUERY_QP 0x003B0074U          /**< query_qp -> queried_qp */
#define NDCM_IBAL_DESTROY_QP 0x003B007CU        /**< handle -> status */
#define NDCM_IBAL_MODIFY_CQ 0x003B0088U         /**< modify_cq -> sized */
#define NDCM_IBAL_DESTROY_CQ 0x003B008CU        /**< handle -> status */
#define NDCM_IBAL_REG_MR 0x003B0090U            /**< reg_mr -> registered */
#define NDCM_IBAL_DEREG_MR 0x003B00A0U          /**< handle -> status */
#define NDCM_IBAL_CREATE_CEP 0x003B0140U        /**< uint64_t, ignored -> created_cep */
#define NDCM_IBAL_DESTROY_CEP 0x003B0144U       /**< cid */

/* Version 13. */
#define NDCM_IBAL13_GET_CONNECTION_DATA 0x003B0190U /**< cid -> connection_data */
#define NDCM_IBAL13_CREATE_CQ 0x003B01B8U           /**< create_cq -> created_cq */
#define NDCM_IBAL13_NOTIFY_CQ 0x003B01BCU           /**< notify_cq; pends */
#define NDCM_IBAL13_CANCEL_CQ 0x003B01C0U           /**< handle */
#define NDCM_IBAL13_MODIFY_QP 0x003B01C4U           /**< modify_qp -> QP state */
#define NDCM_IBAL13_REQ 0x003B01C8U                 /**< req13; pends */
#define NDCM_IBAL13_REP 0x003B01CCU                 /**< rep -> QP state; pends */
#define NDCM_IBAL13_RTU 0x003B01D0U                 /**< cid -> QP state; pends */
#define NDCM_IBAL13_REJ 0x003B01D4U                 /**< rej */
#define NDCM_IBAL13_DREQ 0x003B01D8U                /**< cid -> QP state; pends */
#define NDCM_IBAL13_NOOP 0x003B01DCU                /**< pends */
#define NDCM_IBAL13_NOTIFY_DREQ 0x003B01E0U         /**< cid; pends */
#define NDCM_IBAL13_CANCEL_CM 0x003B01E4U           /**< cid */
#define NDCM_IBAL13_LISTEN 0x003B01E8U              /**< listen -> cid */
#define NDCM_IBAL13_GET_REQ 0x003B01ECU             /**< cid -> cid; pends */

/* Version 7, and 6 with the three layouts that end in 6. Some numbers mean other calls in 13. */
#define NDCM_IBAL7_LISTEN 0x003B0148U              /**< listen -> status */
#define NDCM_IBAL7_GET_REQ 0x003B0190U             /**< cid -> cid; pends */
#define NDCM_IBAL7_GET_CONNECTION_DATA 0x003B0194U /**< which_cep -> connection_data */
#define NDCM_IBAL7_CREATE_CQ 0x003B01BCU           /**< create_cq -> created_cq */
#define NDCM_IBAL7_NOTIFY_CQ 0x003B01C0U           /**< notify_cq; pends */
#define NDCM_IBAL7_CANCEL_CQ 0x003B01C4U           /**< handle */
#define NDCM_IBAL7_MODIFY_QP 0x003B01C8U           /**< modify_qp -> QP state */
#define NDCM_IBAL7_REQ 0x003B01CCU                 /**< req7 -> cid; pends */
#define NDCM_IBAL7_REP 0x003B01D0U                 /**< rep -> QP state; pends */
#define NDCM_IBAL7_RTU 0x003B01D4U                 /**< handle of the QP -> QP state; pends */
#define NDCM_IBAL7_REJ 0x003B01D8U                 /**< rej */
#define NDCM_IBAL7_DREQ 0x003B01DCU                /**< handle of the QP -> QP state; pends */
#define NDCM_IBAL7_NOOP 0x003B01E0U                /**< pends */

/* IBAL's names for the call that returns the depths too. */
#define NDCM_IBAL13_GET_PDATA NDCM_IBAL13_GET_CONNECTION_DATA
#define NDCM_IBAL7_GET_PDATA NDCM_IBAL7_GET_CONNECTION_DATA

/* A call with a status in its output succeeds as an ioctl, and reports one of these. */
#define NDCM_IB_SUCCESS 0
#define NDCM_IB_INSUFFICIENT_RESOURCES 1
#define NDCM_IB_INSUFFICIENT_MEMORY 2
#define NDCM_IB_INVALID_PARAMETER 3
#define NDCM_IB_INVALID_SETTING 4 /**< Of a listen: the address is in use. */
#define NDCM_IB_NOT_FOUND 5
#define NDCM_IB_INVALID_PERMISSION 9
#define NDCM_IB_UNSUPPORTED 10
#define NDCM_IB_INVALID_STATE 16
#define NDCM_IB_INVALID_MAX_WRS 21
#define NDCM_IB_INVALID_MAX_SGE 22
#define NDCM_IB_INVALID_CQ_SIZE 23
#define NDCM_IB_INVALID_CA_HANDLE 30
#define NDCM_IB_INVALID_CQ_HANDLE 32
#define NDCM_IB_INVALID_QP_HANDLE 33
#define NDCM_IB_INVALID_SRQ_HANDLE 34
#define NDCM_IB_INVALID_PD_HANDLE 35
#define NDCM_IB_INVALID_MR_HANDLE 36
#define NDCM_IB_INVALID_HANDLE 42
#define NDCM_IB_ERROR 43

/* The rights of a region. */
#define NDCM_IB_ACCESS_REMOTE_READ 0x1U
#define NDCM_IB_ACCESS_REMOTE_WRITE 0x2U
#define NDCM_IB_ACCESS_ATOMIC 0x4U /**< Ignored. */
#define NDCM_IB_ACCESS_LOCAL_WRITE 0x8U
#define NDCM_IB_ACCESS_WINDOW_BIND 0x10U /**< Ignored. */

/* A QP's state, in modify_qp and qp_attributes. */
#define NDCM_IB_QP_RESET 0x1U
#define NDCM_IB_QP_INIT 0x2U
#define NDCM_IB_QP_RTR 0x4U
#define NDCM_IB_QP_RTS 0x8U
#define NDCM_IB_QP_ERROR 0x100U

#define NDCM_IB_IPV4 0x40
#define NDCM_IB_IPV6 0x60
#define NDCM_IB_COMPARE_DESTINATION 4 /**< The one `compare_offset` of version 13. */

/* Connections. */

/** The IP CM header, and the private data of a request. */
struct ndcm_ibal_ip_header {
    uint8_t version;         /**< 0. */
    uint8_t ip_version;      /**< NDCM_IB_IPV4 or NDCM_IB_IPV6. */
    uint16_t source_port;    /**< In network order. 0 picks one. */
    uint8_t source[16];      /**< IPv6, or 12 zeros and IPv4. */
    uint8_t destination[16]; /**< Likewise. */
    uint8_t data[56];
};

/** The request of version 13. */
struct ndcm_ibal_req13 {
    uint8_t path[64]; /**< Ignored. */
    ndcm_u64 qp;
    uint8_t macs[16];          /**< Ignored. */
    uint32_t cid;              /**< From NDCM_IBAL_CREATE_CEP. */
    uint16_t destination_port; /**< In network order. */
    uint8_t resp_res;
    uint8_t init_depth;
    uint8_t protocol;    /**< Ignored: there is one space of ports. */
    uint8_t header_size; /**< 36, and the size of the data. The rest is sent as zeros. */
    uint8_t pad0[2];
    struct ndcm_ibal_ip_header header;
};

/** The request of version 7. Its fields are as in 13. */
struct ndcm_ibal_req7 {
    ndcm_u64 qp;
    ndcm_u64 port_guid; /**< Ignored. */
    uint16_t destination_port;
    uint8_t protocol;
    uint8_t header_size;
    struct ndcm_ibal_ip_header header;
    uint8_t resp_res;
    uint8_t init_depth;
    uint8_t pad0[6];
};

/** The request of version 6. It offers the adapter's limits as its depths. */
struct ndcm_ibal_req6 {
    ndcm_u64 qp;
    ndcm_u64 port_guid; /**< Ignored. */
    uint16_t destination_port;
    uint8_t protocol;
    uint8_t header_size;
    struct ndcm_ibal_ip_header header;
};

/** The reply. Mind that the depths are in the other order than in a request. */
struct ndcm_ibal_rep {
    ndcm_u64 qp;
    uint32_t cid;
    uint8_t init_depth;
    uint8_t resp_res;
    uint8_t data_size; /**< At most 148. */
    uint8_t data[148];
    uint8_t pad0[5];
};

/** The RTU of version 6. */
struct ndcm_ibal_rtu6 {
    ndcm_u64 qp;
    uint8_t init_depth; /**< Can only lower what was negotiated. */
    uint8_t resp_res;   /**< Ignored: the peer's QP is already set. */
    uint8_t pad0[6];
};

/** The reject of a request or a reply. */
struct ndcm_ibal_rej {
    uint32_t cid;
    uint8_t data_size; /**< At most 148. */
    uint8_t data[148];
    uint8_t pad0[3];
};

/** Names an endpoint in 6 and 7. */
struct ndcm_ibal_which_cep {
    ndcm_u64 qp;  /**< On the active side; else 0. */
    uint32_t cid; /**< If `qp` is 0. */
    uint8_t pad0[4];
};

/** The private data of the peer's latest message, and the depths in the caller's view. */
struct ndcm_ibal_connection_data {
    uint32_t data_size; /**< 0, 92 or 148. */
    uint8_t data[148];  /**< For a request, a ndcm_ibal_ip_header. */
    uint8_t resp_res;
    uint8_t init_depth;
    uint8_t pad0[2];
};

/** The same in version 6. */
struct ndcm_ibal_connection_data6 {
    uint32_t data_size;
    uint8_t data[148];
};

/** A listen. Its address is the one in `compare`, else that of `port_guid`, else all. */
struct ndcm_ibal_listen {
    uint32_t cid; /**< 6 and 7: from NDCM_IBAL_CREATE_CEP. */
    uint8_t pad0[4];
    uint8_t service_id[8];  /**< 13: ends with the port. 6 and 7: begins with it. */
    ndcm_u64 port_guid;     /**< A CA GUID, or 0. */
    ndcm_u64 use_compare;   /**< Its low half is a flag. */
    uint8_t compare_size;   /**< 13: 36 to 92. 6 and 7: 16. */
    uint8_t compare_offset; /**< 13: NDCM_IB_COMPARE_DESTINATION or 0. 6 and 7: 20. */
    uint8_t pad1[6];
    uint8_t compare[92]; /**< 13: a ndcm_ibal_ip_header. 6 and 7: its `destination`. */
    uint8_t pad2[4];
};

/** A new endpoint. */
struct ndcm_ibal_created_cep {
    uint32_t status;
    uint32_t cid;
};

/* Resources. */

/** A message for a vendor's driver. There is none, so both sizes must be 0. */
struct ndcm_ibal_vendor {
    uint32_t command;
    uint32_t status;
    uint32_t input_size;
    uint32_t output_size;
    ndcm_u64 buffer;
};

/** A new CA or PD. */
struct ndcm_ibal_created {
    struct ndcm_ibal_vendor vendor;
    uint32_t status;
    uint8_t pad0[4];
    ndcm_u64 handle;
};

/** A status, and the size that was granted. */
struct ndcm_ibal_sized {
    struct ndcm_ibal_vendor vendor;
    uint32_t status;
    uint32_t size;
};

/** The library that has the data path: "ndcm". */
struct ndcm_ibal_library {
    uint32_t status;
    char name[32];
};

/** Opens an adapter. */
struct ndcm_ibal_open_ca {
    struct ndcm_ibal_vendor vendor;
    ndcm_u64 guid;    /**< From NDCM_QUERY_ADDRESS. */
    ndcm_u64 context; /**< Ignored. */
};

/** Always answered with NDCM_IB_UNSUPPORTED. NDCM_QUERY_ADDRESS gives the limits. */
struct ndcm_ibal_query_ca {
    struct ndcm_ibal_vendor vendor;
    ndcm_u64 ca;
    uint32_t size;
    uint8_t pad0[4];
    ndcm_u64 attributes;
};

/** Makes a protection domain. */
struct ndcm_ibal_alloc_pd {
    struct ndcm_ibal_vendor vendor;
    ndcm_u64 ca;
    uint32_t type; /**< Must be 0. */
    uint8_t pad0[4];
    ndcm_u64 context; /**< Ignored. */
};

/** Registers memory. */
struct ndcm_ibal_reg_mr {
    ndcm_u64 pd;
    ndcm_u64 address;
    ndcm_u64 length;
    uint32_t access; /**< NDCM_IB_ACCESS_*. */
    uint8_t pad0[4];
};

/** A new region. */
struct ndcm_ibal_registered {
    uint32_t status;
    uint32_t lkey; /**< The local token. */
    uint32_t rkey; /**< The remote token, in network order. */
    uint8_t pad0[4];
    ndcm_u64 mr;
};

/** Makes a completion queue. */
struct ndcm_ibal_create_cq {
    struct ndcm_ibal_vendor vendor;
    ndcm_u64 ca;
    ndcm_u64 wait_object; /**< Ignored. */
    ndcm_u64 context;     /**< Ignored. */
    uint32_t size;
    uint32_t wants_events; /**< Ignored. */
};

/** A new completion queue. */
struct ndcm_ibal_created_cq {
    struct ndcm_ibal_vendor vendor;
    uint32_t status;
    uint8_t pad0[4];
    ndcm_u64 cq;
    uint32_t size;
    uint8_t pad1[4];
};

/** Resizes a completion queue. */
struct ndcm_ibal_modify_cq {
    struct ndcm_ibal_vendor vendor;
    ndcm_u64 cq;
    uint32_t size;
    uint8_t pad0[4];
};

/** Arms a completion queue, and waits. */
struct ndcm_ibal_notify_cq {
    ndcm_u64 cq;
    uint32_t type; /**< NDCM_NOTIFY_*. */
    uint8_t pad0[4];
};

/** Makes a QP, which starts in INIT. */
struct ndcm_ibal_create_qp {
    struct ndcm_ibal_vendor vendor;
    ndcm_u64 pd;
    uint32_t type; /**< Must be 0: reliable connected. */
    uint32_t max_inline;
    uint32_t send_depth;
    uint32_t receive_depth;
    uint32_t send_sge;
    uint32_t receive_sge;
    ndcm_u64 send_cq;
    ndcm_u64 receive_cq;
    ndcm_u64 srq;        /**< Must be 0. */
    uint32_t signal_all; /**< Ignored: see NDCM_OP_SILENT. */
    uint8_t pad0[4];
    ndcm_u64 context;      /**< Comes back in each completion. */
    uint32_t wants_events; /**< Ignored. */
    uint8_t pad1[4];
};

/** The attributes whose place is known. The rest is zero. */
struct ndcm_ibal_qp_attributes {
    uint8_t pad0[20];
    uint32_t max_inline;
    uint8_t pad1[16];
    uint8_t init_depth;
    uint8_t resp_res;
    uint8_t pad2[34];
    uint32_t state;    /**< NDCM_IB_QP_*. */
    uint32_t qpn;      /**< In network order. */
    uint32_t dest_qpn; /**< In network order. */
    uint8_t pad3[136];
};

/** A new QP. */
struct ndcm_ibal_created_qp {
    struct ndcm_ibal_vendor vendor;
    uint32_t status;
    uint8_t pad0[4];
    struct ndcm_ibal_qp_attributes attributes;
    ndcm_u64 qp;
};

/** Asks for a QP's attributes. */
struct ndcm_ibal_query_qp {
    struct ndcm_ibal_vendor vendor;
    ndcm_u64 qp;
};

/** A QP's attributes. */
struct ndcm_ibal_queried_qp {
    struct ndcm_ibal_vendor vendor;
    uint32_t status;
    uint8_t pad0[4];
    struct ndcm_ibal_qp_attributes attributes;
};

/** Moves a QP. The other attributes come from the handshake. */
struct ndcm_ibal_modify_qp {
    ndcm_u64 qp;
    uint32_t state;          /**< NDCM_IB_QP_ERROR, or NDCM_IB_QP_INIT while it is there. */
    uint8_t attributes[164]; /**< Ignored. */
};

#include "layout/ibal.h"

#endif
