#include <compat/win32/file.hpp>

#include <compat/win32/no_destructor.hpp>
#include <compat/win32/port.hpp>
#include <compat/win32/signal.hpp>

#include <utility>

namespace ndcm::compat::win32 {

/// Guarded by the Dispatcher.
struct File::Shared {
    std::shared_ptr<Port> port;
    ULONG_PTR key = 0;
    UCHAR modes = 0;
    Signal signal{Signal::Reset::manual};
    std::list<Pending> pending;
};

namespace {

/// A thread that waits for the result in an OVERLAPPED.
struct Watcher : Sleeper {
    const OVERLAPPED* overlapped;
    NTSTATUS result;
};

struct Watchers : PerProcess<std::vector<Watcher*>> {
    void unload()
    {
        const Dispatcher dispatcher;
        (*this)->shrink_to_fit();
    }
};

NTSTATUS load_status(OVERLAPPED& overlapped)
{
    return static_cast<NTSTATUS>(
        std::atomic_ref{overlapped.Internal}.load(std::memory_order_acquire));
}

void store_result(OVERLAPPED& overlapped, NTSTATUS status, std::size_t bytes)
{
    overlapped.InternalHigh = bytes;
    std::atomic_ref{overlapped.Internal}.store(static_cast<ULONG>(status),
                                               std::memory_order_release);
}

/// Returns whether anyone was watching.
bool wake_watchers(Dispatcher& dispatcher, const OVERLAPPED* overlapped, NTSTATUS status)
{
    return 0 != std::erase_if(*no_destructor<Watchers>(), [&](Watcher* watcher) {
               if (watcher->overlapped != overlapped) return false;
               watcher->result = status;
               dispatcher.wake(*watcher);
               return true;
           });
}

NTSTATUS await_result(OVERLAPPED& overlapped, Deadline deadline)
{
    if (const auto status = load_status(overlapped);
        status != STATUS_PENDING || deadline == at_once)
        return status;

    Dispatcher dispatcher;
    Watcher watcher{{}, &overlapped, load_status(overlapped)};
    if (watcher.result == STATUS_PENDING) {
        auto& watchers = *no_destructor<Watchers>();
        watchers.push_back(&watcher);
        dispatcher.sleep(watcher, deadline, [&] { return std::erase(watchers, &watcher) != 0; });
    }
    return watcher.result;
}

} // namespace

File::File() : shared_{std::make_shared<Shared>()} {}

void File::cancel_own()
{
    std::vector<OVERLAPPED*> own;
    {
        const Dispatcher dispatcher;
        for (const auto& [overlapped, thread] : shared_->pending)
            if (thread == GetCurrentThreadId()) own.push_back(overlapped);
    }
    for (OVERLAPPED* overlapped : own) cancel(overlapped);
}

bool File::attach(std::shared_ptr<Port> port, ULONG_PTR key)
{
    const Dispatcher dispatcher;
    if (shared_->port) return false;
    shared_->port = std::move(port);
    shared_->key = key;
    return true;
}

void File::prepare_port()
{
    std::shared_ptr<Port> port;
    {
        const Dispatcher dispatcher;
        port = shared_->port;
    }
    if (port) port->expect_packet();
}

void File::add_modes(UCHAR modes)
{
    const Dispatcher dispatcher;
    shared_->modes |= modes;
}

Signal* File::signal()
{
    return &shared_->signal;
}

Request::Request(File& file, OVERLAPPED& overlapped)
    : file_{file.shared_},
      event_{find_handle<Event>(overlapped.hEvent)},
      wants_packet_{(reinterpret_cast<std::uintptr_t>(overlapped.hEvent) & 1) == 0}
{
    const Dispatcher dispatcher;
    entry_ = file_->pending.insert(file_->pending.end(), {&overlapped, GetCurrentThreadId()});
    store_result(overlapped, STATUS_PENDING, 0);
    file_->signal.clear(dispatcher);
    if (event_) event_->signal()->clear(dispatcher);
}

Request& Request::operator=(Request&& other) noexcept
{
    if (this == &other) return *this;
    abandon();
    file_ = std::move(other.file_);
    entry_ = other.entry_;
    event_ = std::move(other.event_);
    wants_packet_ = other.wants_packet_;
    return *this;
}

Request::~Request()
{
    abandon();
}

void Request::abandon()
{
    if (!file_) return;
    const Dispatcher dispatcher;
    file_->pending.erase(entry_);
}

void Request::finish(NTSTATUS status, std::size_t bytes)
{
    end(status, bytes, Report::everything);
}

void Request::finish_directly(NTSTATUS status, std::size_t bytes)
{
    end(status, bytes, NT_SUCCESS(status) ? Report::unless_skipped : Report::everything);
}

void Request::refuse(NTSTATUS status)
{
    end(status, 0, Report::nothing);
}

void Request::end(NTSTATUS status, std::size_t bytes, Report report)
{
    const auto file = std::move(file_);
    const auto event = std::move(event_);
    if (!file) return;

    // A client that sees the status may at once attach a port, poll it, or reuse the event. Each
    // of those takes this lock, and so comes after all that follows.
    Dispatcher dispatcher;
    OVERLAPPED* overlapped = entry_->overlapped;
    file->pending.erase(entry_);
    store_result(*overlapped, status, bytes);
    const bool watched = wake_watchers(dispatcher, overlapped, status);
    if (report == Report::nothing) return;

    const bool skipped = report == Report::unless_skipped &&
                         (file->modes & FILE_SKIP_COMPLETION_PORT_ON_SUCCESS) != 0;
    if (file->port && wants_packet_ && !skipped)
        file->port->post(dispatcher, {file->key, overlapped, static_cast<ULONG>(status),
                                      static_cast<DWORD>(bytes)});
    if (event) {
        event->signal()->set(dispatcher);
        if (watched) event->signal()->take(dispatcher);
    } else if ((file->modes & FILE_SKIP_SET_EVENT_ON_HANDLE) == 0) {
        file->signal.set(dispatcher);
    }
}

NTSTATUS result_of(OVERLAPPED& overlapped, bool wait)
{
    return await_result(overlapped, wait ? Deadline::max() : at_once);
}

} // namespace ndcm::compat::win32

using namespace ndcm::compat::win32;

BOOL GetOverlappedResultEx(HANDLE, LPOVERLAPPED overlapped, LPDWORD bytes, DWORD milliseconds, BOOL)
{
    if (overlapped == nullptr) return fail(ERROR_INVALID_PARAMETER);
    const NTSTATUS status = await_result(*overlapped, deadline_in(milliseconds));
    if (status == STATUS_PENDING)
        return fail(milliseconds == 0 ? ERROR_IO_INCOMPLETE : WAIT_TIMEOUT);
    if (bytes != nullptr) *bytes = static_cast<DWORD>(overlapped->InternalHigh);
    return report(status);
}

BOOL GetOverlappedResult(HANDLE file, LPOVERLAPPED overlapped, LPDWORD bytes, BOOL wait)
{
    return GetOverlappedResultEx(file, overlapped, bytes, wait ? INFINITE : 0, FALSE);
}

BOOL CancelIo(HANDLE file)
{
    const auto found = find_handle<File>(file);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    found->cancel_own();
    return TRUE;
}

BOOL CancelIoEx(HANDLE file, LPOVERLAPPED overlapped)
{
    const auto found = find_handle<File>(file);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    return found->cancel(overlapped) ? TRUE : fail(ERROR_NOT_FOUND);
}

BOOL SetFileCompletionNotificationModes(HANDLE file, UCHAR modes)
{
    const auto found = find_handle<File>(file);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    if ((modes & ~(FILE_SKIP_COMPLETION_PORT_ON_SUCCESS | FILE_SKIP_SET_EVENT_ON_HANDLE)) != 0)
        return fail(ERROR_INVALID_PARAMETER);
    found->add_modes(modes);
    return TRUE;
}
