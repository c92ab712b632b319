// The socket of ws2spi.h: a file of the device, whose queries answer its two control codes.
#include <ws2spi.h>

#include <compat/nd/address.hpp>
#include <compat/win32/device_file.hpp>
#include <uapi/query.h>

using namespace ndcm::compat;
using namespace ndcm::compat::nd;

namespace {

class Socket final : public win32::DeviceFile {
public:
    using DeviceFile::DeviceFile;
    void close() override { close_device(); }
};

/// A status as Winsock reports it.
int as_winsock(HRESULT status)
{
    const auto error = [&]() -> DWORD {
        switch (status) {
        case ND_BUFFER_OVERFLOW:
        case ND_INVALID_PARAMETER: return WSAEFAULT;
        case ND_INVALID_ADDRESS: return WSAEINVAL;
        case ND_HOST_UNREACHABLE: return WSAENETUNREACH;
        case ND_DEVICE_NOT_READY:
        case STATUS_NO_SUCH_DEVICE: return WSAENETDOWN;
        case ND_NO_MEMORY:
        case ND_INSUFFICIENT_RESOURCES: return WSAENOBUFS;
        case ND_NOT_SUPPORTED: return WSAEOPNOTSUPP;
        default: return win32::error_of(status);
        }
    };
    return status == ND_SUCCESS ? 0 : win32::fail(error(), SOCKET_ERROR);
}

ndcm_sockaddr source_for(const Socket& socket, const ndcm_sockaddr& peer)
{
    const ndcm_address_query query{peer};
    ndcm_sockaddr source{};
    check(ndcm_ioctl(socket.id(), NDCM_QUERY_ROUTE, &query, sizeof query, &source, sizeof source,
                     nullptr, NDCM_BLOCK));
    return source;
}

HRESULT await_address_change(Socket& socket, OVERLAPPED* overlapped)
{
    return overlapped != nullptr ? socket.start(NDCM_QUERY_ADDRESS_CHANGE, {}, {}, *overlapped)
                                 : ndcm_ioctl(socket.id(), NDCM_QUERY_ADDRESS_CHANGE, nullptr, 0,
                                              nullptr, 0, nullptr, NDCM_BLOCK);
}

} // namespace

SOCKET WSASocketW(int family, int, int, LPWSAPROTOCOL_INFOW, unsigned, DWORD)
{
    if (family != AF_INET && family != AF_INET6)
        return win32::fail(WSAEAFNOSUPPORT, INVALID_SOCKET);
    HANDLE made = INVALID_HANDLE_VALUE;
    as_winsock(guarded([&] {
        ndcm_file file = 0;
        check(ndcm_open(&file));
        made = win32::add_device_file<Socket>(file);
    }));
    return static_cast<SOCKET>(made);
}

SOCKET WSASocketA(int family, int type, int protocol, LPWSAPROTOCOL_INFOA, unsigned group,
                  DWORD flags)
{
    return WSASocketW(family, type, protocol, nullptr, group, flags);
}

int closesocket(SOCKET socket)
{
    const bool closed = win32::find_handle<Socket>(socket) && CloseHandle(socket) != FALSE;
    return closed ? 0 : win32::fail(WSAENOTSOCK, SOCKET_ERROR);
}

int WSAIoctl(SOCKET socket, DWORD code, LPVOID input, DWORD input_size, LPVOID output,
             DWORD output_size, LPDWORD returned, LPWSAOVERLAPPED overlapped, NDCM_NO_APC)
{
    const auto found = win32::find_handle<Socket>(socket);
    if (!found) return win32::fail(WSAENOTSOCK, SOCKET_ERROR);
    return as_winsock(guarded([&] {
        if (returned != nullptr) *returned = 0;
        if (code == SIO_ADDRESS_LIST_CHANGE) return await_address_change(*found, overlapped);

        require(code == SIO_ROUTING_INTERFACE_QUERY, ND_NOT_SUPPORTED);
        const ndcm_sockaddr source = source_for(
            *found, address_from(static_cast<sockaddr*>(input), input_size, ND_INVALID_PARAMETER));
        if (returned != nullptr) *returned = static_cast<DWORD>(size_of(source));
        give_address(source, static_cast<sockaddr*>(output), &output_size);
        if (overlapped != nullptr)
            win32::Request{*found, *overlapped}.finish_directly(ND_SUCCESS, output_size);
        return ND_SUCCESS;
    }));
}
