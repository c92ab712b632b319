// How a client finds the provider, its route and its addresses without ndsupport.h.
#include "catch.hpp"
#include "side.hpp"

#include <ws2spi.h>

namespace ndcm::tests {
namespace {

std::array<WSAPROTOCOL_INFOW, 2> catalog()
{
    std::array<WSAPROTOCOL_INFOW, 2> entries{};
    DWORD size = sizeof entries;
    INT error = 0;
    REQUIRE(WSCEnumProtocols(nullptr, entries.data(), &size, &error) == 2);
    return entries;
}

std::wstring path_of(GUID provider)
{
    std::array<WCHAR, MAX_PATH> path{};
    INT length = MAX_PATH;
    INT error = 0;
    REQUIRE(WSCGetProviderPath(&provider, path.data(), &length, &error) == 0);
    return path.data();
}

/// The last error of a Winsock call, or 0.
int error_from(int result)
{
    return result == SOCKET_ERROR ? WSAGetLastError() : 0;
}

struct Routes {
    Routes() { REQUIRE(socket != INVALID_SOCKET); }
    Routes(const Routes&) = delete;
    Routes& operator=(const Routes&) = delete;
    ~Routes() { closesocket(socket); }

    int query(Address peer, Address& local) const
    {
        return error_from(WSAIoctl(socket, SIO_ROUTING_INTERFACE_QUERY, peer.out(), peer.size,
                                   local.out(), local.size, &local.size, nullptr, nullptr));
    }

    int watch()
    {
        return error_from(WSAIoctl(socket, SIO_ADDRESS_LIST_CHANGE, nullptr, 0, nullptr, 0, nullptr,
                                   &request, nullptr));
    }

    Request request;
    SOCKET socket = WSASocket(AF_INET, SOCK_STREAM, 0, nullptr, 0, WSA_FLAG_OVERLAPPED);
};

TEST_CASE("the catalog lists a NetworkDirect provider for each version")
{
    const auto entries = catalog();
    CHECK((entries[0].iVersion == ND_VERSION_2 && entries[1].iVersion == ND_VERSION_1));
    CHECK_FALSE(IsEqualGUID(entries[0].ProviderId, entries[1].ProviderId));
    for (const WSAPROTOCOL_INFOW& entry : entries) {
        CHECK(entry.dwProviderFlags == (PFL_HIDDEN | PFL_NETWORKDIRECT_PROVIDER));
        CHECK(entry.dwServiceFlags1 == 0x8E);
        CHECK((entry.iSocketType == -1 && entry.iProtocol == 0 && entry.iProtocolMaxOffset == 0));
        CHECK(GetFileAttributesW(path_of(entry.ProviderId).c_str()) == FILE_ATTRIBUTE_NORMAL);
    }
}

TEST_CASE("the catalog gives the size that it needs, and refuses another provider's id")
{
    DWORD size = 0;
    INT error = 0;
    CHECK(WSCEnumProtocols(nullptr, nullptr, &size, &error) == SOCKET_ERROR);
    CHECK((error == WSAENOBUFS && size == 2 * sizeof(WSAPROTOCOL_INFOW)));
    std::array<INT, 2> tcp{IPPROTO_TCP, 0};
    CHECK(WSCEnumProtocols(tcp.data(), nullptr, &size, &error) == 0);

    GUID id = catalog()[0].ProviderId;
    WCHAR one = L'x';
    INT length = 1;
    CHECK(WSCGetProviderPath(&id, &one, &length, &error) == SOCKET_ERROR);
    CHECK((error == WSAEFAULT && one == L'x' && length == lstrlenW(path_of(id).c_str()) + 1));
    id = IID_IUnknown;
    CHECK(WSCGetProviderPath(&id, &one, &length, &error) == SOCKET_ERROR);
    CHECK(error == WSAEINVAL);
}

TEST_CASE("the catalog's library loads, and opens an adapter with no NdStartup", "[iwarp]")
{
    const GUID id = catalog()[0].ProviderId;
    HMODULE library = LoadLibraryExW(path_of(id).c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
    const auto get =
        reinterpret_cast<LPFNGETCLASSOBJECT>(GetProcAddress(library, "DllGetClassObject"));
    const auto can_unload =
        reinterpret_cast<LPFNCANUNLOADNOW>(GetProcAddress(library, "DllCanUnloadNow"));
    REQUIRE((get && can_unload));

    auto factory = made<IClassFactory>([&](void** out) { return get(id, IID_IClassFactory, out); });
    auto provider = made<IND2Provider>(
        [&](void** out) { return factory->CreateInstance(nullptr, IID_IND2Provider, out); });
    const Address local = test_address();
    UINT64 adapter_id = 0;
    must(provider->ResolveAddress(local.get(), local.size, &adapter_id));
    auto adapter = made<IND2Adapter>(
        [&](void** out) { return provider->OpenAdapter(IID_IND2Adapter, adapter_id, out); });
    factory.reset();
    CHECK(provider.release()->Release() == 1); // The adapter's.
    CHECK(can_unload() == S_FALSE);
    adapter.reset();
    CHECK(can_unload() == S_OK);

    for (const char* const other :
         {"DllMain", "dllcanunloadnow", static_cast<const char*>(tag(1))}) {
        CHECK(GetProcAddress(library, other) == nullptr);
        CHECK(GetLastError() == ERROR_PROC_NOT_FOUND);
    }
    CHECK(FreeLibrary(library));
}

TEST_CASE("no other library loads")
{
    for (const char* const other : {"kernel32.dll", "libc.so.6", ""}) {
        CHECK(LoadLibraryA(other) == nullptr);
        CHECK(GetLastError() == ERROR_MOD_NOT_FOUND);
    }
    CHECK(GetProcAddress(nullptr, "DllGetClassObject") == nullptr);
    CHECK_FALSE(FreeLibrary(nullptr));
}

TEST_CASE("a wait for a change of the catalog pends until it is cancelled or closed")
{
    HANDLE watch = nullptr;
    Request request;
    REQUIRE(WSAProviderConfigChange(&watch, nullptr, nullptr) == 0);
    for (const bool closes : {false, true}) {
        CHECK(error_from(WSAProviderConfigChange(&watch, &request, nullptr)) == WSA_IO_PENDING);
        CHECK(request.is_pending());
        CHECK((closes ? CloseHandle(watch) : CancelIoEx(watch, &request)));
        CHECK(request.end() == ND_CANCELED);
    }
    CHECK(error_from(WSAProviderConfigChange(&watch, &request, nullptr)) == WSAENOTSOCK);
}

TEST_CASE_METHOD(Routes, "the socket gives the source of a route, and does nothing else")
{
    Address local;
    local.size = 15;
    CHECK(query(test_address().with_port(80), local) == WSAEFAULT);
    CHECK(query(test_address().with_port(80), local) == 0);
    CHECK(local == test_address());

    CHECK(error_from(WSAIoctl(socket, 1, nullptr, 0, nullptr, 0, nullptr, nullptr, nullptr)) ==
          WSAEOPNOTSUPP);
    CHECK(WSASocket(AF_UNIX, SOCK_STREAM, 0, nullptr, 0, 0) == INVALID_SOCKET);
    CHECK(WSAGetLastError() == WSAEAFNOSUPPORT);
    CHECK(error_from(closesocket(static_cast<SOCKET>(request.hEvent))) == WSAENOTSOCK);
}

TEST_CASE_METHOD(Routes, "closing the socket cancels its wait for an address")
{
    REQUIRE(watch() == WSA_IO_PENDING);
    CHECK(closesocket(socket) == 0);
    CHECK(request.end() == ND_CANCELED);
    CHECK(watch() == WSAENOTSOCK);
}

// These need a network of their own, with no default route.

TEST_CASE_METHOD(Routes, "a wait for an address ends when one comes or goes", "[.isolated]")
{
    for (const std::string verb : {"add", "delete"}) {
        REQUIRE(watch() == WSA_IO_PENDING);
        REQUIRE(system(("ip address " + verb + " 198.18.0.1/32 dev lo").c_str()) == 0);
        CHECK(request.end() == ND_SUCCESS);
    }
}

TEST_CASE_METHOD(Routes, "a peer that no route leads to is on an unreachable network",
                 "[.isolated]")
{
    const Address far{"198.19.0.1:5000"};
    Address local;
    REQUIRE(query(far, local) == WSAENETUNREACH);
    Side side;
    CHECK(side.request.end(side.connect(far)) == ND_NETWORK_UNREACHABLE);
}

} // namespace
} // namespace ndcm::tests
