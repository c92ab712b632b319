// RDMA read depths. docs/connections.md says how they are negotiated.
#pragma once

#include <algorithm>
#include <cstdint>

namespace ndcm::cep {

/// The largest depth that the wire can carry.
inline constexpr std::uint32_t max_depth = 255;

/// One side's read depths, in that side's own view. By default, as many as can be had.
struct Depths {
    std::uint32_t init_depth = max_depth; ///< How many reads and atomics I may have in flight.
    std::uint32_t resp_res = max_depth;   ///< How many of the peer's I serve at once.

    friend constexpr bool operator==(Depths, Depths) = default;
};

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

} // namespace ndcm::cep
