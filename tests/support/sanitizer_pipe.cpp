// UBSan reads memory through a pipe, and calls the object invalid if it cannot have one. So pipes,
// which ndcm has no use for, are exempt from the limit on descriptors.
#include <sys/resource.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int pipe(int ends[2]) noexcept
{
    rlimit usual{};
    getrlimit(RLIMIT_NOFILE, &usual);
    const rlimit lifted{usual.rlim_max, usual.rlim_max};
    setrlimit(RLIMIT_NOFILE, &lifted);
    const int result = pipe2(ends, 0);
    setrlimit(RLIMIT_NOFILE, &usual);
    return result;
}
