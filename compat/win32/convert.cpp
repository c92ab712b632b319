// MultiByteToWideChar and WideCharToMultiByte.
#include <compat/win32/error.hpp>
#include <compat/win32/text.hpp>

#include <windows.h>

#include <boost/locale/utf.hpp>

#include <algorithm>
#include <utility>

using namespace ndcm::compat::win32;

namespace {

/// Whether it has neither what is no character, nor a byte that widen() could not decode.
bool is_unicode(std::wstring_view text)
{
    return std::ranges::all_of(text, [](wchar_t character) {
        return boost::locale::utf::is_valid_codepoint(
            std::char_traits<wchar_t>::to_int_type(character));
    });
}

template <class To, class From>
int recode(UINT code_page, bool is_strict, const From* text, int length, To* target, int capacity)
try {
    if ((code_page != CP_ACP && code_page != CP_UTF8) || text == nullptr || length == 0 ||
        length < -1 || capacity < 0 || (capacity != 0 && target == nullptr))
        return fail(ERROR_INVALID_PARAMETER);

    const std::basic_string_view<From> source{text, length == -1
                                                        ? std::char_traits<From>::length(text) + 1
                                                        : static_cast<size_t>(length)};
    if (is_strict && !is_unicode(convert<wchar_t>(source)))
        return fail(ERROR_NO_UNICODE_TRANSLATION);
    const std::basic_string<To> result = convert<To>(source);
    if (std::cmp_greater(result.size(), capacity == 0 ? INT_MAX : capacity))
        return fail(ERROR_INSUFFICIENT_BUFFER);
    if (capacity != 0) std::ranges::copy(result, target);
    return static_cast<int>(result.size());
} catch (const std::bad_alloc&) {
    return fail(ERROR_NOT_ENOUGH_MEMORY);
}

} // namespace

int MultiByteToWideChar(UINT code_page, DWORD flags, LPCSTR text, int length, LPWSTR target,
                        int capacity)
{
    return recode(code_page, (flags & MB_ERR_INVALID_CHARS) != 0, text, length, target, capacity);
}

int WideCharToMultiByte(UINT code_page, DWORD flags, LPCWSTR text, int length, LPSTR target,
                        int capacity, LPCSTR, LPBOOL used_default)
{
    if (used_default != nullptr) *used_default = FALSE;
    return recode(code_page, (flags & WC_ERR_INVALID_CHARS) != 0, text, length, target, capacity);
}
