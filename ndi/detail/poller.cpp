#include <ndi/detail/poller.hpp>

#include <ndi/detail/failure.hpp>

#include <sys/epoll.h>
#include <sys/timerfd.h>

namespace ndcm::ndi::detail {
namespace {

/// Takes a copy, as the callback may destroy its owner.
void call_back(std::function<void()> callback) // NOLINT(*-unnecessary-value-param)
{
    try {
        callback();
    } catch (const std::bad_alloc&) {
        // That costs this event, as if a packet were lost. The retries and deadlines go on.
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
    for (Watch& watch : watches_) checked(watch.control(EPOLL_CTL_ADD));
    update_alarm();
    return epoll_.get();
}

Descriptor Poller::disown()
{
    alarm_ = Descriptor{};
    alarm_due_ = cep::Time::max();
    return std::move(epoll_);
}

void Poller::poll()
{
    if (polling_ || epoll_.get() < 0) return;
    collect_ready();

    polling_ = true;
    try {
        call_watches();
        // Timers come last: if it was this process that stalled, the answers wait in its sockets.
        fire_timers();
    } catch (...) { // Such as a tracer's. What is still ready or due comes again.
        ready_.clear();
        polling_ = false;
        update_alarm();
        throw;
    }
    polling_ = false;
    update_alarm();
}

void Poller::call_watches()
{
    while (!ready_.empty()) {
        const Watch& watch = ready_.front();
        ready_.pop_front();
        if (watch.enabled_) call_back(watch.on_ready_);
    }
}

void Poller::poll_now_and_then()
{
    if (now() - polled_at_ >= std::chrono::milliseconds{1}) poll();
}

void Poller::collect_ready()
{
    std::array<epoll_event, 16> events;
    const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span{events}.first(std::size_t(std::max(count, 0)))) {
        if (auto* watch = static_cast<Watch*>(event.data.ptr)) ready_.push_back(*watch);
    }
}

// Timers

void Timer::set(std::optional<cep::Time> due)
{
    if (is_linked() && due == due_) return;
    unlink();
    if (!due) return;
    due_ = *due;
    poller_.timers_.insert(*this);
    poller_.update_alarm();
}

void Poller::fire_timers()
{
    polled_at_ = now();
    while (!timers_.empty() && timers_.begin()->due_ <= polled_at_) {
        Timer& timer = *timers_.begin();
        timer.unlink();
        call_back(timer.on_due_);
    }
}

void Poller::update_alarm()
{
    if (polling_ || alarm_.get() < 0) return;
    // Ringing too early costs less than setting the alarm anew for each stopped timer.
    const cep::Time due = timers_.empty() ? cep::Time::max() : timers_.begin()->due_;
    const bool has_rung = alarm_due_ <= polled_at_;
    if (alarm_due_ <= due && !has_rung) return;

    alarm_due_ = due;
    const itimerspec setting{.it_value = to_timespec(due)};
    timerfd_settime(alarm_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

// Watches

Watch::Watch(Poller& poller, int fd, std::function<void()> on_ready)
    : poller_{poller}, fd_{fd}, on_ready_{std::move(on_ready)}
{
    poller_.descriptor();
    if (control(EPOLL_CTL_ADD) != 0) fail_with_errno("watch a descriptor");
    poller_.watches_.push_back(*this);
}

Watch::~Watch()
{
    control(EPOLL_CTL_DEL);
}

void Watch::enable(bool enabled)
{
    if (std::exchange(enabled_, enabled) != enabled) control(EPOLL_CTL_MOD);
}

int Watch::control(int operation)
{
    // epoll always reports an error or a hang-up. To a disabled Watch it does so only once.
    epoll_event event{.events = enabled_ ? EPOLLIN : EPOLLONESHOT, .data = {.ptr = this}};
    return epoll_ctl(poller_.epoll_.get(), operation, fd_, &event);
}

} // namespace ndcm::ndi::detail
