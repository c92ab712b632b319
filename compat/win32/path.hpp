#pragma once

#include <basetsd.h>

#include <string>

namespace ndcm::compat::win32 {

/// CreateFile for an ordinary file or directory, whose handle only tells which file it is.
HANDLE open_for_attributes(const std::string& path, DWORD access);

} // namespace ndcm::compat::win32
