// Memory, clocks, processors and addresses.
#include "support.hpp"

#include <ws2tcpip.h>

#include <algorithm>
#include <bit>
#include <csignal>

namespace {

bool is_aligned(const void* block, std::size_t alignment)
{
    return block != nullptr && std::bit_cast<ULONG_PTR>(block) % alignment == 0;
}

/// The text after a trip through an address, or the error.
std::string round_trip(const char* text, int family)
{
    SOCKADDR_STORAGE storage{};
    auto* address = reinterpret_cast<SOCKADDR*>(&storage);
    INT size = sizeof storage;
    if (WSAStringToAddressA(text, family, nullptr, address, &size) == SOCKET_ERROR) {
        CHECK(storage.ss_family == 0);
        return std::to_string(WSAGetLastError());
    }
    char result[80];
    DWORD length = sizeof result;
    REQUIRE(WSAAddressToStringA(address, static_cast<DWORD>(size), nullptr, result, &length) == 0);
    CHECK(length == strlen(result) + 1);
    return result;
}

} // namespace

TEST_CASE("a heap's blocks are aligned, know their size, and grow with zeros")
{
    HANDLE heap = GENERATE(true, false) ? GetProcessHeap() : HeapCreate(0, 0, 0);
    auto* block = static_cast<char*>(HeapAlloc(heap, 0, 3));
    REQUIRE(is_aligned(block, 16));
    FillMemory(block, 3, 'x');
    CHECK(HeapReAlloc(heap, 0, block, SIZE_MAX) == nullptr);
    block = static_cast<char*>(HeapReAlloc(heap, HEAP_ZERO_MEMORY, block, 100));
    CHECK(HeapSize(heap, 0, block) == 100);
    CHECK(std::string(block, 100) == "xxx" + std::string(97, '\0'));
    CHECK(HeapFree(heap, 0, block));
    CHECK(HeapFree(heap, 0, nullptr));
    CHECK(HeapDestroy(heap) == (heap != GetProcessHeap()));
}

TEST_CASE("a private heap keeps to its maximum, and frees its blocks with itself")
{
    HANDLE heap = HeapCreate(0, 0, 100);
    void* block = HeapAlloc(heap, 0, 60);
    CHECK(HeapAlloc(heap, 0, 41) == nullptr);
    CHECK(HeapFree(heap, 0, block));
    CHECK(error_from(HeapFree(heap, 0, block)) == ERROR_INVALID_PARAMETER);
    CHECK(HeapAlloc(heap, 0, 100) != nullptr);
    CHECK(HeapDestroy(heap));
    CHECK(HeapAlloc(heap, 0, 1) == nullptr);
}

TEST_CASE("aligned blocks stay aligned as they grow")
{
    const auto alignment = GENERATE(as<std::size_t>{}, 1, 16, 32, 4096);
    void* block = _aligned_malloc(5, alignment);
    REQUIRE(is_aligned(block, alignment));
    CopyMemory(block, "abcd", 5);
    block = _aligned_realloc(block, 5000, alignment);
    REQUIRE(is_aligned(block, alignment));
    CHECK(std::string{static_cast<char*>(block)} == "abcd");
    ZeroMemory(block, 5000);
    _aligned_free(block);

    CHECK(_aligned_malloc(5, 3 * alignment) == nullptr);
    CHECK(errno == EINVAL);
}

TEST_CASE("pages are reserved, committed, decommitted and released")
{
    SYSTEM_INFO info;
    GetSystemInfo(&info);
    const SIZE_T page = info.dwPageSize;
    auto* base = static_cast<char*>(VirtualAlloc(nullptr, 2 * page, MEM_RESERVE, PAGE_READWRITE));
    REQUIRE(is_aligned(base, page));
    const auto commit = [&](SIZE_T size) {
        return VirtualAlloc(base + page + 1, size, MEM_COMMIT, PAGE_READWRITE);
    };
    CHECK(error_from(commit(page)) == ERROR_INVALID_ADDRESS);
    REQUIRE(commit(1) == base + page);
    base[page] = 1;
    CHECK(VirtualFree(base, 0, MEM_DECOMMIT));
    REQUIRE(commit(1) == base + page);
    CHECK(base[page] == 0);

    CHECK(error_from(VirtualFree(base, page, MEM_RELEASE)) == ERROR_INVALID_PARAMETER);
    CHECK(error_from(VirtualFree(base + page, 0, MEM_RELEASE)) == ERROR_INVALID_ADDRESS);
    CHECK(VirtualFree(base, 0, MEM_RELEASE));
    CHECK(error_from(VirtualFree(base, 0, MEM_RELEASE)) == ERROR_INVALID_ADDRESS);
}

TEST_CASE("VirtualQuery gives each run of a reservation, and knows other memory too")
{
    const auto page = static_cast<SIZE_T>(getpagesize());
    auto* const base =
        static_cast<char*>(VirtualAlloc(nullptr, 4 * page, MEM_RESERVE, PAGE_READWRITE));
    REQUIRE(VirtualAlloc(base + page, 2 * page, MEM_COMMIT, PAGE_READONLY) == base + page);
    const auto query = [](const void* address) {
        MEMORY_BASIC_INFORMATION info{};
        REQUIRE(VirtualQuery(address, &info, sizeof info) == sizeof info);
        return info;
    };

    const MEMORY_BASIC_INFORMATION committed = query(base + page + 1);
    CHECK((committed.BaseAddress == base + page && committed.RegionSize == 2 * page));
    CHECK((committed.AllocationBase == base && committed.AllocationProtect == PAGE_READWRITE));
    CHECK((committed.State == MEM_COMMIT && committed.Protect == PAGE_READONLY));
    const MEMORY_BASIC_INFORMATION rest = query(base + 3 * page);
    CHECK((rest.State == MEM_RESERVE && rest.RegionSize == page && rest.AllocationBase == base));
    REQUIRE(VirtualFree(base, 0, MEM_RELEASE));

    CHECK((query(&page).Protect == PAGE_READWRITE && query(&page).Type == MEM_PRIVATE));
    CHECK(query("a literal").Type == MEM_MAPPED);
    CHECK(query(nullptr).State == MEM_FREE);
    MEMORY_BASIC_INFORMATION info;
    CHECK(error_from(VirtualQuery(&page, &info, sizeof info - 1)) == ERROR_BAD_LENGTH);
}

TEST_CASE("a path's variables are expanded, and its file can be identified but not read")
{
    setenv("WIN32_TEST_FOLDER", "/proc", 1);
    const wchar_t* const text = L"%WIN32_TEST_FOLDER%/self/exe";
    std::array<wchar_t, 15> path{};
    CHECK(ExpandEnvironmentStringsW(text, path.data(), 14) == 15);
    CHECK(ExpandEnvironmentStringsW(text, path.data(), 15) == 15);
    CHECK(std::wstring_view{path.data()} == L"/proc/self/exe");
    std::array<char, 32> narrow{};
    ExpandEnvironmentStringsA("5% of %NOT_SET%WIN32_TEST_FOLDER% %", narrow.data(), 32);
    CHECK(std::string_view{narrow.data()} == "5% of %NOT_SET/proc %");

    const auto open = [](const wchar_t* name, DWORD access) {
        return CreateFileW(name, access, 0, nullptr, OPEN_EXISTING, 0, nullptr);
    };
    const auto index_of = [&](const wchar_t* name) {
        BY_HANDLE_FILE_INFORMATION info{};
        REQUIRE(GetFileInformationByHandle(Owned{open(name, FILE_READ_ATTRIBUTES)}, &info));
        return std::tuple{info.dwVolumeSerialNumber, info.nFileIndexHigh, info.nFileIndexLow};
    };
    CHECK(index_of(path.data()) == index_of(L"/proc/thread-self/exe"));
    CHECK(index_of(path.data()) != index_of(L"/"));
    CHECK(error_from(open(path.data(), GENERIC_READ) != INVALID_HANDLE_VALUE) ==
          ERROR_NOT_SUPPORTED);
    constexpr DWORD create_always = 2;
    HANDLE created = CreateFileA("new.log", GENERIC_WRITE, 0, nullptr, create_always, 0, nullptr);
    CHECK(error_from(created != INVALID_HANDLE_VALUE) == ERROR_NOT_SUPPORTED);
    CHECK(GetFileAttributesA("/") == FILE_ATTRIBUTE_DIRECTORY);
    CHECK(error_from(GetFileAttributesW(text) != INVALID_FILE_ATTRIBUTES) == ERROR_FILE_NOT_FOUND);
}

TEST_CASE("a signal does not end a Sleep")
{
    // Static, because the thread sleeps until the process ends.
    static std::atomic<int> signals;
    static std::atomic<bool> returned;
    struct sigaction action{};
    struct sigaction previous{};
    action.sa_handler = [](int) { ++signals; };
    sigaction(SIGUSR1, &action, &previous);
    std::thread sleeper{[] {
        Sleep(3'600'000);
        returned = true;
    }};
    for (int sent = 1; sent <= 20 && !returned; ++sent) {
        pthread_kill(sleeper.native_handle(), SIGUSR1);
        do Sleep(1);
        while (signals < sent && !returned);
    }
    CHECK(!returned);
    sleeper.detach();
    sigaction(SIGUSR1, &previous, nullptr);
}

TEST_CASE("the performance counter and the tick count read the monotonic clock, in their units")
{
    using namespace std::chrono;
    LARGE_INTEGER count, frequency;
    QueryPerformanceFrequency(&frequency);
    const auto now = [] { return floor<milliseconds>(steady_clock::now().time_since_epoch()); };
    const milliseconds before = now();
    QueryPerformanceCounter(&count);
    const milliseconds counted{count.QuadPart / (frequency.QuadPart / 1000)};
    const milliseconds ticks{GetTickCount64()};
    CHECK(std::ranges::is_sorted(std::array{before, counted, ticks, now()}));
}

TEST_CASE("the time of day counts from 1601, and kernel time includes idle time")
{
    const auto unix_now = [] {
        return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
    };
    const time_t before = unix_now();
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SYSTEMTIME parts;
    GetSystemTime(&parts);
    tm calendar{parts.wSecond, parts.wMinute,    parts.wHour,
                parts.wDay,    parts.wMonth - 1, parts.wYear - 1900};
    const time_t counted = std::bit_cast<time_t>(now) / 10'000'000 - 11'644'473'600;
    CHECK(std::ranges::is_sorted(std::array{before, counted, timegm(&calendar), unix_now()}));

    FILETIME idle;
    FILETIME kernel;
    REQUIRE(GetSystemTimes(&idle, &kernel, nullptr));
    CHECK(std::bit_cast<LONGLONG>(kernel) >= std::bit_cast<LONGLONG>(idle));
}

TEST_CASE("a thread can be confined to one of the processors")
{
    SYSTEM_INFO info;
    GetSystemInfo(&info);
    const DWORD_PTR all = info.dwActiveProcessorMask;
    REQUIRE(info.dwNumberOfProcessors >= static_cast<DWORD>(std::popcount(all)));
    const DWORD_PTR last = std::bit_floor(all);
    CHECK(SetThreadAffinityMask(GetCurrentThread(), last) == all);
    CHECK(DWORD_PTR{1} << GetCurrentProcessorNumber() == last);
    CHECK(SetThreadAffinityMask(GetCurrentThread(), 0) == 0);
    CHECK(SetThreadAffinityMask(GetCurrentThread(), all) == last);
}

TEST_CASE("WSAStartup is counted, and settles on version 2.2 at most")
{
    WSADATA data;
    CHECK(WSAStartup(0, &data) == WSAVERNOTSUPPORTED);
    CHECK(WSAStartup(MAKEWORD(3, 0), &data) == 0);
    CHECK(data.wVersion == 0x202);
    CHECK(WSACleanup() == 0);
    CHECK(error_from(WSACleanup() == 0) == WSANOTINITIALISED);
}

TEST_CASE("addresses are read and written as Winsock spells them")
{
    for (const char* text : {"10.1.2.3", "10.1.2.3:65535"})
        CHECK(round_trip(text, AF_INET) == text);
    for (const char* text : {"::1", "[::1]:7471", "fe80::1%3", "[fe80::1%3]:1"})
        CHECK(round_trip(text, AF_INET6) == text);
    CHECK(round_trip("[FE80::1%lo]", AF_INET6) == "fe80::1%1");

    for (const char* text : {"", "10.1.2.3:", "10.1.2.3:65536", "10.1.2.3:1x", "host", "::1"})
        CHECK(round_trip(text, AF_INET) == "10022");
    for (const char* text : {"[", "[]", "[::1", "[::1]1", "::1%", "::1%nowhere", "10.1.2.3"})
        CHECK(round_trip(text, AF_INET6) == "10022");
}

TEST_CASE("a wide address has its port in network order, and short buffers give the size")
{
    SOCKADDR_IN in{};
    auto* address = reinterpret_cast<SOCKADDR*>(&in);
    INT size = 15;
    const auto parse = [&] {
        return error_from(WSAStringToAddress(L"10.1.2.3:258", AF_INET, nullptr, address, &size) ==
                          0);
    };
    CHECK(parse() == WSAEFAULT);
    CHECK(parse() == ERROR_SUCCESS);
    CHECK(in.sin_port == htons(258));
    CHECK(in.sin_addr.S_un.S_addr == in.sin_addr.s_addr);
    CHECK(in.sin_addr.S_un.S_un_b.s_b1 == 10);

    wchar_t text[13];
    DWORD length = 12;
    const auto print = [&] {
        return error_from(WSAAddressToString(address, sizeof in, nullptr, text, &length) == 0);
    };
    CHECK(print() == WSAEFAULT);
    CHECK(print() == ERROR_SUCCESS);
    CHECK(std::wstring{text} == L"10.1.2.3:258");

    CHECK(InetPton(AF_INET, L"10.9.8.7", &in.sin_addr) == 1);
    CHECK(error_from(InetNtop(AF_INET, &in.sin_addr, text, 8)) == ERROR_INVALID_PARAMETER);
    CHECK(std::wstring{InetNtop(AF_INET, &in.sin_addr, text, 9)} == L"10.9.8.7");
}

TEST_CASE("GetAddrInfo lists an address once, and fails with Winsock's codes")
{
    const ADDRINFOW hints{.ai_flags = AI_NUMERICHOST | AI_CANONNAME};
    ADDRINFOW* list = nullptr;
    REQUIRE(GetAddrInfo(L"127.0.0.1", L"7471", &hints, &list) == 0);
    CHECK(list->ai_next == nullptr);
    CHECK(list->ai_socktype == 0);
    CHECK(std::wstring{list->ai_canonname} == L"127.0.0.1");

    wchar_t node[16];
    wchar_t service[8];
    const auto name = [&](DWORD length) {
        return GetNameInfo(list->ai_addr, static_cast<socklen_t>(list->ai_addrlen), node, length,
                           service, 8, NI_NUMERICHOST | NI_NUMERICSERV);
    };
    CHECK(name(4) == WSAEFAULT);
    CHECK(name(16) == 0);
    CHECK(std::wstring{node} + L' ' + service == L"127.0.0.1 7471");
    FreeAddrInfo(list);

    CHECK(GetAddrInfo(L"no number", nullptr, &hints, &list) == WSAHOST_NOT_FOUND);
    CHECK(WSAGetLastError() == WSAHOST_NOT_FOUND);
    CHECK(list == nullptr);
}
