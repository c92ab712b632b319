// Expanding a path, and finding out what it names.
#include <compat/win32/path.hpp>

#include <compat/win32/error.hpp>
#include <compat/win32/handle.hpp>
#include <compat/win32/text.hpp>

#include <windows.h>

#include <sys/stat.h>

#include <optional>

namespace ndcm::compat::win32 {
namespace {

struct OrdinaryFile final : Object {
    BY_HANDLE_FILE_INFORMATION info{};
};

/// Empty, with the last error set, if it cannot be had.
std::optional<BY_HANDLE_FILE_INFORMATION> information_on(const char* path)
{
    struct stat found{};
    if (stat(path, &found) != 0) {
        SetLastError(errno == EACCES ? ERROR_ACCESS_DENIED : ERROR_FILE_NOT_FOUND);
        return std::nullopt;
    }
    const ULARGE_INTEGER inode{.QuadPart = found.st_ino};
    return {
        {S_ISDIR(found.st_mode) ? DWORD{FILE_ATTRIBUTE_DIRECTORY} : DWORD{FILE_ATTRIBUTE_NORMAL},
         static_cast<DWORD>(found.st_dev), inode.u.HighPart, inode.u.LowPart}};
}

std::string expanded(std::string text)
{
    for (std::size_t open = text.find('%'); open != std::string::npos;) {
        const std::size_t close = text.find('%', open + 1);
        if (close == std::string::npos) break;
        const char* const value = getenv(text.substr(open + 1, close - open - 1).c_str());
        if (value != nullptr) text.replace(open, close + 1 - open, value);
        open = value != nullptr ? text.find('%', open + strlen(value)) : close;
    }
    return text;
}

template <class Char>
DWORD expand(const Char* text, Char* target, DWORD capacity)
try {
    if (text == nullptr) return fail<DWORD>(ERROR_INVALID_PARAMETER);
    const auto result = convert<Char, char>(expanded(convert<char>(text)));
    if (target != nullptr && result.size() < capacity) put(target, result);
    return static_cast<DWORD>(result.size() + 1);
} catch (const std::bad_alloc&) {
    return fail<DWORD>(ERROR_NOT_ENOUGH_MEMORY);
}

} // namespace

HANDLE open_for_attributes(const std::string& path, DWORD access)
{
    const auto info = information_on(path.c_str());
    if (!info) return INVALID_HANDLE_VALUE;
    if ((access & ~DWORD{FILE_READ_ATTRIBUTES}) != 0)
        return fail(ERROR_NOT_SUPPORTED, INVALID_HANDLE_VALUE);
    auto file = std::make_shared<OrdinaryFile>();
    file->info = *info;
    return add_handle(std::move(file));
}

} // namespace ndcm::compat::win32

using namespace ndcm::compat::win32;

DWORD ExpandEnvironmentStringsA(LPCSTR text, LPSTR target, DWORD capacity)
{
    return expand(text, target, capacity);
}

DWORD ExpandEnvironmentStringsW(LPCWSTR text, LPWSTR target, DWORD capacity)
{
    return expand(text, target, capacity);
}

DWORD GetFileAttributesA(LPCSTR path)
{
    if (path == nullptr) return fail(ERROR_INVALID_PARAMETER, INVALID_FILE_ATTRIBUTES);
    const auto info = information_on(path);
    return info ? info->dwFileAttributes : INVALID_FILE_ATTRIBUTES;
}

DWORD GetFileAttributesW(LPCWSTR path)
try {
    return GetFileAttributesA(path == nullptr ? nullptr : narrow(path).c_str());
} catch (const std::bad_alloc&) {
    return fail(ERROR_NOT_ENOUGH_MEMORY, INVALID_FILE_ATTRIBUTES);
}

BOOL GetFileInformationByHandle(HANDLE file, LPBY_HANDLE_FILE_INFORMATION info)
{
    const auto found = find_handle<OrdinaryFile>(file);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if (info == nullptr) return fail(ERROR_INVALID_PARAMETER);
    *info = found->info;
    return TRUE;
}
