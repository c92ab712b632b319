// Completion events and asynchronous events, from when they are raised until their acknowledgement.
#pragma once

#include <compat/verbs/origin.hpp>
#include <ndi/os/system.hpp>

#include <infiniband/verbs.h>

#include <optional>

namespace ndcm::compat::verbs {

class EventQueue;

/// One kind of event of one object. It counts how often it waits, so raising it needs no memory.
/// Any thread may call it, under any of ndi's locks up to the device's.
class Event : public ndi::ListHook, ndi::Pinned {
public:
    Event(EventQueue& queue, const ibv_async_event& what) : queue_{queue}, what_{what} {}
    ~Event() { withdraw(); }

    void raise() noexcept;
    void acknowledge(unsigned count) noexcept;

    /// Drops those that wait, and blocks until those that were fetched are acknowledged. Nothing
    /// may raise it any more.
    void settle() noexcept;

private:
    friend EventQueue;

    void withdraw() noexcept;

    EventQueue& queue_;
    ibv_async_event what_;
    std::size_t waiting_ = 0; // Under the queue's lock.
    std::atomic<int> unacknowledged_ = 0;
};

/// The events behind one descriptor, which is readable while one waits. It outlives them.
class EventQueue : Origin, ndi::Pinned {
public:
    /// Throws.
    EventQueue();

    [[nodiscard]] int descriptor() const { return semaphore_.get(); }

    /// The oldest event, or nothing with errno set. It waits in read(), so O_NONBLOCK, signals and
    /// pthread_cancel() act as they do on the kernel's descriptor.
    [[nodiscard]] std::optional<ibv_async_event> fetch(CallName call = {});

private:
    friend Event;

    ndi::os::Descriptor semaphore_;
    ndi::os::Mutex mutex_{ndi::os::Rank::list};
    ndi::List<Event> events_;
};

} // namespace ndcm::compat::verbs
