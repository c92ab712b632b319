#pragma once

#include "drivers.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <chrono>
#include <map>
#include <optional>
#include <utility>

namespace model {

using Clock = std::chrono::steady_clock;

/// Adds the model's events to the kernel's. The program's descriptor becomes an epoll set of the
/// kernel's and a timer, and the library closes it as it would have closed the kernel's.
template <class Event>
class EventSource {
public:
    explicit EventSource(int& descriptor)
        : kernel_{std::exchange(descriptor, epoll_create1(EPOLL_CLOEXEC))}
    {
        fcntl(kernel_, F_SETFL, O_NONBLOCK);
        for (const int member : {kernel_, timer_}) {
            epoll_event readable{.events = EPOLLIN};
            if (epoll_ctl(descriptor, EPOLL_CTL_ADD, member, &readable) != 0)
                give_up("cannot make the descriptors for a source of events");
        }
    }

    EventSource(const EventSource&) = delete;
    EventSource& operator=(const EventSource&) = delete;

    ~EventSource()
    {
        close(kernel_);
        close(timer_);
    }

    [[nodiscard]] int kernel() const { return kernel_; }

    void raise(const Event& event, Clock::duration delay = {})
    {
        events_.emplace(Clock::now() + delay, event);
        set_timer();
    }

    /// The oldest of the model's events that is due.
    std::optional<Event> take()
    {
        if (events_.empty() || events_.begin()->first > Clock::now()) return std::nullopt;
        const Event event = events_.extract(events_.begin()).mapped();
        set_timer();
        return event;
    }

    void withdraw(const auto& is_stale)
    {
        if (std::erase_if(events_, [&](const auto& entry) { return is_stale(entry.second); }) != 0)
            set_timer();
    }

private:
    void set_timer()
    {
        const std::chrono::nanoseconds due =
            events_.empty() ? Clock::duration{} : events_.begin()->first.time_since_epoch();
        const auto seconds = std::chrono::floor<std::chrono::seconds>(due);
        const itimerspec setting{.it_value = {seconds.count(), (due - seconds).count()}};
        timerfd_settime(timer_, TFD_TIMER_ABSTIME, &setting, nullptr);
    }

    int kernel_;
    int timer_ = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    std::multimap<Clock::time_point, Event> events_;
};

/// Puts the kernel's descriptor back for a while, for a call that passes it to the kernel.
class KernelDescriptor {
public:
    KernelDescriptor(int& place, int kernel) : place_{place}, ours_{std::exchange(place, kernel)} {}
    KernelDescriptor(const KernelDescriptor&) = delete;
    KernelDescriptor& operator=(const KernelDescriptor&) = delete;
    ~KernelDescriptor() { place_ = ours_; }

private:
    int& place_;
    int ours_;
};

/// Waits as a read would. False, with errno set, if the descriptor does not block or a signal came.
inline bool wait_for_event(int descriptor)
{
    if ((fcntl(descriptor, F_GETFL) & O_NONBLOCK) != 0) {
        errno = EAGAIN;
        return false;
    }
    pollfd readable{descriptor, POLLIN};
    return poll(&readable, 1, -1) > 0;
}

} // namespace model
