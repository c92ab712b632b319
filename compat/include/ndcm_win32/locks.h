// Locks, condition variables and one-time initialisation. All-zero bytes are a valid initial
// state of each, and none owns a resource.
#pragma once

#include "errors.h"

typedef struct DECLSPEC_ALIGN(8) _RTL_SRWLOCK {
    UINT32 State;
} SRWLOCK, *PSRWLOCK;

typedef struct DECLSPEC_ALIGN(8) _RTL_CONDITION_VARIABLE {
    UINT32 Wakes;
    UINT32 Sleepers;
} CONDITION_VARIABLE, *PCONDITION_VARIABLE;

typedef struct _RTL_CRITICAL_SECTION {
    SRWLOCK Lock;
    LONG RecursionCount;
    ULONG_PTR OwningThread;
    ULONG_PTR Reserved[2];
} CRITICAL_SECTION, *PCRITICAL_SECTION, *LPCRITICAL_SECTION;

typedef struct _RTL_RUN_ONCE {
    ULONG_PTR State;
} INIT_ONCE, *PINIT_ONCE, *LPINIT_ONCE;

C_ASSERT(sizeof(SRWLOCK) == 8 && sizeof(CONDITION_VARIABLE) == 8 &&
         sizeof(CRITICAL_SECTION) == 40 && sizeof(INIT_ONCE) == 8);

typedef BOOL (*PINIT_ONCE_FN)(PINIT_ONCE once, PVOID parameter, PVOID* context);

// clang-format off
#define SRWLOCK_INIT {0}
#define CONDITION_VARIABLE_INIT {0, 0}
#define INIT_ONCE_STATIC_INIT {0}
// clang-format on
#define CONDITION_VARIABLE_LOCKMODE_SHARED 0x1
#define CRITICAL_SECTION_NO_DEBUG_INFO 0x01000000
#define INIT_ONCE_CTX_RESERVED_BITS 2

NDCM_BEGIN_C

/// A lock for one writer or many readers. It is not recursive, and a waiting writer stops new
/// readers.
void InitializeSRWLock(PSRWLOCK lock);
void AcquireSRWLockExclusive(PSRWLOCK lock);
void AcquireSRWLockShared(PSRWLOCK lock);
BOOLEAN TryAcquireSRWLockExclusive(PSRWLOCK lock);
BOOLEAN TryAcquireSRWLockShared(PSRWLOCK lock);
void ReleaseSRWLockExclusive(PSRWLOCK lock);
void ReleaseSRWLockShared(PSRWLOCK lock);

/// A lock that its owner may enter again. Spin counts and flags are ignored.
void InitializeCriticalSection(LPCRITICAL_SECTION section);
BOOL InitializeCriticalSectionAndSpinCount(LPCRITICAL_SECTION section, DWORD spins);
BOOL InitializeCriticalSectionEx(LPCRITICAL_SECTION section, DWORD spins, DWORD flags);
void EnterCriticalSection(LPCRITICAL_SECTION section);
BOOL TryEnterCriticalSection(LPCRITICAL_SECTION section);
void LeaveCriticalSection(LPCRITICAL_SECTION section);
void DeleteCriticalSection(LPCRITICAL_SECTION section);

/// A sleep gives up the lock and takes it back. It may wake early, and fails with ERROR_TIMEOUT.
void InitializeConditionVariable(PCONDITION_VARIABLE condition);
BOOL SleepConditionVariableCS(PCONDITION_VARIABLE condition, PCRITICAL_SECTION section,
                              DWORD milliseconds);
BOOL SleepConditionVariableSRW(PCONDITION_VARIABLE condition, PSRWLOCK lock, DWORD milliseconds,
                               ULONG flags);
void WakeConditionVariable(PCONDITION_VARIABLE condition);
void WakeAllConditionVariable(PCONDITION_VARIABLE condition);

/// Sleeps if the 1, 2, 4 or 8 bytes at `address` equal those at `unwanted`, until a wake for that
/// address. It may wake early, and fails with ERROR_TIMEOUT.
BOOL WaitOnAddress(const volatile VOID* address, const VOID* unwanted, SIZE_T size,
                   DWORD milliseconds);
void WakeByAddressAll(const volatile VOID* address);
#define WakeByAddressSingle WakeByAddressAll

/// Runs `routine`, one caller at a time, until it has succeeded once. Every caller then gets the
/// context that it stored, whose two low bits must be 0.
BOOL InitOnceExecuteOnce(PINIT_ONCE once, PINIT_ONCE_FN routine, PVOID parameter, LPVOID* context);
void InitOnceInitialize(PINIT_ONCE once);

NDCM_END_C
