#pragma once

#include <cstdarg>
#include <optional>
#include <string>

namespace ndcm::compat::win32 {

/// The text that Microsoft's printf (for char) or wprintf (for wchar_t) makes. For a null or bad
/// format it returns nothing, and sets errno.
template <class Char>
std::optional<std::basic_string<Char>> expand(const Char* format, va_list arguments);

} // namespace ndcm::compat::win32
