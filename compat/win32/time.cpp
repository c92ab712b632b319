#include <compat/win32/time.hpp>

#include <compat/win32/error.hpp>

#include <windows.h>

#include <array>
#include <ctime>
#include <fstream>

using namespace ndcm::compat::win32;
using namespace std::chrono;

namespace {

/// Copies bytes, since callers pass the address of a LONGLONG.
void store(FILETIME* target, Ticks time)
{
    const auto count = static_cast<ULONGLONG>(time.count());
    const FILETIME halves{static_cast<DWORD>(count), static_cast<DWORD>(count >> 32)};
    if (target != nullptr) memcpy(target, &halves, sizeof halves);
}

SYSTEMTIME calendar_time(decltype(gmtime_r) split)
{
    const auto now = system_clock::now();
    const time_t whole = system_clock::to_time_t(now);
    tm parts{};
    split(&whole, &parts);
    const auto word = [](auto value) { return static_cast<WORD>(value); };
    return {.wYear = word(parts.tm_year + 1900),
            .wMonth = word(parts.tm_mon + 1),
            .wDayOfWeek = word(parts.tm_wday),
            .wDay = word(parts.tm_mday),
            .wHour = word(parts.tm_hour),
            .wMinute = word(parts.tm_min),
            .wSecond = word(parts.tm_sec),
            .wMilliseconds = word(now.time_since_epoch() % 1s / 1ms)};
}

} // namespace

BOOL QueryPerformanceCounter(LARGE_INTEGER* count)
{
    count->QuadPart = floor<Ticks>(steady_clock::now().time_since_epoch()).count();
    return TRUE;
}

BOOL QueryPerformanceFrequency(LARGE_INTEGER* frequency)
{
    frequency->QuadPart = Ticks::period::den;
    return TRUE;
}

ULONGLONG GetTickCount64()
{
    return static_cast<ULONGLONG>(steady_clock::now().time_since_epoch() / 1ms);
}

DWORD GetTickCount()
{
    return static_cast<DWORD>(GetTickCount64());
}

void GetSystemTimeAsFileTime(LPFILETIME time)
{
    store(time, since_1601());
}

void GetSystemTimePreciseAsFileTime(LPFILETIME time)
{
    store(time, since_1601());
}

void GetSystemTime(LPSYSTEMTIME time)
{
    *time = calendar_time(gmtime_r);
}

void GetLocalTime(LPSYSTEMTIME time)
{
    *time = calendar_time(localtime_r);
}

BOOL GetSystemTimes(PFILETIME idle, PFILETIME kernel, PFILETIME user)
{
    std::ifstream file{"/proc/stat"};
    std::string label;
    std::array<LONGLONG, 7> columns{};
    file >> label;
    for (auto& column : columns) file >> column;
    if (!file) return fail(ERROR_NOT_SUPPORTED);

    const auto [normal, nice, system, unused, iowait, irq, softirq] = columns;
    const Ticks jiffy = Ticks{1s} / sysconf(_SC_CLK_TCK);
    store(idle, (unused + iowait) * jiffy);
    store(kernel, (unused + iowait + system + irq + softirq) * jiffy);
    store(user, (normal + nice) * jiffy);
    return TRUE;
}
