// Clocks, processor times and waitable timers.
#pragma once

#include "handles.h"

/// A count of 100 ns: a duration, or the time since 1601.
typedef struct _FILETIME {
    DWORD dwLowDateTime;
    DWORD dwHighDateTime;
} FILETIME, *PFILETIME, *LPFILETIME;

typedef struct _SYSTEMTIME {
    WORD wYear;
    WORD wMonth;
    WORD wDayOfWeek;
    WORD wDay;
    WORD wHour;
    WORD wMinute;
    WORD wSecond;
    WORD wMilliseconds;
} SYSTEMTIME, *PSYSTEMTIME, *LPSYSTEMTIME;

NDCM_BEGIN_C

/// A monotonic counter. It runs at 10 MHz as on Windows, so clients' products do not overflow.
BOOL QueryPerformanceCounter(LARGE_INTEGER* count);
BOOL QueryPerformanceFrequency(LARGE_INTEGER* frequency);
/// Milliseconds since the machine started.
DWORD GetTickCount(void);
ULONGLONG GetTickCount64(void);

/// The time of day, in UTC but for the last.
void GetSystemTimeAsFileTime(LPFILETIME time);
void GetSystemTimePreciseAsFileTime(LPFILETIME time);
void GetSystemTime(LPSYSTEMTIME time);
void GetLocalTime(LPSYSTEMTIME time);

/// Sums over all processors; `kernel` includes `idle`. Any pointer may be null.
BOOL GetSystemTimes(PFILETIME idle, PFILETIME kernel, PFILETIME user);

/// Makes a timer that is not yet set. A name gives ERROR_NOT_SUPPORTED.
HANDLE CreateWaitableTimerA(LPSECURITY_ATTRIBUTES, BOOL manual_reset, LPCSTR name);
HANDLE CreateWaitableTimerW(LPSECURITY_ATTRIBUTES, BOOL manual_reset, LPCWSTR name);
/// Resets the timer, and signals it at `due`: a FILETIME or, if negative, a delay in 100 ns.
/// A `period` in milliseconds repeats it.
BOOL SetWaitableTimer(HANDLE timer, const LARGE_INTEGER* due, LONG period, NDCM_NO_APC routine,
                      LPVOID argument, BOOL resume);
/// Stops the timer, and leaves its signal as it is.
BOOL CancelWaitableTimer(HANDLE timer);

NDCM_END_C

#define CreateWaitableTimer NDCM_A_OR_W(CreateWaitableTimer)
