/* Queries of ndcm's own, which work on any file and in every ABI. Reserved fields must be zero.
 * Beside each code: its input -> its output, where names lack their "struct ndcm_". */
#ifndef NDCM_UAPI_QUERY_H
#define NDCM_UAPI_QUERY_H

#include "nd.h"

#define NDCM_QUERY_VERSIONS 0x80442000U /**< nothing -> abi_version[] */
#define NDCM_QUERY_ADDRESS 0x80442004U  /**< address_query, local -> address_info */
#define NDCM_QUERY_ROUTE 0x80442008U    /**< address_query, a peer -> sockaddr, ours */
#define NDCM_QUERY_QP 0x8044200CU       /**< handle_query -> qp_info */
#define NDCM_QUERY_FAILURE 0x80442010U  /**< handle_query -> failure_info */
/** nothing -> nothing. Pends until the machine gains or loses an address. */
#define NDCM_QUERY_ADDRESS_CHANGE 0x80442014U

#define NDCM_FAMILY_ND 1
#define NDCM_FAMILY_IBAL 2

#define NDCM_FABRIC_RDMACM 1 /**< The kernel's stack, and an adapter. */
#define NDCM_FABRIC_ROCE 2   /**< RoCEv2 in user space. */

/** One ABI that the device speaks. */
struct ndcm_abi_version {
    uint32_t family; /**< NDCM_FAMILY_*. */
    uint32_t version;
};

/** Names an address. */
struct ndcm_address_query {
    struct ndcm_sockaddr address; /**< Its port is ignored. */
    uint32_t reserved;
};

/** The adapter that serves a local address. */
struct ndcm_address_info {
    ndcm_u64 ca_guid; /**< For IBAL's CA and its port; also ND's adapter id. */
    uint32_t fabric;  /**< NDCM_FABRIC_*. */
    uint32_t reserved;
    struct ndcm_nd_adapter_info limits;
};

/** Names an object, by its handle or else by its cid. */
struct ndcm_handle_query {
    ndcm_u64 handle;
    uint32_t cid; /**< If `handle` is 0. */
    uint32_t reserved;
};

/** A QP, as the device reports it. A device may round depths up. */
struct ndcm_qp_info {
    uint32_t qpn;
    uint32_t dest_qpn;
    uint8_t state; /**< NDCM_QP_*. */
    uint8_t init_depth;
    uint8_t resp_res;
    uint8_t reserved;
};

/** Why the latest step of a connector, or of a QP's connector, failed. */
struct ndcm_failure_info {
    uint32_t reject_reason; /**< The peer's, such as 8 or 28; 0 if it did not reject. */
    char text[252];         /**< The cause and what to try. Terminated; empty if nothing failed. */
};

#include "layout/query.h"

#endif
