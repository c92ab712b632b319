#pragma once

#include "catch.hpp"

#include <windows.h>

#include <atomic>
#include <fstream>
#include <future>
#include <thread>

/// A handle that is closed at the end of its scope.
class Owned {
public:
    explicit Owned(HANDLE handle) : handle_{handle} { REQUIRE(handle != nullptr); }
    Owned(const Owned&) = delete;
    ~Owned() { CloseHandle(handle_); }
    operator HANDLE() const { return handle_; }

private:
    HANDLE handle_;
};

inline Owned new_event(BOOL manual_reset = FALSE, BOOL signalled = FALSE)
{
    return Owned{CreateEvent(nullptr, manual_reset, signalled, nullptr)};
}

/// Polls, and so takes the signal of an auto-reset object.
inline bool is_set(HANDLE handle)
{
    return WaitForSingleObject(handle, 0) == WAIT_OBJECT_0;
}

/// The last error after a call that returned FALSE or null, else ERROR_SUCCESS.
template <class Result>
DWORD error_from(Result result)
{
    return result ? ERROR_SUCCESS : GetLastError();
}

/// Runs a call on another thread, and returns once the kernel shows that thread asleep. So a wait
/// that spins never gets past this.
template <class Call>
auto blocked_in(Call call)
{
    const auto id = std::make_shared<std::atomic<pid_t>>(0);
    auto result = std::async(std::launch::async, [=] {
        *id = gettid();
        return call();
    });
    // Twice, because the way into a wait may pass a short sleep on a lock.
    for (int seen = 0; seen < 2; Sleep(1)) {
        std::string stat;
        std::getline(std::ifstream{"/proc/self/task/" + std::to_string(*id) + "/stat"}, stat);
        seen = stat.find(") S") == std::string::npos ? 0 : seen + 1;
        if (result.wait_for(std::chrono::seconds{0}) == std::future_status::ready)
            FAIL("the call did not block");
    }
    return result;
}

/// Runs a call on four threads at once.
template <class Call>
void in_parallel(Call call)
{
    std::jthread threads[4];
    for (auto& thread : threads) thread = std::jthread{call};
}
