#include <cep/framing.hpp>

#include <cep/big_endian.hpp>
#include <cep/detail/ip_headers.hpp>

namespace ndcm::cep::framing {
namespace {

using detail::ipv4_size;
using detail::ipv6_size;
using detail::udp_size;

enum class EtherType : std::uint16_t {
    ipv4 = 0x0800,
    vlan = 0x8100,
    ipv6 = 0x86dd,
    service_vlan = 0x88a8,
    roce_v1 = 0x8915,
};

constexpr std::size_t macs_size = 2 * sizeof(Mac);
constexpr std::size_t tag_size = 4;
constexpr std::size_t lrh_size = 8;

/// What follows an IP header or a GRH.
enum class NextHeader : std::uint8_t { udp = 17, bth = 0x1b };

/// The fields of an IP header or a GRH that are not in a Route.
struct IpFields {
    unsigned version = 0;
    std::size_t length = 0; // In IPv4 it counts the header too.
    NextHeader next = NextHeader::udp;
    unsigned hop_limit = 64;
    unsigned words = ipv4_size / 4; // The rest are IPv4's.
    bool may_not_fragment = true;
    unsigned fragment = 0; // Its offset, and "more fragments".
};

void ipv4_layout(const auto io, auto& ip, auto& route)
{
    io.bits(0, 7, 4, ip.version);
    io.bits(0, 3, 0, ip.words);
    io.number(1, 1, route.traffic_class);
    io.number(2, 2, ip.length);
    io.bits(6, 6, 6, ip.may_not_fragment);
    io.bits(6, 13, 0, ip.fragment);
    io.number(8, 1, ip.hop_limit);
    io.number(9, 1, ip.next);
    io.ipv4_address(12, route.source.ip);
    io.ipv4_address(16, route.destination.ip);
}

void ipv6_layout(const auto io, auto& ip, auto& route)
{
    io.bits(0, 7, 4, ip.version);
    io.bits(0, 11, 4, route.traffic_class);
    io.number(4, 2, ip.length);
    io.number(6, 1, ip.next);
    io.number(7, 1, ip.hop_limit);
    io.address(8, route.source.ip);
    io.address(24, route.destination.ip);
}

void udp_layout(const auto io, std::size_t offset, auto& route, auto& length)
{
    io.number(offset, 2, route.source.port);
    io.number(offset + 2, 2, route.destination.port);
    io.number(offset + 4, 2, length);
}

std::uint16_t ipv4_checksum(Bytes header)
{
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i < ipv4_size; ++i)
        sum += std::to_integer<std::uint32_t>(header[i]) << (i % 2 == 0 ? 8U : 0U);
    sum = (sum & 0xffffU) + (sum >> 16U);
    return static_cast<std::uint16_t>(~(sum + (sum >> 16U)));
}

/// `frame`, with the headers and the packet of `size` bytes that `bytes` begins with.
Frame with_packet(Frame frame, Bytes bytes, std::size_t headers_size, std::size_t size)
{
    frame.headers = bytes.first(headers_size);
    frame.packet = bytes.subspan(headers_size, std::min(size, bytes.size() - headers_size));
    frame.size = size;
    return frame;
}

std::optional<Frame> read_grh(Frame frame, Bytes bytes)
{
    if (bytes.size() < ipv6_size) return std::nullopt;
    IpFields grh;
    ipv6_layout(big_endian::Reader{bytes}, grh, frame.route);
    if (grh.version != 6 || grh.next != NextHeader::bth) return std::nullopt;
    return with_packet(frame, bytes, ipv6_size, grh.length);
}

} // namespace

std::span<std::byte> write_ethernet(const Route& route, Bytes packet, std::span<std::byte> room,
                                    Crc32 crc)
{
    const bool v4 = route.source.ip.is_v4();
    std::array<std::byte, detail::HeaderRoom::extent> header_room;
    const Bytes headers = detail::write_headers(route.source, route.destination, packet.size(),
                                                route.traffic_class, header_room);
    const std::size_t ip = macs_size + (route.vlan ? tag_size : 0) + sizeof(EtherType);
    const std::size_t bth = ip + headers.size();
    if (v4 != route.destination.ip.is_v4() || room.size() < bth + packet.size() ||
        packet.size() < transport::bth_size + transport::icrc_size ||
        headers.size() + packet.size() > 0xffff)
        return {};

    const std::span frame = room.first(bth + packet.size());
    std::fill_n(frame.begin(), ip, std::byte{});
    const big_endian::Writer out{frame};
    out.data(0, sizeof(Mac), std::as_bytes(std::span{route.destination_mac}));
    out.data(sizeof(Mac), sizeof(Mac), std::as_bytes(std::span{route.source_mac}));
    if (route.vlan) {
        out.number(macs_size, 2, EtherType::vlan);
        out.number(macs_size + 2, 2, *route.vlan);
    }
    out.number(ip - 2, 2, v4 ? EtherType::ipv4 : EtherType::ipv6);
    out.data(ip, headers.size(), headers);
    if (v4) out.number(ip + 10, 2, ipv4_checksum(headers));
    out.data(bth, packet.size(), packet);
    detail::seal_after(headers, frame.subspan(bth), crc);
    return frame;
}

std::optional<Frame> read_ethernet(Bytes frame)
{
    if (frame.size() < macs_size + sizeof(EtherType)) return std::nullopt;
    std::uint16_t type = 0;
    big_endian::Reader{frame}.number(macs_size, 2, type);
    std::optional<Frame> read = read_after_ether_type(type, frame.subspan(macs_size + 2));
    if (!read) return std::nullopt;
    std::memcpy(read->route.destination_mac.data(), frame.data(), sizeof(Mac));
    std::memcpy(read->route.source_mac.data(), &frame[sizeof(Mac)], sizeof(Mac));
    return read;
}

Untagged skip_tags(std::uint16_t type, Bytes rest)
{
    Untagged inner{type, rest};
    while ((EtherType{inner.type} == EtherType::vlan ||
            EtherType{inner.type} == EtherType::service_vlan) &&
           inner.rest.size() >= tag_size) {
        const big_endian::Reader in{inner.rest};
        if (!inner.vlan) in.number(0, 2, inner.vlan.emplace());
        in.number(2, 2, inner.type);
        inner.rest = inner.rest.subspan(tag_size);
    }
    return inner;
}

std::optional<Frame> read_after_ether_type(std::uint16_t type, Bytes rest)
{
    const Untagged inner = skip_tags(type, rest);
    const EtherType kind{inner.type};
    std::optional<Frame> frame;
    if (kind == EtherType::roce_v1) frame = read_grh({.protocol = Protocol::roce_v1}, inner.rest);
    if (kind == EtherType::ipv4 || kind == EtherType::ipv6) frame = read_ip(inner.rest);
    if (frame) frame->route.vlan = inner.vlan;
    return frame;
}

std::optional<Frame> read_ip(Bytes bytes)
{
    const bool v4 = !bytes.empty() && (bytes.front() >> 4U) == std::byte{4};
    const std::size_t udp = v4 ? ipv4_size : ipv6_size;
    if (bytes.size() < udp + udp_size) return std::nullopt;

    const big_endian::Reader in{bytes};
    Frame frame;
    IpFields ip;
    std::size_t length = 0;
    v4 ? ipv4_layout(in, ip, frame.route) : ipv6_layout(in, ip, frame.route);
    udp_layout(in, udp, frame.route, length);
    // An IPv6 header must not pass for one of the IPv4 addresses.
    const bool is_plain = v4 ? ip.words == ipv4_size / 4 && ip.fragment == 0
                             : ip.version == 6 && !frame.route.source.ip.is_v4() &&
                                   !frame.route.destination.ip.is_v4();
    if (!is_plain || ip.next != NextHeader::udp || length < udp_size ||
        ip.length != length + (v4 ? ipv4_size : 0))
        return std::nullopt;
    return with_packet(frame, bytes, udp + udp_size, length - udp_size);
}

std::optional<Frame> read_infiniband(Bytes bytes)
{
    constexpr unsigned bth_follows = 2;
    constexpr unsigned grh_follows = 3;
    if (bytes.size() < lrh_size) return std::nullopt;

    const big_endian::Reader in{bytes};
    Frame frame{.protocol = Protocol::infiniband};
    unsigned next = 0;
    std::size_t words = 0;
    in.bits(1, 1, 0, next);
    in.number(2, 2, frame.destination_lid);
    in.bits(4, 10, 0, words);
    in.number(6, 2, frame.source_lid);
    if (next == grh_follows) return read_grh(frame, bytes.subspan(lrh_size));
    if (next != bth_follows || 4 * words < lrh_size) return std::nullopt;
    return with_packet(frame, bytes.subspan(lrh_size), 0, 4 * words - lrh_size);
}

std::optional<Bytes> mad_in(const Frame& frame, Crc32 crc)
{
    if (frame.route.destination.port != standard_port) return std::nullopt;
    const std::optional<Bytes> mad = transport::mad_in(frame.packet);
    return mad && is_intact(frame, crc) ? mad : std::nullopt;
}

} // namespace ndcm::cep::framing

std::span<std::byte> ndcm::cep::detail::write_headers(const Address& source,
                                                      const Address& destination, std::size_t size,
                                                      std::uint8_t traffic_class, HeaderRoom room)
{
    const framing::Route route{
        .source = source, .destination = destination, .traffic_class = traffic_class};
    const bool v4 = source.ip.is_v4();
    const std::size_t udp = v4 ? ipv4_size : ipv6_size;
    const std::size_t length = udp_size + size;
    const framing::IpFields ip{.version = v4 ? 4U : 6U, .length = length + (v4 ? ipv4_size : 0)};

    std::ranges::fill(room, std::byte{});
    const big_endian::Writer out{room};
    v4 ? framing::ipv4_layout(out, ip, route) : framing::ipv6_layout(out, ip, route);
    framing::udp_layout(out, udp, route, length);
    return room.first(udp + udp_size);
}
