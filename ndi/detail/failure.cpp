#include <ndi/detail/failure.hpp>

#include <cep/describe.hpp>

#include <sys/resource.h>

namespace ndcm::ndi::detail {
namespace {

std::string meaning(int error)
{
    return std::generic_category().message(error);
}

} // namespace

Failure system_failure(Phase phase, std::string_view action, int error)
{
    Failure result = failure({error, boost::system::system_category()}, phase, "cannot {}: {}",
                             action, meaning(error));
    if (rlimit limit{}; error == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0)
        result.message += fmt::format("; RLIMIT_NOFILE is {}, see `ulimit -n`", limit.rlim_cur);
    if (rlimit limit{};
        error == ENOMEM && getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        result.message +=
            fmt::format("; RLIMIT_AS is {} KiB, see `ulimit -v`", limit.rlim_cur / 1024);
    return result;
}

void fail_with_errno(std::string_view action)
{
    throw Error{system_failure(Phase::setup, action, errno)};
}

// These texts are short enough to lie within the string.

Failure out_of_memory(Phase phase, std::string_view action) noexcept
try {
    release_reserve();
    return system_failure(phase, action, ENOMEM);
} catch (const std::exception&) {
    return {{ENOMEM, boost::system::system_category()}, phase, "out of memory"};
}

Failure copy_of(const Failure& failure) noexcept
try {
    return failure;
} catch (const std::bad_alloc&) {
    return {failure.code, failure.phase, "(no memory)", failure.reason};
}

std::exception_ptr exception_for(Failure failure) noexcept
try {
    if (!failure.code) return nullptr;
    if (failure.message.empty()) failure.message = failure.code.message();
    return std::make_exception_ptr(Error{std::move(failure)});
} catch (const std::bad_alloc&) {
    return std::current_exception();
}

Failure forked()
{
    return failure(Errc::forked, Phase::setup,
                   "this process inherited the object through fork(), and it stays with the "
                   "parent; make a new one here");
}

Failure not_local(const Address& address)
{
    return failure(Errc::address_not_local, Phase::setup,
                   "{} is not an address of this machine; `ndcm info` lists those that are",
                   address.host());
}

Failure port_in_use(const Address& address)
{
    return failure(
        Errc::address_in_use, Phase::setup,
        "cannot use {}: the port is already in use; choose another, or 0 for any free one",
        address);
}

Failure unusable_memory()
{
    return failure({EFAULT, boost::system::system_category()}, Phase::setup,
                   "cannot register the memory: not all of it is mapped, or it is read-only and "
                   "the access lets it be filled");
}

Failure unreachable(Phase phase, const Address& peer, int error)
{
    if (is_shortage(error)) return system_failure(phase, "reach " + peer.to_string(), error);

    const bool no_route = error == ENETUNREACH || error == EHOSTUNREACH;
    const bool forbidden = error == EACCES || error == EPERM;
    return failure(Errc::unreachable, phase, "cannot reach {}: {}{}", peer, meaning(error),
                   no_route    ? "; check the address and the routes, that the host is up, and "
                                 "that no firewall rejects"
                   : forbidden ? "; a route or a firewall forbids it"
                               : "");
}

std::string Quoted::operator()(std::string_view text) const
{
    constexpr std::size_t longest = 300;
    return cep::quote(cep::bytes_of(text.substr(0, longest))) +
           (text.size() > longest ? "..." : "");
}

} // namespace ndcm::ndi::detail
