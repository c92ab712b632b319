#pragma once

#include <cep/depths.hpp>
#include <cep/private_data.hpp>
#include <cep/types.hpp>
#include <ndi/buffer.hpp>
#include <ndi/error.hpp>

namespace ndcm::ndi {

using cep::Depths;

/// A view of private data: text, a plain struct, or any contiguous range of plain values.
class Bytes : public cep::Bytes {
public:
    /// No bytes.
    Bytes() = default;

    /// The characters of a C string.
    template <class Text>
        requires std::same_as<Text, const char*> || std::same_as<Text, char*>
    Bytes(const Text& text) : Bytes{std::string_view{text}}
    {}

    /// A string literal, without its terminator. Any constant array of char loses a last zero.
    template <detail::ConstChars Literal>
    Bytes(Literal& literal) : Bytes{detail::text_in(literal)}
    {}

    /// All of `range`, zeros included.
    template <RangeOf<const std::byte> Range>
        requires(!detail::ConstChars<Range>)
    Bytes(Range&& range) : cep::Bytes{ConstBuffer{range}.bytes}
    {}

    /// The bytes of `value`, which the peer reads with cep::PrivateData::as(). It does not compile
    /// if it is larger than any message, or has padding, which would show the peer stray memory.
    template <cep::PlainStruct Struct>
        requires(!detail::Indirect<Struct>)
    Bytes(const Struct& value) : cep::Bytes{std::as_bytes(std::span{&value, 1})}
    {
        static_assert(sizeof(Struct) <= cep::PrivateData::capacity,
                      "no message carries this much private data");
        static_assert(
            std::has_unique_object_representations_v<Struct>,
            "private data must have no padding and no floating-point member. Fill the gaps with "
            "members; in place of a RemoteAddress, have its address, its key and 4 more bytes");
    }
};

/// The private data of an Offer: a copy, so an Offer may outlive what it was made from.
///
/// Of data that no message on any fabric could carry, only the size is kept. A connect or an accept
/// then fails with Errc::private_data_too_long, as it does for any data over its limit.
class OfferData {
public:
    /// No bytes.
    OfferData() = default;

    /// A copy of anything that Bytes can view.
    template <class Source>
        requires(!std::same_as<std::remove_cvref_t<Source>, OfferData>) &&
                std::convertible_to<Source, Bytes>
    OfferData(Source&& source)
    {
        const Bytes bytes = std::forward<Source>(source);
        size_ = bytes.size();
        if (is_kept()) kept_.assign(bytes);
    }

    /// How many bytes it was given.
    [[nodiscard]] std::size_t size() const { return size_; }

    /// Whether that was none.
    [[nodiscard]] bool empty() const { return size_ == 0; }

    /// Whether it has the bytes, and not only their number.
    [[nodiscard]] bool is_kept() const { return size_ <= cep::PrivateData::capacity; }

    /// @name The bytes
    /// Valid while this object is. @throws Error with Errc::private_data_too_long unless is_kept().
    /// @{
    [[nodiscard]] const std::byte* data() const
    {
        if (is_kept()) return kept_.bytes().data();
        throw Error{{Errc::private_data_too_long, Phase::setup,
                     std::to_string(size_) + " bytes of private data are too many: no message " +
                         "carries more than " + std::to_string(cep::PrivateData::capacity)}};
    }
    [[nodiscard]] const std::byte* begin() const { return data(); }
    [[nodiscard]] const std::byte* end() const { return data() + size_; }
    /// @}

private:
    // Not on the heap: g++ 12 destroys the members of a temporary Offer twice in a co_await.
    cep::PrivateData kept_;
    std::size_t size_ = 0;
};

/// What one side brings to a handshake.
struct Offer {
    /// A wish, which is lowered to what both sides can do. By default, as many as can be had.
    Depths depths{};
    /// Private data for the peer. It is copied when it is set.
    OfferData data{};
};

} // namespace ndcm::ndi
