// Handles, waits, threads and locks.
#include "support.hpp"

#include <process.h>

#include <array>
#include <bit>

TEST_CASE("a handle has its low bits clear, ignores them, and is closed once")
{
    HANDLE event = CreateEventA(nullptr, FALSE, FALSE, nullptr);
    const auto number = std::bit_cast<ULONG_PTR>(event);
    CHECK(number % 4 == 0);
    CHECK(CloseHandle(std::bit_cast<HANDLE>(number | 1)));

    const auto other = new_event();
    CHECK(error_from(CloseHandle(event)) == ERROR_INVALID_HANDLE);
    CHECK(error_from(SetEvent(event)) == ERROR_INVALID_HANDLE);
    CHECK(error_from(CloseHandle(nullptr)) == ERROR_INVALID_HANDLE);
    CHECK(error_from(ReleaseSemaphore(other, 1, nullptr)) == ERROR_INVALID_HANDLE);
    CHECK(error_from(CreateEventW(nullptr, FALSE, FALSE, L"name")) == ERROR_NOT_SUPPORTED);
}

TEST_CASE("each thread has its own last error")
{
    SetLastError(5);
    CHECK(std::async(std::launch::async, [] { return error_from(SetEvent(nullptr)); }).get() ==
          ERROR_INVALID_HANDLE);
    CHECK(GetLastError() == 5);
}

TEST_CASE("an auto-reset event releases one waiter for each SetEvent, and does not count")
{
    const auto event = new_event();
    const auto wait = [&] { return WaitForSingleObject(event, INFINITE); };
    auto first = blocked_in(wait);
    auto second = blocked_in(wait);
    SetEvent(event);
    CHECK(!is_set(event));
    SetEvent(event);
    CHECK(first.get() == WAIT_OBJECT_0);
    CHECK(second.get() == WAIT_OBJECT_0);

    SetEvent(event);
    SetEvent(event);
    CHECK(is_set(event));
    CHECK(!is_set(event));
}

TEST_CASE("a manual-reset event releases every waiter, even if it is reset at once")
{
    const auto event = new_event(TRUE, TRUE);
    CHECK(is_set(event));
    CHECK(is_set(event));
    ResetEvent(event);

    const auto wait = [&] { return WaitForSingleObjectEx(event, INFINITE, TRUE); };
    auto first = blocked_in(wait);
    auto second = blocked_in(wait);
    SetEvent(event);
    ResetEvent(event);
    CHECK(first.get() == WAIT_OBJECT_0);
    CHECK(second.get() == WAIT_OBJECT_0);
}

TEST_CASE("a timed wait blocks, and one that has timed out takes no later signal")
{
    const auto event = new_event();
    auto waiter = blocked_in([&] { return WaitForSingleObject(event, 60'000); });
    SetEvent(event);
    CHECK(waiter.get() == WAIT_OBJECT_0);

    CHECK(WaitForSingleObject(event, 20) == WAIT_TIMEOUT);
    SetEvent(event);
    CHECK(is_set(event));
}

TEST_CASE("a wait for any object takes only the first that is set")
{
    const auto a = new_event();
    const auto b = new_event(FALSE, TRUE);
    const auto c = new_event(FALSE, TRUE);
    const std::array<HANDLE, 3> all{a, b, c};
    const auto wait = [&] { return WaitForMultipleObjects(3, all.data(), FALSE, INFINITE); };
    CHECK(wait() == 1);
    CHECK(wait() == 2);

    auto waiter = blocked_in(wait);
    SetEvent(c);
    SetEvent(a);
    CHECK(waiter.get() == 2);
    CHECK(is_set(a));
}

TEST_CASE("a wait for all objects takes none until it can take all")
{
    const auto a = new_event(FALSE, TRUE);
    const auto b = new_event();
    const std::array<HANDLE, 2> both{a, b};
    auto waiter =
        blocked_in([&] { return WaitForMultipleObjectsEx(2, both.data(), TRUE, INFINITE, FALSE); });
    CHECK(is_set(a));
    SetEvent(b);
    SetEvent(a);
    CHECK(waiter.get() == WAIT_OBJECT_0);
    CHECK(WaitForMultipleObjects(2, both.data(), FALSE, 0) == WAIT_TIMEOUT);
}

TEST_CASE("a wait refuses a bad list")
{
    const auto event = new_event(TRUE, TRUE);
    std::array<HANDLE, MAXIMUM_WAIT_OBJECTS + 1> list{};
    list.fill(event);
    const auto error = [&](DWORD count, BOOL all) {
        return error_from(WaitForMultipleObjects(count, list.data(), all, 0) != WAIT_FAILED);
    };
    CHECK(error(MAXIMUM_WAIT_OBJECTS, FALSE) == ERROR_SUCCESS);
    CHECK(error(MAXIMUM_WAIT_OBJECTS + 1, FALSE) == ERROR_INVALID_PARAMETER);
    CHECK(error(0, FALSE) == ERROR_INVALID_PARAMETER);
    CHECK(error(2, TRUE) == ERROR_INVALID_PARAMETER);
    list[1] = GetProcessHeap();
    CHECK(error(2, FALSE) == ERROR_INVALID_HANDLE);
}

TEST_CASE("a semaphore counts up to its maximum")
{
    const Owned semaphore{CreateSemaphore(nullptr, 1, 2, nullptr)};
    LONG before = 0;
    CHECK(error_from(ReleaseSemaphore(semaphore, 2, &before)) == ERROR_TOO_MANY_POSTS);
    CHECK(ReleaseSemaphore(semaphore, 1, &before));
    CHECK(before == 1);
    CHECK(is_set(semaphore));
    CHECK(is_set(semaphore));
    CHECK(!is_set(semaphore));
    CHECK(error_from(CreateSemaphore(nullptr, 3, 2, nullptr)) == ERROR_INVALID_PARAMETER);
}

TEST_CASE("no signal is lost or doubled when it races a timeout")
{
    constexpr int signals = 200;
    const Owned semaphore{CreateSemaphore(nullptr, 0, signals, nullptr)};
    std::atomic<int> taken = 0;
    const std::jthread giver{[&] {
        for (int i = 0; i < signals; ++i, Sleep(1)) ReleaseSemaphore(semaphore, 1, nullptr);
    }};
    in_parallel([&] {
        while (taken < signals) taken += WaitForSingleObject(semaphore, 1) == WAIT_OBJECT_0;
    });
    CHECK(taken == signals);
    CHECK(!is_set(semaphore));
}

TEST_CASE("a waitable timer fires when due, repeats, and can be cancelled")
{
    const Owned timer{CreateWaitableTimer(nullptr, FALSE, nullptr)};
    const auto set = [&](LONGLONG ticks, LONG period) {
        const LARGE_INTEGER due{.QuadPart = ticks};
        return SetWaitableTimer(timer, &due, period, nullptr, nullptr, FALSE);
    };
    CHECK(set(-600'000'000, 0)); // In a minute.
    CHECK(WaitForSingleObject(timer, 20) == WAIT_TIMEOUT);
    CHECK(set(-100'000, 5));
    for (int i = 0; i < 3; ++i) CHECK(WaitForSingleObject(timer, INFINITE) == WAIT_OBJECT_0);

    CHECK(CancelWaitableTimer(timer));
    is_set(timer);
    CHECK(WaitForSingleObject(timer, 15) == WAIT_TIMEOUT);
    CHECK(set(GENERATE(LLONG_MIN, LLONG_MAX), 0));
    CHECK(WaitForSingleObject(timer, 5) == WAIT_TIMEOUT);
    CHECK(set(1, 0)); // A date long past.
    CHECK(WaitForSingleObject(timer, INFINITE) == WAIT_OBJECT_0);
}

TEST_CASE("a thread can start suspended, and its handle tells its end and its exit code")
{
    DWORD id = 0;
    const Owned thread{CreateThread(
        nullptr, 1, [](void*) { return GetCurrentThreadId(); }, nullptr, CREATE_SUSPENDED, &id)};
    DWORD code = 0;
    CHECK(WaitForSingleObject(thread, 10) == WAIT_TIMEOUT);
    CHECK(GetExitCodeThread(thread, &code));
    CHECK(code == STILL_ACTIVE);
    CHECK(SetThreadAffinityMask(thread, DWORD_PTR{1} << GetCurrentProcessorNumber() % 64) != 0);

    CHECK(ResumeThread(thread) == 1);
    CHECK(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0);
    CHECK(is_set(thread));
    GetExitCodeThread(thread, &code);
    CHECK(code == id);
    CHECK(id != GetCurrentThreadId());
    CHECK(ResumeThread(thread) == 0);
    CHECK(SetThreadAffinityMask(thread, 1) == 0);
}

TEST_CASE("the C runtime's threads run, end early, and close their own handles")
{
    const auto leave = [](void*) -> unsigned { _endthreadex(42); };
    const Owned thread{
        std::bit_cast<HANDLE>(_beginthreadex(nullptr, 0, leave, nullptr, 0, nullptr))};
    WaitForSingleObject(thread, INFINITE);
    DWORD code = 0;
    GetExitCodeThread(thread, &code);
    CHECK(code == 42);

    const auto ran = new_event();
    auto* own = std::bit_cast<HANDLE>(_beginthread([](void* event) { SetEvent(event); }, 0, ran));
    WaitForSingleObject(own, INFINITE);
    CHECK(is_set(ran));
    CHECK(error_from(CloseHandle(own)) == ERROR_INVALID_HANDLE);
    CHECK(_beginthread(nullptr, 0, nullptr) == UINTPTR_MAX);
}

TEST_CASE("a critical section admits its owner again, and nobody else")
{
    CRITICAL_SECTION section;
    InitializeCriticalSectionAndSpinCount(&section, 4000);
    int total = 0;
    in_parallel([&] {
        for (int i = 0; i < 5000; ++i) {
            EnterCriticalSection(&section);
            EnterCriticalSection(&section);
            LeaveCriticalSection(&section);
            const int before = total;
            if (i % 500 == 0) Sleep(0);
            total = before + 1;
            LeaveCriticalSection(&section);
        }
    });
    CHECK(total == 20'000);

    CHECK(TryEnterCriticalSection(&section));
    CHECK(!std::async(std::launch::async, TryEnterCriticalSection, &section).get());
    LeaveCriticalSection(&section);
    DeleteCriticalSection(&section);
}

TEST_CASE("an SRW lock has many readers or one writer, and a waiting writer stops new readers")
{
    SRWLOCK lock = SRWLOCK_INIT;
    AcquireSRWLockShared(&lock);
    CHECK(TryAcquireSRWLockShared(&lock));
    CHECK(!TryAcquireSRWLockExclusive(&lock));
    auto writer = blocked_in([&] { AcquireSRWLockExclusive(&lock); });
    CHECK(!TryAcquireSRWLockShared(&lock));
    ReleaseSRWLockShared(&lock);
    ReleaseSRWLockShared(&lock);
    writer.get();

    auto reader = blocked_in([&] { AcquireSRWLockShared(&lock); });
    ReleaseSRWLockExclusive(&lock);
    reader.get();
    ReleaseSRWLockShared(&lock);
    CHECK(TryAcquireSRWLockExclusive(&lock));
}

TEST_CASE("a condition variable wakes its sleepers, or times out with the lock held")
{
    CONDITION_VARIABLE changed = CONDITION_VARIABLE_INIT;
    SRWLOCK lock = SRWLOCK_INIT;
    int turn = 0;
    std::atomic<int> players = 0;
    in_parallel([&] {
        const int me = players++;
        AcquireSRWLockExclusive(&lock);
        for (int round = 0; round < 50; ++round, ++turn, WakeAllConditionVariable(&changed))
            while (turn % 4 != me) SleepConditionVariableSRW(&changed, &lock, INFINITE, 0);
        ReleaseSRWLockExclusive(&lock);
    });
    CHECK(turn == 200);

    CRITICAL_SECTION section;
    InitializeCriticalSection(&section);
    const auto sleep = [&](DWORD milliseconds) {
        EnterCriticalSection(&section);
        const DWORD error = error_from(SleepConditionVariableCS(&changed, &section, milliseconds));
        LeaveCriticalSection(&section);
        return error;
    };
    CHECK(sleep(1) == ERROR_TIMEOUT);
    auto sleeper = blocked_in([&] { return sleep(INFINITE); });
    WakeConditionVariable(&changed);
    CHECK(sleeper.get() == ERROR_SUCCESS);
}

TEMPLATE_TEST_CASE("WaitOnAddress sleeps while the value is the unwanted one", "", UINT8, UINT64)
{
    std::atomic<TestType> value = 0;
    const TestType zero = 0;
    CHECK(error_from(WaitOnAddress(&value, &zero, sizeof zero, 1)) == ERROR_TIMEOUT);
    CHECK(error_from(WaitOnAddress(&value, &zero, 3, 1)) == ERROR_INVALID_PARAMETER);
    auto waiter = blocked_in([&] { return WaitOnAddress(&value, &zero, sizeof zero, INFINITE); });
    value = static_cast<TestType>(TestType{1} << (8 * sizeof zero - 1));
    WakeByAddressSingle(&value);
    CHECK(waiter.get());
    CHECK(WaitOnAddress(&value, &zero, sizeof zero, INFINITE));
}

TEST_CASE("InitOnce tries until one call succeeds, and gives everyone its context")
{
    const auto second_time = [](PINIT_ONCE, void* calls, void** context) -> BOOL {
        Sleep(2);
        *context = calls;
        return ++*static_cast<int*>(calls) == 2;
    };
    INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    int calls = 0;
    std::atomic<int> served = 0;
    in_parallel([&] {
        void* context = nullptr;
        served += InitOnceExecuteOnce(&once, second_time, &calls, &context) && context == &calls;
    });
    CHECK(calls == 2);
    CHECK(served == 3);
}

TEMPLATE_TEST_CASE("interlocked operations work at their operand's width", "", LONG, unsigned, long,
                   LONGLONG)
{
    struct {
        volatile TestType value = 0;
        TestType neighbour = 0;
    } pair;
    in_parallel([&] {
        for (int i = 0; i < 1000; ++i) InterlockedIncrement(&pair.value);
    });
    CHECK(InterlockedDecrement(&pair.value) == 3999);
    CHECK(InterlockedExchangeAdd(&pair.value, 1) == 3999);
    CHECK(InterlockedAdd(&pair.value, 1) == 4001);
    CHECK(InterlockedCompareExchange(&pair.value, 1, 2) == 4001);
    CHECK(InterlockedCompareExchange(&pair.value, 6, 4001) == 4001);
    CHECK(InterlockedOr(&pair.value, 1) == 6);
    CHECK(InterlockedAnd(&pair.value, 5) == 7);
    CHECK(InterlockedXor(&pair.value, 1) == 5);
    CHECK(InterlockedExchange(&pair.value, 0) == 4);
    CHECK(InterlockedDecrement(&pair.value) == static_cast<TestType>(-1));
    CHECK(pair.neighbour == 0);
}
