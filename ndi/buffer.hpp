// Views of memory for requests. None of them owns anything.
#pragma once

#include <cep/types.hpp>

#include <concepts>
#include <cstdint>
#include <ranges>
#include <span>
#include <string_view>

namespace ndcm::ndi {

/// Names a MemoryRegion in our own requests.
enum class LocalKey : std::uint32_t {
    /// Any memory of the process, registered or not. AdapterInfo says how, and up to what size.
    any = 0xffff'ffff,
};

/// The key of a MemoryRegion or a MemoryWindow, for the peer.
using cep::RemoteKey;

/// A place in the peer's memory: an `address` and a `key`. Adding an offset gives another.
using cep::RemoteAddress;

template <class Byte>
struct BasicBuffer;

namespace detail {

/// A value that only points at bytes: sending it would send the pointer.
template <class T>
concept Indirect =
    std::is_pointer_v<T> || std::ranges::view<T> || requires(T t) { t.iov_base; } ||
    (!std::ranges::range<T> && requires(T t) { t.data(); }) ||
    std::same_as<T, BasicBuffer<std::byte>> || std::same_as<T, BasicBuffer<const std::byte>>;

/// The type of a string literal. Any other constant array of char has it too.
template <class T>
concept ConstChars = std::is_bounded_array_v<std::remove_reference_t<T>> &&
                     std::same_as<std::remove_extent_t<std::remove_reference_t<T>>, const char>;

/// The characters of `chars`, without the terminator if it has one.
template <std::size_t size>
constexpr std::string_view text_in(const char (&chars)[size]) // NOLINT(*-avoid-c-arrays)
{
    return {chars, chars[size - 1] == '\0' ? size - 1 : size};
}

/// Not constexpr, so that the compiler's error names it.
inline void binary_data_needs_a_span() {}

} // namespace detail

/// A contiguous range of plain values that can be viewed as `Byte`s. A range of pointers, spans,
/// string views or other buffers is not one; for a list, make it a range of our buffers.
template <class Range, class Byte>
concept RangeOf =
    std::ranges::contiguous_range<Range> &&
    std::is_trivially_copyable_v<std::ranges::range_value_t<Range>> &&
    !detail::Indirect<std::ranges::range_value_t<Range>> &&
    (std::is_const_v<Byte> ||
     !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<Range>>>);

/// One piece of local memory, and the key under which the adapter may use it.
template <class Byte>
struct BasicBuffer {
    std::span<Byte> bytes;
    LocalKey key = LocalKey::any;

    /// No bytes.
    BasicBuffer() = default;

    /// All of `range`: an array, a vector, a string or a span. A temporary container is refused, as
    /// it would be gone too soon. So is a constant array of char, whose last byte may be data or a
    /// terminator: pass a std::span of it or a std::string_view.
    template <RangeOf<Byte> Range>
        requires std::ranges::borrowed_range<Range> && (!detail::ConstChars<Range>)
    BasicBuffer(Range&& range, LocalKey its_key = LocalKey::any) : key{its_key}
    {
        if constexpr (std::is_const_v<Byte>) {
            bytes = std::as_bytes(std::span{range});
        } else {
            bytes = std::as_writable_bytes(std::span{range});
        }
    }

    /// A writable buffer, for reading.
    template <std::same_as<std::byte> Writable>
        requires std::is_const_v<Byte>
    BasicBuffer(const BasicBuffer<Writable>& other) : bytes{other.bytes}, key{other.key}
    {}
};

/// Memory that a send or a write takes its bytes from.
using ConstBuffer = BasicBuffer<const std::byte>;

/// Memory that a receive or a read fills.
using MutableBuffer = BasicBuffer<std::byte>;

/// The buffers of one request, as an argument: none, one, or a scatter/gather list. The list is
/// copied by the call. The bytes must stay in place until the request completes.
template <class Buffer>
class BufferList {
public:
    /// None, for a request of length zero.
    BufferList() = default;

    /// One, or anything that one can be made from.
    template <std::convertible_to<Buffer> One>
    BufferList(One&& one) : one_{std::forward<One>(one)}
    {}

    /// A string literal, without its terminator. A constant array of char that is not constexpr, or
    /// that holds anything but text, does not compile, since its last zero may be data: pass a
    /// std::span of it.
    template <detail::ConstChars Literal>
        requires std::same_as<Buffer, ConstBuffer>
    consteval BufferList(Literal& literal) : literal_{detail::text_in(literal)}
    {
        for (const char c : literal_) {
            if (c >= '\0' && c < ' ' && c != '\t' && c != '\n' && c != '\r')
                detail::binary_data_needs_a_span();
        }
    }

    /// An array, a vector or a span of them.
    template <std::ranges::contiguous_range Many>
        requires std::same_as<std::ranges::range_value_t<Many>, Buffer>
    BufferList(const Many& many) : many_{many}
    {}

    /// The buffers. Valid while this object is.
    [[nodiscard]] std::span<const Buffer> list() const
    {
        if constexpr (std::same_as<Buffer, ConstBuffer>) {
            if (!literal_.empty()) one_ = literal_;
        }
        return many_.empty() ? std::span{&one_, 1} : many_;
    }

private:
    mutable Buffer one_; // A consteval constructor cannot view a literal as bytes, so list() does.
    std::span<const Buffer> many_;
    std::string_view literal_;
};

/// What a send or a write gathers.
using Sources = BufferList<ConstBuffer>;

/// What a receive or a read scatters into.
using Sinks = BufferList<MutableBuffer>;

} // namespace ndcm::ndi
