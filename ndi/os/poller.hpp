// Descriptors and timers behind one epoll descriptor. A running context waits on that alone, and a
// program that polls asks it with one system call, however many sockets there are.
#pragma once

#include <ndi/os/mutex.hpp>
#include <ndi/os/system.hpp>

#include <boost/intrusive/set.hpp>

#include <atomic>
#include <memory>
#include <optional>

namespace ndcm::ndi::os {

class Machine;
class Poller;

/// Calls back once, under the context lock. Any thread may set and stop it, and that never
/// allocates. Destroy it under the context lock, which its own callback may do, or after close().
class Timer : public boost::intrusive::set_base_hook<AutoUnlink>, Pinned {
public:
    Timer(Poller& poller, std::function<void()> on_due)
        : poller_{poller}, on_due_{std::move(on_due)}
    {}
    ~Timer() { stop(); }

    /// Replaces any earlier setting. Empty stops it.
    void set(std::optional<cep::Time> due)
    {
        if (due.value_or(never) != due_.load()) change(due.value_or(never), false);
    }
    void stop() { set(std::nullopt); }
    [[nodiscard]] bool is_set() const { return due_.load() != never; }

    /// Sets it, unless it is set for an earlier time. Then it takes no lock.
    void set_at_latest(cep::Time due)
    {
        if (due < due_.load()) change(due, true);
    }

    /// Sets it for `time` from now, by its Poller's clock.
    void set_after(cep::Duration time);

    /// Makes it a deferred call, which runs before the timers of the current or next poll.
    void defer() { set(deferred); }

    /// Stops it for good.
    void disable();

    /// Also waits for a callback that is running, so that callback must not call this.
    void close();

    friend bool operator<(const Timer& a, const Timer& b) { return a.due_.load() < b.due_.load(); }

private:
    friend Poller;
    static constexpr cep::Time never = cep::Time::max();
    static constexpr cep::Time deferred{std::chrono::nanoseconds{1}}; // 0 disarms a timerfd.

    void change(cep::Time due, bool only_to_earlier);

    Poller& poller_;
    std::function<void()> on_due_;
    std::atomic<cep::Time> due_ = never;
    bool is_disabled_ = false;
};

/// Calls back for as long as a descriptor is readable or has an error. It is used only under the
/// context lock, and its callback may destroy it. It must go before the descriptor is closed.
class Watcher : public ListHook, public TaggedHook<Watcher>, Pinned {
public:
    /// It starts enabled. While it is the only Watcher, a poll calls `try_read`, if there is one,
    /// in place of asking epoll, which saves a system call. Throws.
    Watcher(Poller& poller, int fd, std::function<void()> on_ready,
            std::function<void()> try_read = {});
    ~Watcher();

    void enable(bool enabled);

private:
    friend Poller;

    int control(int operation);

    Poller& poller_;
    int fd_;
    std::function<void()> on_ready_;
    std::function<void()> try_read_;
    bool enabled_ = true;
};

/// The part of a Reactor that knows epoll.
class Poller : Pinned {
public:
    /// These three need no lock.
    [[nodiscard]] Machine& machine() const { return *machine_; }
    [[nodiscard]] const std::shared_ptr<Machine>& shared_machine() const { return machine_; }
    [[nodiscard]] cep::Time now() const;

    /// Runs the deferred calls. It needs the context lock, and is not for a callback.
    void run_deferred() { fire_timers(Timer::deferred); }

    /// When poll() last ran. Needs no lock.
    [[nodiscard]] cep::Time polled_at() const { return polled_at_.load(std::memory_order_relaxed); }

protected:
    explicit Poller(std::shared_ptr<Machine> machine) : machine_{std::move(machine)} {}
    ~Poller() = default;

    /// Calls back the Watchers that are ready, and then the Timers that are due. It waits for no
    /// event. It needs the context lock, and is not for a callback.
    void poll();

    /// Readable while poll() has work. It is opened on first use. Needs timers_mutex(). Throws.
    int descriptor();

    /// For the child of a fork(), which shares the epoll instance and the timerfd with its parent
    /// and must change neither. Gives up the former, and polls nothing until descriptor() is
    /// called. Needs timers_mutex().
    Descriptor disown();

    /// When the earliest Timer is due. Needs timers_mutex().
    [[nodiscard]] cep::Time earliest() const
    {
        return timers_.empty() ? Timer::never : timers_.begin()->due_.load();
    }

    [[nodiscard]] Mutex& timers_mutex() { return mutex_; }

private:
    friend Timer;
    friend Watcher;

    void call_watchers(int epoll);
    void fire_timers(cep::Time until);
    void update_alarm();

    std::shared_ptr<Machine> machine_;
    List<Watcher, Watcher> ready_; // Under the context lock.
    std::atomic<const Timer*> firing_ = nullptr;
    std::atomic<cep::Time> polled_at_;

    Mutex mutex_{Rank::timers}; // For the rest.
    Descriptor epoll_;
    Descriptor alarm_; // A timerfd, set for the earliest Timer or before.
    cep::Time alarm_due_ = Timer::never;
    bool is_polling_ = false;
    boost::intrusive::multiset<Timer, boost::intrusive::constant_time_size<false>> timers_;
    List<Watcher> watchers_;
};

} // namespace ndcm::ndi::os
