#pragma once

#include <cep/depths.hpp>
#include <cep/types.hpp>

#include <concepts>
#include <ranges>

namespace ndcm::ndi {

using cep::Depths;

/// A view of bytes to send: text, without its terminator, or any contiguous range of plain values.
class Bytes : public cep::Bytes {
public:
    /// No bytes.
    Bytes() = default;

    /// The characters of `text`.
    Bytes(const char* text) : cep::Bytes{cep::bytes_of(text)} {}

    /// The bytes of `range`'s elements.
    template <std::ranges::contiguous_range Range>
        requires std::is_trivially_copyable_v<std::ranges::range_value_t<Range>> &&
                 (!std::convertible_to<const Range&, const char*>)
    Bytes(const Range& range) : cep::Bytes{std::as_bytes(std::span{range})}
    {}
};

/// What one side brings to a handshake.
struct Offer {
    /// A wish, which is lowered to what both sides can do. By default, as many as can be had.
    Depths depths;
    /// Private data for the peer. It is copied before the call returns.
    Bytes data;
};

} // namespace ndcm::ndi
