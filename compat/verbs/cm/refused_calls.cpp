// What librdmacm has beyond reliable connections. The library's own code would take our ids for
// its own, and crash.
#include <cerrno>

// No argument is read, so none is declared. Some of these exist only in later releases.
#define NDCM_REFUSED(name)                                                                         \
    extern "C" int name()                                                                          \
    {                                                                                              \
        errno = EOPNOTSUPP;                                                                        \
        return -1;                                                                                 \
    }

NDCM_REFUSED(rdma_join_multicast)
NDCM_REFUSED(rdma_join_multicast_ex)
NDCM_REFUSED(rdma_leave_multicast)
NDCM_REFUSED(rdma_query_addrinfo)
NDCM_REFUSED(rdma_resolve_addrinfo)
NDCM_REFUSED(rdma_write_cm_event)
NDCM_REFUSED(rsocket)
