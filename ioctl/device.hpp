// The device: the process's open files, and the way in from C.
//
// Threads. Any thread may call in. One thread of the device's own, the Engine's, runs ndi's
// handlers. Everything in ioctl/ needs device_mutex unless its contract says otherwise. A call
// releases that mutex only to wait for a result, or to register memory.
//
// Locks, in the order in which they are taken, also by fork():
//   1. device_mutex, for every file, session, object and call. Callbacks run under it.
//   2. A window's mutex, and then a region's. Of the posts, only bind and invalidate take them.
//   3. ndi's locks.
// No post or poll takes device_mutex, except on a queue that was inherited through fork().
#pragma once

#include <ioctl/status_error.hpp>
#include <uapi/device.h>

#include <array>
#include <memory>
#include <mutex>

/// The device's part before a fork(): it pauses its thread and takes its locks, unless this thread
/// has done so already. It is exported for compat alone, some of whose locks come after ours.
extern "C" void ndcm_prepare_fork();

namespace ndcm::ioctl {

class Engine;
class File;

inline std::mutex device_mutex;

/// Whether this thread is inside a callback, and so holds device_mutex.
inline thread_local bool in_callback = false;

/// Holds device_mutex.
struct DeviceLock {
    /// A reference that is dropped only after the unlock, since ~Engine() takes the mutex.
    std::shared_ptr<Engine> engine;
    std::unique_lock<std::mutex> held{device_mutex};
};

/// As guarded(), for `action(lock)` with a DeviceLock.
ndcm_status enter(const auto& action) noexcept
{
    return guarded([&] {
        require(!in_callback, NDCM_STATUS_INVALID_DEVICE_STATE,
                "the device cannot be called from its callback");
        DeviceLock lock;
        return action(lock);
    });
}

/// Null if it is not open.
[[nodiscard]] std::shared_ptr<File> find_file(ndcm_file file);

/// @throws StatusError if it is not open, or as require_own().
[[nodiscard]] std::shared_ptr<File> get_file(ndcm_file file);

/// Restarts an inherited `engine`, and ends the calls that the parent left pending on its files.
/// @throws StatusError that names fork(), unless Engine::may_restart().
void require_own(Engine& engine);

/// The process's one T. It is never destroyed, since a program may exit while the device runs.
template <class T>
T& no_destructor()
{
    alignas(T) static std::array<std::byte, sizeof(T)> storage;
    static T& made = *new (storage.data()) T;
    return made;
}

} // namespace ndcm::ioctl
