#include <compat/win32/unload.hpp>

#include <atomic>
#include <cstdlib>

namespace ndcm::compat::win32 {
namespace {

constinit std::atomic<AtUnload*> unload_entries = nullptr;
constinit std::atomic<bool> is_exiting = false;
constinit std::atomic<bool> is_unloading = false;

/// exit() runs this after the atexit() functions, and dlclose() before them.
[[gnu::destructor]] void tell_unloading_from_exit()
{
    is_unloading = !is_exiting;
}

/// The priority puts this after the destructors of statics, and before the device's own end.
[[gnu::destructor(103)]] void run_unload_entries()
{
    if (!is_unloading) return;
    for (const AtUnload* entry = unload_entries; entry != nullptr; entry = entry->next)
        entry->action();
}

} // namespace

void at_unload(AtUnload& entry)
{
    // Once for each entry, since a handler that was registered before main() runs too late to tell
    // exit() from dlclose().
    std::atexit([] { is_exiting = true; });
    entry.next = unload_entries.exchange(&entry);
}

} // namespace ndcm::compat::win32
