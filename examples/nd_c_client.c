/* A NetworkDirect client in C that finds its provider by itself, as libraries on Windows do. It
 * sends a message and prints the answer. Run it against example_echo_server. */
#define COBJMACROS
#include <ndspi.h>
#include <ws2spi.h>

#include <stdio.h>
#include <stdlib.h>

static void check(HRESULT status, const char* call)
{
    if (status == ND_SUCCESS) return;
    char text[128] = "\n";
    FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM, NULL, (DWORD)status, 0, text, sizeof text, NULL);
    printf("%s failed with %08x. %s", call, status, text);
    exit(1);
}

static void check_that(BOOL succeeded, const char* call)
{
    if (succeeded) return;
    printf("%s failed\n", call);
    exit(1);
}

static void finish(HRESULT status, void* object, OVERLAPPED* request, const char* call)
{
    if (status == ND_PENDING)
        status = IND2Overlapped_GetOverlappedResult((IND2Overlapped*)object, request, TRUE);
    check(status, call);
}

/* Loads the first provider of version 2 in Winsock's catalog. */
static IND2Provider* find_provider(void)
{
    WSAPROTOCOL_INFOW catalog[16];
    DWORD size = sizeof catalog;
    INT error = 0;
    const int count = WSCEnumProtocols(NULL, catalog, &size, &error);
    int i = 0;
    while (i < count && !((catalog[i].dwProviderFlags & PFL_NETWORKDIRECT_PROVIDER) &&
                          catalog[i].iVersion == ND_VERSION_2))
        ++i;
    check_that(i < count, "WSCEnumProtocols");

    WCHAR path[MAX_PATH];
    INT length = MAX_PATH;
    check_that(WSCGetProviderPath(&catalog[i].ProviderId, path, &length, &error) == 0,
               "WSCGetProviderPath");
    HMODULE library = LoadLibraryW(path);
    check_that(library != NULL, "LoadLibrary");
    LPFNGETCLASSOBJECT get = (LPFNGETCLASSOBJECT)GetProcAddress(library, "DllGetClassObject");
    check_that(get != NULL, "GetProcAddress");

    IND2Provider* provider = NULL;
    check(get(&catalog[i].ProviderId, &IID_IND2Provider, (VOID**)&provider), "DllGetClassObject");
    return provider;
}

static struct sockaddr_in source_for(struct sockaddr_in server)
{
    struct sockaddr_in local;
    DWORD size = 0;
    SOCKET routes = WSASocket(AF_INET, SOCK_STREAM, 0, NULL, 0, 0);
    check_that(WSAIoctl(routes, SIO_ROUTING_INTERFACE_QUERY, &server, sizeof server, &local,
                        sizeof local, &size, NULL, NULL) == 0,
               "WSAIoctl");
    closesocket(routes);
    return local;
}

int main(int argc, char* argv[])
{
    struct sockaddr_in server;
    struct sockaddr* const to = (struct sockaddr*)&server;
    INT size = sizeof server;
    if (argc != 2 || WSAStringToAddressA(argv[1], AF_INET, NULL, to, &size) != 0) {
        printf("usage: nd_c_client ADDRESS:PORT\n");
        return 2;
    }
    const struct sockaddr_in local = source_for(server);
    const struct sockaddr* const from = (const struct sockaddr*)&local;

    IND2Provider* const provider = find_provider();
    UINT64 id = 0;
    IND2Adapter* adapter = NULL;
    HANDLE file = NULL;
    check(IND2Provider_ResolveAddress(provider, from, sizeof local, &id), "ResolveAddress");
    check(IND2Provider_OpenAdapter(provider, &IID_IND2Adapter, id, (VOID**)&adapter),
          "OpenAdapter");
    check(IND2Adapter_CreateOverlappedFile(adapter, &file), "CreateOverlappedFile");

    IND2CompletionQueue* cq = NULL;
    IND2QueuePair* qp = NULL;
    IND2MemoryRegion* region = NULL;
    IND2Connector* connector = NULL;
    check(IND2Adapter_CreateCompletionQueue(adapter, &IID_IND2CompletionQueue, file, 2, 0, 0,
                                            (VOID**)&cq),
          "CreateCompletionQueue");
    check(IND2Adapter_CreateQueuePair(adapter, &IID_IND2QueuePair, (IUnknown*)cq, (IUnknown*)cq,
                                      NULL, 1, 1, 1, 1, 0, (VOID**)&qp),
          "CreateQueuePair");
    check(IND2Adapter_CreateMemoryRegion(adapter, &IID_IND2MemoryRegion, file, (VOID**)&region),
          "CreateMemoryRegion");
    check(IND2Adapter_CreateConnector(adapter, &IID_IND2Connector, file, (VOID**)&connector),
          "CreateConnector");

    OVERLAPPED request = {0};
    char memory[2][16] = {"is anyone here?"};
    finish(IND2MemoryRegion_Register(region, memory, sizeof memory, ND_MR_FLAG_ALLOW_LOCAL_WRITE,
                                     &request),
           region, &request, "Register");
    check(IND2Connector_Bind(connector, from, sizeof local), "Bind");
    finish(IND2Connector_Connect(connector, (IUnknown*)qp, to, sizeof server, 2, 8, "hello", 5,
                                 &request),
           connector, &request, "Connect");
    finish(IND2Connector_CompleteConnect(connector, &request), connector, &request,
           "CompleteConnect");

    const UINT32 token = IND2MemoryRegion_GetLocalToken(region);
    const ND2_SGE question = {memory[0], sizeof memory[0], token};
    const ND2_SGE answer = {memory[1], sizeof memory[1], token};
    check(IND2QueuePair_Receive(qp, NULL, &answer, 1), "Receive");
    check(IND2QueuePair_Send(qp, NULL, &question, 1, ND_OP_FLAG_SILENT_SUCCESS), "Send");
    ND2_RESULT result;
    while (IND2CompletionQueue_GetResults(cq, &result, 1) == 0)
        finish(IND2CompletionQueue_Notify(cq, ND_CQ_NOTIFY_ANY, &request), cq, &request, "Notify");
    check(result.Status, "A request");
    puts(memcmp(memory[0], memory[1], sizeof memory[0]) == 0 ? "the message came back"
                                                             : "another answer");

    finish(IND2Connector_Disconnect(connector, &request), connector, &request, "Disconnect");
    IND2Connector_Release(connector);
    IND2MemoryRegion_Release(region);
    IND2QueuePair_Release(qp);
    IND2CompletionQueue_Release(cq);
    CloseHandle(file);
    IND2Adapter_Release(adapter);
    IND2Provider_Release(provider);
    return 0;
}
