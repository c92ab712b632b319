// The process's open files, and the way in from C.
#pragma once

#include <ioctl/engine.hpp>
#include <ioctl/file.hpp>
#include <ioctl/refusal.hpp>

namespace ndcm::ioctl {

[[nodiscard]] ndcm_file open_file();

/// @throws Refusal if it is not open.
[[nodiscard]] std::shared_ptr<File> get_file(ndcm_file file);

/// Null if it is not open.
[[nodiscard]] std::shared_ptr<File> find_file(ndcm_file file);

/// As File::close().
[[nodiscard]] std::shared_ptr<Engine> close_file(ndcm_file file);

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
