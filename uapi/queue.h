/* Posting and polling. These are no ioctls: they take a pointer that is fetched once per handle,
 * look nothing up and allocate nothing. Any thread may call them.
 *
 * A post that fails leaves the queue as it was:
 *   NDCM_STATUS_CONNECTION_INVALID   only receives may be posted before the QP is connected
 *   NDCM_STATUS_NO_MORE_ENTRIES      the queue is full
 *   NDCM_STATUS_DATA_OVERRUN         too many elements
 *   NDCM_STATUS_BUFFER_OVERFLOW      too many bytes
 *   NDCM_STATUS_INVALID_PARAMETER    a null pointer, or a flag that this request does not take
 * Otherwise `context` comes back in one completion, and the memory must stay until then. */
#ifndef NDCM_UAPI_QUEUE_H
#define NDCM_UAPI_QUEUE_H

#include "device.h"

struct ndcm_qp;
struct ndcm_cq;
struct ndcm_srq;
struct ndcm_mr;
struct ndcm_mw;

/** Each gives the pointer for a handle of `file`, or null if the handle is not of that kind. It is
 * valid until the handle is freed, which must not happen while another thread uses it. */
NDCM_API struct ndcm_qp* ndcm_qp_of(ndcm_file file, uint64_t handle);
NDCM_API struct ndcm_cq* ndcm_cq_of(ndcm_file file, uint64_t handle);
NDCM_API struct ndcm_srq* ndcm_srq_of(ndcm_file file, uint64_t handle);
NDCM_API struct ndcm_mr* ndcm_mr_of(ndcm_file file, uint64_t handle);
NDCM_API struct ndcm_mw* ndcm_mw_of(ndcm_file file, uint64_t handle);

/** As a local token: memory that is not registered. docs/data.md has the limits. */
#define NDCM_UNREGISTERED 0xFFFFFFFFU
/** The most elements in one request, even an inline one. */
#define NDCM_MAX_SGE 32

/** One piece of local memory. */
struct ndcm_sge {
    ndcm_u64 address;
    uint32_t length;
    uint32_t token; /**< The local token of a region that holds it. */
};
NDCM_SIZE(ndcm_sge, 16);
NDCM_OFFSET(ndcm_sge, address, 0);
NDCM_OFFSET(ndcm_sge, length, 8);
NDCM_OFFSET(ndcm_sge, token, 12);

/* Flags of a request, with the values of ND_OP_FLAG_*. */
#define NDCM_OP_SILENT 0x1U       /**< No completion if it succeeds. */
#define NDCM_OP_FENCE 0x2U        /**< Starts once all earlier reads have completed. */
#define NDCM_OP_SOLICIT 0x4U      /**< What takes a receive: wakes NDCM_NOTIFY_SOLICITED. */
#define NDCM_OP_ALLOW_READ 0x8U   /**< Bind: the peer may read the window. */
#define NDCM_OP_ALLOW_WRITE 0x10U /**< Bind: the peer may write it. */
#define NDCM_OP_INLINE 0x20U      /**< Send or write: copies the bytes now, and ignores tokens. */

/* What has completed. The first six have the values of ND2_REQUEST_TYPE. */
#define NDCM_REQUEST_RECEIVE 0
#define NDCM_REQUEST_SEND 1
#define NDCM_REQUEST_BIND 2
#define NDCM_REQUEST_INVALIDATE 3
#define NDCM_REQUEST_READ 4
#define NDCM_REQUEST_WRITE 5
#define NDCM_REQUEST_RECEIVE_WRITE 6 /**< A receive, taken by a write with immediate data. */
#define NDCM_REQUEST_NONE 255        /**< The queue has overrun, and later completions are lost. */

/* What a receive's `word` holds. */
#define NDCM_WORD_NONE 0
#define NDCM_WORD_IMMEDIATE 1   /**< The peer's immediate data. */
#define NDCM_WORD_INVALIDATED 2 /**< The remote token of the window that the peer closed. */

/** The end of one request. A failure ends the connection, and the rest are then cancelled. */
struct ndcm_completion {
    ndcm_u64 context;    /**< As it was posted. */
    ndcm_u64 qp_context; /**< Of its QP; with a shared queue, of the QP that received. */
    ndcm_status status;
    uint32_t bytes;        /**< That were moved. */
    uint32_t word;         /**< See `word_kind`. */
    uint32_t vendor_error; /**< The device's own code for a failure. */
    uint8_t type;          /**< NDCM_REQUEST_*. */
    uint8_t word_kind;     /**< NDCM_WORD_*. */
    uint8_t reserved[6];   /**< Zero. */
};
NDCM_SIZE(ndcm_completion, 40);
NDCM_OFFSET(ndcm_completion, context, 0);
NDCM_OFFSET(ndcm_completion, qp_context, 8);
NDCM_OFFSET(ndcm_completion, status, 16);
NDCM_OFFSET(ndcm_completion, bytes, 20);
NDCM_OFFSET(ndcm_completion, word, 24);
NDCM_OFFSET(ndcm_completion, vendor_error, 28);
NDCM_OFFSET(ndcm_completion, type, 32);
NDCM_OFFSET(ndcm_completion, word_kind, 33);
NDCM_OFFSET(ndcm_completion, reserved, 34);

/** Moves up to `count` completions to `out`, oldest first, and returns how many. A thread that
 * keeps finding none yields its core now and then. */
NDCM_API uint32_t ndcm_poll(struct ndcm_cq* cq, struct ndcm_completion* out, uint32_t count);

/** Sets the `qp_context` of the completions from now on. */
NDCM_API ndcm_status ndcm_set_qp_context(struct ndcm_qp* qp, uint64_t context);

/** Says that the client will never flush this QP. So from now on a pending NOTIFY_DISCONNECT holds
 * none of its cancelled requests back. */
NDCM_API ndcm_status ndcm_abandon_qp(struct ndcm_qp* qp);

/** Awaits one message. NDCM_STATUS_INVALID_DEVICE_STATE if the QP has a shared queue. */
NDCM_API ndcm_status ndcm_post_receive(struct ndcm_qp* qp, uint64_t context,
                                       const struct ndcm_sge* sge, uint32_t count);

/** Awaits one message on any QP of `srq`. */
NDCM_API ndcm_status ndcm_post_shared_receive(struct ndcm_srq* srq, uint64_t context,
                                              const struct ndcm_sge* sge, uint32_t count);

/** Sends one message, into the peer's oldest receive. */
NDCM_API ndcm_status ndcm_post_send(struct ndcm_qp* qp, uint64_t context,
                                    const struct ndcm_sge* sge, uint32_t count, uint32_t flags);

/** The same, with a number for the peer's completion. */
NDCM_API ndcm_status ndcm_post_send_immediate(struct ndcm_qp* qp, uint64_t context,
                                              const struct ndcm_sge* sge, uint32_t count,
                                              uint32_t immediate, uint32_t flags);

/** The same, and closes the peer's window that has `remote_token`. */
NDCM_API ndcm_status ndcm_post_send_invalidate(struct ndcm_qp* qp, uint64_t context,
                                               const struct ndcm_sge* sge, uint32_t count,
                                               uint32_t remote_token, uint32_t flags);

/** Writes to the peer's memory. Every remote token is the verbs rkey in network byte order, so it
 * can travel as it is; `remote_address` is in host order. */
NDCM_API ndcm_status ndcm_post_write(struct ndcm_qp* qp, uint64_t context,
                                     const struct ndcm_sge* sge, uint32_t count,
                                     uint64_t remote_address, uint32_t remote_token,
                                     uint32_t flags);

/** The same, and completes one of the peer's receives with `immediate`. */
NDCM_API ndcm_status ndcm_post_write_immediate(struct ndcm_qp* qp, uint64_t context,
                                               const struct ndcm_sge* sge, uint32_t count,
                                               uint64_t remote_address, uint32_t remote_token,
                                               uint32_t immediate, uint32_t flags);

/** Reads from the peer's memory. Reads beyond init_depth are queued; if that is 0, this
 * gives NDCM_STATUS_INVALID_DEVICE_REQUEST. */
NDCM_API ndcm_status ndcm_post_read(struct ndcm_qp* qp, uint64_t context,
                                    const struct ndcm_sge* sge, uint32_t count,
                                    uint64_t remote_address, uint32_t remote_token, uint32_t flags);

/** Opens `mw` to this QP's peer on a part of `mr`, and gives its new `remote_token` at once. It may
 * follow the window's invalidate without waiting for it, and only then may it allocate.
 *
 * NDCM_STATUS_INVALID_DEVICE_STATE if the window is bound, NDCM_STATUS_ACCESS_VIOLATION for a
 * writable one on a region without local write, NDCM_STATUS_INVALID_PARAMETER for a wrong range. */
NDCM_API ndcm_status ndcm_post_bind(struct ndcm_qp* qp, uint64_t context, struct ndcm_mr* mr,
                                    struct ndcm_mw* mw, uint64_t address, uint64_t length,
                                    uint32_t flags, uint32_t* remote_token);

/** Closes `mw`. NDCM_STATUS_INVALID_DEVICE_REQUEST unless it is bound through this QP. */
NDCM_API ndcm_status ndcm_post_invalidate(struct ndcm_qp* qp, uint64_t context, struct ndcm_mw* mw,
                                          uint32_t flags);

#endif
