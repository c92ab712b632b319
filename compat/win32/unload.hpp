#pragma once

namespace ndcm::compat::win32 {

/// A function for dlclose() to call, after the destructors of statics. exit() does not call it.
struct AtUnload {
    void (*action)();
    AtUnload* next = nullptr;
};

/// `entry` must be static. Later entries run first. This is hidden, since each copy of the layer in
/// a process is unloaded by itself.
[[gnu::visibility("hidden")]] void at_unload(AtUnload& entry);

} // namespace ndcm::compat::win32
