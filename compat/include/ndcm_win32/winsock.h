// The part of Winsock that turns text and names into addresses, and back.
#pragma once

#include "addresses.h"
#include "errors.h"
#include "guid.h"

#include <netdb.h>

#define SOCKET_ERROR (-1)
#define WINSOCK_VERSION MAKEWORD(2, 2)

typedef struct WSAData {
    WORD wVersion;
    WORD wHighVersion;
    USHORT iMaxSockets;
    USHORT iMaxUdpDg;
    char* lpVendorInfo;
    char szDescription[257];
    char szSystemStatus[129];
} WSADATA, *LPWSADATA;

#define XP1_GUARANTEED_DELIVERY 0x2
#define XP1_GUARANTEED_ORDER 0x4
#define XP1_MESSAGE_ORIENTED 0x8
#define XP1_CONNECT_DATA 0x80
#define PFL_HIDDEN 0x4
#define PFL_NETWORKDIRECT_PROVIDER 0x00000010
#define BASE_PROTOCOL 1
#define MAX_PROTOCOL_CHAIN 7
#define WSAPROTOCOL_LEN 255

typedef struct _WSAPROTOCOLCHAIN {
    int ChainLen;
    DWORD ChainEntries[MAX_PROTOCOL_CHAIN];
} WSAPROTOCOLCHAIN;

/// An entry of the catalog in ws2spi.h. The calls below ignore theirs.
typedef struct _WSAPROTOCOL_INFOW {
    DWORD dwServiceFlags1;
    DWORD dwServiceFlags2;
    DWORD dwServiceFlags3;
    DWORD dwServiceFlags4;
    DWORD dwProviderFlags;
    GUID ProviderId;
    DWORD dwCatalogEntryId;
    WSAPROTOCOLCHAIN ProtocolChain;
    int iVersion;
    int iAddressFamily;
    int iMaxSockAddr;
    int iMinSockAddr;
    int iSocketType;
    int iProtocol;
    int iProtocolMaxOffset;
    int iNetworkByteOrder;
    int iSecurityScheme;
    DWORD dwMessageSize;
    DWORD dwProviderReserved;
    WCHAR szProtocol[WSAPROTOCOL_LEN + 1];
} WSAPROTOCOL_INFOW, *LPWSAPROTOCOL_INFOW;

/// Never defined: only null can be passed.
typedef struct _WSAPROTOCOL_INFOA* LPWSAPROTOCOL_INFOA;

typedef struct addrinfo ADDRINFOA, *PADDRINFOA, ADDRINFO, *LPADDRINFO;

typedef struct addrinfoW {
    int ai_flags;
    int ai_family;
    int ai_socktype;
    int ai_protocol;
    size_t ai_addrlen;
    PWSTR ai_canonname;
    struct sockaddr* ai_addr;
    struct addrinfoW* ai_next;
} ADDRINFOW, *PADDRINFOW;

typedef NDCM_A_OR_W(ADDRINFO) ADDRINFOT, *PADDRINFOT;

NDCM_BEGIN_C

/// Counted, as on Windows, but the other calls work without them.
int WSAStartup(WORD version, LPWSADATA data);
int WSACleanup(void);
/// The same value as GetLastError's.
int WSAGetLastError(void);
void WSASetLastError(int error);

/// Reads "a.b.c.d[:port]" for AF_INET; "address[%zone]" or "[address[%zone]]:port" for AF_INET6.
/// Fails with SOCKET_ERROR: WSAEINVAL for bad text, which leaves the address untouched, or
/// WSAEFAULT for a short buffer, which gives the size.
INT WSAStringToAddressA(LPCSTR text, INT family, LPWSAPROTOCOL_INFOA, LPSOCKADDR address,
                        LPINT size);
INT WSAStringToAddressW(LPCWSTR text, INT family, LPWSAPROTOCOL_INFOW, LPSOCKADDR address,
                        LPINT size);
/// The reverse; port 0 is left out. `length` counts characters, the terminator among them.
INT WSAAddressToStringA(const SOCKADDR* address, DWORD size, LPWSAPROTOCOL_INFOA, LPSTR text,
                        LPDWORD length);
INT WSAAddressToStringW(const SOCKADDR* address, DWORD size, LPWSAPROTOCOL_INFOW, LPWSTR text,
                        LPDWORD length);

/// inet_pton and inet_ntop, which also set the last error.
INT InetPtonA(INT family, PCSTR text, PVOID address);
INT InetPtonW(INT family, PCWSTR text, PVOID address);
PCSTR InetNtopA(INT family, const VOID* address, PSTR text, size_t length);
PCWSTR InetNtopW(INT family, const VOID* address, PWSTR text, size_t length);

/// getaddrinfo with Winsock's error codes, and one entry for each address unless the hints name a
/// socket type. An empty node is this host.
INT GetAddrInfoA(PCSTR node, PCSTR service, const ADDRINFOA* hints, PADDRINFOA* result);
INT GetAddrInfoW(PCWSTR node, PCWSTR service, const ADDRINFOW* hints, PADDRINFOW* result);
void FreeAddrInfoA(PADDRINFOA list);
void FreeAddrInfoW(PADDRINFOW list);
/// getnameinfo with Winsock's error codes.
INT GetNameInfoA(const SOCKADDR* address, socklen_t size, PCHAR node, DWORD node_length,
                 PCHAR service, DWORD service_length, INT flags);
INT GetNameInfoW(const SOCKADDR* address, socklen_t size, PWCHAR node, DWORD node_length,
                 PWCHAR service, DWORD service_length, INT flags);

NDCM_END_C

#define WSAStringToAddress NDCM_A_OR_W(WSAStringToAddress)
#define WSAAddressToString NDCM_A_OR_W(WSAAddressToString)
#define InetPton NDCM_A_OR_W(InetPton)
#define InetNtop NDCM_A_OR_W(InetNtop)
#define GetAddrInfo NDCM_A_OR_W(GetAddrInfo)
#define FreeAddrInfo NDCM_A_OR_W(FreeAddrInfo)
#define GetNameInfo NDCM_A_OR_W(GetNameInfo)
