// A client with the habits of old Windows code: a plain main, names in mixed case, standard
// headers on both sides, two generations of annotations, and threads still busy when it exits.

// clang-format off
#include <netinet/in.h>
#include <vector>
#include <WinSock2.h>
#include <Windows.h>
#include <WS2tcpip.h>
#include <InitGuid.h>
#include <NDSPI.H>
#include <NdSupport.h>
#include <algorithm>
#include <iostream>
#include <map>
// clang-format on

using namespace std;

static_assert(__cplusplus == 201703L, "linking compat must not raise a client's standard");

extern "C" __declspec(dllimport) BOOL WINAPI SignalFromLibrary(__in HANDLE event);

static void Copy(__in_bcount(size) const void* from, __out_bcount_opt(size) void* to,
                 IN SIZE_T size)
{
    CopyMemory(to, from, size);
}

_Success_(return == 0) static DWORD WINAPI Churn(_In_opt_ LPVOID started)
{
    for (;;) {
        HANDLE event = CreateEvent(nullptr, FALSE, TRUE, nullptr);
        if (WaitForSingleObject(event, INFINITE) != WAIT_OBJECT_0 || !CloseHandle(event)) abort();
        SetEvent(started);
    }
}

// Runs after every static made later has been destroyed, and gives the threads time to miss them.
static void Linger()
{
    Sleep(30);
}

int main()
{
    atexit(Linger);

    SOCKADDR_IN address = {};
    const BYTE bytes[] = {10, 1, 2, 3};
    Copy(bytes, &address.sin_addr.S_un.S_addr, _countof(bytes));
    std::printf("%s %d %lu\n", inet_ntoa(address.sin_addr), address.sin_addr.S_un.S_un_b.s_b4,
                min(ULONG{9}, ULONG{4}));

    HANDLE event = CreateEvent(nullptr, FALSE, FALSE, nullptr);
    if (!SignalFromLibrary(event) || WaitForSingleObject(event, 0) != WAIT_OBJECT_0) return 1;
    if (SignalFromLibrary(nullptr) || GetLastError() != ERROR_INVALID_HANDLE) return 2;

    for (int i = 0; i < 2; ++i) CreateThread(nullptr, 0, Churn, event, 0, nullptr);
    WaitForSingleObject(event, INFINITE);
    cout << "done" << '\n';
}
