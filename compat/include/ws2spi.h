// How a client finds a NetworkDirect provider by itself: Winsock's catalog, and a socket that knows
// the routes and the addresses. A call that fails returns SOCKET_ERROR.
#pragma once

#include "winsock2.h"

/// It carries no data. It is a pointer, so that a descriptor from socket() does not convert to it.
DECLARE_HANDLE(SOCKET);

#define INVALID_SOCKET ((SOCKET)INVALID_HANDLE_VALUE)
#define WSA_FLAG_OVERLAPPED 0x1
#define SIO_ADDRESS_LIST_CHANGE 0x28000017U
#define SIO_ROUTING_INTERFACE_QUERY 0xC8000014U

NDCM_BEGIN_C

/// Lists ndcm once for version 2 and once for version 1, and returns the count. The entries have
/// AF_INET6, which stands for both families. `protocols` is null or ends with 0; ND has no protocol
/// number, so a list matches nothing. A short buffer gives WSAENOBUFS in `error`, and its `size` in
/// bytes.
int WSCEnumProtocols(LPINT protocols, LPWSAPROTOCOL_INFOW buffer, LPDWORD size, LPINT error);
/// Gives the path for LoadLibrary, /proc/thread-self/exe, since the provider is in the program.
/// `length` counts characters, the terminator among them. A short buffer gives WSAEFAULT, and the
/// length.
int WSCGetProviderPath(LPGUID provider, WCHAR* path, LPINT length, LPINT error);
/// Makes `*handle` if it is null, for CloseHandle. Otherwise starts a wait for a change of the
/// catalog, which must be overlapped. The catalog never changes, so only cancelling ends it.
int WSAProviderConfigChange(LPHANDLE handle, LPWSAOVERLAPPED overlapped, NDCM_NO_APC routine);

/// Opens a socket of AF_INET or AF_INET6 for WSAIoctl. As a HANDLE it can have a completion port.
SOCKET WSASocketA(int family, int type, int protocol, LPWSAPROTOCOL_INFOA, unsigned group,
                  DWORD flags);
SOCKET WSASocketW(int family, int type, int protocol, LPWSAPROTOCOL_INFOW, unsigned group,
                  DWORD flags);
/// Cancels its requests.
int closesocket(SOCKET socket);
/// SIO_ROUTING_INTERFACE_QUERY gives at once the local address that leads to the one in `input`;
/// a short `output` is WSAEFAULT, with the size in `returned`. SIO_ADDRESS_LIST_CHANGE ends when
/// the machine gains or loses an address. Any other code is WSAEOPNOTSUPP.
int WSAIoctl(SOCKET socket, DWORD code, LPVOID input, DWORD input_size, LPVOID output,
             DWORD output_size, LPDWORD returned, LPWSAOVERLAPPED overlapped, NDCM_NO_APC routine);

NDCM_END_C

#define WSASocket NDCM_A_OR_W(WSASocket)
