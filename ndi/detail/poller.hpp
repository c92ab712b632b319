// Descriptors and timers behind one epoll descriptor. A running context waits on that alone, and a
// program that polls asks it with one system call, however many sockets there are.
#pragma once

#include <cep/types.hpp>
#include <ndi/detail/descriptor.hpp>
#include <ndi/detail/pinned.hpp>

#include <boost/intrusive/set.hpp>

#include <functional>
#include <optional>

namespace ndcm::ndi::detail {

class Poller;

inline cep::Time now()
{
    return std::chrono::steady_clock::now();
}

/// Calls back once, from Poller::poll(). The callback may destroy the Timer.
class Timer : public boost::intrusive::set_base_hook<AutoUnlink>, Pinned {
public:
    Timer(Poller& poller, std::function<void()> on_due)
        : poller_{poller}, on_due_{std::move(on_due)}
    {}

    /// Replaces any earlier time. Empty stops it. It never allocates.
    void set(std::optional<cep::Time> due);
    void stop() { unlink(); }

    friend bool operator<(const Timer& a, const Timer& b) { return a.due_ < b.due_; }

private:
    friend Poller;

    Poller& poller_;
    std::function<void()> on_due_;
    cep::Time due_;
};

/// Calls back from Poller::poll() for as long as a descriptor is readable or has an error. It does
/// not own the descriptor, and must go before that is closed. The callback may destroy the Watch.
class Watch : public ListHook, public TaggedHook<Watch>, Pinned {
public:
    /// It starts enabled. Throws.
    Watch(Poller& poller, int fd, std::function<void()> on_ready);
    ~Watch();

    void enable(bool enabled);

private:
    friend Poller;

    int control(int operation);

    Poller& poller_;
    int fd_;
    std::function<void()> on_ready_;
    bool enabled_ = true;
};

class Poller : Pinned {
public:
    /// Calls back the Watches that are ready, and then the Timers that are due. It never blocks,
    /// and does nothing when called from one of those callbacks.
    void poll();

    /// The same, unless there was a poll in the last millisecond. It is for a fabric whose data
    /// path makes no system call, and that must still hear of a disconnect.
    void poll_now_and_then();

protected:
    Poller() = default;
    ~Poller() = default;

    /// Readable while poll() has work. It is opened on first use. Throws.
    int descriptor();

    /// For the child of a fork(), which shares the epoll instance and the timer with its parent and
    /// must change neither. Gives up the former, and polls nothing until descriptor() is called.
    Descriptor disown();

private:
    friend Timer;
    friend Watch;

    void collect_ready();
    void call_watches();
    void fire_timers();
    void update_alarm();

    Descriptor epoll_;
    Descriptor alarm_; // Rings for the earliest Timer, or before.
    cep::Time alarm_due_ = cep::Time::max();
    cep::Time polled_at_;
    bool polling_ = false;
    boost::intrusive::multiset<Timer, boost::intrusive::constant_time_size<false>> timers_;
    List<Watch> watches_;
    List<Watch, Watch> ready_;
};

} // namespace ndcm::ndi::detail
