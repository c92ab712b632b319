// The provider's files and handles of the ioctl device.
//
// Threads. Any thread may call any method of compat's objects. A request ends in the device's
// callback, on any thread and under the device's lock, where no client code runs.
//
// Locks, in the order in which they are taken, also by fork():
//   1. win32::ProviderMutex, for the provider's tables. It may be held across a quick ioctl.
//   2. win32::QueueMutex: a version 1 completion queue's, then that of its adapter's windows.
//   3. The device's locks; see ioctl/device.hpp.
//   4. win32::Mutex, for the Win32 layer's tables. The Dispatcher's is the last of them.
// A post or a poll takes no lock of the first or the last kind, and in version 2 none of compat's.
#pragma once

#include <compat/nd/com.hpp>
#include <compat/win32/device_file.hpp>
#include <uapi/ndcm.h>

#include <vector>

namespace ndcm::compat::nd {

template <class T>
std::span<const std::byte> bytes_of(const T& value)
{
    return std::as_bytes(std::span{&value, 1});
}

/// The one file on which the process makes its synchronous calls. It is open while anything of the
/// provider's is, so an adapter costs only a few handles.
class Session {
public:
    /// In the child of a fork(), a new one.
    [[nodiscard]] static std::shared_ptr<Session> get();
    [[nodiscard]] static bool is_open();

    Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session() { ndcm_close(file_); }

    [[nodiscard]] ndcm_file file() const { return file_; }
    [[nodiscard]] bool is_inherited() const { return forks_ != win32::fork_count(); }

    template <class In>
    [[nodiscard]] HRESULT call(ULONG code, const In& in, std::span<std::byte> out = {},
                               ULONG* bytes = nullptr) const
    {
        return ndcm_ioctl(file_, code, &in, sizeof in, out.data(), static_cast<ULONG>(out.size()),
                          bytes, NDCM_BLOCK);
    }

    /// Throws if the call fails.
    template <class Out, class In>
    [[nodiscard]] Out ask(ULONG code, const In& in) const
    {
        Out out{};
        check(call(code, in, std::as_writable_bytes(std::span{&out, 1})));
        return out;
    }

    /// The answer to one of the two codes that list addresses.
    [[nodiscard]] std::vector<ndcm_sockaddr> addresses(ULONG code, std::uint64_t handle) const;

private:
    ndcm_file file_ = 0;
    std::uint32_t forks_ = win32::fork_count();
};

/// Owns one of the device's handles. Freeing it ends the object's pending requests at once.
class Handle {
public:
    /// Takes over `value`, which `free_code` frees.
    Handle(std::shared_ptr<Session> session, ULONG free_code, std::uint64_t value)
        : session_{std::move(session)}, free_code_{free_code}, value_{value}
    {}

    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() { static_cast<void>(call(free_code_)); }

    [[nodiscard]] std::uint64_t value() const { return value_; }
    [[nodiscard]] const std::shared_ptr<Session>& session() const { return session_; }

    /// The input of a call that only names it.
    [[nodiscard]] ndcm_nd_handle named() const { return {NDCM_ND_VERSION, 0, value_}; }

    [[nodiscard]] HRESULT call(ULONG code) const { return session_->call(code, named()); }

    template <class Out>
    [[nodiscard]] Out ask(ULONG code) const
    {
        return session_->ask<Out>(code, named());
    }

    /// A new object in this one, by a call that only names this one.
    [[nodiscard]] Handle create(ULONG code, ULONG free_code) const
    {
        return {session_, free_code, ask<std::uint64_t>(code)};
    }

    /// A new object in the same session, by a call that gives a descriptor.
    [[nodiscard]] Handle create(ULONG code, ULONG free_code, const auto& in) const
    {
        return {session_, free_code, session_->ask<ndcm_nd_descriptor>(code, in).handle};
    }

private:
    std::shared_ptr<Session> session_;
    ULONG free_code_;
    std::uint64_t value_;
};

/// What CreateOverlappedFile gives. Objects keep theirs open, so the client may close its handle
/// early or never.
class OverlappedFile final : public win32::DeviceFile {
public:
    [[nodiscard]] static std::shared_ptr<OverlappedFile> open(std::shared_ptr<Session> session);

    /// Throws unless `handle` is one.
    [[nodiscard]] static std::shared_ptr<OverlappedFile> from(HANDLE handle);

    OverlappedFile(std::shared_ptr<Session> session, ndcm_file file)
        : DeviceFile{file}, session_{std::move(session)}
    {}

private:
    std::shared_ptr<Session> session_;
};

/// An object with a handle, whose requests report on a file.
template <class Self, class Interface>
class Overlapped : public Com<Self, Interface> {
public:
    HRESULT CancelOverlappedRequests() final { return handle_.call(Self::cancel_code); }

    HRESULT GetOverlappedResult(OVERLAPPED* overlapped, BOOL wait) final
    {
        // Another thread may release the object during the wait, so this must not touch it.
        if (overlapped == nullptr) return ND_INVALID_PARAMETER;
        return guarded([&] { return win32::result_of(*overlapped, wait != FALSE); });
    }

    [[nodiscard]] const Handle& handle() const { return handle_; }

private:
    friend Self;

    /// `create()` gives the handle, once the file is known to be good.
    Overlapped(std::shared_ptr<OverlappedFile> file, const auto& create)
        : file_{std::move(file)}, handle_{create()}
    {}

    ~Overlapped() = default;

    [[nodiscard]] const Session& session() const { return *handle_.session(); }

    HRESULT start(ULONG code, const auto& in, OVERLAPPED* overlapped,
                  win32::DeviceFile::Translate translate = nullptr, std::span<std::byte> out = {})
    {
        if (overlapped == nullptr) return ND_INVALID_PARAMETER;
        return guarded(
            [&] { return file_->start(code, bytes_of(in), out, *overlapped, translate); });
    }

    std::shared_ptr<OverlappedFile> file_;
    Handle handle_;
};

} // namespace ndcm::compat::nd
