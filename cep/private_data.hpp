#pragma once

#include <cep/types.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <optional>
#include <ranges>

namespace ndcm::cep {

/// How much private data each message can carry. The defaults are InfiniBand's and RoCE's.
struct DataLimits {
    std::uint8_t request = 56; ///< With a REQ.
    std::uint8_t reply = 196;  ///< With a REP.
    std::uint8_t reject = 148; ///< With a REJ.

    friend constexpr bool operator==(const DataLimits&, const DataLimits&) = default;
};

/// A struct that can travel as its bytes, in this machine's byte order. It should hold no pointer.
template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T> &&
                      std::is_trivially_copyable_v<T> && !std::ranges::range<T>;

/// The private data of one message, owned.
///
/// InfiniBand and RoCE carry no length: what arrives is always the whole field, padded with
/// zeros. Put a length of your own in the data if you need one. iWARP keeps the length.
class PrivateData {
public:
    /// More than this fits no message on any fabric.
    static constexpr std::size_t capacity = 255;

    /// No data.
    PrivateData() {} // NOLINT(modernize-use-equals-default): that would clear every byte.

    /// A copy of `data`, which must not exceed `capacity`.
    explicit PrivateData(Bytes data) { assign(data); }

    /// Replaces it with such a copy.
    void assign(Bytes data)
    {
        assert(data.size() <= capacity);
        size_ = static_cast<std::uint8_t>(data.size());
        std::copy_n(data.data(), data.size(), bytes_.data());
    }

    /// Every byte, padding included. Valid while this object is.
    [[nodiscard]] Bytes bytes() const { return Bytes{bytes_}.first(size_); }

    /// The bytes before the first zero, for peers that send text. It comes from the peer: print
    /// it through quote().
    [[nodiscard]] std::string_view text() const
    {
        const std::string_view all{reinterpret_cast<const char*>(bytes_.data()), size_};
        return all.substr(0, all.find('\0'));
    }

    /// Its first bytes as a `T`. Empty if there are fewer than that. Where the wire pads, a peer
    /// that sent less seems to have sent zeros, so begin the struct with a version other than 0.
    template <PlainStruct T>
    [[nodiscard]] std::optional<T> as() const
    {
        static_assert(sizeof(T) <= capacity, "no message carries this much private data");
        if (size_ < sizeof(T)) return std::nullopt;
        std::array<std::byte, sizeof(T)> copy;
        std::copy_n(bytes_.begin(), copy.size(), copy.begin());
        return std::bit_cast<T>(copy);
    }

private:
    std::array<std::byte, capacity> bytes_;
    std::uint8_t size_ = 0;
};

} // namespace ndcm::cep
