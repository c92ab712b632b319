#include <compat/win32/fork.hpp>

#include <compat/win32/futex.hpp>
#include <compat/win32/no_destructor.hpp>

#include <boost/intrusive/list.hpp>

#include <pthread.h>

#include <array>
#include <atomic>
#include <utility>

/// The device's own step before a fork(). Null in a program that links none of the device.
extern "C" [[gnu::weak]] void ndcm_prepare_fork();

namespace ndcm::compat::win32 {
namespace {

/// A reader-writer lock that prefers its writer, which is the thread that forks.
class ForkLock {
public:
    void lock_shared()
    {
        while ((state_.fetch_add(1) & forking) != 0) {
            unlock_shared();
            wait_while(forking);
        }
    }

    void unlock_shared()
    {
        if (state_.fetch_sub(1) == (forking | 1U)) futex_wake(&state_);
    }

    void lock()
    {
        while ((state_.fetch_or(forking) & forking) != 0) wait_while(forking);
        wait_while(~forking);
    }

    void unlock()
    {
        state_ &= ~forking;
        futex_wake(&state_);
    }

    /// For the child, where the readers that were about to back off never will.
    void reset() { state_ = 0; }

private:
    static constexpr std::uint32_t forking = 1U << 31U;

    void wait_while(std::uint32_t bits) const
    {
        for (std::uint32_t seen = state_; (seen & bits) != 0; seen = state_)
            futex_wait(&state_, seen);
    }

    std::atomic<std::uint32_t> state_ = 0; // That bit, and the number of readers.
};

constinit std::array<ForkLock, 2> fork_locks;
constinit std::atomic<std::uint32_t> forks_so_far = 0;
thread_local std::array<unsigned, 2> fork_delays{};

struct QueueMutexes {
    ProviderMutex mutex;
    boost::intrusive::list<QueueMutex> newest_first;
};

std::size_t index_of(Layer layer)
{
    return static_cast<std::size_t>(layer);
}

void before_fork()
{
    fork_locks[index_of(Layer::provider)].lock();
    for (QueueMutex& mutex : no_destructor<QueueMutexes>().newest_first) mutex.lock();
    if (ndcm_prepare_fork != nullptr) ndcm_prepare_fork();
    fork_locks[index_of(Layer::win32)].lock();
}

void unlock_queues()
{
    for (QueueMutex& mutex : no_destructor<QueueMutexes>().newest_first) mutex.unlock();
}

void in_parent()
{
    unlock_queues();
    for (ForkLock& lock : fork_locks) lock.unlock();
}

void in_child()
{
    ++forks_so_far;
    unlock_queues();
    for (ForkLock& lock : fork_locks) lock.reset();
}

/// After the device's priority, so that fork() comes here first.
[[gnu::constructor(103)]] void watch_forks_from_the_start()
{
    watch_forks();
}

} // namespace

void delay_forks(Layer layer)
{
    if (fork_delays[index_of(layer)]++ == 0) fork_locks[index_of(layer)].lock_shared();
}

void allow_forks(Layer layer)
{
    if (--fork_delays[index_of(layer)] == 0) fork_locks[index_of(layer)].unlock_shared();
}

QueueMutex::QueueMutex()
{
    auto& all = no_destructor<QueueMutexes>();
    const std::lock_guard held{all.mutex};
    all.newest_first.push_front(*this);
}

QueueMutex::~QueueMutex()
{
    auto& all = no_destructor<QueueMutexes>();
    const std::lock_guard held{all.mutex};
    all.newest_first.erase(all.newest_first.iterator_to(*this));
}

std::uint32_t fork_count()
{
    return forks_so_far.load(std::memory_order_relaxed);
}

void watch_forks()
{
    static constinit bool is_watching = false;
    if (!std::exchange(is_watching, true)) pthread_atfork(before_fork, in_parent, in_child);
}

} // namespace ndcm::compat::win32
