// The functions that find and open NetworkDirect adapters.
#ifndef _NETDIRECT_H_
#define _NETDIRECT_H_

#include "ndspi.h"

#define ND_HELPER_API __stdcall

#define ND_QUERY_EXCLUDE_EMULATOR_ADDRESSES 0x1
#define ND_QUERY_EXCLUDE_NDv1_ADDRESSES 0x2
#define ND_QUERY_EXCLUDE_NDv2_ADDRESSES 0x4

NDCM_BEGIN_C

/// Counted: each NdStartup is undone by one NdCleanup. After the last of those the others give
/// ND_DEVICE_NOT_READY. If one of them comes before any NdStartup, it counts as one.
HRESULT NdStartup(void);
HRESULT NdCleanup(void);
/// On Windows, unloads the providers that are idle.
VOID NdFlushProviders(void);

/// Lists the local addresses, less those that the ND_QUERY_* flags exclude. A null or short buffer
/// gives ND_BUFFER_OVERFLOW and the size.
HRESULT NdQueryAddressList(DWORD flags, SOCKET_ADDRESS_LIST* pAddressList, SIZE_T* pcbAddressList);
/// Gives the local address that leads to a remote one, with port 0.
HRESULT NdResolveAddress(const struct sockaddr* pRemoteAddress, SIZE_T cbRemoteAddress,
                         struct sockaddr* pLocalAddress, SIZE_T* pcbLocalAddress);
/// Succeeds if an adapter serves this local address, else gives ND_INVALID_ADDRESS.
HRESULT NdCheckAddress(const struct sockaddr* pAddress, SIZE_T cbAddress);

/// Opens the adapter of a local address: as version 1 for IID_INDAdapter, else as version 2.
HRESULT NdOpenAdapter(REFIID iid, const struct sockaddr* pAddress, SIZE_T cbAddress,
                      VOID** ppIAdapter);
HRESULT NdOpenV1Adapter(const struct sockaddr* pAddress, SIZE_T cbAddress, INDAdapter** ppIAdapter);

NDCM_END_C

#endif
