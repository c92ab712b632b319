#include <compat/win32/port.hpp>

#include <compat/win32/file.hpp>

#include <algorithm>

namespace ndcm::compat::win32 {

struct Port::Waiter : Sleeper {
    Packet* packet;
    Taken result;
};

void Port::post(Dispatcher& dispatcher, const Packet& packet)
{
    if (closed_) return;
    if (waiters_->empty()) return packets_.push_back(packet);

    Waiter& waiter = *waiters_->back();
    waiters_->pop_back();
    *waiter.packet = packet;
    waiter.result = {1, ERROR_SUCCESS};
    dispatcher.wake(waiter);
}

Port::Taken Port::take(std::span<Packet> packets, Deadline deadline)
{
    Dispatcher dispatcher;
    if (closed_) return {0, ERROR_ABANDONED_WAIT_0};

    std::size_t count = 0;
    for (; count < packets.size() && !packets_.empty(); packets_.pop_front())
        packets[count++] = packets_.front();
    if (count > 0) return {count, ERROR_SUCCESS};

    Waiter waiter{{}, packets.data(), {0, WAIT_TIMEOUT}};
    if (deadline != at_once) {
        waiters_->push_back(&waiter);
        dispatcher.sleep(waiter, deadline, [&] { return std::erase(*waiters_, &waiter) != 0; });
    }
    return waiter.result;
}

void Port::close()
{
    Dispatcher dispatcher;
    closed_ = true;
    packets_.clear();
    for (Waiter* waiter : *waiters_) {
        waiter->result = {0, ERROR_ABANDONED_WAIT_0};
        dispatcher.wake(*waiter);
    }
    waiters_->clear();
}

} // namespace ndcm::compat::win32

using namespace ndcm::compat::win32;

HANDLE CreateIoCompletionPort(HANDLE file, HANDLE existing, ULONG_PTR key, DWORD)
{
    if (file == INVALID_HANDLE_VALUE) // NOLINT(*-no-int-to-ptr)
        return existing ? fail<HANDLE>(ERROR_INVALID_PARAMETER)
                        : add_handle(std::make_shared<Port>());

    const auto found = find_handle<File>(file);
    const auto port = existing ? find_handle<Port>(existing) : std::make_shared<Port>();
    if (!found || !port) return fail<HANDLE>(ERROR_INVALID_HANDLE);
    if (!found->attach(port, key)) return fail<HANDLE>(ERROR_INVALID_PARAMETER);
    return existing ? existing : add_handle(port);
}

BOOL GetQueuedCompletionStatusEx(HANDLE port, LPOVERLAPPED_ENTRY entries, ULONG capacity,
                                 PULONG taken, DWORD milliseconds, BOOL)
{
    if (entries == nullptr || capacity == 0 || taken == nullptr)
        return fail(ERROR_INVALID_PARAMETER);
    *taken = 0;
    const auto found = find_handle<Port>(port);
    if (!found) return fail(ERROR_INVALID_HANDLE);

    const auto [count, error] = found->take({entries, capacity}, deadline_in(milliseconds));
    *taken = static_cast<ULONG>(count);
    return count > 0 ? TRUE : fail(error);
}

BOOL GetQueuedCompletionStatus(HANDLE port, LPDWORD bytes, PULONG_PTR key, LPOVERLAPPED* overlapped,
                               DWORD milliseconds)
{
    if (bytes == nullptr || key == nullptr || overlapped == nullptr)
        return fail(ERROR_INVALID_PARAMETER);
    *overlapped = nullptr;
    Port::Packet packet{};
    ULONG taken = 0;
    if (!GetQueuedCompletionStatusEx(port, &packet, 1, &taken, milliseconds, FALSE)) return FALSE;

    *bytes = packet.dwNumberOfBytesTransferred;
    *key = packet.lpCompletionKey;
    *overlapped = packet.lpOverlapped;
    return report(static_cast<NTSTATUS>(packet.Internal));
}

BOOL PostQueuedCompletionStatus(HANDLE port, DWORD bytes, ULONG_PTR key, LPOVERLAPPED overlapped)
{
    const auto found = find_handle<Port>(port);
    if (!found) return fail(ERROR_INVALID_HANDLE);
    Dispatcher dispatcher;
    found->post(dispatcher, {key, overlapped, STATUS_SUCCESS, bytes});
    return TRUE;
}
