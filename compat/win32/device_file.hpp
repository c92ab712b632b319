#pragma once

#include <compat/win32/file.hpp>
#include <compat/win32/fork.hpp>
#include <uapi/device.h>

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>

namespace ndcm::compat::win32 {

/// A file of the ioctl device, whose pending calls report through OVERLAPPEDs.
class DeviceFile : public File {
public:
    /// Turns the device's status for a request into the caller's.
    using Translate = NTSTATUS (*)(NTSTATUS);

    /// Takes over `file`, which is open and has no calls.
    explicit DeviceFile(ndcm_file file);
    ~DeviceFile() override;

    [[nodiscard]] ndcm_file id() const { return file_; }

    /// Sends an ioctl. With STATUS_PENDING the OVERLAPPED gets the result later, and with a success
    /// or a warning it has it already; an error reports nothing.
    NTSTATUS start(ULONG code, std::span<const std::byte> input, std::span<std::byte> output,
                   OVERLAPPED& overlapped, Translate translate = nullptr, DWORD* bytes = nullptr);

    bool cancel(OVERLAPPED* overlapped) override;

    /// For the child of a fork(): ends its copies of the parent's requests. That cannot wait, since
    /// an OVERLAPPED may lie on the stack of a thread that was not copied, and stacks are reused.
    void end_inherited_requests();

protected:
    /// Ends its requests. It works once.
    void close_device()
    {
        if (!is_closed_.exchange(true)) ndcm_close(file_);
    }

private:
    struct Pending {
        Request request;
        Translate translate;
    };

    static void on_result(void* self, const ndcm_result* result, const char* cause);
    /// Empty if end_inherited_requests() has taken it.
    std::optional<Pending> take(std::uint64_t tag);

    ndcm_file file_;
    std::atomic<bool> is_closed_ = false;
    Mutex mutex_; // The device's lock comes first, so this is never held across a call.
    std::uint64_t last_tag_ = 0;
    std::unordered_map<std::uint64_t, Pending> pending_;
    std::set<std::pair<const OVERLAPPED*, std::uint64_t>> tags_;
};

/// Gives a handle to a new `Kind` of DeviceFile. It takes over `file` even if it throws bad_alloc.
template <class Kind>
HANDLE add_device_file(ndcm_file file, const auto&... arguments)
try {
    return add_handle(std::make_shared<Kind>(file, arguments...));
} catch (const std::bad_alloc&) {
    ndcm_close(file);
    throw;
}

} // namespace ndcm::compat::win32
