// ndi's locks, and the order in which a thread takes them.
#pragma once

#include <ndi/base/pinned.hpp>

#include <cassert>
#include <cstdint>
#include <mutex>

namespace ndcm::ndi::os {

/// The locking order. A thread takes a lock only while all that it holds come earlier in this list,
/// so it never holds two of one rank, and no lock is recursive. A debug build asserts that.
enum class Rank : std::uint8_t {
    context,  ///< os::Reactor: all of cm/ on one execution context, and what its sockets receive.
    registry, ///< The process's list of open RDMA devices.
    table,    ///< verbs::Context: which queues it has. Packets and events reach a queue through it.
    queue,    ///< verbs::Queue: a QP with its completion queues and its shared receive queue.
    device,   ///< verbs::Device: its domains' regions, windows and bounce buffers, and its events.
    wire,     ///< roce::Wire: faults and the capture, while there are any. Or a roce::Relay.
    list,     ///< One short list: a socket's errors, a peer window's waiting QPs, or an inbox.
    timers,   ///< os::Poller: its timers and watchers, and the work that keeps the context running.
};

/// Goes up in the child of each fork(), and never in the parent. An object that was made at another
/// count is inherited. It makes no system call.
///
/// The first call registers our pthread_atfork() handlers. A layer whose lock is taken before ours
/// must register its own after that call, so that fork() takes the locks in that order.
[[nodiscard]] std::uint64_t fork_count();

/// A mutex with a Rank. fork() holds them all while it copies the process, so the child finds each
/// free and what it guards whole. Making or destroying one counts as taking it.
class Mutex : public ListHook, Pinned {
public:
    explicit Mutex(Rank rank);
    ~Mutex();

    void lock()
    {
        assert(note_taken(true));
        mutex_.lock();
    }

    [[nodiscard]] bool try_lock()
    {
        if (!mutex_.try_lock()) return false;
        assert(note_taken(true));
        return true;
    }

    void unlock()
    {
        assert(note_taken(false));
        mutex_.unlock();
    }

private:
    friend class Forks;

    /// Records what this thread holds. False if taking this one breaks the order.
    [[nodiscard]] bool note_taken(bool taken) const;

    std::mutex mutex_;
    Rank rank_;
};

} // namespace ndcm::ndi::os
