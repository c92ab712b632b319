// Files that take overlapped requests, and how a request reports its end.
#pragma once

#include <compat/win32/error.hpp>
#include <compat/win32/handle.hpp>

#include <windows.h>

#include <cstddef>
#include <list>
#include <memory>

namespace ndcm::compat::win32 {

class Event;
class Port;

/// The base of a device's file. It knows where results go; the device does the work.
class File : public Object {
public:
    File();

    /// Cancels the request that has this OVERLAPPED or, given null, every request on the file.
    /// Returns whether there was one. It is called with no lock held, and must only compare the
    /// pointer, since that request may have ended.
    virtual bool cancel(OVERLAPPED* overlapped) = 0;

    /// Cancels the requests that the calling thread made, oldest first.
    void cancel_own();

    /// Sends results to the port from now on, those of pending requests too. False if the file
    /// has a port already.
    bool attach(std::shared_ptr<Port> port, ULONG_PTR key);

    /// As Port::expect_packet(), if it has a port.
    void prepare_port();

    /// Turns on FILE_SKIP_* modes.
    void add_modes(UCHAR modes);

    Signal* signal() final;

private:
    friend class Request;

    struct Pending {
        OVERLAPPED* overlapped;
        DWORD thread;
    };

    /// What the file's requests need, and keep after the file is gone.
    struct Shared;
    std::shared_ptr<Shared> shared_;
};

/// One overlapped request. It does not keep its File alive, and still reports when that is gone.
///
/// The first of finish, finish_directly and refuse ends it; later calls do nothing. None of them
/// blocks, runs client code or calls the File, so they suit any thread, under any lock. Once the
/// result can be seen, the OVERLAPPED is not touched again. Its owner serialises calls on it.
class Request {
public:
    /// Marks the OVERLAPPED pending, and resets its event, which it keeps alive. Only hEvent is
    /// read; one that is no open event counts as none.
    Request(File& file, OVERLAPPED& overlapped);
    Request(Request&& other) noexcept = default;
    Request& operator=(Request&& other) noexcept;

    /// Abandons a request that has not ended: it reports nothing, and the OVERLAPPED is not
    /// touched.
    ~Request();

    /// Stores the result, queues a packet on the file's port and sets the event, all in one step.
    /// For a call that returns STATUS_PENDING, though it may come before that return.
    void finish(NTSTATUS status, std::size_t bytes = 0);

    /// The same for a call that returns the status itself: a success or a warning. On a file with
    /// FILE_SKIP_COMPLETION_PORT_ON_SUCCESS, a success queues no packet.
    void finish_directly(NTSTATUS status, std::size_t bytes = 0);

    /// For a call that fails directly: stores the status, with no packet and no event.
    void refuse(NTSTATUS status);

    /// Null once the request has ended.
    [[nodiscard]] OVERLAPPED* overlapped() const { return file_ ? entry_->overlapped : nullptr; }

private:
    enum class Report { nothing, unless_skipped, everything };

    void end(NTSTATUS status, std::size_t bytes, Report report);
    void abandon();

    std::shared_ptr<File::Shared> file_;
    std::list<File::Pending>::iterator entry_;
    std::shared_ptr<Event> event_;
    bool wants_packet_;
};

/// The status of the OVERLAPPED's latest request; STATUS_PENDING if it has not ended and `wait` is
/// false. It needs no event and no file, and works from any thread. A wait that blocks consumes
/// the signal of an auto-reset event, as on Windows.
NTSTATUS result_of(OVERLAPPED& overlapped, bool wait);

} // namespace ndcm::compat::win32
