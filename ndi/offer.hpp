#pragma once

#include <cep/depths.hpp>
#include <cep/types.hpp>
#include <ndi/buffer.hpp>

namespace ndcm::ndi {

using cep::Depths;

/// A view of private data: text, or any contiguous range of plain values.
class Bytes : public cep::Bytes {
public:
    /// No bytes.
    Bytes() = default;

    /// The characters of a C string.
    template <class Text>
        requires std::same_as<Text, const char*> || std::same_as<Text, char*>
    Bytes(const Text& text) : cep::Bytes{cep::bytes_of(text)}
    {}

    /// All of `range`, zeros included. Only a string literal's terminator is left out, and with it
    /// the last zero of any constant array of char.
    template <RangeOf<const std::byte> Range>
    Bytes(Range&& range) : cep::Bytes{std::as_bytes(std::span{range})}
    {
        using Element = std::remove_extent_t<std::remove_reference_t<Range>>;
        if (std::same_as<Element, const char> && back() == std::byte{})
            static_cast<cep::Bytes&>(*this) = first(size() - 1);
    }
};

/// What one side brings to a handshake.
struct Offer {
    /// A wish, which is lowered to what both sides can do. By default, as many as can be had.
    Depths depths{};
    /// Private data for the peer. It is copied before the call returns.
    Bytes data{};
};

} // namespace ndcm::ndi
