#include <ndi/os/poller.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/os/machine.hpp>

#include <boost/scope_exit.hpp>
#include <sys/epoll.h>
#include <sys/timerfd.h>

namespace ndcm::ndi::os {
namespace {

/// `callback` must be a copy, as it may destroy its owner.
void call_back(const std::function<void()>& callback)
{
    try {
        callback();
    } catch (const std::bad_alloc&) {
        // This event is lost, as a packet may be. The retries and deadlines go on.
        release_reserve();
    }
}

/// All zero, which disarms, for a time that never comes.
timespec to_timespec(cep::Time time)
{
    if (time == cep::Time::max()) return {};
    const std::chrono::nanoseconds since_boot = time.time_since_epoch();
    const auto whole = std::chrono::floor<std::chrono::seconds>(since_boot);
    return {.tv_sec = whole.count(), .tv_nsec = (since_boot - whole).count()};
}

} // namespace

cep::Time Poller::now() const
{
    return machine_->now();
}

int Poller::descriptor()
{
    if (epoll_.get() >= 0) return epoll_.get();

    const auto checked = [](int result) {
        if (result < 0) fail_with_errno("start the event loop");
        return result;
    };
    Descriptor epoll{checked(epoll_create1(EPOLL_CLOEXEC))};
    Descriptor alarm{checked(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK))};
    epoll_event event{.events = EPOLLIN};
    checked(epoll_ctl(epoll.get(), EPOLL_CTL_ADD, alarm.get(), &event));

    epoll_ = std::move(epoll);
    alarm_ = std::move(alarm);
    for (Watcher& watcher : watchers_) checked(watcher.control(EPOLL_CTL_ADD));
    update_alarm();
    return epoll_.get();
}

Descriptor Poller::disown()
{
    alarm_ = Descriptor{};
    alarm_due_ = Timer::never;
    return std::move(epoll_);
}

void Poller::poll()
{
    std::unique_lock held{mutex_};
    const int epoll = epoll_.get();
    if (epoll < 0 && !machine_->is_simulated()) return;
    is_polling_ = true;
    held.unlock();

    // If a callback throws, what is still ready or due comes again.
    BOOST_SCOPE_EXIT_ALL(this)
    {
        ready_.clear();
        const std::lock_guard held_again{mutex_};
        is_polling_ = false;
        update_alarm();
    };
    if (epoll >= 0) call_watchers(epoll);
    // Timers come last: if it was this process that stalled, the answers wait in its sockets.
    polled_at_.store(now(), std::memory_order_relaxed);
    fire_timers(polled_at());
}

void Poller::call_watchers(int epoll)
{
    if (!watchers_.empty() && &watchers_.front() == &watchers_.back()) {
        const Watcher& only = watchers_.front();
        if (only.enabled_ && only.try_read_) return call_back(std::function{only.try_read_});
    }

    std::array<epoll_event, 16> events;
    const int count = epoll_wait(epoll, events.data(), events.size(), 0);
    for (const epoll_event& event : std::span{events}.first(std::size_t(std::max(count, 0)))) {
        if (auto* watcher = static_cast<Watcher*>(event.data.ptr)) ready_.push_back(*watcher);
    }
    while (!ready_.empty()) {
        const Watcher& watcher = ready_.front();
        ready_.pop_front();
        if (watcher.enabled_) call_back(std::function{watcher.on_ready_});
    }
}

void Timer::change(cep::Time due, bool only_to_earlier)
{
    const std::lock_guard held{poller_.mutex_};
    if (is_disabled_ || (only_to_earlier && due_.load() <= due)) return;
    unlink();
    due_ = due;
    if (!is_set()) return;
    poller_.timers_.insert(*this);
    poller_.update_alarm();
}

void Timer::set_after(cep::Duration time)
{
    set(poller_.now() + time);
}

void Timer::disable()
{
    const std::lock_guard held{poller_.mutex_};
    unlink();
    due_ = never;
    is_disabled_ = true;
}

void Timer::close()
{
    disable();
    poller_.firing_.wait(this);
}

void Poller::fire_timers(cep::Time until)
{
    for (;;) {
        std::unique_lock held{mutex_};
        if (timers_.empty() || timers_.begin()->due_.load() > until) return;
        Timer& timer = *timers_.begin();
        const std::function callback = timer.on_due_;
        firing_ = &timer;
        timer.unlink();
        timer.due_ = Timer::never; // Last, since from here on its destructor takes no lock.
        held.unlock();

        BOOST_SCOPE_EXIT_ALL(this)
        {
            firing_ = nullptr;
            firing_.notify_all();
        };
        call_back(callback);
    }
}

void Poller::update_alarm()
{
    if (is_polling_ || alarm_.get() < 0) return;
    // Waking too early costs less than setting the timerfd anew for each stopped timer.
    const cep::Time due = earliest();
    const bool has_expired = alarm_due_ <= polled_at();
    if (alarm_due_ <= due && !has_expired) return;

    alarm_due_ = due;
    const itimerspec setting{.it_value = to_timespec(due)};
    timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

Watcher::Watcher(Poller& poller, int fd, std::function<void()> on_ready,
                 std::function<void()> try_read)
    : poller_{poller}, fd_{fd}, on_ready_{std::move(on_ready)}, try_read_{std::move(try_read)}
{
    const std::lock_guard held{poller_.mutex_};
    poller_.descriptor();
    if (control(EPOLL_CTL_ADD) != 0) fail_with_errno("watch a descriptor");
    poller_.watchers_.push_back(*this);
}

Watcher::~Watcher()
{
    const std::lock_guard held{poller_.mutex_};
    ListHook::unlink();
    control(EPOLL_CTL_DEL);
}

void Watcher::enable(bool enabled)
{
    const std::lock_guard held{poller_.mutex_};
    if (std::exchange(enabled_, enabled) != enabled) control(EPOLL_CTL_MOD);
}

int Watcher::control(int operation)
{
    // epoll always reports an error or a hang-up. To a disabled Watcher it does so only once.
    epoll_event event{.events = enabled_ ? EPOLLIN : EPOLLONESHOT, .data = {.ptr = this}};
    return epoll_ctl(poller_.epoll_.get(), operation, fd_, &event);
}

} // namespace ndcm::ndi::os
