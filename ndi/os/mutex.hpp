// ndi's locks, and the order in which a thread takes them.
#pragma once

#include <ndi/base/pinned.hpp>

#include <atomic>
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
    list,     ///< One short list: a socket's errors, a window's waiting QPs, an inbox or a pool.
    timers,   ///< os::Poller: its timers and watchers, and the work that keeps the context running.
};

/// Registers our pthread_atfork() handlers, as making the first Mutex does. A layer whose lock is
/// taken before ours must register its own afterwards, so that fork() takes them in that order.
void watch_forks();

/// Only the handlers change it.
[[gnu::visibility("hidden")]] extern constinit std::atomic<std::uint64_t> forks_seen;

/// Goes up in the child of each fork() after watch_forks(), and never in the parent. An object that
/// was made at another count is inherited.
[[nodiscard]] inline std::uint64_t fork_count()
{
    return forks_seen.load(std::memory_order_relaxed);
}

/// A mutex with a Rank. fork() holds them all while it copies the process, so the child finds each
/// free and what it guards whole. Making or destroying one counts as taking it.
///
/// It is a futex. Taking and releasing a std::mutex are 55 instructions, against 8 here.
class Mutex : public ListHook, Pinned {
public:
    explicit Mutex(Rank rank);
    ~Mutex();

    void lock()
    {
        assert(note_taken(true));
        acquire();
    }

    [[nodiscard]] bool try_lock()
    {
        if (!try_acquire()) return false;
        assert(note_taken(true));
        return true;
    }

    void unlock()
    {
        assert(note_taken(false));
        release();
    }

private:
    friend class Forks;

    enum class State : std::uint32_t { free, held, awaited };

    bool try_acquire()
    {
        State expected = State::free;
        return state_.compare_exchange_strong(expected, State::held, std::memory_order_acquire);
    }

    void acquire()
    {
        if (!try_acquire()) [[unlikely]]
            wait();
    }

    void release()
    {
        if (state_.exchange(State::free, std::memory_order_release) == State::awaited) [[unlikely]]
            futex(Operation::wake);
    }

    enum class Operation : std::uint8_t { wait, wake };
    void wait();
    void futex(Operation operation);

    /// Records what this thread holds. False if taking this one breaks the order.
    [[nodiscard]] bool note_taken(bool taken) const;

    std::atomic<State> state_ = State::free;
    Rank rank_;
};

} // namespace ndcm::ndi::os
