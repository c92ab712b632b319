#include <compat/verbs/events.hpp>

#include <compat/verbs/call.hpp>
#include <ndi/os/errors.hpp>

#include <sys/eventfd.h>
#include <sys/uio.h>

namespace ndcm::compat::verbs {

EventQueue::EventQueue() : semaphore_{eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE)}
{
    if (semaphore_.get() < 0) ndi::os::fail_with_errno("make an event channel");
}

std::optional<ibv_async_event> EventQueue::fetch(CallName call)
{
    if (to_errno([this] { check_not_inherited(); }, call) != 0) return std::nullopt;
    for (eventfd_t one = 0; eventfd_read(descriptor(), &one) == 0;) {
        const InCall in_call{call};
        const std::lock_guard held{mutex_};
        if (events_.empty()) continue; // It was withdrawn meanwhile.

        Event& event = events_.front();
        events_.pop_front();
        if (--event.waiting_ != 0) events_.push_back(event);
        ++event.unacknowledged_;
        return event.what_;
    }
    return std::nullopt;
}

void Event::raise() noexcept
{
    const std::lock_guard held{queue_.mutex_};
    if (waiting_++ == 0) queue_.events_.push_back(*this);
    eventfd_write(queue_.descriptor(), 1);
}

void Event::withdraw() noexcept
{
    const std::lock_guard held{queue_.mutex_};
    unlink();
    if (queue_.is_inherited()) waiting_ = 0; // The semaphore counts the parent's events.
    for (; waiting_ != 0; --waiting_) {
        // The descriptor's mode is the program's, and fetch() may have taken this count already.
        eventfd_t one = 0;
        const iovec into{&one, sizeof one};
        static_cast<void>(preadv2(queue_.descriptor(), &into, 1, -1, RWF_NOWAIT) < 0);
    }
}

void Event::acknowledge(unsigned count) noexcept
{
    // Under the lock, so that settle() does not let this Event go while it is being notified.
    const std::lock_guard held{queue_.mutex_};
    unacknowledged_ -= static_cast<int>(count);
    unacknowledged_.notify_all();
}

void Event::settle() noexcept
{
    withdraw();
    if (queue_.is_inherited()) return; // The threads that fetched them were not copied.
    for (int left = unacknowledged_; left > 0; left = unacknowledged_) unacknowledged_.wait(left);
}

} // namespace ndcm::compat::verbs
