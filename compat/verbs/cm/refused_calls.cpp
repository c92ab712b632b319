// What librdmacm has beyond reliable connections. The library's own code would take our ids for
// its own, and crash.
#include <compat/verbs/call.hpp>

// No argument is read, so none is declared. Some of these exist only in later releases.
#define NDCM_REFUSED(name)                                                                         \
    extern "C" int name()                                                                          \
    {                                                                                              \
        ndcm::compat::verbs::not_supported();                                                      \
        return -1;                                                                                 \
    }

NDCM_REFUSED(rdma_join_multicast)
NDCM_REFUSED(rdma_join_multicast_ex)
NDCM_REFUSED(rdma_leave_multicast)
NDCM_REFUSED(rdma_query_addrinfo)
NDCM_REFUSED(rdma_resolve_addrinfo)
NDCM_REFUSED(rdma_write_cm_event)
NDCM_REFUSED(rsocket)
