// The ICRC's part of framing.hpp.
#include <cep/framing.hpp>

#include <cep/detail/ip_headers.hpp>

#include <algorithm>

namespace ndcm::cep {
namespace {

using detail::ipv4_size;
using detail::ipv6_size;
using detail::udp_size;
using transport::bth_size;
using transport::icrc_size;

/// Polynomials modulo the CRC's, bit-reflected: 1 is 0x80000000.
constexpr std::uint32_t multiply(std::uint32_t a, std::uint32_t b)
{
    std::uint32_t product = 0;
    for (; a != 0; a <<= 1U) {
        if ((a & 0x8000'0000U) != 0) product ^= b;
        b = (b >> 1U) ^ ((b & 1U) != 0 ? 0xedb8'8320U : 0U);
    }
    return product;
}

/// Runs the CRC register backwards over `count` bytes.
constexpr std::uint32_t rewind(std::uint32_t crc, std::size_t count)
{
    std::uint32_t power = 0x6567'cb95U; // x^-8
    for (; count != 0; count >>= 1U, power = multiply(power, power)) {
        if ((count & 1U) != 0) crc = multiply(crc, power);
    }
    return crc;
}

std::uint32_t icrc(Bytes headers, Bytes packet, framing::Crc32 crc)
{
    // What routers may change counts as all ones, and so does InfiniBand's absent routing header.
    constexpr std::byte ones{0xff};
    constexpr std::size_t ip = 8;
    const std::size_t bth = ip + headers.size();
    std::array<std::byte, ip + ipv6_size + udp_size + bth_size> head;
    std::fill_n(head.begin(), ip, ones);
    std::ranges::copy(headers, &head[ip]);
    std::copy_n(packet.begin(), bth_size, &head[bth]);

    if (headers.size() == ipv4_size + udp_size) {
        head[ip + 1] = head[ip + 8] = head[ip + 10] = head[ip + 11] = ones; // TOS, TTL, checksum
    } else {
        head[ip] |= std::byte{0x0f}; // Traffic class, flow label, hop limit
        head[ip + 1] = head[ip + 2] = head[ip + 3] = head[ip + 7] = ones;
    }
    if (headers.size() != ipv6_size) head[bth - 2] = head[bth - 1] = ones; // UDP's checksum
    head[bth + 4] = ones;                                                  // Congestion marks

    const auto add = [&](std::uint32_t so_far, Bytes bytes) {
        return crc(so_far, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    };
    const Bytes rest = packet.first(packet.size() - icrc_size).subspan(bth_size);
    return add(add(0, Bytes{head}.first(bth + bth_size)), rest);
}

/// 0 if the ICRC is right. It is the one field that has its lowest byte first.
std::uint32_t icrc_error(Bytes headers, Bytes packet, framing::Crc32 crc)
{
    std::uint32_t error = icrc(headers, packet, crc);
    for (unsigned shift = 0; const std::byte byte : packet.last<icrc_size>()) {
        error ^= std::to_integer<std::uint32_t>(byte) << shift;
        shift += 8;
    }
    return error;
}

} // namespace

void detail::seal_after(Bytes headers, std::span<std::byte> packet, framing::Crc32 crc)
{
    for (std::uint32_t rest = icrc(headers, packet, crc);
         std::byte & byte : packet.last<icrc_size>()) {
        byte = static_cast<std::byte>(rest);
        rest >>= 8U;
    }
}

std::uint32_t framing::crc32(std::uint32_t crc, const std::uint8_t* bytes, std::size_t size)
{
    static constexpr auto by_nibble = [] {
        std::array<std::uint32_t, 16> table{};
        for (std::uint32_t i = 0; i < table.size(); ++i)
            table[i] = multiply(i, 0x0800'0000U); // x^4
        return table;
    }();
    crc = ~crc;
    for (const std::uint8_t byte : std::span{bytes, size}) {
        crc ^= byte;
        crc = (crc >> 4U) ^ by_nibble[crc & 15U];
        crc = (crc >> 4U) ^ by_nibble[crc & 15U];
    }
    return ~crc;
}

void framing::seal(const Address& source, const Address& destination, std::span<std::byte> packet,
                   Crc32 crc)
{
    std::array<std::byte, detail::HeaderRoom::extent> room;
    detail::seal_after(detail::write_headers(source, destination, packet.size(), 0, room), packet,
                       crc);
}

bool framing::is_intact(const Address& source, const Address& destination, Bytes packet, Crc32 crc)
{
    if (packet.size() < bth_size + icrc_size) return false;
    std::array<std::byte, detail::HeaderRoom::extent> room;
    const Bytes headers = detail::write_headers(source, destination, packet.size(), 0, room);
    const std::uint32_t error = icrc_error(headers, packet, crc);
    if (error == 0 || !source.ip.is_v4()) return error == 0;

    // A CRC is linear. Rewound to the id, the error is the id itself if nothing else differs.
    constexpr std::size_t id_offset = 4;
    return rewind(error, headers.size() - id_offset + packet.size() - icrc_size) >> 16U == 0;
}

bool framing::is_intact(const Frame& frame, Crc32 crc)
{
    return frame.protocol != Protocol::infiniband && frame.packet.size() == frame.size &&
           frame.size >= bth_size + icrc_size && icrc_error(frame.headers, frame.packet, crc) == 0;
}

} // namespace ndcm::cep
