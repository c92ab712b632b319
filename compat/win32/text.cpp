#include <compat/win32/text.hpp>

#include <boost/locale/utf.hpp>

#include <iterator>

namespace ndcm::compat::win32 {

namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

constexpr utf::code_point escape = 0xDC00;
constexpr utf::code_point replacement = 0xFFFD;

} // namespace

std::wstring widen(std::string_view text)
{
    std::wstring wide;
    for (auto next = text.begin(); next != text.end();) {
        const auto first = next;
        auto point = Utf8::decode(next, text.end());
        if (point == utf::illegal || point == utf::incomplete) {
            point = escape + static_cast<unsigned char>(*first);
            next = first + 1;
        }
        wide += static_cast<wchar_t>(point);
    }
    return wide;
}

std::string narrow(std::wstring_view text)
{
    std::string bytes;
    for (const wchar_t character : text) {
        const auto point = std::char_traits<wchar_t>::to_int_type(character);
        if (point >= escape + 0x80 && point <= escape + 0xFF)
            bytes += static_cast<char>(point - escape);
        else
            Utf8::encode(utf::is_valid_codepoint(point) ? point : replacement,
                         std::back_inserter(bytes));
    }
    return bytes;
}

} // namespace ndcm::compat::win32
