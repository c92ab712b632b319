#pragma once

namespace ndcm::compat::win32 {

/// The one T of the process. It is never destroyed, since clients exit with threads running.
template <class T>
T& immortal()
{
    static T& instance = *new T{};
    return instance;
}

} // namespace ndcm::compat::win32
