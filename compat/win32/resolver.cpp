// Winsock's name resolution, on the C library's.
#include <compat/win32/error.hpp>
#include <compat/win32/text.hpp>

#include <ws2tcpip.h>

#include <memory>
#include <utility>

using namespace ndcm::compat::win32;

namespace {

/// Winsock returns its error, and also makes it the last error.
INT refuse(INT error)
{
    return fail(static_cast<DWORD>(error), error);
}

INT to_winsock(int result)
{
    switch (result) {
    case 0: return 0;
    case EAI_AGAIN: return refuse(WSATRY_AGAIN);
    case EAI_BADFLAGS: return refuse(WSAEINVAL);
    case EAI_FAMILY: return refuse(WSAEAFNOSUPPORT);
    case EAI_MEMORY: return refuse(WSA_NOT_ENOUGH_MEMORY);
    case EAI_OVERFLOW: return refuse(WSAEFAULT);
    case EAI_SERVICE: return refuse(WSATYPE_NOT_FOUND);
    case EAI_SOCKTYPE: return refuse(WSAESOCKTNOSUPPORT);
    case EAI_ADDRFAMILY:
    case EAI_NODATA:
    case EAI_NONAME: return refuse(WSAHOST_NOT_FOUND);
    default: return refuse(WSANO_RECOVERY);
    }
}

/// An entry of a wide list, with what it points to.
struct WideEntry : ADDRINFOW {
    explicit WideEntry(const addrinfo& entry)
        : ADDRINFOW{entry.ai_flags, entry.ai_family, entry.ai_socktype, entry.ai_protocol,
                    entry.ai_addrlen},
          name{widen(entry.ai_canonname ? entry.ai_canonname : "")}
    {
        ai_addr = static_cast<sockaddr*>(memcpy(&address, entry.ai_addr, entry.ai_addrlen));
        ai_canonname = entry.ai_canonname ? name.data() : nullptr;
    }

    std::wstring name;
    sockaddr_storage address{};
};

} // namespace

INT GetAddrInfoA(PCSTR node, PCSTR service, const ADDRINFOA* hints, PADDRINFOA* result)
{
    if (result == nullptr) return refuse(WSAEINVAL);
    *result = nullptr;

    char own_name[HOST_NAME_MAX + 1] = {};
    if (node != nullptr && *node == 0 && gethostname(own_name, HOST_NAME_MAX) == 0) node = own_name;

    // Without a socket type, the C library lists each address once for each socket type.
    addrinfo wanted = hints ? *hints : addrinfo{};
    const bool any_type = wanted.ai_socktype == 0 && wanted.ai_protocol == 0;
    if (any_type) wanted.ai_socktype = SOCK_STREAM;
    if (const int error = getaddrinfo(node, service, &wanted, result)) return to_winsock(error);

    for (addrinfo* entry = *result; any_type && entry != nullptr; entry = entry->ai_next)
        entry->ai_socktype = entry->ai_protocol = 0;
    return 0;
}

void FreeAddrInfoA(PADDRINFOA list)
{
    if (list != nullptr) freeaddrinfo(list);
}

INT GetAddrInfoW(PCWSTR node, PCWSTR service, const ADDRINFOW* hints, PADDRINFOW* result)
{
    if (result == nullptr) return refuse(WSAEINVAL);
    *result = nullptr;

    addrinfo wanted{};
    if (hints != nullptr)
        wanted = {hints->ai_flags, hints->ai_family, hints->ai_socktype, hints->ai_protocol};
    addrinfo* found = nullptr;
    const INT error = GetAddrInfoA(node ? narrow(node).c_str() : nullptr,
                                   service ? narrow(service).c_str() : nullptr, &wanted, &found);
    const std::unique_ptr<addrinfo, decltype(&FreeAddrInfoA)> owner{found, FreeAddrInfoA};

    for (; found != nullptr; found = found->ai_next) {
        *result = new WideEntry{*found};
        result = &(*result)->ai_next;
    }
    return error;
}

void FreeAddrInfoW(PADDRINFOW list)
{
    while (list != nullptr) delete static_cast<WideEntry*>(std::exchange(list, list->ai_next));
}

INT GetNameInfoA(const SOCKADDR* address, socklen_t size, PCHAR node, DWORD node_length,
                 PCHAR service, DWORD service_length, INT flags)
{
    return to_winsock(
        getnameinfo(address, size, node, node_length, service, service_length, flags));
}

INT GetNameInfoW(const SOCKADDR* address, socklen_t size, PWCHAR node, DWORD node_length,
                 PWCHAR service, DWORD service_length, INT flags)
{
    std::string node_bytes(node ? node_length : 0, '\0');
    std::string service_bytes(service ? service_length : 0, '\0');
    const auto buffer = [](std::string& bytes) { return bytes.empty() ? nullptr : bytes.data(); };
    const INT error = GetNameInfoA(address, size, buffer(node_bytes), node_length,
                                   buffer(service_bytes), service_length, flags);
    if (error == 0 && !node_bytes.empty()) put(node, convert<wchar_t>(node_bytes.c_str()));
    if (error == 0 && !service_bytes.empty()) put(service, convert<wchar_t>(service_bytes.c_str()));
    return error;
}
