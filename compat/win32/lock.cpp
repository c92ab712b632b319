// SRW locks, and the critical sections, condition variables and InitOnce made like them.
#include <compat/win32/error.hpp>
#include <compat/win32/futex.hpp>

#include <windows.h>

#include <atomic>
#include <bit>
#include <utility>

using namespace ndcm::compat::win32;

namespace {

// An SRW lock's state. The low bits count its readers. `contended` is set only while the lock is
// held, and whoever then frees the lock wakes all sleepers.
constexpr UINT32 writer = 1U << 31;
constexpr UINT32 contended = 1U << 30;

/// Adds `share` to the state, unless any of the bits `obstacles` is set.
bool try_acquire(SRWLOCK& lock, UINT32 obstacles, UINT32 share)
{
    const std::atomic_ref state{lock.State};
    for (UINT32 seen = state.load(std::memory_order_relaxed); (seen & obstacles) == 0;)
        if (state.compare_exchange_weak(seen, seen + share)) return true;
    return false;
}

void sleep_on(SRWLOCK& lock, UINT32 obstacles)
{
    const std::atomic_ref state{lock.State};
    UINT32 seen = state.load();
    if ((seen & obstacles) != 0 && state.compare_exchange_strong(seen, seen | contended))
        futex_wait(&lock.State, seen | contended);
}

void release(SRWLOCK& lock, UINT32 share)
{
    const std::atomic_ref state{lock.State};
    UINT32 seen = state.load(std::memory_order_relaxed);
    while (!state.compare_exchange_weak(seen, seen - share == contended ? 0 : seen - share)) {
    }
    if (seen - share == contended) futex_wake(&lock.State);
}

template <class Unlock, class Lock>
BOOL sleep_unlocked(CONDITION_VARIABLE& condition, DWORD milliseconds, Unlock unlock, Lock lock)
{
    ++std::atomic_ref{condition.Sleepers};
    const UINT32 wakes = std::atomic_ref{condition.Wakes}.load();
    unlock();
    const bool woken = futex_wait(&condition.Wakes, wakes, deadline_in(milliseconds));
    --std::atomic_ref{condition.Sleepers};
    lock();
    return woken ? TRUE : fail(ERROR_TIMEOUT);
}

void wake(CONDITION_VARIABLE& condition, int threads)
{
    if (std::atomic_ref{condition.Sleepers}.load() == 0) return;
    ++std::atomic_ref{condition.Wakes};
    futex_wake(&condition.Wakes, threads);
}

bool is_own(CRITICAL_SECTION& section)
{
    return std::atomic_ref{section.OwningThread}.load(std::memory_order_relaxed) ==
           GetCurrentThreadId();
}

void set_owner(CRITICAL_SECTION& section, DWORD thread)
{
    std::atomic_ref{section.OwningThread}.store(thread, std::memory_order_relaxed);
}

/// An INIT_ONCE's state is 0, `running`, or the context with `done` set.
constexpr ULONG_PTR running = 1;
constexpr ULONG_PTR done = 2;
static_assert(std::endian::native == std::endian::little, "a futex watches the state's low half");

/// Publishes the outcome of a routine, also if it throws.
struct Attempt {
    INIT_ONCE& once;
    ULONG_PTR outcome = 0;

    ~Attempt()
    {
        std::atomic_ref{once.State}.store(outcome);
        futex_wake(&once.State);
    }
};

} // namespace

void InitializeSRWLock(PSRWLOCK lock)
{
    *lock = {};
}

BOOLEAN TryAcquireSRWLockExclusive(PSRWLOCK lock)
{
    return try_acquire(*lock, MAXUINT32, writer);
}

BOOLEAN TryAcquireSRWLockShared(PSRWLOCK lock)
{
    return try_acquire(*lock, writer | contended, 1);
}

void AcquireSRWLockExclusive(PSRWLOCK lock)
{
    while (!TryAcquireSRWLockExclusive(lock)) sleep_on(*lock, MAXUINT32);
}

void AcquireSRWLockShared(PSRWLOCK lock)
{
    while (!TryAcquireSRWLockShared(lock)) sleep_on(*lock, writer | contended);
}

void ReleaseSRWLockExclusive(PSRWLOCK lock)
{
    release(*lock, writer);
}

void ReleaseSRWLockShared(PSRWLOCK lock)
{
    release(*lock, 1);
}

void InitializeCriticalSection(LPCRITICAL_SECTION section)
{
    *section = {};
}

BOOL InitializeCriticalSectionAndSpinCount(LPCRITICAL_SECTION section, DWORD)
{
    InitializeCriticalSection(section);
    return TRUE;
}

BOOL InitializeCriticalSectionEx(LPCRITICAL_SECTION section, DWORD spins, DWORD)
{
    return InitializeCriticalSectionAndSpinCount(section, spins);
}

void EnterCriticalSection(LPCRITICAL_SECTION section)
{
    while (!TryEnterCriticalSection(section)) sleep_on(section->Lock, MAXUINT32);
}

BOOL TryEnterCriticalSection(LPCRITICAL_SECTION section)
{
    if (!is_own(*section) && !TryAcquireSRWLockExclusive(&section->Lock)) return FALSE;
    set_owner(*section, GetCurrentThreadId());
    ++section->RecursionCount;
    return TRUE;
}

void LeaveCriticalSection(LPCRITICAL_SECTION section)
{
    if (--section->RecursionCount > 0) return;
    set_owner(*section, 0);
    ReleaseSRWLockExclusive(&section->Lock);
}

void DeleteCriticalSection(LPCRITICAL_SECTION) {}

void InitializeConditionVariable(PCONDITION_VARIABLE condition)
{
    *condition = {};
}

BOOL SleepConditionVariableCS(PCONDITION_VARIABLE condition, PCRITICAL_SECTION section,
                              DWORD milliseconds)
{
    return sleep_unlocked(
        *condition, milliseconds, [&] { LeaveCriticalSection(section); },
        [&] { EnterCriticalSection(section); });
}

BOOL SleepConditionVariableSRW(PCONDITION_VARIABLE condition, PSRWLOCK lock, DWORD milliseconds,
                               ULONG flags)
{
    const bool shared = (flags & CONDITION_VARIABLE_LOCKMODE_SHARED) != 0;
    return sleep_unlocked(
        *condition, milliseconds, [&] { release(*lock, shared ? 1 : writer); },
        [&] { shared ? AcquireSRWLockShared(lock) : AcquireSRWLockExclusive(lock); });
}

void WakeConditionVariable(PCONDITION_VARIABLE condition)
{
    wake(*condition, 1);
}

void WakeAllConditionVariable(PCONDITION_VARIABLE condition)
{
    wake(*condition, INT_MAX);
}

void InitOnceInitialize(PINIT_ONCE once)
{
    *once = {};
}

BOOL InitOnceExecuteOnce(PINIT_ONCE once, PINIT_ONCE_FN routine, PVOID parameter, LPVOID* context)
{
    const std::atomic_ref state{once->State};
    for (ULONG_PTR seen = state.load();; seen = state.load()) {
        if ((seen & done) != 0) {
            if (context) *context = reinterpret_cast<void*>(seen & ~done); // NOLINT(*-int-to-ptr)
            return TRUE;
        }
        if (seen == running)
            futex_wait(&once->State, running);
        else if (state.compare_exchange_strong(seen, running))
            break;
    }

    Attempt attempt{*once};
    if (!routine(once, parameter, context)) return FALSE;
    const auto made = context ? reinterpret_cast<ULONG_PTR>(*context) : 0;
    if ((made & (running | done)) != 0) return fail(ERROR_INVALID_PARAMETER);
    attempt.outcome = made | done;
    return TRUE;
}
