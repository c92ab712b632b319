// Reads and writes big-endian fields. Reader and Writer take the same calls, so that one function
// states a layout for both directions.
#pragma once

#include <cep/address.hpp>
#include <cep/types.hpp>

#include <algorithm>
#include <cassert>

namespace ndcm::cep::detail {

class Reader {
public:
    explicit Reader(Bytes bytes) : bytes_{bytes} {}

    /// A number in `size` whole bytes.
    template <class T>
    void number(std::size_t offset, std::size_t size, T& value) const
    {
        std::uint64_t raw = 0;
        for (const std::byte byte : bytes_.subspan(offset, size))
            raw = raw << 8U | std::to_integer<std::uint64_t>(byte);
        value = static_cast<T>(raw);
    }

    /// A number in the bits from `high` down to `low`, of as many bytes as `high` needs.
    template <class T>
    void bits(std::size_t offset, unsigned high, unsigned low, T& value) const
    {
        std::uint64_t raw = 0;
        number(offset, high / 8 + 1, raw);
        value = static_cast<T>((raw & ((std::uint64_t{2} << high) - 1)) >> low);
    }

    void address(std::size_t offset, IpAddress& ip) const
    {
        std::ranges::copy(bytes_.subspan(offset, 16),
                          std::as_writable_bytes(std::span{ip.bytes}).begin());
    }

    void data(std::size_t offset, std::size_t size, Bytes& value) const
    {
        value = bytes_.subspan(offset, size);
    }

private:
    Bytes bytes_;
};

/// Writes into bytes that start out as zeros.
class Writer {
public:
    explicit Writer(std::span<std::byte> bytes) : bytes_{bytes} {}

    template <class T>
    void number(std::size_t offset, std::size_t size, T value) const
    {
        auto raw = static_cast<std::uint64_t>(value);
        for (std::size_t i = size; i-- > 0; raw >>= 8U)
            bytes_[offset + i] |= static_cast<std::byte>(raw & 0xffU);
    }

    template <class T>
    void bits(std::size_t offset, unsigned high, unsigned low, T value) const
    {
        const std::uint64_t mask = (std::uint64_t{2} << high) - 1;
        number(offset, high / 8 + 1, static_cast<std::uint64_t>(value) << low & mask);
    }

    void address(std::size_t offset, const IpAddress& ip) const
    {
        data(offset, 16, std::as_bytes(std::span{ip.bytes}));
    }

    void data(std::size_t offset, std::size_t size, Bytes value) const
    {
        assert(value.size() <= size);
        std::ranges::copy(value, bytes_.subspan(offset, size).begin());
    }

private:
    std::span<std::byte> bytes_;
};

} // namespace ndcm::cep::detail
