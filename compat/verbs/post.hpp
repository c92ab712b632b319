// From work requests to ndi's. These need the lock of the QP's core(), and return 0 or an errno.
#pragma once

#include <infiniband/verbs.h>

namespace ndcm::compat::verbs {

class Qp;

/// Why `wr` would be refused, whatever the room in the queue.
[[nodiscard]] int check_send(Qp& qp, const ibv_send_wr& wr);

/// Queues `wr`. Call start_enqueued() before the QP is unlocked.
[[nodiscard]] int enqueue_send(Qp& qp, const ibv_send_wr& wr);

} // namespace ndcm::compat::verbs
