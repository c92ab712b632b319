#include <ndi/os/mutex.hpp>

#include <pthread.h>

#include <array>
#include <atomic>
#include <utility>

namespace ndcm::ndi::os {

/// Every Mutex of the process, by rank.
class Forks : Pinned {
public:
    struct OfRank {
        std::mutex guard;
        List<Mutex> mutexes;
    };

    Forks() { pthread_atfork(lock_all, unlock_all, in_child); }

    static OfRank& of(Rank rank) { return all()[static_cast<std::size_t>(rank)]; }

    std::atomic<std::uint64_t> count = 0;

private:
    using Ranks = std::array<OfRank, static_cast<std::size_t>(Rank::timers) + 1>;

    static Ranks& all() { return no_destructor<Forks>().ranks_; }

    static void lock_all()
    {
        for (OfRank& rank : all()) {
            rank.guard.lock();
            for (Mutex& mutex : rank.mutexes) mutex.mutex_.lock();
        }
    }

    static void unlock_all()
    {
        for (OfRank& rank : all()) {
            for (Mutex& mutex : rank.mutexes) mutex.mutex_.unlock();
            rank.guard.unlock();
        }
    }

    static void in_child()
    {
        ++no_destructor<Forks>().count;
        unlock_all();
    }

    Ranks ranks_;
};

std::uint64_t fork_count()
{
    return no_destructor<Forks>().count.load(std::memory_order_relaxed);
}

Mutex::Mutex(Rank rank) : rank_{rank}
{
    assert(note_taken(true) && note_taken(false));
    const std::lock_guard held{Forks::of(rank_).guard};
    Forks::of(rank_).mutexes.push_back(*this);
}

Mutex::~Mutex()
{
    assert(note_taken(true) && note_taken(false));
    const std::lock_guard held{Forks::of(rank_).guard};
    unlink();
}

bool Mutex::note_taken(bool taken) const
{
    thread_local unsigned held = 0;
    const unsigned bit = 1U << static_cast<unsigned>(rank_);
    return std::exchange(held, held ^ bit) < bit || !taken;
}

} // namespace ndcm::ndi::os
