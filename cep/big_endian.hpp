// Reads and writes big-endian fields. Reader and Writer take the same calls, so that one function
// states a layout for both directions. The calls are inlined, so that with constant offsets and
// sizes each field takes a few instructions.
#pragma once

#include <cep/address.hpp>
#include <cep/types.hpp>

#include <algorithm>
#include <cassert>
#include <cstring>

namespace ndcm::cep::big_endian {

/// Reads fields. Each must lie within the bytes.
class Reader {
public:
    explicit Reader(Bytes bytes) : bytes_{bytes} {}

    /// A number in `size` whole bytes.
    template <class T>
    [[gnu::always_inline]] void number(std::size_t offset, std::size_t size, T& value) const
    {
        std::uint64_t raw = 0;
#pragma GCC unroll 8
        for (const std::byte byte : bytes_.subspan(offset, size))
            raw = raw << 8U | std::to_integer<std::uint64_t>(byte);
        value = static_cast<T>(raw);
    }

    /// A number in the bits from `high` down to `low`, of as many bytes as `high` needs.
    template <class T>
    [[gnu::always_inline]] void bits(std::size_t offset, unsigned high, unsigned low,
                                     T& value) const
    {
        std::uint64_t raw = 0;
        number(offset, high / 8 + 1, raw);
        value = static_cast<T>((raw & ((std::uint64_t{2} << high) - 1)) >> low);
    }

    /// 16 bytes.
    void address(std::size_t offset, IpAddress& ip) const
    {
        std::memcpy(ip.bytes.data(), bytes_.subspan(offset, 16).data(), 16);
    }

    /// 4 bytes.
    void ipv4_address(std::size_t offset, IpAddress& ip) const
    {
        ip = IpAddress::v4(0, 0, 0, 0);
        std::memcpy(&ip.bytes[12], bytes_.subspan(offset, 4).data(), 4);
    }

    /// A view of `size` bytes.
    void data(std::size_t offset, std::size_t size, Bytes& value) const
    {
        value = bytes_.subspan(offset, size);
    }

private:
    Bytes bytes_;
};

/// Writes the fields that Reader reads, into bytes that start out as zeros.
class Writer {
public:
    explicit Writer(std::span<std::byte> bytes) : bytes_{bytes} {}

    template <class T>
    [[gnu::always_inline]] void number(std::size_t offset, std::size_t size, T value) const
    {
        const auto raw = static_cast<std::uint64_t>(value);
        std::byte* const field = bytes_.subspan(offset, size).data();
        if (size == 1) {
            *field = static_cast<std::byte>(raw);
        } else if (size != 0) {
            const std::uint64_t ordered = detail::network_order(raw << (64 - 8 * size));
            std::memcpy(field, &ordered, size);
        }
    }

    template <class T>
    [[gnu::always_inline]] void bits(std::size_t offset, unsigned high, unsigned low, T value) const
    {
        const std::uint64_t mask = (std::uint64_t{2} << high) - 1;
        std::uint64_t neighbours = 0;
        Reader{bytes_}.number(offset, high / 8 + 1, neighbours);
        number(offset, high / 8 + 1,
               neighbours | (static_cast<std::uint64_t>(value) << low & mask));
    }

    void address(std::size_t offset, const IpAddress& ip) const
    {
        data(offset, 16, std::as_bytes(std::span{ip.bytes}));
    }

    void ipv4_address(std::size_t offset, const IpAddress& ip) const
    {
        data(offset, 4, std::as_bytes(std::span{ip.bytes}).last(4));
    }

    void data(std::size_t offset, std::size_t size, Bytes value) const
    {
        assert(value.size() <= size);
        std::copy_n(value.data(), value.size(), bytes_.subspan(offset, size).data());
    }

private:
    std::span<std::byte> bytes_;
};

} // namespace ndcm::cep::big_endian
