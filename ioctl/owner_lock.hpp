#pragma once

#include <boost/core/noncopyable.hpp>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>
#include <utility>

namespace ndcm::ioctl {

/// Says which of the processes that share sockets through fork() may use them. It is a POSIX record
/// lock, which no child inherits and which ends with its process.
class OwnerLock : boost::noncopyable {
public:
    ~OwnerLock()
    {
        if (descriptor_ >= 0) ::close(descriptor_);
    }

    /// For the owner, before it forks. If no descriptor is to be had, no child can take over.
    void hold() noexcept
    {
        owners_session_ = getsid(0);
        if (descriptor_ >= 0) return;
        descriptor_ = memfd_create("ndcm-owner", MFD_CLOEXEC);
        if (descriptor_ >= 0 && !try_lock()) ::close(std::exchange(descriptor_, -1));
    }

    /// For a child: whether the owner has released the lock, and this process now holds it.
    ///
    /// A parent that forks to the background ends a moment after its child begins. So the first try
    /// of a process waits for that: up to 5 s if it has left the owner's session, as daemon() does,
    /// and otherwise up to 0.2 s.
    [[nodiscard]] bool take_over() noexcept
    {
        using namespace std::chrono_literals;
        using Clock = std::chrono::steady_clock;
        if (descriptor_ < 0) return false;

        Clock::time_point deadline = Clock::now();
        if (std::exchange(has_waited_, getpid()) != getpid())
            deadline += getsid(0) == owners_session_ ? 200ms : 5000ms;
        while (!try_lock()) {
            if (Clock::now() >= deadline) return false;
            std::this_thread::sleep_for(1ms); // F_SETLKW has no timeout.
        }
        return true;
    }

private:
    [[nodiscard]] bool try_lock() const noexcept
    {
        const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
        return fcntl(descriptor_, F_SETLK, &whole) == 0;
    }

    int descriptor_ = -1;
    pid_t owners_session_ = 0;
    pid_t has_waited_ = 0;
};

} // namespace ndcm::ioctl
