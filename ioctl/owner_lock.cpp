#include <ioctl/owner_lock.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

namespace ndcm::ioctl {

OwnerLock::~OwnerLock()
{
    if (descriptor_ >= 0) ::close(descriptor_);
}

void OwnerLock::hold() noexcept
{
    owners_session_ = getsid(0);
    if (descriptor_ >= 0) return;
    descriptor_ = memfd_create("ndcm-owner", MFD_CLOEXEC);
    if (descriptor_ >= 0 && !try_lock()) ::close(std::exchange(descriptor_, -1));
}

bool OwnerLock::take_over() noexcept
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

bool OwnerLock::try_lock() const noexcept
{
    const struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(descriptor_, F_SETLK, &whole) == 0;
}

} // namespace ndcm::ioctl
