#include <ndi/os/errors.hpp>

#include <ndi/base/pinned.hpp>

#include <sys/resource.h>

#include <array>
#include <atomic>
#include <memory>

namespace ndcm::ndi::os {
namespace {

using Block = std::array<std::byte, std::size_t{256} << 10U>;
constinit std::atomic<Block*> reserve = nullptr;

void replace_reserve(std::unique_ptr<Block> block)
{
    block.reset(reserve.exchange(block.release()));
}

class HeapWithReserve final : public std::pmr::memory_resource {
    void* do_allocate(std::size_t size, std::size_t alignment) override
    try {
        return std::pmr::new_delete_resource()->allocate(size, alignment);
    } catch (const std::bad_alloc&) {
        release_reserve();
        return std::pmr::new_delete_resource()->allocate(size, alignment);
    }

    void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override
    {
        std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
    }

    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override
    {
        return this == &other;
    }
};

} // namespace

Failure system_failure(Phase phase, std::string_view action, int error)
{
    Failure result =
        failure(from_errno(error), phase, "cannot {}: {}", action, from_errno(error).message());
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

Failure out_of_memory(Phase phase, std::string_view action) noexcept
try {
    release_reserve();
    return system_failure(phase, action, ENOMEM);
} catch (const std::exception&) {
    return {from_errno(ENOMEM), phase, "out of memory"}; // Short enough to need no allocation.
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

Failure unreachable(Phase phase, const Address& peer, int error)
{
    if (is_shortage(error)) return system_failure(phase, "reach " + peer.to_string(), error);

    const bool no_route = error == ENETUNREACH || error == EHOSTUNREACH;
    const bool forbidden = error == EACCES || error == EPERM;
    Failure result = failure(
        Errc::unreachable, phase, "cannot reach {}: {}{}", peer, from_errno(error).message(),
        no_route    ? "; check the address and the routes, that the host is up, and "
                      "that no firewall rejects"
        : forbidden ? "; a route or a firewall forbids it"
                    : "");
    result.has_no_route = error == ENETUNREACH;
    return result;
}

void hold_reserve()
{
    if (reserve.load(std::memory_order_relaxed) == nullptr)
        replace_reserve(std::make_unique_for_overwrite<Block>());
}

/// The attribute also runs it at exit, and when the library is unloaded.
[[gnu::destructor]] void release_reserve() noexcept
{
    replace_reserve(nullptr);
}

std::pmr::memory_resource& heap_with_reserve()
{
    return no_destructor<HeapWithReserve>();
}

} // namespace ndcm::ndi::os
