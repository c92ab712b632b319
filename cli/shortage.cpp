#include <cli/shortage.hpp>

#include <fmt/format.h>

#include <sys/resource.h>

namespace ndcm::cli {
namespace {

/// A clause for the end of a message, or nothing if `resource` has no limit.
std::string limit_of(decltype(RLIMIT_AS) resource, std::string_view name, char flag, bool in_kib)
{
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return {};
    return fmt::format("; {} is {}{}, see `ulimit -{}`", name, limit.rlim_cur / (in_kib ? 1024 : 1),
                       in_kib ? " KiB" : "", flag);
}

std::string memory_limits()
{
    return limit_of(RLIMIT_AS, "RLIMIT_AS", 'v', true) +
           limit_of(RLIMIT_DATA, "RLIMIT_DATA", 'd', true);
}

std::string limits_behind(int error)
{
    switch (error) {
    case EMFILE: return limit_of(RLIMIT_NOFILE, "RLIMIT_NOFILE", 'n', false);
    case ENFILE: return "; see `sysctl fs.file-max`";
    case EAGAIN: // From starting a process or a thread. The kernel does not say which limit.
        return "; the limit may be RLIMIT_NPROC (`ulimit -u`) or a cgroup's pids.max";
    case ENOMEM: {
        const std::string limits = memory_limits();
        return limits.empty() ? "; no RLIMIT caps it, so the limit is not known" : limits;
    }
    default: return {};
    }
}

} // namespace

bool is_shortage(const ndi::error_code& code)
{
    using std::errc;
    return code == errc::not_enough_memory || code == errc::no_buffer_space ||
           code == errc::too_many_files_open || code == errc::too_many_files_open_in_system;
}

ndi::Failure cannot(std::string_view action, int error)
{
    return {.code = {error, boost::system::system_category()},
            .message = fmt::format("cannot {}: {}{}", action,
                                   std::generic_category().message(error), limits_behind(error))};
}

std::string with_memory_limits(const ndi::Failure& failure)
{
    const bool names_one = failure.message.find("RLIMIT") != std::string::npos;
    if (failure.code != std::errc::not_enough_memory || names_one) return failure.message;
    return failure.message + memory_limits();
}

ndi::Failure failure_of(const std::exception& error)
{
    if (const auto* ours = dynamic_cast<const ndi::Error*>(&error)) return ours->failure();
    if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return cannot("go on", ENOMEM);

    ndi::error_code code;
    if (const auto* from_asio = dynamic_cast<const boost::system::system_error*>(&error))
        code = from_asio->code();
    if (const auto* standard = dynamic_cast<const std::system_error*>(&error))
        code = standard->code();
    if (is_shortage(code) || code == std::errc::resource_unavailable_try_again)
        return cannot("go on", code.default_error_condition().value());
    return {.code = code, .message = error.what()};
}

} // namespace ndcm::cli
