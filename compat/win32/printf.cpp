// The printf family: each sends expand's text somewhere, with its own rule for a short buffer.
#include <compat/win32/format.hpp>
#include <compat/win32/text.hpp>

#include <windows.h>

#include <algorithm>

using namespace ndcm::compat::win32;

namespace {

int fail_with(int code)
{
    errno = code;
    return -1;
}

/// One write, so that threads do not mix their lines.
template <class Char>
int to_stream(FILE* stream, const Char* format, va_list arguments)
{
    const auto text = expand(format, arguments);
    if (!text || stream == nullptr) return fail_with(EINVAL);
    const std::string bytes = convert<char, Char>(*text);
    if (fwrite(bytes.data(), 1, bytes.size(), stream) != bytes.size()) return -1;
    return static_cast<int>(text->size());
}

/// snprintf's rule: store what fits with a terminator, and return the whole length.
template <class Char>
int to_buffer(Char* target, size_t capacity, const Char* format, va_list arguments)
{
    const auto text = expand(format, arguments);
    if (target == nullptr && capacity > 0) return fail_with(EINVAL);
    if (capacity > 0) put(target, text ? text->substr(0, capacity - 1) : std::basic_string<Char>{});
    return text ? static_cast<int>(text->size()) : -1;
}

/// _snprintf_s's rule.
template <class Char>
int to_checked_buffer(Char* target, size_t capacity, size_t count, const Char* format,
                      va_list arguments)
{
    if (capacity == 0) return fail_with(EINVAL);
    const size_t room = std::min(count, capacity - 1);
    const int length = to_buffer(target, room + 1, format, arguments);
    if (length < 0 || static_cast<size_t>(length) <= room) return length;
    if (count == _TRUNCATE || count < capacity) return -1;
    target[0] = 0;
    return fail_with(ERANGE);
}

/// _snprintf's rule.
template <class Char>
int to_open_buffer(Char* target, size_t capacity, const Char* format, va_list arguments)
{
    const auto text = expand(format, arguments);
    if (!text || (target == nullptr && capacity > 0)) return fail_with(EINVAL);
    if (target != nullptr) std::copy_n(text->c_str(), std::min(text->size() + 1, capacity), target);
    return target == nullptr || text->size() <= capacity ? static_cast<int>(text->size()) : -1;
}

} // namespace

int ndcm_vprintf(const char* format, va_list arguments)
{
    return to_stream(stdout, format, arguments);
}

int ndcm_vfprintf(FILE* stream, const char* format, va_list arguments)
{
    return to_stream(stream, format, arguments);
}

int vsprintf_s(char* target, size_t capacity, const char* format, va_list arguments)
{
    return to_checked_buffer(target, capacity, capacity, format, arguments);
}

int _vsnprintf_s(char* target, size_t capacity, size_t count, const char* format, va_list arguments)
{
    return to_checked_buffer(target, capacity, count, format, arguments);
}

int _vsnprintf(char* target, size_t capacity, const char* format, va_list arguments)
{
    return to_open_buffer(target, capacity, format, arguments);
}

int ndcm_vwprintf(const wchar_t* format, va_list arguments)
{
    return to_stream(stdout, format, arguments);
}

int ndcm_vfwprintf(FILE* stream, const wchar_t* format, va_list arguments)
{
    return to_stream(stream, format, arguments);
}

int vswprintf_s(wchar_t* target, size_t capacity, const wchar_t* format, va_list arguments)
{
    return to_checked_buffer(target, capacity, capacity, format, arguments);
}

int _vsnwprintf_s(wchar_t* target, size_t capacity, size_t count, const wchar_t* format,
                  va_list arguments)
{
    return to_checked_buffer(target, capacity, count, format, arguments);
}

int _vsnwprintf(wchar_t* target, size_t capacity, const wchar_t* format, va_list arguments)
{
    return to_open_buffer(target, capacity, format, arguments);
}

int ndcm_vsprintf(char* target, const char* format, va_list arguments)
{
    return to_buffer(target, SIZE_MAX, format, arguments);
}

int ndcm_vsnprintf(char* target, size_t capacity, const char* format, va_list arguments)
{
    return to_buffer(target, capacity, format, arguments);
}

int ndcm_vswprintf(wchar_t* target, size_t capacity, const wchar_t* format, va_list arguments)
{
    return to_checked_buffer(target, capacity, _TRUNCATE, format, arguments);
}

// The body of a function with `format, ...` that calls its twin with a va_list.
#define FORWARD_TO(twin, ...)                                                                      \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    const int result = twin(__VA_ARGS__, arguments);                                               \
    va_end(arguments);                                                                             \
    return result

int ndcm_printf(const char* format, ...)
{
    FORWARD_TO(ndcm_vprintf, format);
}

int ndcm_fprintf(FILE* stream, const char* format, ...)
{
    FORWARD_TO(ndcm_vfprintf, stream, format);
}

int sprintf_s(char* target, size_t capacity, const char* format, ...)
{
    FORWARD_TO(vsprintf_s, target, capacity, format);
}

int _snprintf_s(char* target, size_t capacity, size_t count, const char* format, ...)
{
    FORWARD_TO(_vsnprintf_s, target, capacity, count, format);
}

int _snprintf(char* target, size_t capacity, const char* format, ...)
{
    FORWARD_TO(_vsnprintf, target, capacity, format);
}

int ndcm_wprintf(const wchar_t* format, ...)
{
    FORWARD_TO(ndcm_vwprintf, format);
}

int ndcm_fwprintf(FILE* stream, const wchar_t* format, ...)
{
    FORWARD_TO(ndcm_vfwprintf, stream, format);
}

int swprintf_s(wchar_t* target, size_t capacity, const wchar_t* format, ...)
{
    FORWARD_TO(vswprintf_s, target, capacity, format);
}

int _snwprintf_s(wchar_t* target, size_t capacity, size_t count, const wchar_t* format, ...)
{
    FORWARD_TO(_vsnwprintf_s, target, capacity, count, format);
}

int _snwprintf(wchar_t* target, size_t capacity, const wchar_t* format, ...)
{
    FORWARD_TO(_vsnwprintf, target, capacity, format);
}

int ndcm_sprintf(char* target, const char* format, ...)
{
    FORWARD_TO(ndcm_vsprintf, target, format);
}

int ndcm_snprintf(char* target, size_t capacity, const char* format, ...)
{
    FORWARD_TO(ndcm_vsnprintf, target, capacity, format);
}

int ndcm_swprintf(wchar_t* target, size_t capacity, const wchar_t* format, ...)
{
    FORWARD_TO(ndcm_vswprintf, target, capacity, format);
}

int ndcm_fputws(const wchar_t* text, FILE* stream)
{
    return ndcm_fwprintf(stream, L"%s", text);
}

int _putws(const wchar_t* text)
{
    return ndcm_wprintf(L"%s\n", text);
}
