// One lock guards all that a thread can wait for: signals, ports and the results of requests.
// So a wait for several objects, and the end of a request, are each a single step.
#pragma once

#include <compat/win32/fork.hpp>
#include <compat/win32/futex.hpp>

#include <boost/container/small_vector.hpp>

#include <atomic>
#include <mutex>

namespace ndcm::compat::win32 {

/// A thread that waits. Whoever wakes it first hands it its result and takes it off every list, so
/// that it need not take the lock again, and no later caller can get in before it.
class Sleeper {
    friend class Dispatcher;
    std::atomic<std::uint32_t> woken_ = 0;
};

/// Holds the lock while it lives. No other lock is taken, and no client code runs, under it.
class Dispatcher {
public:
    Dispatcher();
    Dispatcher(const Dispatcher&) = delete;
    Dispatcher& operator=(const Dispatcher&) = delete;
    ~Dispatcher();

    /// Lets a sleeper go once the lock is released.
    void wake(Sleeper& sleeper) { to_wake_.push_back(&sleeper); }

    /// Releases the lock and sleeps. Returns true, without the lock, when woken. At the deadline
    /// it calls `withdraw` under the lock. That takes the sleeper off its lists, or returns false
    /// if a waker has done so, whose result then counts.
    template <class Withdraw>
    bool sleep(Sleeper& sleeper, Deadline deadline, Withdraw withdraw)
    {
        release();
        if (park(sleeper, deadline)) return true;
        lock_.lock();
        if (withdraw()) return false;
        release();
        return park(sleeper, Deadline::max());
    }

private:
    void release();
    static bool park(Sleeper& sleeper, Deadline deadline);

    std::unique_lock<Mutex> lock_;
    boost::container::small_vector<Sleeper*, 4> to_wake_;
};

} // namespace ndcm::compat::win32
