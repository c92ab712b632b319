#include <compat/win32/futex.hpp>

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace ndcm::compat::win32 {

Deadline deadline_in(DWORD milliseconds)
{
    if (milliseconds == 0) return at_once;
    if (milliseconds == INFINITE) return Deadline::max();
    return Clock::now() + std::chrono::milliseconds{milliseconds};
}

bool futex_wait(const void* word, std::uint32_t expected, Deadline deadline)
{
    const std::chrono::nanoseconds since_boot = deadline.time_since_epoch();
    const auto seconds = floor<std::chrono::seconds>(since_boot);
    const timespec until{.tv_sec = seconds.count(), .tv_nsec = (since_boot - seconds).count()};
    return syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
                   deadline == Deadline::max() ? nullptr : &until, nullptr,
                   FUTEX_BITSET_MATCH_ANY) == 0 ||
           errno != ETIMEDOUT;
}

void futex_wake(const void* word, int threads)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads);
}

} // namespace ndcm::compat::win32
