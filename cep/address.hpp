#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <span>

namespace ndcm::cep {

namespace detail {

/// Converts between host and network order, either way.
constexpr std::uint64_t network_order(std::uint64_t number)
{
    if (std::endian::native == std::endian::big) return number;
#ifdef __GNUC__
    return __builtin_bswap64(number);
#else
    std::uint64_t swapped = 0;
    for (int i = 0; i < 8; ++i, number >>= 8U) swapped = swapped << 8U | (number & 0xffU);
    return swapped;
#endif
}

} // namespace detail

/// An IPv6 address, or an IPv4 address as ::ffff:a.b.c.d. This is also its RoCE GID.
struct IpAddress {
    std::array<std::uint8_t, 16> bytes{}; ///< In network order. All zero is the wildcard `::`.

    /// The IPv4 address a.b.c.d.
    static constexpr IpAddress v4(std::uint8_t a, std::uint8_t b, std::uint8_t c, std::uint8_t d)
    {
        return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, a, b, c, d}};
    }

    /// Whether this is an IPv4 address.
    [[nodiscard]] constexpr bool is_v4() const
    {
        const auto words = std::bit_cast<std::array<std::uint32_t, 4>>(bytes);
        constexpr std::uint32_t marker =
            std::endian::native == std::endian::big ? 0xffff : 0xffff'0000;
        return (words[0] | words[1]) == 0 && words[2] == marker;
    }

    /// The bytes that an IP header carries: 4 or 16.
    [[nodiscard]] constexpr std::span<const std::uint8_t> on_wire() const
    {
        return std::span{bytes}.last(is_v4() ? 4 : 16);
    }

    /// Whether this is `0.0.0.0` or `::`.
    [[nodiscard]] constexpr bool is_wildcard() const
    {
        return *this == IpAddress{} || *this == v4(0, 0, 0, 0);
    }

    /// Whether this is `::1` or in 127.0.0.0/8.
    [[nodiscard]] constexpr bool is_loopback() const
    {
        constexpr IpAddress v6_loopback{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
        return is_v4() ? bytes[12] == 127 : *this == v6_loopback;
    }

    /// Whether this is in fe80::/10, and so means something only together with an interface.
    [[nodiscard]] constexpr bool is_link_local() const
    {
        return bytes[0] == 0xfe && (bytes[1] & 0xc0U) == 0x80;
    }

    /// Whether a listener on this address serves `other`. `::` serves IPv4 too.
    [[nodiscard]] constexpr bool covers(const IpAddress& other) const
    {
        return *this == other || (is_wildcard() && (!is_v4() || other.is_v4()));
    }

    /// Compares words, where the default would call memcmp().
    friend constexpr bool operator==(const IpAddress& a, const IpAddress& b)
    {
        const auto left = std::bit_cast<std::array<std::uint64_t, 2>>(a.bytes);
        const auto right = std::bit_cast<std::array<std::uint64_t, 2>>(b.bytes);
        return left[0] == right[0] && left[1] == right[1];
    }

    /// In the order of the bytes.
    friend constexpr std::strong_ordering operator<=>(const IpAddress& a, const IpAddress& b)
    {
        const std::strong_ordering order = a.half(0) <=> b.half(0);
        return std::is_neq(order) ? order : a.half(1) <=> b.half(1);
    }

private:
    /// The first or the last eight bytes, as a big-endian number.
    [[nodiscard]] constexpr std::uint64_t half(std::size_t index) const
    {
        return detail::network_order(std::bit_cast<std::array<std::uint64_t, 2>>(bytes)[index]);
    }
};

/// An IP address and a port.
struct Address {
    IpAddress ip;            ///< The host, or a wildcard.
    std::uint16_t port = 0;  ///< In host order.
    std::uint32_t scope = 0; ///< The interface index of a link-local address, else 0.

    /// As the `scope` of a listener's `::`, it leaves IPv4 to others, as IPV6_V6ONLY does.
    static constexpr std::uint32_t ipv6_only = UINT32_MAX;

    /// Whether a listener here serves `other`.
    [[nodiscard]] constexpr bool covers(const Address& other) const
    {
        if (port != other.port || !ip.covers(other.ip)) return false;
        return scope == ipv6_only ? !other.ip.is_v4() : scope == 0 || scope == other.scope;
    }

    friend constexpr auto operator<=>(const Address&, const Address&) = default;
};

/// The two ends of a connection or of a datagram's journey, in our view.
struct Path {
    Address local;  ///< Our end.
    Address remote; ///< The peer's.

    friend constexpr bool operator==(const Path&, const Path&) = default;
};

} // namespace ndcm::cep
