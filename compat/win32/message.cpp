// FormatMessage.
#include <compat/win32/error.hpp>
#include <compat/win32/text.hpp>

#include <windows.h>

#include <algorithm>
#include <array>

using namespace ndcm::compat::win32;

namespace {

struct Message {
    int number;
    std::string_view text;
};

/// A Win32 error that error_of() gives has the message of the first such status.
constexpr auto messages = std::to_array<Message>({
    {STATUS_SUCCESS, "The operation succeeded."},
    {STATUS_TIMEOUT, "The time ran out."},
    {STATUS_PENDING, "The request is pending."},
    {STATUS_BUFFER_OVERFLOW, "There is more data than the buffer holds."},
    {STATUS_MORE_ENTRIES, "There are more entries than the buffer holds."},
    {STATUS_DEVICE_BUSY, "The object is in use."},
    {STATUS_NO_MORE_ENTRIES, "The queue is full."},
    {STATUS_UNSUCCESSFUL, "The operation failed."},
    {STATUS_INVALID_DEVICE_REQUEST, "The object does not take this request."},
    {STATUS_NOT_IMPLEMENTED, "The operation is not implemented."},
    {STATUS_ACCESS_VIOLATION, "The memory, its token or its rights are wrong."},
    {STATUS_INVALID_HANDLE, "The handle is not valid."},
    {STATUS_INVALID_PARAMETER, "A parameter is not valid."},
    {STATUS_INVALID_PARAMETER_MIX, "The parameters do not go together."},
    {STATUS_NO_SUCH_DEVICE, "There is no such device."},
    {STATUS_NO_MEMORY, "There is not enough memory."},
    {STATUS_ACCESS_DENIED, "Access is denied."},
    {STATUS_BUFFER_TOO_SMALL, "The buffer is too small."},
    {STATUS_DATA_OVERRUN, "The request has too many entries, or the message too many bytes."},
    {STATUS_DATA_ERROR, "The peer found the request too long or malformed."},
    {STATUS_SHARING_VIOLATION, "The address and port are in use."},
    {STATUS_INSUFFICIENT_RESOURCES, "A limit of the adapter or the system has been reached."},
    {STATUS_DEVICE_NOT_READY, "The device is not ready."},
    {STATUS_IO_TIMEOUT, "The peer did not answer in time."},
    {STATUS_NOT_SUPPORTED, "The operation is not supported."},
    {STATUS_BAD_NETWORK_NAME, "The destination names no host."},
    {STATUS_INTERNAL_ERROR, "The adapter or the provider has failed."},
    {STATUS_CANCELLED, "The request was cancelled."},
    {STATUS_REMOTE_RESOURCES, "The request failed at the peer."},
    {STATUS_INVALID_ADDRESS, "The address is not valid, or no adapter has it."},
    {STATUS_INVALID_DEVICE_STATE, "The object is in the wrong state."},
    {STATUS_INVALID_BUFFER_SIZE, "The size of the buffer is not valid."},
    {STATUS_TOO_MANY_ADDRESSES, "No port is free."},
    {STATUS_ADDRESS_ALREADY_EXISTS, "The address exists already."},
    {STATUS_CONNECTION_DISCONNECTED, "The connection has been disconnected."},
    {STATUS_CONNECTION_RESET, "The connection has been reset."},
    {STATUS_NOT_FOUND, "It was not found."},
    {STATUS_CONNECTION_REFUSED, "The peer refused the connection, or nobody listens there."},
    {STATUS_ADDRESS_ALREADY_ASSOCIATED, "The object is bound already."},
    {STATUS_ADDRESS_NOT_ASSOCIATED, "The object is not bound."},
    {STATUS_CONNECTION_INVALID, "There is no connection."},
    {STATUS_CONNECTION_ACTIVE, "There is a connection already."},
    {STATUS_NETWORK_UNREACHABLE, "No route leads to the network."},
    {STATUS_HOST_UNREACHABLE, "The host cannot be reached."},
    {STATUS_CONNECTION_ABORTED, "The connection was aborted."},
    {STATUS_DEVICE_REMOVED, "The adapter has been removed."},
    {E_NOINTERFACE, "The object has no such interface."},
    {E_POINTER, "A pointer is null."},
    {E_PENDING, "The result is not there yet."},
    {E_NOTIMPL, "The method is not implemented."},
    {E_ABORT, "The operation was aborted."},
    {E_FAIL, "The operation failed."},
    {E_UNEXPECTED, "The call was not expected."},
    {ERROR_OUTOFMEMORY, "There is not enough memory."},
    {ERROR_FILE_NOT_FOUND, "The file was not found."},
    {ERROR_BAD_LENGTH, "The length is wrong."},
    {ERROR_MOD_NOT_FOUND, "The library was not found: only the NetworkDirect provider loads."},
    {ERROR_PROC_NOT_FOUND, "The library has no such function."},
    {ERROR_TOO_MANY_POSTS, "The semaphore is at its maximum."},
    {ERROR_MR_MID_NOT_FOUND, "There is no message for that number."},
    {ERROR_INVALID_ADDRESS, "The memory address is not valid."},
    {ERROR_ABANDONED_WAIT_0, "The completion port was closed."},
    {ERROR_IO_INCOMPLETE, "The request has not ended."},
    {ERROR_NO_UNICODE_TRANSLATION, "The text is not valid Unicode."},
    {WSAEFAULT, "A buffer is missing or too small."},
    {WSAEINVAL, "An argument is not valid."},
    {WSAENOTSOCK, "The handle is not a socket."},
    {WSAESOCKTNOSUPPORT, "The socket type is not supported."},
    {WSAEOPNOTSUPP, "The socket does not support the operation."},
    {WSAEAFNOSUPPORT, "The address family is not supported."},
    {WSAENETDOWN, "The network is down."},
    {WSAENETUNREACH, "No route leads to the network."},
    {WSAENOBUFS, "There is not enough buffer space."},
    {WSAVERNOTSUPPORTED, "That version of Winsock is not supported."},
    {WSANOTINITIALISED, "Winsock has not been started."},
    {WSATYPE_NOT_FOUND, "The service is not known."},
    {WSAHOST_NOT_FOUND, "The host is not known."},
    {WSATRY_AGAIN, "The name server did not answer; try again."},
    {WSANO_RECOVERY, "The lookup of the name failed."},
});

/// Empty if there is none.
std::string message_for(int number)
{
    if (number >= STATUS_INVALID_PARAMETER_1 && number <= STATUS_INVALID_PARAMETER_10) {
        return "Parameter " + std::to_string(number - STATUS_INVALID_PARAMETER_1 + 1) +
               " is not valid.";
    }
    if (HRESULT_FROM_WIN32(LOWORD(number)) == number) number = LOWORD(number);
    if (!NT_SUCCESS(number)) number &= ~FACILITY_NT_BIT;

    const auto* found = std::ranges::find(messages, number, &Message::number);
    if (found == messages.end()) {
        found = std::ranges::find(messages, static_cast<DWORD>(number),
                                  [](const Message& message) { return error_of(message.number); });
    }
    return std::string{found == messages.end() ? "" : found->text};
}

template <class Char>
DWORD format_message(DWORD flags, DWORD number, Char* target, DWORD capacity)
try {
    if (target == nullptr ||
        (flags & (FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_FROM_HMODULE)) == 0)
        return fail<DWORD>(ERROR_INVALID_PARAMETER);
    std::string message = message_for(static_cast<int>(number));
    if (message.empty()) return fail<DWORD>(ERROR_MR_MID_NOT_FOUND);
    if ((flags & FORMAT_MESSAGE_MAX_WIDTH_MASK) == 0) message += "\r\n";

    const auto text = convert<Char, char>(message);
    if ((flags & FORMAT_MESSAGE_ALLOCATE_BUFFER) != 0) {
        auto*& block = *reinterpret_cast<Char**>(target);
        const std::size_t size = std::max<std::size_t>(capacity, text.size() + 1) * sizeof(Char);
        target = block = static_cast<Char*>(HeapAlloc(GetProcessHeap(), 0, size));
        if (block == nullptr) return fail<DWORD>(ERROR_NOT_ENOUGH_MEMORY);
    } else if (text.size() >= capacity) {
        return fail<DWORD>(ERROR_INSUFFICIENT_BUFFER);
    }
    put(target, text);
    return static_cast<DWORD>(text.size());
} catch (const std::bad_alloc&) {
    return fail<DWORD>(ERROR_NOT_ENOUGH_MEMORY);
}

} // namespace

DWORD FormatMessageA(DWORD flags, LPCVOID, DWORD number, DWORD, LPSTR target, DWORD capacity,
                     const void*)
{
    return format_message(flags, number, target, capacity);
}

DWORD FormatMessageW(DWORD flags, LPCVOID, DWORD number, DWORD, LPWSTR target, DWORD capacity,
                     const void*)
{
    return format_message(flags, number, target, capacity);
}

HLOCAL LocalFree(HLOCAL block)
{
    HeapFree(GetProcessHeap(), 0, block);
    return nullptr;
}
