// Waitable timers. One thread, started when the first is set, signals them all.
#include <compat/win32/error.hpp>
#include <compat/win32/immortal.hpp>
#include <compat/win32/signal.hpp>
#include <compat/win32/time.hpp>

#include <windows.h>

#include <algorithm>
#include <condition_variable>
#include <map>

using namespace ndcm::compat::win32;

namespace {

struct Timer final : Waitable {
    using Waitable::Waitable;
    ~Timer() override;
};

class Schedule {
public:
    /// False if there is no thread to be had.
    bool set(Timer& timer, Deadline due, Clock::duration period)
    {
        const std::lock_guard lock{mutex_};
        const auto run = [](void* schedule) -> DWORD { static_cast<Schedule*>(schedule)->run(); };
        if (thread_ == nullptr) thread_ = CreateThread(nullptr, 0, run, this, 0, nullptr);
        if (thread_ == nullptr) return false;

        remove(timer);
        timer.signal()->clear(Dispatcher{});
        alarms_.emplace(due, Alarm{&timer, period});
        changed_.notify_one();
        return true;
    }

    void cancel(Timer& timer)
    {
        const std::lock_guard lock{mutex_};
        remove(timer);
    }

private:
    struct Alarm {
        Timer* timer;
        Clock::duration period;
    };

    void remove(Timer& timer)
    {
        std::erase_if(alarms_, [&](const auto& entry) { return entry.second.timer == &timer; });
    }

    [[noreturn]] void run()
    {
        for (std::unique_lock lock{mutex_};;) {
            changed_.wait(lock, [&] { return !alarms_.empty(); });
            const auto [due, alarm] = *alarms_.begin();
            const auto late = Clock::now() - due;
            if (late < late.zero()) {
                changed_.wait_until(lock, due);
                continue;
            }
            alarms_.erase(alarms_.begin());
            if (alarm.period > late.zero())
                alarms_.emplace(due + (late / alarm.period + 1) * alarm.period, alarm);
            Dispatcher dispatcher;
            alarm.timer->signal()->set(dispatcher);
        }
    }

    std::mutex mutex_;
    std::condition_variable changed_;
    std::multimap<Deadline, Alarm> alarms_;
    HANDLE thread_ = nullptr;
};

Timer::~Timer()
{
    immortal<Schedule>().cancel(*this);
}

/// A century stands for anything longer, which the clock could not count.
Deadline to_deadline(Ticks due)
{
    constexpr Ticks longest = std::chrono::years{100};
    const Ticks delay = due < Ticks::zero() ? -std::max(due, -longest) : due - since_1601();
    return Clock::now() + std::clamp(delay, Ticks::zero(), longest);
}

} // namespace

HANDLE CreateWaitableTimerA(LPSECURITY_ATTRIBUTES, BOOL manual_reset, LPCSTR name)
{
    if (name != nullptr) return fail<HANDLE>(ERROR_NOT_SUPPORTED);
    return add_handle(std::make_shared<Timer>(reset_kind(manual_reset)));
}

HANDLE CreateWaitableTimerW(LPSECURITY_ATTRIBUTES, BOOL manual_reset, LPCWSTR name)
{
    return CreateWaitableTimerA(nullptr, manual_reset, name ? "" : nullptr);
}

BOOL SetWaitableTimer(HANDLE timer, const LARGE_INTEGER* due, LONG period, std::nullptr_t, LPVOID,
                      BOOL)
{
    const auto found = find_handle<Timer>(timer);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if (due == nullptr || period < 0) return fail(ERROR_INVALID_PARAMETER);
    const bool set = immortal<Schedule>().set(*found, to_deadline(Ticks{due->QuadPart}),
                                              std::chrono::milliseconds{period});
    return set ? TRUE : fail(ERROR_NOT_ENOUGH_MEMORY);
}

BOOL CancelWaitableTimer(HANDLE timer)
{
    const auto found = find_handle<Timer>(timer);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    immortal<Schedule>().cancel(*found);
    return TRUE;
}
