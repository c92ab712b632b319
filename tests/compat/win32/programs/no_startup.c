/* Portable code has its NdStartup under _WIN32, and so never calls it here. */
#include <ndsupport.h>

int main(void)
{
    const struct sockaddr_in local = {.sin_family = AF_INET,
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    IND2Adapter* adapter = NULL;
    const HRESULT status = NdOpenAdapter(&IID_IND2Adapter, (const struct sockaddr*)&local,
                                         sizeof local, (VOID**)&adapter);
    printf("%08lx\n", status);
    return status == ND_SUCCESS ? (int)adapter->lpVtbl->Release(adapter) : 1;
}
