// The negotiation of RDMA read depths. docs/depths.md has the rules in words.
#pragma once

#include <cep/depths.hpp>

#include <algorithm>
#include <optional>

namespace ndcm::cep::detail {

/// The same depths in the other side's view.
constexpr Depths mirrored(Depths depths)
{
    return {.init_depth = depths.resp_res, .resp_res = depths.init_depth};
}

/// `wish`, with each number lowered to `limit`'s.
constexpr Depths lowered(Depths wish, Depths limit)
{
    return {.init_depth = std::min(wish.init_depth, limit.init_depth),
            .resp_res = std::min(wish.resp_res, limit.resp_res)};
}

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
