#pragma once

#include <compat/verbs/stack.hpp>
#include <ndi/roce/peer.hpp>

#include <infiniband/verbs.h>

namespace ndcm::compat::verbs {

/// The way to a QP's peer. Make and destroy it under the context lock.
struct Route {
    ndi::roce::AddressVector vector;
    std::shared_ptr<ndi::roce::Peer> peer;
};

/// For a move to RTR with `attr`: the path that the connection manager has found, or else one from
/// the socket that the QP's `own` number names. Throws.
[[nodiscard]] Route find_route(Stack& stack, const ndi::roce::Socket& own, const ibv_qp_attr& attr);

} // namespace ndcm::compat::verbs
