// Threads, the process, and its processors.
#pragma once

#include "handles.h"

#include <unistd.h>

#define CREATE_SUSPENDED 0x4
#define STACK_SIZE_PARAM_IS_A_RESERVATION 0x10000
#define STILL_ACTIVE 259U

typedef DWORD (*LPTHREAD_START_ROUTINE)(LPVOID argument);
typedef LPTHREAD_START_ROUTINE PTHREAD_START_ROUTINE;

typedef struct _SYSTEM_INFO {
    DWORD dwOemId;
    DWORD dwPageSize;
    LPVOID lpMinimumApplicationAddress;
    LPVOID lpMaximumApplicationAddress;
    DWORD_PTR dwActiveProcessorMask;
    DWORD dwNumberOfProcessors;
    DWORD dwProcessorType;
    DWORD dwAllocationGranularity;
    WORD wProcessorLevel;
    WORD wProcessorRevision;
} SYSTEM_INFO, *LPSYSTEM_INFO;

NDCM_BEGIN_C

/// Starts a thread, whose handle is signalled when it ends. It need be neither awaited nor closed.
/// The stack has at least `stack_size` bytes, and never less than Linux's default.
HANDLE CreateThread(LPSECURITY_ATTRIBUTES, SIZE_T stack_size, LPTHREAD_START_ROUTINE routine,
                    LPVOID argument, DWORD flags, LPDWORD id);
/// Starts a thread made with CREATE_SUSPENDED. Returns 1 if it was suspended, else 0; or -1.
DWORD ResumeThread(HANDLE thread);
/// Ends the calling thread. Unlike on Windows, its stack is unwound.
DECLSPEC_NORETURN void ExitThread(DWORD code);
/// Gives STILL_ACTIVE until the thread has ended.
BOOL GetExitCodeThread(HANDLE thread, LPDWORD code);
/// A constant that means the calling thread to SetThreadAffinityMask.
HANDLE GetCurrentThread(void);
/// Unique in the process, and never 0. It is not Linux's thread id.
DWORD GetCurrentThreadId(void);
DWORD GetCurrentProcessId(void);
DECLSPEC_NORETURN void ExitProcess(UINT code);

/// Confines a thread to some of the first 64 processors. Returns the previous mask, or 0.
DWORD_PTR SetThreadAffinityMask(HANDLE thread, DWORD_PTR mask);
DWORD GetCurrentProcessorNumber(void);
/// Gives the page size and the processors that the process may use. The other fields are 0.
void GetSystemInfo(LPSYSTEM_INFO info);

/// Sleeps at least that long, whatever signals arrive. 0 yields the processor.
void Sleep(DWORD milliseconds);
DWORD SleepEx(DWORD milliseconds, BOOL alertable);
BOOL SwitchToThread(void);

/// CreateThread and ExitThread, as the C runtime spells them. Failure is 0, with errno set.
uintptr_t _beginthreadex(void* security, unsigned stack_size, unsigned (*routine)(void*),
                         void* argument, unsigned flags, unsigned* id);
DECLSPEC_NORETURN void _endthreadex(unsigned code);
/// Starts a thread that closes its own handle as it ends. Failure is -1, with errno set.
uintptr_t _beginthread(void (*routine)(void*), unsigned stack_size, void* argument);
DECLSPEC_NORETURN void _endthread(void);

NDCM_END_C

NDCM_INLINE int _getpid(void)
{
    return getpid();
}
