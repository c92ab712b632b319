// Running out of memory. Work that is under way allocates a little here and there, where a failure
// has nobody to go to. So it is new objects that fail, and early enough to leave room for that.
#pragma once

#include <ndi/detail/failure.hpp>

#include <new>

namespace ndcm::ndi::detail {

/// Whether the heap could give the bookkeeping what it needs, and `more`.
inline bool has_headroom(std::size_t more = 0)
{
    constexpr std::size_t bookkeeping = std::size_t{512} << 10U;
    // Volatile, or the compiler might conclude that memory which is never used is always there.
    void* volatile probe = ::operator new(bookkeeping + more, std::nothrow);
    const bool found = probe != nullptr;
    ::operator delete(probe);
    return found;
}

[[noreturn]] inline void fail_for_memory(std::string_view action)
{
    throw Error{system_failure(Phase::setup, action, ENOMEM)};
}

/// What `make` gives, unless it runs out of memory or leaves no headroom: that is an Error.
template <class Make>
auto within_memory(std::string_view action, const Make& make)
{
    try {
        if constexpr (std::is_void_v<decltype(make())>) {
            return make();
        } else if (auto made = make(); has_headroom()) {
            return made;
        }
    } catch (const std::bad_alloc&) {
        fail_for_memory(action);
    }
    fail_for_memory(action);
}

} // namespace ndcm::ndi::detail
