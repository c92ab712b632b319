// The checked copies, conversions and file functions of Microsoft's C runtime.
#include <compat/win32/text.hpp>

#include <windows.h>

#include <algorithm>
#include <bit>
#include <limits>

using namespace ndcm::compat::win32;

namespace {

/// The count of a function that has none.
constexpr std::size_t unlimited = _TRUNCATE - 1;

errno_t error(errno_t code)
{
    return errno = code;
}

/// Copies up to `count` characters to where the target's first `kept` end.
template <class Char>
errno_t copy_after(std::size_t kept, Char* target, std::size_t capacity, const Char* source,
                   std::size_t count)
{
    if (target == nullptr || capacity == 0) return error(EINVAL);
    const auto empty = [&](errno_t code) {
        target[0] = 0;
        return error(code);
    };
    if (kept == capacity || (source == nullptr && count != 0)) return empty(EINVAL);

    const std::size_t room = capacity - kept;
    const auto text = prefix(source, std::min(count, room));
    if (text.size() == room && count != _TRUNCATE) return empty(ERANGE);
    put(target + kept, text.substr(0, room - 1));
    return text.size() == room ? STRUNCATE : 0;
}

template <class Char>
std::size_t length_of(const Char* text, std::size_t limit)
{
    return text ? prefix(text, limit).size() : 0;
}

/// The first `count` characters of text that may have no terminator after them.
std::wstring_view characters(const wchar_t* text, std::size_t count)
{
    return prefix(text, count);
}

std::string_view characters(const char* text, std::size_t count)
{
    std::size_t length = 0;
    for (; count > 0 && text[length] != 0; --count) {
        // A first byte of UTF-8 has as many leading ones as its character has bytes.
        const int bytes = std::countl_one(static_cast<unsigned char>(text[length]));
        length += prefix(text + length, static_cast<std::size_t>(std::clamp(bytes, 1, 4))).size();
    }
    return {text, length};
}

template <class To, class From>
errno_t convert_into(std::size_t* length, To* target, std::size_t capacity, const From* source,
                     std::size_t count)
{
    if (length != nullptr) *length = 0;
    if ((target == nullptr) != (capacity == 0)) return error(EINVAL);
    if (source == nullptr) return copy_after<To>(0, target, capacity, nullptr, unlimited);

    const auto text = convert<To>(characters(source, target ? count : unlimited));
    const errno_t result = target ? copy_after(0, target, capacity, text.c_str(), count) : 0;
    if (length != nullptr && result != ERANGE)
        *length = 1 + (target ? length_of(target, capacity) : text.size());
    return result;
}

errno_t opened(FILE** file, FILE* stream)
{
    *file = stream;
    return stream ? 0 : errno;
}

} // namespace

errno_t memmove_s(void* target, rsize_t capacity, const void* source, rsize_t count)
{
    if (count == 0) return 0;
    if (target == nullptr || source == nullptr) return error(EINVAL);
    if (count > capacity) return error(ERANGE);
    memmove(target, source, count);
    return 0;
}

errno_t memcpy_s(void* target, rsize_t capacity, const void* source, rsize_t count)
{
    const errno_t result = memmove_s(target, capacity, source, count);
    if (result != 0 && target != nullptr) memset(target, 0, capacity);
    return result;
}

errno_t strncpy_s(char* target, rsize_t capacity, const char* source, rsize_t count)
{
    return copy_after(0, target, capacity, source, count);
}

errno_t strncat_s(char* target, rsize_t capacity, const char* source, rsize_t count)
{
    return copy_after(length_of(target, capacity), target, capacity, source, count);
}

errno_t strcpy_s(char* target, rsize_t capacity, const char* source)
{
    return strncpy_s(target, capacity, source, unlimited);
}

errno_t strcat_s(char* target, rsize_t capacity, const char* source)
{
    return strncat_s(target, capacity, source, unlimited);
}

size_t strnlen_s(const char* text, size_t limit)
{
    return length_of(text, limit);
}

errno_t wcsncpy_s(wchar_t* target, rsize_t capacity, const wchar_t* source, rsize_t count)
{
    return copy_after(0, target, capacity, source, count);
}

errno_t wcsncat_s(wchar_t* target, rsize_t capacity, const wchar_t* source, rsize_t count)
{
    return copy_after(length_of(target, capacity), target, capacity, source, count);
}

errno_t wcscpy_s(wchar_t* target, rsize_t capacity, const wchar_t* source)
{
    return wcsncpy_s(target, capacity, source, unlimited);
}

errno_t wcscat_s(wchar_t* target, rsize_t capacity, const wchar_t* source)
{
    return wcsncat_s(target, capacity, source, unlimited);
}

size_t wcsnlen_s(const wchar_t* text, size_t limit)
{
    return length_of(text, limit);
}

errno_t mbstowcs_s(size_t* length, wchar_t* target, size_t capacity, const char* source,
                   size_t count)
{
    return convert_into(length, target, capacity, source, count);
}

errno_t wcstombs_s(size_t* length, char* target, size_t capacity, const wchar_t* source,
                   size_t count)
{
    return convert_into(length, target, capacity, source, count);
}

long long _wtoi64(const wchar_t* text)
{
    return text ? wcstoll(text, nullptr, 10) : 0;
}

LONG _wtol(const wchar_t* text)
{
    using Limits = std::numeric_limits<LONG>;
    return static_cast<LONG>(std::clamp<long long>(_wtoi64(text), Limits::min(), Limits::max()));
}

int _wtoi(const wchar_t* text)
{
    return _wtol(text);
}

double _wtof(const wchar_t* text)
{
    return text ? wcstod(text, nullptr) : 0;
}

errno_t fopen_s(FILE** file, const char* path, const char* mode)
{
    if (!file || !path || !mode) return error(EINVAL);
    return opened(file, fopen(path, mode));
}

errno_t _wfopen_s(FILE** file, const wchar_t* path, const wchar_t* mode)
{
    if (!path || !mode) return error(EINVAL);
    return fopen_s(file, narrow(path).c_str(), narrow(mode).c_str());
}

errno_t freopen_s(FILE** file, const char* path, const char* mode, FILE* stream)
{
    if (!file || !path || !mode || !stream) return error(EINVAL);
    return opened(file, freopen(path, mode, stream));
}

errno_t _wfreopen_s(FILE** file, const wchar_t* path, const wchar_t* mode, FILE* stream)
{
    if (!path || !mode) return error(EINVAL);
    return freopen_s(file, narrow(path).c_str(), narrow(mode).c_str(), stream);
}

FILE* _wfopen(const wchar_t* path, const wchar_t* mode)
{
    FILE* file = nullptr;
    _wfopen_s(&file, path, mode);
    return file;
}

FILE* _wfreopen(const wchar_t* path, const wchar_t* mode, FILE* stream)
{
    FILE* file = nullptr;
    _wfreopen_s(&file, path, mode, stream);
    return file;
}

int _fcloseall()
{
    return fflush(nullptr);
}
