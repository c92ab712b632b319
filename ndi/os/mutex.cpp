#include <ndi/os/mutex.hpp>

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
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

private:
    using Ranks = std::array<OfRank, static_cast<std::size_t>(Rank::timers) + 1>;

    static Ranks& all() { return no_destructor<Forks>().ranks_; }

    static void lock_all()
    {
        for (OfRank& rank : all()) {
            rank.guard.lock();
            for (Mutex& mutex : rank.mutexes) mutex.acquire();
        }
    }

    static void unlock_all()
    {
        for (OfRank& rank : all()) {
            for (Mutex& mutex : rank.mutexes) mutex.release();
            rank.guard.unlock();
        }
    }

    static void in_child()
    {
        ++forks_seen;
        unlock_all();
    }

    Ranks ranks_;
};

constinit std::atomic<std::uint64_t> forks_seen = 0;

void watch_forks()
{
    no_destructor<Forks>();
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

void Mutex::wait()
{
    while (state_.exchange(State::awaited, std::memory_order_acquire) != State::free)
        futex(Operation::wait);
}

/// After a release this Mutex may be gone, and only its address is used.
void Mutex::futex(Operation operation)
{
    const int callers_error = errno;
    if (operation == Operation::wait) {
        syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, State::awaited, nullptr);
    } else {
        syscall(SYS_futex, &state_, FUTEX_WAKE_PRIVATE, 1);
    }
    errno = callers_error;
}

bool Mutex::note_taken(bool taken) const
{
    thread_local unsigned held = 0;
    const unsigned bit = 1U << static_cast<unsigned>(rank_);
    return std::exchange(held, held ^ bit) < bit || !taken;
}

} // namespace ndcm::ndi::os
