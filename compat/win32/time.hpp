#pragma once

#include <basetsd.h>

#include <chrono>

namespace ndcm::compat::win32 {

/// Windows' unit of time.
using Ticks = std::chrono::duration<LONGLONG, std::ratio<1, 10'000'000>>;

/// The time of day as a FILETIME counts it.
inline Ticks since_1601()
{
    using namespace std::chrono;
    return floor<Ticks>(system_clock::now()) - sys_days{1601y / January / 1};
}

} // namespace ndcm::compat::win32
