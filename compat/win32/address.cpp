// Starting Winsock, and socket addresses as text.
#include <compat/win32/error.hpp>
#include <compat/win32/text.hpp>

#include <winsock2.h>

#include <net/if.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <optional>

using namespace ndcm::compat::win32;

namespace {

std::atomic<int> startups = 0;

/// 0 for a family that is neither IPv4 nor IPv6.
int size_of(int family)
{
    if (family == AF_INET) return sizeof(sockaddr_in);
    return family == AF_INET6 ? sizeof(sockaddr_in6) : 0;
}

template <class Number>
std::optional<Number> to_number(std::string_view text)
{
    Number number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

/// Removes the first `mark` and what follows from the text, and returns what follows.
std::optional<std::string> cut(std::string& text, std::string_view mark)
{
    const auto at = text.find(mark);
    if (at == std::string::npos) return std::nullopt;
    auto tail = text.substr(at + mark.size());
    text.erase(at);
    return tail;
}

std::optional<SOCKADDR_INET> parse_ipv4(std::string text)
{
    SOCKADDR_INET address{.Ipv4 = {.sin_family = AF_INET}};
    const auto port = to_number<USHORT>(cut(text, ":").value_or("0"));
    if (!port || inet_pton(AF_INET, text.c_str(), &address.Ipv4.sin_addr) != 1) return std::nullopt;
    address.Ipv4.sin_port = htons(*port);
    return address;
}

std::optional<SOCKADDR_INET> parse_ipv6(std::string text)
{
    std::optional<USHORT> port = 0;
    if (text.starts_with('[')) {
        if (text.ends_with(']')) text += ":0";
        port = to_number<USHORT>(cut(text, "]:").value_or(""));
        text.erase(0, 1);
    }
    const auto zone = cut(text, "%").value_or("0");
    const auto index = to_number<UINT32>(zone);

    SOCKADDR_INET address{.Ipv6 = {.sin6_family = AF_INET6}};
    address.Ipv6.sin6_scope_id = index ? *index : if_nametoindex(zone.c_str());
    if (!port || (!index && address.Ipv6.sin6_scope_id == 0) ||
        inet_pton(AF_INET6, text.c_str(), &address.Ipv6.sin6_addr) != 1)
        return std::nullopt;
    address.Ipv6.sin6_port = htons(*port);
    return address;
}

/// Empty for another family.
std::string host_text(int family, const void* host)
{
    char text[INET6_ADDRSTRLEN];
    return inet_ntop(family, host, text, sizeof text) ? text : "";
}

std::string to_text(const SOCKADDR_INET& address)
{
    const auto with_port = [](const std::string& host, USHORT port) {
        return host + ':' + std::to_string(ntohs(port));
    };
    if (address.si_family == AF_INET) {
        const auto host = host_text(AF_INET, &address.Ipv4.sin_addr);
        return address.Ipv4.sin_port == 0 ? host : with_port(host, address.Ipv4.sin_port);
    }
    auto host = host_text(AF_INET6, &address.Ipv6.sin6_addr);
    if (address.Ipv6.sin6_scope_id != 0) host += '%' + std::to_string(address.Ipv6.sin6_scope_id);
    return address.Ipv6.sin6_port == 0 ? host : with_port('[' + host + ']', address.Ipv6.sin6_port);
}

template <class Char>
INT address_to_string(const SOCKADDR* address, DWORD size, Char* target, DWORD* length)
{
    if (address == nullptr || length == nullptr) return fail(WSAEFAULT, SOCKET_ERROR);
    SOCKADDR_INET copy{};
    memcpy(&copy, address, std::min<std::size_t>(size, sizeof copy));
    const auto needed = static_cast<DWORD>(size_of(copy.si_family));
    if (needed == 0 || size < needed) return fail(WSAEINVAL, SOCKET_ERROR);

    const auto text = convert<Char, char>(to_text(copy));
    const bool fits = target != nullptr && text.size() < *length;
    *length = static_cast<DWORD>(text.size() + 1);
    if (!fits) return fail(WSAEFAULT, SOCKET_ERROR);
    put(target, text);
    return 0;
}

template <class Char>
const Char* host_to_string(INT family, const void* address, Char* target, std::size_t length)
{
    if (size_of(family) == 0) return fail<Char*>(WSAEAFNOSUPPORT);
    if (address == nullptr || target == nullptr) return fail<Char*>(ERROR_INVALID_PARAMETER);
    const auto text = convert<Char, char>(host_text(family, address));
    if (text.size() >= length) return fail<Char*>(ERROR_INVALID_PARAMETER);
    put(target, text);
    return target;
}

} // namespace

int WSAStartup(WORD version, LPWSADATA data)
{
    if (data == nullptr) return WSAEFAULT;
    if (LOBYTE(version) == 0) return WSAVERNOTSUPPORTED;
    const bool newer = std::pair{LOBYTE(version), HIBYTE(version)} > std::pair<BYTE, BYTE>{2, 2};
    *data = {.wVersion = newer ? WINSOCK_VERSION : version, .wHighVersion = WINSOCK_VERSION};
    strcpy_s(data->szDescription, "ndcm");
    strcpy_s(data->szSystemStatus, "Running");
    ++startups;
    return 0;
}

int WSACleanup()
{
    for (int count = startups; count > 0;)
        if (startups.compare_exchange_weak(count, count - 1)) return 0;
    return fail(WSANOTINITIALISED, SOCKET_ERROR);
}

int WSAGetLastError()
{
    return static_cast<int>(GetLastError());
}

void WSASetLastError(int error)
{
    SetLastError(static_cast<DWORD>(error));
}

INT WSAStringToAddressA(LPCSTR text, INT family, LPWSAPROTOCOL_INFOA, LPSOCKADDR address,
                        LPINT size)
{
    const int needed = size_of(family);
    if (text == nullptr || needed == 0) return fail(WSAEINVAL, SOCKET_ERROR);
    if (size == nullptr) return fail(WSAEFAULT, SOCKET_ERROR);
    if (address == nullptr || *size < needed) {
        *size = needed;
        return fail(WSAEFAULT, SOCKET_ERROR);
    }
    const auto parsed = family == AF_INET ? parse_ipv4(text) : parse_ipv6(text);
    if (!parsed) return fail(WSAEINVAL, SOCKET_ERROR);
    memcpy(address, &*parsed, static_cast<std::size_t>(needed));
    *size = needed;
    return 0;
}

INT WSAStringToAddressW(LPCWSTR text, INT family, LPWSAPROTOCOL_INFOW, LPSOCKADDR address,
                        LPINT size)
{
    return WSAStringToAddressA(text ? narrow(text).c_str() : nullptr, family, nullptr, address,
                               size);
}

INT WSAAddressToStringA(const SOCKADDR* address, DWORD size, LPWSAPROTOCOL_INFOA, LPSTR text,
                        LPDWORD length)
{
    return address_to_string(address, size, text, length);
}

INT WSAAddressToStringW(const SOCKADDR* address, DWORD size, LPWSAPROTOCOL_INFOW, LPWSTR text,
                        LPDWORD length)
{
    return address_to_string(address, size, text, length);
}

INT InetPtonA(INT family, PCSTR text, PVOID address)
{
    if (size_of(family) == 0) return fail(WSAEAFNOSUPPORT, -1);
    if (text == nullptr || address == nullptr) return fail(WSAEFAULT, -1);
    return inet_pton(family, text, address);
}

INT InetPtonW(INT family, PCWSTR text, PVOID address)
{
    return InetPtonA(family, text ? narrow(text).c_str() : nullptr, address);
}

PCSTR InetNtopA(INT family, const VOID* address, PSTR text, size_t length)
{
    return host_to_string(family, address, text, length);
}

PCWSTR InetNtopW(INT family, const VOID* address, PWSTR text, size_t length)
{
    return host_to_string(family, address, text, length);
}
