// An Endpoint's messages as bytes, for a channel that delivers each once and in order, such as TCP.
#pragma once

#include <cep/address.hpp>
#include <cep/messages.hpp>

#include <array>

namespace ndcm::cep::side_channel {

/// Where an adapter's port is on its fabric. The peer needs that for its QP's address vector.
struct Port {
    IpAddress gid{};       ///< All zeros on InfiniBand without a routing header.
    std::uint16_t lid = 0; ///< 0 on RoCE.

    friend constexpr bool operator==(const Port&, const Port&) = default;
};

/// Every message has this size, so that a stream needs no other framing. The layout does not depend
/// on the machine, and stays the same in later releases.
using Record = std::array<std::byte, 300>;

/// What a Record holds.
struct Contents {
    Message message; ///< Its private data has the length that it was sent with.
    Port sender{};
};

/// `contents` as bytes. The private data must not exceed PrivateData::capacity.
[[nodiscard]] Record encode(const Contents& contents);

/// Reads `bytes`, which are untrusted. Empty unless they are one Record. The message's private data
/// points into `bytes`.
[[nodiscard]] std::optional<Contents> decode(Bytes bytes);

} // namespace ndcm::cep::side_channel
