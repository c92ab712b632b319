// Owning the objects of libibverbs, and what to say when one cannot be made.
#pragma once

#include <ndi/os/mutex.hpp>

#include <infiniband/verbs.h>

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>

namespace ndcm::ndi::rdmacm {

/// The user context of every QP, CQ and SRQ of ours. An object without it is the caller's.
void* own_tag();

/// Throws the error for errno. The call that failed would have locked at least `locked` bytes,
/// which tells whether RLIMIT_MEMLOCK was the cause.
[[noreturn]] void fail_in_verbs(std::string_view action, std::size_t locked = 0);

/// What registering `memory` locks: whole pages.
std::size_t locked_by(std::span<const std::byte> memory);

/// In the child of a fork(), closes this process's copies of the descriptors and nothing else.
void leave_to_parent(ibv_context* context);
void leave_to_parent(ibv_comp_channel* channel);
inline void leave_to_parent(const auto*) {}

/// Shares a verbs object, and keeps those that it was made from until it is destroyed. So they go
/// in an order that the device allows, however their holders let go. Throws if `object` is null.
///
/// The child of a fork() never destroys it: the kernel would take the call, and end the parent's.
template <class T, class... Parents>
std::shared_ptr<T> own(T* object, int (*destroy)(T*), std::string_view action, Parents... parents)
{
    if (object == nullptr) fail_in_verbs(action);
    return {object, [destroy, forks = os::fork_count(),
                     keep = std::optional{std::tuple{std::move(parents)...}}](T* done) mutable {
                if (forks == os::fork_count()) {
                    destroy(done);
                } else {
                    leave_to_parent(done);
                }
                keep.reset();
            }};
}

} // namespace ndcm::ndi::rdmacm
