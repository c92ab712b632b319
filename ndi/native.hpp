// For programs that have verbs code of their own. Link libibverbs yourself to use what this gives.
#pragma once

#include <ndi/connector.hpp>

struct ibv_context;
struct ibv_cq;
struct ibv_pd;
struct ibv_qp;

namespace ndcm::ndi::native {

/// Uses the caller's own QP for the coming connect or accept, on rdmacm. ndcm moves it to RTS, and
/// to the error state when the connection ends. It never posts to it, polls it or destroys it.
///
/// `qp` must be reliable-connected, in RESET or INIT, on the connection's device in any context,
/// and must outlive the connection. When one of its requests fails, disconnect: only you can see
/// that. If it is in the context of handle(const Adapter&), ndcm hears its asynchronous errors and
/// disconnects by itself.
///
/// If you move it to INIT, the remote rights that you set there stay. None is added, and only
/// reads and atomics are taken away, when resp_res ends at 0. A peer's keepalive needs remote
/// write. A QP that is left in RESET gets remote write, and unless resp_res is 0 also reads and
/// atomics. On iWARP the driver decides the rights.
/// @throws Error as Connector::attach() does, or with Errc::not_supported on roce. For a connector
/// that has no adapter yet, the connect fails so instead.
void attach(Connector& connector, ibv_qp& qp);

/// The verbs object behind one of ours, which stays its owner. Null on roce, and once the device is
/// removed. ndcm polls its own completion queues, so make your own for requests that you post with
/// libibverbs. It also reads the context's asynchronous events: an AdapterMonitor gives you yours.
[[nodiscard]] ibv_context* handle(const Adapter& adapter);
/// @copydoc handle(const Adapter&)
[[nodiscard]] ibv_pd* handle(const ProtectionDomain& domain);
/// @copydoc handle(const Adapter&)
[[nodiscard]] ibv_cq* handle(const CompletionQueue& queue);
/// @copydoc handle(const Adapter&)
[[nodiscard]] ibv_qp* handle(const QueuePair& qp);

} // namespace ndcm::ndi::native
