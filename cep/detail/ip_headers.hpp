// The IP and UDP headers of a RoCE v2 packet.
#pragma once

#include <cep/framing.hpp>

namespace ndcm::cep::detail {

inline constexpr std::size_t ipv4_size = 20;
inline constexpr std::size_t ipv6_size = 40; // A GRH has this layout too.
inline constexpr std::size_t udp_size = 8;

using HeaderRoom = std::span<std::byte, ipv6_size + udp_size>;

/// Writes those of a `size`-byte packet, as seal() says, and returns them. The checksums are 0.
std::span<std::byte> write_headers(const Address& source, const Address& destination,
                                   std::size_t size, std::uint8_t traffic_class, HeaderRoom room);

/// Fills in the ICRC of `packet`, which follows `headers`.
void seal_after(Bytes headers, std::span<std::byte> packet, framing::Crc32 crc);

} // namespace ndcm::cep::detail
