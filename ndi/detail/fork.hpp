// What lets the child of a fork() tell that its objects are copies, and still use them.
#pragma once

#include <ndi/detail/pinned.hpp>

#include <cstdint>
#include <mutex>

namespace ndcm::ndi::detail {

/// Goes up in the child of each fork(), and never in the parent. An object that was made at another
/// count is inherited. It makes no system call.
///
/// The first call registers our pthread_atfork() handlers. A layer whose lock is taken before a
/// Runtime's must register its own after that call, so that fork() takes the locks in that order.
[[nodiscard]] std::uint64_t fork_count();

/// A recursive mutex that fork() holds while it copies the process. So the child finds it free, and
/// what it guards whole, whatever the parent's other threads were doing.
class ForkSafeMutex : public ListHook, Pinned {
public:
    ForkSafeMutex();
    ~ForkSafeMutex();

    void lock() { mutex_.lock(); }
    void unlock() { mutex_.unlock(); }

    /// For the child, which cannot unlock: the mutex names a thread of the parent as its owner.
    void reset() { std::construct_at(&mutex_); }

private:
    std::recursive_mutex mutex_;
};

} // namespace ndcm::ndi::detail
