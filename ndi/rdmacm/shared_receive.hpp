#pragma once

#include <infiniband/verbs.h>

namespace ndcm::ndi::rdmacm {

/// Makes Soft-RoCE complete the shared receive that `qp` had taken for a message that never ended.
///
/// Its flush_recv_queue() passes over such a receive, and no call tells which one it is. But the QP
/// keeps it through RESET, and do_complete() ends it at the next request that the QP refuses. So
/// `qp` gets one such request, from a QP that exists only for that. The receive, if there is one,
/// completes with IBV_WC_REM_INV_REQ_ERR.
///
/// `qp` must be in RESET, and is so again afterwards. `last` is what ibv_query_qp() gave before.
/// Nothing happens if the device cannot send, as when its port is down.
void complete_taken_receive(ibv_qp& qp, const ibv_qp_attr& last);

} // namespace ndcm::ndi::rdmacm
