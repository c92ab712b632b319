#include <ndi/rdmacm/owned.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/os/pages.hpp>

#include <linux/capability.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

namespace ndcm::ndi::rdmacm {
namespace {

/// The number after `name` in the kernel's status of this thread, or 0.
std::uint64_t thread_status(std::string_view name, std::ios_base& (*base)(std::ios_base&))
{
    std::ifstream status{"/proc/thread-self/status"};
    std::uint64_t value = 0;
    for (std::string word; status >> word;) {
        if (word == name && status >> base >> value) break;
    }
    return value;
}

/// The capability counts only in the first user namespace, which alone maps every id.
bool may_lock_without_limit()
{
    std::uint64_t inside = 0;
    std::uint64_t outside = 0;
    std::uint64_t mapped = UINT32_MAX;
    std::ifstream{"/proc/self/uid_map"} >> inside >> outside >> mapped;
    return mapped == UINT32_MAX && (thread_status("CapEff:", std::hex) >> CAP_IPC_LOCK & 1U) != 0;
}

} // namespace

void* own_tag()
{
    static char tag = 0;
    return &tag;
}

void fail_in_verbs(std::string_view action, std::size_t locked)
{
    const int error = errno != 0 ? errno : EIO; // Some providers fail without setting it.
    Failure failure = os::system_failure(Phase::setup, action, error);
    if (error != ENOMEM && error != EPERM) throw Error{failure};

    rlimit limit{};
    const bool is_limited = locked != 0 && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
                            limit.rlim_cur != RLIM_INFINITY && !may_lock_without_limit();
    const std::uint64_t in_use = is_limited ? thread_status("VmPin:", std::dec) : 0; // KiB
    if (is_limited && in_use * 1024 + locked > limit.rlim_cur) {
        failure.code = Errc::locked_memory_limit;
        failure.message +=
            fmt::format("; RLIMIT_MEMLOCK allows {} KiB of locked memory, see `ulimit -l`",
                        limit.rlim_cur / 1024);
    } else if (error == ENOMEM) {
        failure.message += "; the driver does not say whether memory ran out or the device has "
                           "its most of these, see `ibv_devinfo -v`";
        if (is_limited)
            failure.message += fmt::format("; {} of the {} KiB of `ulimit -l` are in use", in_use,
                                           limit.rlim_cur / 1024);
    }
    throw Error{failure};
}

std::size_t locked_by(std::span<const std::byte> memory)
{
    const std::size_t page = os::page_size();
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(memory.data()) % page;
    return (offset + memory.size() + page - 1) / page * page;
}

void leave_to_parent(ibv_context* context)
{
    close(context->async_fd);
    close(context->cmd_fd);
}

void leave_to_parent(ibv_comp_channel* channel)
{
    close(channel->fd);
}

} // namespace ndcm::ndi::rdmacm
