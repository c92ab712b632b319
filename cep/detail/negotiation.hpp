// The negotiation of RDMA read depths. docs/connections.md has the rules in words.
#pragma once

#include <cep/depths.hpp>

#include <optional>

namespace ndcm::cep::detail {

/// The initiator's final depths, after it offered `offer` and the peer answered `reply` (in the
/// peer's view). Empty if the peer will issue more reads than a device with `limit` can serve.
constexpr std::optional<Depths> settled(Depths offer, Depths reply, Depths limit)
{
    Depths depths = lowered(offer, mirrored(reply));
    // Stock servers often take more than was offered, and their QP is already set to it.
    if (offer.resp_res != 0) depths.resp_res = reply.init_depth;
    if (depths.resp_res > limit.resp_res) return std::nullopt;
    return depths;
}

} // namespace ndcm::cep::detail
