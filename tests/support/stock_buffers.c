/* Gives a process the socket buffers of a stock Linux, whatever net.core.rmem_max is here. Larger
 * ones hide what load does to users. The suites link it, and pytest preloads it. */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int setsockopt(int fd, int level, int name, const void* value, socklen_t size)
{
    static const int stock_limit = 212992;
    const int is_buffer = level == SOL_SOCKET && (name == SO_RCVBUF || name == SO_SNDBUF);
    if (is_buffer && size == sizeof stock_limit && *(const int*)value > stock_limit)
        value = &stock_limit;
    return (int)syscall(SYS_setsockopt, fd, level, name, value, size);
}
