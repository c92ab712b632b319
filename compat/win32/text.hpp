// Between UTF-8 and wide text, whatever the locale.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

namespace ndcm::compat::win32 {

/// A byte that is not UTF-8 becomes U+DC00 plus its value, so that any file name survives.
std::wstring widen(std::string_view text);

/// The reverse. What is no character becomes U+FFFD.
std::string narrow(std::wstring_view text);

/// Text of either width as text of Char.
template <class Char, class From>
std::basic_string<Char> convert(std::basic_string_view<From> text)
{
    if constexpr (std::is_same_v<Char, From>)
        return std::basic_string<Char>{text};
    else if constexpr (std::is_same_v<Char, char>)
        return narrow(text);
    else
        return widen(text);
}

template <class Char, class From>
std::basic_string<Char> convert(const From* text)
{
    return convert<Char>(std::basic_string_view{text});
}

/// The characters before the terminator, but no more than `limit`; no others are read.
template <class Char>
std::basic_string_view<Char> prefix(const Char* text, std::size_t limit)
{
    std::size_t length = 0;
    while (length < limit && text[length] != 0) ++length;
    return {text, length};
}

/// Stores text and a terminator, for which there must be room.
template <class Char>
void put(Char* target, std::type_identity_t<std::basic_string_view<Char>> text)
{
    target[text.copy(target, text.size())] = 0;
}

} // namespace ndcm::compat::win32
