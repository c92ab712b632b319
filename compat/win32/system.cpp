// The process, its processors, and yielding.
#include <windows.h>

#include <sched.h>

#include <chrono>
#include <thread>

DWORD GetCurrentProcessId()
{
    return static_cast<DWORD>(getpid());
}

void ExitProcess(UINT code)
{
    fflush(nullptr);
    _exit(static_cast<int>(code));
}

DWORD GetCurrentProcessorNumber()
{
    const int processor = sched_getcpu();
    return processor < 0 ? 0 : static_cast<DWORD>(processor);
}

void GetSystemInfo(LPSYSTEM_INFO info)
{
    constexpr std::size_t mask_bits = sizeof(DWORD_PTR) * CHAR_BIT;
    // The set is read once, so that the count stays when a client pins the main thread.
    static const cpu_set_t allowed = [] {
        cpu_set_t set{};
        if (sched_getaffinity(getpid(), sizeof set, &set) != 0) CPU_SET(0, &set);
        return set;
    }();

    *info = {};
    info->dwPageSize = info->dwAllocationGranularity = static_cast<DWORD>(getpagesize());
    info->dwNumberOfProcessors = static_cast<DWORD>(CPU_COUNT(&allowed));
    for (std::size_t cpu = 0; cpu < mask_bits; ++cpu)
        if (CPU_ISSET(cpu, &allowed)) info->dwActiveProcessorMask |= DWORD_PTR{1} << cpu;
}

void Sleep(DWORD milliseconds)
{
    if (milliseconds == 0) return std::this_thread::yield();
    const std::chrono::nanoseconds forever = std::chrono::years{100};
    std::this_thread::sleep_for(milliseconds == INFINITE ? forever
                                                         : std::chrono::milliseconds{milliseconds});
}

DWORD SleepEx(DWORD milliseconds, BOOL)
{
    Sleep(milliseconds);
    return 0;
}

BOOL SwitchToThread()
{
    return sched_yield() == 0;
}
