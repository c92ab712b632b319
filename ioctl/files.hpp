// The process's open files, and the way in from C.
#pragma once

#include <ioctl/engine.hpp>
#include <ioctl/file.hpp>
#include <ioctl/status_error.hpp>

namespace ndcm::ioctl {

/// `engine` gets a share of the file's Engine, which must be dropped without the lock.
[[nodiscard]] ndcm_file open_file(std::shared_ptr<Engine>& engine);

/// @throws StatusError if it is not open, or as require_own().
[[nodiscard]] std::shared_ptr<File> get_file(ndcm_file file);

/// Also one that is inherited. @throws StatusError if it is not open.
[[nodiscard]] std::shared_ptr<File> get_any_file(ndcm_file file);

/// Null if it is not open.
[[nodiscard]] std::shared_ptr<File> find_file(ndcm_file file);

/// As File::close().
[[nodiscard]] File::Engines close_file(ndcm_file file);

/// Restarts an inherited `engine`, and ends the calls that the parent left pending on its files.
/// @throws StatusError that names fork(), unless Engine::may_restart().
void require_own(Engine& engine);

/// In the child of a fork(): File::inherit() for each, and a new Engine for those opened later.
void inherit_files();

/// Frees the device's tables if no file is open, so that dlclose() leaves nothing behind. It takes
/// the lock if that is free, and the next use makes them anew.
void free_idle_device();

/// As guarded(), for `action(lock)` under the device's lock.
ndcm_status enter(const auto& action) noexcept
{
    return guarded([&] {
        require(!File::in_callback(), NDCM_STATUS_INVALID_DEVICE_STATE,
                "the device cannot be called from its callback");
        File::Lock lock{device_mutex};
        return action(lock);
    });
}

} // namespace ndcm::ioctl
