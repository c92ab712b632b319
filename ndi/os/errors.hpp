// Failures that come from the system, in the same words on either fabric.
#pragma once

#include <ndi/address.hpp>
#include <ndi/base/failure.hpp>

#include <memory_resource>

namespace ndcm::ndi::os {

/// "cannot ACTION: " and what the errno `error` means, with the limit behind it where we know one.
Failure system_failure(Phase phase, std::string_view action, int error);

/// Throws the system_failure() for errno.
[[noreturn]] void fail_with_errno(std::string_view action);

/// Whether the errno `error` says that descriptors or memory have run out. Such an error must never
/// be taken to mean that what was asked for does not exist.
inline bool is_shortage(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOBUFS;
}

inline bool is_shortage(error_code error)
{
    return error.category() == boost::system::system_category() && is_shortage(error.value());
}

/// Work that is under way needs a little memory to finish, and so does reporting a failure. So the
/// process keeps one block in reserve, which it never touches. The first allocation that fails
/// frees the block. No new object is made until this has allocated it again. Throws std::bad_alloc.
void hold_reserve();
void release_reserve() noexcept;

/// The heap, for a caller that a failure would leave half done. It draws on the reserve first.
std::pmr::memory_resource& heap_with_reserve();

/// Frees the reserve, and gives the system_failure() for ENOMEM.
Failure out_of_memory(Phase phase, std::string_view action) noexcept;

/// Returns `make()`, and turns running out of memory in it into an Error.
auto within_memory(std::string_view action, const auto& make)
{
    try {
        hold_reserve();
        return make();
    } catch (const std::bad_alloc&) {
        throw Error{out_of_memory(Phase::setup, action)};
    }
}

Failure forked();
Failure not_local(const Address& address);
Failure port_in_use(const Address& address);
Failure unreachable(Phase phase, const Address& peer, int error);

} // namespace ndcm::ndi::os

template <>
struct fmt::formatter<ndcm::ndi::Address> : fmt::formatter<fmt::string_view> {
    auto format(const ndcm::ndi::Address& address, fmt::format_context& context) const
    {
        return fmt::format_to(context.out(), "{}", address.to_string());
    }
};
