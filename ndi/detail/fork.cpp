#include <ndi/detail/fork.hpp>

#include <pthread.h>

#include <atomic>

namespace ndcm::ndi::detail {
namespace {

class Forks : Pinned {
public:
    /// Never destroyed, since a Runtime may outlive static objects, and not on the heap, since a
    /// library that is unloaded must leave nothing behind.
    static Forks& instance()
    {
        alignas(Forks) static std::byte storage[sizeof(Forks)];
        static Forks& forks = *new (storage) Forks;
        return forks;
    }

    std::atomic<std::uint64_t> count = 0;
    std::mutex guard;
    List<ForkSafeMutex> mutexes;

private:
    Forks() { pthread_atfork(before, in_parent, in_child); }

    static void before()
    {
        instance().guard.lock();
        for (ForkSafeMutex& mutex : instance().mutexes) mutex.lock();
    }

    static void in_parent()
    {
        for (ForkSafeMutex& mutex : instance().mutexes) mutex.unlock();
        instance().guard.unlock();
    }

    static void in_child()
    {
        ++instance().count;
        for (ForkSafeMutex& mutex : instance().mutexes) mutex.reset();
        instance().guard.unlock();
    }
};

} // namespace

std::uint64_t fork_count()
{
    return Forks::instance().count.load(std::memory_order_relaxed);
}

ForkSafeMutex::ForkSafeMutex()
{
    const std::lock_guard held{Forks::instance().guard};
    Forks::instance().mutexes.push_back(*this);
}

ForkSafeMutex::~ForkSafeMutex()
{
    const std::lock_guard held{Forks::instance().guard};
    unlink();
}

} // namespace ndcm::ndi::detail
