// Winsock's catalog, and the one library that can be loaded from it.
#include <ws2spi.h>

#include <compat/nd/class_object.hpp>
#include <compat/nd/com.hpp>
#include <compat/win32/file.hpp>
#include <compat/win32/fork.hpp>
#include <compat/win32/text.hpp>

#include <utility>

namespace ndcm::compat::nd {
namespace {

using win32::fail;

struct CatalogEntry {
    GUID id;
    int version;
    const wchar_t* name;
};

/// Microsoft's loader takes entries with one id for one provider, of one version.
constexpr std::array catalog{
    CatalogEntry{{0x6E64636D, 0x8F2B, 0x4C41, {0x9A, 0x53, 0x1D, 0xE7, 0x60, 0xB4, 0x00, 0x02}},
                 ND_VERSION_2,
                 L"ndcm (NetworkDirect 2)"},
    CatalogEntry{{0x6E64636D, 0x8F2B, 0x4C41, {0x9A, 0x53, 0x1D, 0xE7, 0x60, 0xB4, 0x00, 0x01}},
                 ND_VERSION_1,
                 L"ndcm (NetworkDirect 1)"}};

/// Unlike the program's own path, this always fits MAX_PATH and names a file.
constexpr const wchar_t* provider_path = L"/proc/thread-self/exe";

/// Any value but null would do.
const auto provider_module = std::bit_cast<HMODULE>(std::uintptr_t{0x6E640000});

WSAPROTOCOL_INFOW info_of(const CatalogEntry& entry)
{
    WSAPROTOCOL_INFOW info{.dwServiceFlags1 = XP1_GUARANTEED_DELIVERY | XP1_GUARANTEED_ORDER |
                                              XP1_MESSAGE_ORIENTED | XP1_CONNECT_DATA,
                           .dwProviderFlags = PFL_HIDDEN | PFL_NETWORKDIRECT_PROVIDER,
                           .ProviderId = entry.id,
                           .dwCatalogEntryId = entry.id.Data4[7],
                           .ProtocolChain = {BASE_PROTOCOL},
                           .iVersion = entry.version,
                           .iAddressFamily = AF_INET6,
                           .iMaxSockAddr = sizeof(sockaddr_in6),
                           .iMinSockAddr = sizeof(sockaddr_in),
                           .iSocketType = -1};
    wcscpy_s(info.szProtocol, entry.name);
    return info;
}

/// The WSC calls report through a parameter.
int refuse(int cause, LPINT error)
{
    if (error != nullptr) *error = cause;
    return SOCKET_ERROR;
}

/// Its requests wait for a change of the catalog, which never comes.
class CatalogWatch final : public win32::File {
public:
    void start(OVERLAPPED& overlapped)
    {
        const std::lock_guard held{mutex_};
        requests_.emplace_back(*this, overlapped);
    }

    bool cancel(OVERLAPPED* overlapped) override
    {
        const std::lock_guard held{mutex_};
        for (win32::Request& request : requests_) {
            if (overlapped == nullptr || request.overlapped() == overlapped)
                request.finish(STATUS_CANCELLED);
        }
        return requests_.remove_if([](auto& request) { return !request.overlapped(); }) != 0;
    }

    void close() override { cancel(nullptr); }

private:
    win32::Mutex mutex_;
    std::list<win32::Request> requests_;
};

} // namespace
} // namespace ndcm::compat::nd

using namespace ndcm::compat;
using namespace ndcm::compat::nd;

// NOLINTNEXTLINE(readability-non-const-parameter): Windows declares it so.
int WSCEnumProtocols(LPINT protocols, LPWSAPROTOCOL_INFOW buffer, LPDWORD size, LPINT error)
{
    if (size == nullptr) return refuse(WSAEFAULT, error);
    if (protocols != nullptr) return 0;
    constexpr DWORD needed = catalog.size() * sizeof(WSAPROTOCOL_INFOW);
    if (std::exchange(*size, needed) < needed || buffer == nullptr)
        return refuse(WSAENOBUFS, error);
    std::ranges::transform(catalog, buffer, info_of);
    return catalog.size();
}

int WSCGetProviderPath(LPGUID provider, WCHAR* path, LPINT length, LPINT error)
{
    if (provider == nullptr || length == nullptr) return refuse(WSAEFAULT, error);
    if (std::ranges::count(catalog, *provider, &CatalogEntry::id) == 0)
        return refuse(WSAEINVAL, error);
    const int needed = lstrlenW(provider_path) + 1;
    if (*length < needed || path == nullptr) {
        *length = needed;
        return refuse(WSAEFAULT, error);
    }
    win32::put(path, std::wstring_view{provider_path});
    return 0;
}

int WSAProviderConfigChange(LPHANDLE handle, LPWSAOVERLAPPED overlapped, NDCM_NO_APC)
try {
    if (handle == nullptr) return fail(WSAEFAULT, SOCKET_ERROR);
    if (*handle == nullptr) {
        *handle = win32::add_handle(std::make_shared<CatalogWatch>());
        return 0;
    }
    const auto watch = win32::find_handle<CatalogWatch>(*handle);
    if (!watch) return fail(WSAENOTSOCK, SOCKET_ERROR);
    if (overlapped == nullptr) return fail(WSAEOPNOTSUPP, SOCKET_ERROR);
    watch->start(*overlapped);
    return fail(WSA_IO_PENDING, SOCKET_ERROR);
} catch (const std::bad_alloc&) {
    return fail(WSAENOBUFS, SOCKET_ERROR);
}

HMODULE LoadLibraryW(LPCWSTR path)
{
    if (path == nullptr) return fail<HMODULE>(ERROR_INVALID_PARAMETER);
    return wcscasecmp(path, provider_path) == 0 ? provider_module
                                                : fail<HMODULE>(ERROR_MOD_NOT_FOUND);
}

HMODULE LoadLibraryA(LPCSTR path)
try {
    return LoadLibraryW(path == nullptr ? nullptr : win32::widen(path).c_str());
} catch (const std::bad_alloc&) {
    return fail<HMODULE>(ERROR_NOT_ENOUGH_MEMORY);
}

HMODULE LoadLibraryExA(LPCSTR path, HANDLE, DWORD)
{
    return LoadLibraryA(path);
}

HMODULE LoadLibraryExW(LPCWSTR path, HANDLE, DWORD)
{
    return LoadLibraryW(path);
}

FARPROC GetProcAddress(HMODULE module, LPCSTR name)
{
    if (module != provider_module) return fail<FARPROC>(ERROR_MOD_NOT_FOUND);
    const bool is_ordinal = std::bit_cast<std::uintptr_t>(name) <= MAXWORD;
    const std::string_view wanted = is_ordinal ? "" : name;
    if (wanted == "DllGetClassObject") return reinterpret_cast<FARPROC>(get_class_object);
    if (wanted == "DllCanUnloadNow") return reinterpret_cast<FARPROC>(can_unload_now);
    return fail<FARPROC>(ERROR_PROC_NOT_FOUND);
}

BOOL FreeLibrary(HMODULE module)
{
    return module == provider_module ? TRUE : fail(ERROR_MOD_NOT_FOUND);
}
