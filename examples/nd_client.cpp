// A NetworkDirect version 2 client, as it would be written for Windows. It sends a message and
// prints the answer. Run it against example_echo_server.
#include <ndsupport.h>
#include <tchar.h>

#include <stdio.h>
#include <stdlib.h>

static void check(HRESULT status, const char* call)
{
    if (status == ND_SUCCESS) return;
    printf("%s failed with %08x\n", call, status);
    exit(1);
}

static void finish(HRESULT status, IND2Overlapped* object, OVERLAPPED* request, const char* call)
{
    check(status == ND_PENDING ? object->GetOverlappedResult(request, TRUE) : status, call);
}

int __cdecl _tmain(int argc, TCHAR* argv[])
{
    sockaddr_in server = {};
    sockaddr_in local = {};
    auto* const to = reinterpret_cast<sockaddr*>(&server);
    auto* const from = reinterpret_cast<sockaddr*>(&local);
    INT text_size = sizeof server;
    SIZE_T size = sizeof local;
    if (argc != 2 || WSAStringToAddress(argv[1], AF_INET, nullptr, to, &text_size) != 0) {
        printf("usage: nd_client ADDRESS:PORT\n");
        return 2;
    }

    IND2Adapter* adapter = nullptr;
    HANDLE file = nullptr;
    check(NdStartup(), "NdStartup");
    check(NdResolveAddress(to, sizeof server, from, &size), "NdResolveAddress");
    check(NdOpenAdapter(IID_IND2Adapter, from, size, (VOID**)&adapter), "NdOpenAdapter");
    check(adapter->CreateOverlappedFile(&file), "CreateOverlappedFile");

    IND2CompletionQueue* cq = nullptr;
    IND2QueuePair* qp = nullptr;
    IND2MemoryRegion* region = nullptr;
    IND2Connector* connector = nullptr;
    check(adapter->CreateCompletionQueue(IID_IND2CompletionQueue, file, 2, 0, 0, (VOID**)&cq),
          "CreateCompletionQueue");
    check(adapter->CreateQueuePair(IID_IND2QueuePair, cq, cq, nullptr, 1, 1, 1, 1, 0, (VOID**)&qp),
          "CreateQueuePair");
    check(adapter->CreateMemoryRegion(IID_IND2MemoryRegion, file, (VOID**)&region),
          "CreateMemoryRegion");
    check(adapter->CreateConnector(IID_IND2Connector, file, (VOID**)&connector), "CreateConnector");

    OVERLAPPED request = {};
    request.hEvent = CreateEvent(nullptr, FALSE, FALSE, nullptr);
    char memory[2][16] = {"is anyone here?"};
    finish(region->Register(memory, sizeof memory, ND_MR_FLAG_ALLOW_LOCAL_WRITE, &request), region,
           &request, "Register");

    check(connector->Bind(from, sizeof local), "Bind");
    finish(connector->Connect(qp, to, sizeof server, 2, 8, "hello", 5, &request), connector,
           &request, "Connect");
    ULONG inbound = 0;
    ULONG outbound = 0;
    check(connector->GetReadLimits(&inbound, &outbound), "GetReadLimits");
    finish(connector->CompleteConnect(&request), connector, &request, "CompleteConnect");

    const ND2_SGE question = {memory[0], sizeof memory[0], region->GetLocalToken()};
    const ND2_SGE answer = {memory[1], sizeof memory[1], region->GetLocalToken()};
    check(qp->Receive(nullptr, &answer, 1), "Receive");
    check(qp->Send(nullptr, &question, 1, ND_OP_FLAG_SILENT_SUCCESS), "Send");
    ND2_RESULT result = {};
    while (cq->GetResults(&result, 1) == 0)
        finish(cq->Notify(ND_CQ_NOTIFY_ANY, &request), cq, &request, "Notify");
    check(result.Status, "A request");
    printf("read limits %lu in, %lu out; %s\n", inbound, outbound,
           memcmp(memory[0], memory[1], sizeof memory[0]) == 0 ? "the message came back"
                                                               : "another answer");

    finish(connector->Disconnect(&request), connector, &request, "Disconnect");
    connector->Release();
    region->Release();
    qp->Release();
    cq->Release();
    CloseHandle(request.hEvent);
    CloseHandle(file);
    adapter->Release();
    return NdCleanup() == ND_SUCCESS ? 0 : 1;
}
