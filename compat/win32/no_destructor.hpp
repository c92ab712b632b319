#pragma once

#include <compat/win32/fork.hpp>
#include <compat/win32/unload.hpp>

#include <array>
#include <atomic>
#include <new>

namespace ndcm::compat::win32 {

/// The one T of the process. It is never destroyed, since clients exit with threads running.
/// dlclose() calls its unload(), if it has one, which joins its threads and frees its memory.
template <class T>
T& no_destructor()
{
    static constinit std::atomic<T*> instance = nullptr;
    if (T* const made = instance.load(std::memory_order_acquire)) return *made;

    // A fork() in the middle would leave the child waiting for the guard of the static below.
    Mutex delaying_forks;
    const std::lock_guard held{delaying_forks};
    static T& made = []() -> T& {
        alignas(T) static std::array<std::byte, sizeof(T)> storage;
        instance = new (storage.data()) T{};
        if constexpr (requires(T& it) { it.unload(); }) {
            static constinit AtUnload entry{[] { instance.load()->unload(); }};
            at_unload(entry);
        }
        return *instance;
    }();
    return made;
}

} // namespace ndcm::compat::win32
