#define COBJMACROS
#include "in_c.h"

#include <intrin.h>

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const HRESULT status = (call);                                                             \
        if (FAILED(status)) return status;                                                         \
    } while (0)

HRESULT c_connect(IND2Connector* active, IND2QueuePair* active_qp, IND2Listener* listener,
                  IND2Connector* passive, IND2QueuePair* passive_qp)
{
    static OVERLAPPED ours; /* A failure may leave them pending. */
    static OVERLAPPED theirs;
    SOCKADDR_INET address;
    struct sockaddr* const to = (struct sockaddr*)&address;
    ULONG size = sizeof address;
    TRY(listener->lpVtbl->GetLocalAddress(listener, to, &size));
    TRY(active->lpVtbl->Bind(active, to, size));
    TRY(active->lpVtbl->Connect(active, (IUnknown*)active_qp, to, size, 2, 2, "C", 1, &ours));
    TRY(listener->lpVtbl->GetConnectionRequest(listener, (IUnknown*)passive, &theirs));
    TRY(listener->lpVtbl->GetOverlappedResult(listener, &theirs, TRUE));
    TRY(passive->lpVtbl->Accept(passive, (IUnknown*)passive_qp, 2, 2, NULL, 0, &theirs));
    TRY(active->lpVtbl->GetOverlappedResult(active, &ours, TRUE));
    TRY(active->lpVtbl->CompleteConnect(active, &ours));
    TRY(active->lpVtbl->GetOverlappedResult(active, &ours, TRUE));
    return passive->lpVtbl->GetOverlappedResult(passive, &theirs, TRUE);
}

HRESULT c_write_and_read(IND2QueuePair* qp, IND2CompletionQueue* cq, ND2_SGE source, ND2_SGE sink,
                         UINT64 remote, UINT32 token)
{
    TRY(IND2QueuePair_Write(qp, NULL, &source, 1, remote, token, ND_OP_FLAG_SILENT_SUCCESS));
    TRY(IND2QueuePair_Read(qp, NULL, &sink, 1, remote, token, 0));
    ND2_RESULT result;
    while (IND2CompletionQueue_GetResults(cq, &result, 1) == 0) {
        OVERLAPPED request = {0};
        TRY(IND2CompletionQueue_Notify(cq, ND_CQ_NOTIFY_ANY, &request));
        TRY(IND2CompletionQueue_GetOverlappedResult(cq, &request, TRUE));
    }
    return result.Status;
}

HRESULT c_leave(IND2Connector* leaver, IND2Connector* watcher)
{
    static OVERLAPPED left;
    static OVERLAPPED told;
    TRY(IND2Connector_NotifyDisconnect(watcher, &told));
    TRY(IND2Connector_Disconnect(leaver, &left));
    TRY(IND2Connector_GetOverlappedResult(leaver, &left, TRUE));
    return IND2Connector_GetOverlappedResult(watcher, &told, TRUE);
}

HRESULT c_cancel_in_v1(const struct sockaddr* local, SIZE_T size)
{
    INDAdapter* adapter = NULL;
    INDCompletionQueue* cq = NULL;
    OVERLAPPED request = {0};
    SIZE_T bytes = 0;
    TRY(NdOpenAdapter(&IID_INDAdapter, local, size, (VOID**)&adapter));
    TRY(INDAdapter_CreateCompletionQueue(adapter, 8, &cq));
    TRY(INDCompletionQueue_Notify(cq, ND_CQ_NOTIFY_ANY, &request));
    TRY(INDCompletionQueue_CancelOverlappedRequests(cq));
    const HRESULT ending = INDCompletionQueue_GetOverlappedResult(cq, &request, &bytes, TRUE);
    INDCompletionQueue_Release(cq);
    INDAdapter_Release(adapter);
    return ending;
}

ULONG c_count_references(IUnknown* object)
{
    IUnknown* same = NULL;
    if (IUnknown_QueryInterface(object, &IID_IUnknown, (VOID**)&same) != S_OK) return 0;
    IUnknown_AddRef(object);
    IUnknown_Release(same);
    return IUnknown_Release(object);
}

#define EXPECT(condition)                                                                          \
    if (!(condition)) return __LINE__

int c_check_helpers(void)
{
    volatile LONG number = 5;
    EXPECT(InterlockedIncrement(&number) == 6);
    EXPECT(_InterlockedExchangeAdd(&number, 4) == 6);
    EXPECT(InterlockedCompareExchange(&number, 1, 9) == 10);
    EXPECT(InterlockedCompareExchange(&number, 1, 10) == 10);
    EXPECT(InterlockedDecrement(&number) == 0);
    EXPECT(min(number, 3) == 0 && max(number, 3) == 3);
    EXPECT(IsEqualGUID(&IID_NULL, &GUID_NULL) && !IsEqualIID(&IID_IUnknown, &IID_IND2Adapter));

    struct Item {
        int number;
        LIST_ENTRY entry;
    } items[2] = {{.number = 1}, {.number = 2}};
    LIST_ENTRY list;
    InitializeListHead(&list);
    for (size_t i = 0; i < _countof(items); ++i) InsertTailList(&list, &items[i].entry);
    EXPECT(CONTAINING_RECORD(RemoveTailList(&list), struct Item, entry)->number == 2);

    char text[8];
    EXPECT(sprintf_s(text, sizeof text, "%lu %S", (ULONG)7, L"w") == 3 && strcmp(text, "7 w") == 0);
    return 0;
}
