#pragma once

#include <sys/types.h>

namespace ndcm::ioctl {

/// Says which of the processes that share sockets through fork() may use them. It is a POSIX record
/// lock, which no child inherits and which ends with its process.
class OwnerLock {
public:
    OwnerLock() = default;
    OwnerLock(const OwnerLock&) = delete;
    OwnerLock& operator=(const OwnerLock&) = delete;
    ~OwnerLock();

    /// For the owner, before it forks. If no descriptor is to be had, no child can take over.
    void hold() noexcept;

    /// For a child: whether the owner has released the lock, and this process now holds it.
    ///
    /// A parent that forks to the background ends a moment after its child begins. So the first try
    /// of a process waits for that: up to 5 s if it has left the owner's session, as daemon() does,
    /// and otherwise up to 0.2 s.
    [[nodiscard]] bool take_over() noexcept;

private:
    [[nodiscard]] bool try_lock() const noexcept;

    int descriptor_ = -1;
    pid_t owners_session_ = 0;
    pid_t has_waited_ = 0;
};

} // namespace ndcm::ioctl
