/* What every header of the ABI builds on. */
#ifndef NDCM_UAPI_TYPES_H
#define NDCM_UAPI_TYPES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define NDCM_API extern "C"
#define NDCM_ASSERT(name, fact) static_assert(fact, "a released layout never changes")
#else
#define NDCM_API extern
#define NDCM_ASSERT(name, fact) typedef char name##_never_changes[(fact) ? 1 : -1]
#endif

#define NDCM_SIZE(type, size) NDCM_ASSERT(type##_size, sizeof(struct type) == (size))
#define NDCM_OFFSET(type, field, offset)                                                           \
    NDCM_ASSERT(type##_##field##_offset, offsetof(struct type, field) == (offset))

/** A 64-bit field. Left to itself, i386 would align it to 4 and shrink the layouts. */
typedef uint64_t ndcm_u64 __attribute__((aligned(8))); /* NOLINT(modernize-use-using) */

#define NDCM_AF_INET 2
#define NDCM_AF_INET6 10
#define NDCM_AF_INET6_WINDOWS 23 /**< Understood in input, and never written. */

/** Windows' SOCKADDR_INET: the bytes of a sockaddr_in or a sockaddr_in6. */
struct ndcm_sockaddr {
    uint16_t family;   /**< NDCM_AF_*. */
    uint16_t port;     /**< In network order. */
    uint8_t ipv4[4];   /**< Ignored for IPv6. */
    uint8_t ipv6[16];  /**< Ignored for IPv4. */
    uint32_t scope_id; /**< The interface of a link-local IPv6 address. */
};
NDCM_SIZE(ndcm_sockaddr, 28);
NDCM_OFFSET(ndcm_sockaddr, family, 0);
NDCM_OFFSET(ndcm_sockaddr, port, 2);
NDCM_OFFSET(ndcm_sockaddr, ipv4, 4);
NDCM_OFFSET(ndcm_sockaddr, ipv6, 8);
NDCM_OFFSET(ndcm_sockaddr, scope_id, 24);

/* A QP's state, as the calls that move it report it: a uint32_t, in an output of any length. */
#define NDCM_QP_RESET 0
#define NDCM_QP_INIT 1
#define NDCM_QP_RTR 2
#define NDCM_QP_RTS 3
#define NDCM_QP_ERROR 6

/* What ends a wait on a completion queue. */
#define NDCM_NOTIFY_ERRORS 0    /**< The queue itself fails. */
#define NDCM_NOTIFY_ANY 1       /**< That, or it holds any completion. */
#define NDCM_NOTIFY_SOLICITED 2 /**< That, or it holds a failure or a solicited receive. */

#endif
