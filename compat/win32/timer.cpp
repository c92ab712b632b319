// Waitable timers. One thread, started when the first is set, signals them all.
#include <compat/win32/error.hpp>
#include <compat/win32/no_destructor.hpp>
#include <compat/win32/signal.hpp>
#include <compat/win32/time.hpp>

#include <windows.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <thread>

using namespace ndcm::compat::win32;

namespace {

struct Timer final : Object {
    explicit Timer(Signal::Reset reset) : expired{reset} {}
    ~Timer() override;
    Signal* signal() override;

    Signal expired;
};

class Schedule {
public:
    /// False if there is no thread to be had.
    bool set(Timer& timer, Deadline due, Clock::duration period)
    {
        const std::lock_guard lock{mutex_};
        if (!start()) return false;

        remove(timer);
        timer.expired.clear(Dispatcher{});
        alarms_.emplace(due, Alarm{&timer, period});
        (*worker_)->changed.notify_one();
        return true;
    }

    /// The child of a fork() has its parent's alarms, and no thread until it waits for one.
    void resume()
    {
        const std::lock_guard lock{mutex_};
        if (!alarms_.empty()) start();
    }

    void unload()
    {
        std::unique_lock lock{mutex_};
        const std::unique_ptr<TimerThread> worker = std::move(*worker_);
        if (!worker) return;
        worker->is_stopping = true;
        worker->changed.notify_one();
        lock.unlock();
        worker->thread.join();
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

    struct TimerThread {
        std::condition_variable_any changed;
        bool is_stopping = false;
        std::thread thread;
    };

    bool start()
    {
        if (*worker_) return true;
        try {
            auto worker = std::make_unique<TimerThread>();
            worker->thread = std::thread{&Schedule::run, this, std::ref(*worker)};
            *worker_ = std::move(worker);
            return true;
        } catch (const std::exception&) {
            return false;
        }
    }

    void remove(Timer& timer)
    {
        std::erase_if(alarms_, [&](const auto& entry) { return entry.second.timer == &timer; });
    }

    void run(TimerThread& worker)
    {
        for (std::unique_lock lock{mutex_};;) {
            worker.changed.wait(lock, [&] { return worker.is_stopping || !alarms_.empty(); });
            if (worker.is_stopping) return;
            const auto [due, alarm] = *alarms_.begin();
            const auto late = Clock::now() - due;
            if (late < late.zero()) {
                worker.changed.wait_until(lock, due);
                continue;
            }
            alarms_.erase(alarms_.begin());
            if (alarm.period > late.zero())
                alarms_.emplace(due + (late / alarm.period + 1) * alarm.period, alarm);
            Dispatcher dispatcher;
            alarm.timer->expired.set(dispatcher);
        }
    }

    Mutex mutex_;
    std::multimap<Deadline, Alarm> alarms_;
    PerProcess<std::unique_ptr<TimerThread>> worker_;
};

Timer::~Timer()
{
    no_destructor<Schedule>().cancel(*this);
}

Signal* Timer::signal()
{
    if (fork_count() != 0) no_destructor<Schedule>().resume();
    return &expired;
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

BOOL SetWaitableTimer(HANDLE timer, const LARGE_INTEGER* due, LONG period, NDCM_NO_APC, LPVOID,
                      BOOL)
{
    const auto found = find_handle<Timer>(timer);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if (due == nullptr || period < 0) return fail(ERROR_INVALID_PARAMETER);
    const bool set = no_destructor<Schedule>().set(*found, to_deadline(Ticks{due->QuadPart}),
                                                   std::chrono::milliseconds{period});
    return set ? TRUE : fail(ERROR_NOT_ENOUGH_MEMORY);
}

BOOL CancelWaitableTimer(HANDLE timer)
{
    const auto found = find_handle<Timer>(timer);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    no_destructor<Schedule>().cancel(*found);
    return TRUE;
}
