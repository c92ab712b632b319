#pragma once

#include <cep/types.hpp>

#include <algorithm>
#include <array>
#include <cassert>

namespace ndcm::cep {

/// How much private data each message can carry. The defaults are InfiniBand's and RoCE's.
struct DataLimits {
    std::uint8_t request = 56; ///< With a REQ.
    std::uint8_t reply = 196;  ///< With a REP.
    std::uint8_t reject = 148; ///< With a REJ.
};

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

private:
    std::array<std::byte, capacity> bytes_;
    std::uint8_t size_ = 0;
};

} // namespace ndcm::cep
