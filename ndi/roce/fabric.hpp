// roce/ is RoCEv2 in user space: cm/ on a cep::Manager, and verbs/ on rc/, over UDP sockets.
//
//     Id, ListenId, Liveness -> Agent   -> Wire -> Sockets
//                     Qp     -> Context ->
//
// Threading: packets are received under the context lock, and sent by whichever thread posts. So
// the Agent and the Sockets need the context lock, a Qp needs its own, and any thread may send
// through the Wire. os/mutex.hpp has the order of the locks.
#pragma once

#include <ndi/cm/provider.hpp>

namespace ndcm::ndi::roce {

class Agent;

std::unique_ptr<cm::Provider> start(cm::Runtime& runtime);

/// Starts the fabric there if need be.
Agent& agent_of(cm::Runtime& runtime);

} // namespace ndcm::ndi::roce
