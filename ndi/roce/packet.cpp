#include <ndi/roce/packet.hpp>

#include <cep/big_endian.hpp>

#include <boost/endian/conversion.hpp>
#include <isa-l/crc.h>

namespace ndcm::ndi::roce {
namespace {

constexpr std::size_t mad_offset = 20;

/// The fields that make a datagram one for the connection manager.
struct CmHeader {
    std::uint8_t opcode = 0x64; // UD send
    std::uint8_t version = 0;
    std::uint16_t partition = 0x7fff;
    std::uint32_t dest_qpn = 1;
    std::uint32_t qkey = 0x8001'0000;

    friend bool operator==(const CmHeader&, const CmHeader&) = default;
};

void layout(const auto& io, auto& header)
{
    io.number(0, 1, header.opcode);
    io.bits(1, 3, 0, header.version);
    io.bits(2, 14, 0, header.partition);
    io.number(5, 3, header.dest_qpn);
    io.number(12, 4, header.qkey);
}

constexpr std::size_t ipv4_size = 20;
constexpr std::size_t ipv6_size = 40;
constexpr std::size_t udp_size = 8;

const unsigned char* chars(cep::Bytes bytes)
{
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::uint32_t icrc(const cep::Address& source, const cep::Address& destination, cep::Bytes packet)
{
    // What routers may change counts as all ones, and so does InfiniBand's absent routing header.
    constexpr std::byte ones{0xff};
    constexpr std::size_t ip = 8;
    boost::container::static_vector<std::byte, ip + ipv6_size + udp_size + bth_size> head(ip, ones);
    const IpAndUdpHeaders headers = headers_of(source, destination, packet.size(), 0xff);
    head.insert(head.end(), headers.begin(), headers.end());
    const std::size_t bth = head.size();
    head.insert(head.end(), packet.begin(), packet.begin() + bth_size);

    if (source.ip.is_v4()) {
        head[ip + 8] = head[ip + 10] = head[ip + 11] = ones; // TTL, checksum
    } else {
        head[ip + 1] = head[ip + 2] = head[ip + 3] = head[ip + 7] = ones; // Flow label, hop limit
    }
    head[bth - 2] = head[bth - 1] = head[bth + 4] = ones; // UDP checksum, congestion marks

    const cep::Bytes rest = packet.first(packet.size() - icrc_size).subspan(bth_size);
    const std::uint32_t crc = crc32_gzip_refl(0, chars({head.data(), head.size()}), head.size());
    return crc32_gzip_refl(crc, chars(rest), rest.size());
}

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

} // namespace

CmPacket cm_packet(const cep::wire::Mad& mad, cep::Psn psn)
{
    constexpr CmHeader header;
    CmPacket packet{};
    const cep::big_endian::Writer out{packet};
    layout(out, header);
    out.bits(2, 7, 7, true); // A full member of the partition.
    out.number(9, 3, psn);
    out.number(17, 3, header.dest_qpn); // The source QP has the same number.
    out.data(mad_offset, mad.size(), mad);
    return packet;
}

std::optional<cep::Bytes> mad_in(cep::Bytes packet)
{
    if (packet.size() != sizeof(CmPacket)) return std::nullopt;
    CmHeader header;
    layout(cep::big_endian::Reader{packet}, header);
    if (header != CmHeader{}) return std::nullopt;
    return packet.subspan(mad_offset, sizeof(cep::wire::Mad));
}

IpAndUdpHeaders headers_of(const cep::Address& source, const cep::Address& destination,
                           std::size_t size, std::uint8_t traffic_class)
{
    constexpr int udp_protocol = 17;
    constexpr int hop_limit = 64;
    const bool v4 = source.ip.is_v4();
    const std::size_t udp = v4 ? ipv4_size : ipv6_size;

    IpAndUdpHeaders headers(udp + udp_size);
    const cep::big_endian::Writer out{{headers.data(), headers.size()}};
    if (v4) {
        out.number(0, 1, 0x45);
        out.number(1, 1, traffic_class);
        out.number(2, 2, ipv4_size + udp_size + size);
        out.number(6, 2, 0x4000); // Don't fragment.
        out.number(8, 1, hop_limit);
        out.number(9, 1, udp_protocol);
        out.data(12, 4, std::as_bytes(source.ip.on_wire()));
        out.data(16, 4, std::as_bytes(destination.ip.on_wire()));
    } else {
        out.bits(0, 7, 4, 6);
        out.bits(0, 11, 4, traffic_class);
        out.number(4, 2, udp_size + size);
        out.number(6, 1, udp_protocol);
        out.number(7, 1, hop_limit);
        out.address(8, source.ip);
        out.address(24, destination.ip);
    }
    out.number(udp, 2, source.port);
    out.number(udp + 2, 2, destination.port);
    out.number(udp + 4, 2, udp_size + size);
    return headers;
}

void seal(const cep::Address& source, const cep::Address& destination, std::span<std::byte> packet)
{
    boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(packet.last(icrc_size).data()),
                                    icrc(source, destination, packet));
}

bool is_intact(const cep::Address& source, const cep::Address& destination, cep::Bytes packet)
{
    if (packet.size() < bth_size + icrc_size) return false;
    const std::uint32_t difference = icrc(source, destination, packet) ^
                                     boost::endian::load_little_u32(chars(packet.last(icrc_size)));
    if (difference == 0 || !source.ip.is_v4()) return difference == 0;

    // A CRC is linear. Rewound to the id, the difference is the id itself if nothing else differs.
    constexpr std::size_t id_offset = 4;
    const std::size_t from_id = ipv4_size - id_offset + udp_size + packet.size() - icrc_size;
    return rewind(difference, from_id) >> 16U == 0;
}

} // namespace ndcm::ndi::roce
