#include "side.hpp"

using namespace ndcm::tests;

namespace {

struct Notification : OVERLAPPED {
    HANDLE done = CreateEvent(nullptr, FALSE, FALSE, nullptr);
};

void on_notified(DWORD /*error*/, DWORD /*bytes*/, OVERLAPPED* overlapped)
{
    SetEvent(static_cast<Notification*>(overlapped)->done);
    Sleep(20); // So it is still running at the dlclose().
}

} // namespace

/// Sends a message through ND, and uses the threads for timers and for callbacks.
extern "C" bool plugin_nd()
{
    HANDLE timer = CreateWaitableTimer(nullptr, FALSE, nullptr);
    const LARGE_INTEGER due{.QuadPart = -1};
    SetWaitableTimer(timer, &due, 0, nullptr, nullptr, FALSE);
    const bool rang = WaitForSingleObject(timer, 10'000) == WAIT_OBJECT_0;
    CloseHandle(timer);
    HeapFree(GetProcessHeap(), 0, HeapAlloc(GetProcessHeap(), 0, 1));

    Side active;
    Side passive;
    establish(active, passive);
    Notification notification{};
    BindIoCompletionCallback(passive.file, on_notified, 0);
    passive.cq->Notify(ND_CQ_NOTIFY_ANY, &notification);
    const ND2_SGE inbox = passive.piece(0, 8);
    const ND2_SGE message = active.piece(0, 8);
    must(passive.qp->Receive(nullptr, &inbox, 1));
    must(active.qp->Send(nullptr, &message, 1, 0));
    const bool called = WaitForSingleObject(notification.done, 10'000) == WAIT_OBJECT_0;
    CloseHandle(notification.done);
    return rang && called;
}
