// The types and interfaces of NetworkDirect version 1. A method with no comment does what its
// counterpart in version 2 does.
#pragma once

#include "../nddef.h"
#include "../ndstatus.h"
#include "../unknwn.h"
#include "../winsock2.h"

DECLARE_HANDLE(ND_MR_HANDLE);

/// An adapter's limits.
typedef struct _ND_ADAPTER_INFO1 {
    UINT32 VendorId;
    UINT32 DeviceId;
    SIZE_T MaxInboundSge;
    SIZE_T MaxInboundRequests;
    SIZE_T MaxInboundLength;
    SIZE_T MaxOutboundSge;
    SIZE_T MaxOutboundRequests;
    SIZE_T MaxOutboundLength;
    SIZE_T MaxInlineData;
    SIZE_T MaxInboundReadLimit;
    SIZE_T MaxOutboundReadLimit;
    SIZE_T MaxCqEntries;
    SIZE_T MaxRegistrationSize;
    SIZE_T MaxWindowSize;
    SIZE_T LargeRequestThreshold;
    SIZE_T MaxCallerData;
    SIZE_T MaxCalleeData;
} ND_ADAPTER_INFO1;
C_ASSERT(sizeof(ND_ADAPTER_INFO1) == 128);

#define ND_ADAPTER_INFO ND_ADAPTER_INFO1

/// One piece of a request's memory.
typedef struct _ND_SGE {
    VOID* pAddr;
    SIZE_T Length;
    ND_MR_HANDLE hMr;
} ND_SGE;
C_ASSERT(sizeof(ND_SGE) == 24);

/// A completion.
typedef struct _ND_RESULT {
    HRESULT Status;
    SIZE_T BytesTransferred;
} ND_RESULT;
C_ASSERT(sizeof(ND_RESULT) == 16);

/// A window as the peer names it. Every field is in network byte order.
typedef struct __attribute__((packed)) _ND_MW_DESCRIPTOR {
    UINT64 Base;
    UINT64 Length;
    UINT32 Token;
} ND_MW_DESCRIPTOR;
C_ASSERT(sizeof(ND_MW_DESCRIPTOR) == 20);

DEFINE_GUID(IID_INDOverlapped, 0xC859E15E, 0x75E2, 0x4FE3, 0x8D, 0x6D, 0x0D, 0xFF, 0x36, 0xF0, 0x24,
            0x42);

#define INTERFACE INDOverlapped
/// An object that has overlapped requests.
DECLARE_INTERFACE_(INDOverlapped, IUnknown) {
    NDCM_INHERIT(IUnknown)
    STDMETHOD(CancelOverlappedRequests)(THIS) PURE;
    STDMETHOD(GetOverlappedResult)(THIS_ OVERLAPPED* pOverlapped, SIZE_T* pNumberOfBytesTransferred,
                                   BOOL bWait) PURE;
};
#undef INTERFACE

#define NDCM_TABLE_OF_INDOverlapped                                                                \
    NDCM_TABLE_OF_IUnknown                                                                         \
    HRESULT (*CancelOverlappedRequests)(THIS);                                                     \
    HRESULT (*GetOverlappedResult)(THIS_ OVERLAPPED*, SIZE_T*, BOOL);

DEFINE_GUID(IID_INDCompletionQueue, 0x1245A633, 0x2A32, 0x473A, 0x83, 0x0C, 0xE0, 0x5D, 0x1F, 0x86,
            0x9D, 0x02);

#define INTERFACE INDCompletionQueue
/// Where the results of an endpoint's requests gather.
DECLARE_INTERFACE_(INDCompletionQueue, INDOverlapped) {
    NDCM_INHERIT(INDOverlapped)
    STDMETHOD(Resize)(THIS_ SIZE_T nEntries) PURE;
    STDMETHOD(Notify)(THIS_ DWORD Type, OVERLAPPED* pOverlapped) PURE;
    /// Fills in the ND_RESULTs that finished requests were posted with, and gives their addresses.
    STDMETHOD_(SIZE_T, GetResults)(THIS_ ND_RESULT* pResults[], SIZE_T nResults) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_INDMemoryWindow, 0x070FE1F5, 0x0AB5, 0x4361, 0x88, 0xDB, 0x97, 0x4B, 0xA7, 0x04,
            0xD4, 0xB9);

#define INTERFACE INDMemoryWindow
/// A peer's access to part of a registered buffer.
DECLARE_INTERFACE_(INDMemoryWindow, IUnknown) {
    NDCM_INHERIT(IUnknown)
};
#undef INTERFACE

DEFINE_GUID(IID_INDEndpoint, 0xDBD00EAB, 0xB679, 0x44A9, 0xBD, 0x65, 0xE8, 0x2F, 0x3D, 0xE1, 0x2D,
            0x1A);

#define INTERFACE INDEndpoint
/// The data path of one connection. Each `pResult` must live until its request completes.
DECLARE_INTERFACE_(INDEndpoint, IUnknown) {
    NDCM_INHERIT(IUnknown)
    STDMETHOD(Flush)(THIS) PURE;
    /// These two are hints.
    STDMETHOD_(void, StartRequestBatch)(THIS) PURE;
    STDMETHOD_(void, SubmitRequestBatch)(THIS) PURE;
    /// An entry with a null hMr is inline data.
    STDMETHOD(Send)(THIS_ ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge, DWORD Flags) PURE;
    /// A Send that also closes a window of the peer.
    STDMETHOD(SendAndInvalidate)(THIS_ ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge,
                                 const ND_MW_DESCRIPTOR* pRemoteMwDescriptor, DWORD Flags) PURE;
    STDMETHOD(Receive)(THIS_ ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge) PURE;
    /// The descriptor, for the peer, is filled before the return.
    STDMETHOD(Bind)(THIS_ ND_RESULT* pResult, ND_MR_HANDLE hMr, INDMemoryWindow* pMw,
                    const void* pBuffer, SIZE_T BufferSize, DWORD Flags,
                    ND_MW_DESCRIPTOR* pMwDescriptor) PURE;
    STDMETHOD(Invalidate)(THIS_ ND_RESULT* pResult, INDMemoryWindow* pMw, DWORD Flags) PURE;
    /// In Read and Write, `Offset` is in host order and counts from the window's start.
    STDMETHOD(Read)(THIS_ ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge,
                    const ND_MW_DESCRIPTOR* pRemoteMwDescriptor, ULONGLONG Offset,
                    DWORD Flags) PURE;
    STDMETHOD(Write)(THIS_ ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge,
                     const ND_MW_DESCRIPTOR* pRemoteMwDescriptor, ULONGLONG Offset,
                     DWORD Flags) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_INDConnector, 0x1BCAF2D1, 0xE274, 0x4AEB, 0xAC, 0x57, 0xCD, 0x5D, 0x43, 0x76, 0xE0,
            0xB7);

#define INTERFACE INDConnector
/// One side of a connection.
DECLARE_INTERFACE_(INDConnector, INDOverlapped) {
    NDCM_INHERIT(INDOverlapped)
    /// Makes the endpoint, and fixes the read limits to offer or accept. It takes 160 inline bytes.
    STDMETHOD(CreateEndpoint)(THIS_ INDCompletionQueue* pInboundCq, INDCompletionQueue* pOutboundCq,
                              SIZE_T nInboundEntries, SIZE_T nOutboundEntries, SIZE_T nInboundSge,
                              SIZE_T nOutboundSge, SIZE_T InboundReadLimit,
                              SIZE_T OutboundReadLimit, SIZE_T* pMaxInlineData,
                              INDEndpoint** ppEndpoint) PURE;
    /// `LocalPort` is in network byte order; 0 picks one.
    STDMETHOD(Connect)(THIS_ INDEndpoint* pEndpoint, const struct sockaddr* pAddress,
                       SIZE_T AddressLength, INT Protocol, USHORT LocalPort,
                       const void* pPrivateData, SIZE_T PrivateDataLength,
                       OVERLAPPED* pOverlapped) PURE;
    STDMETHOD(CompleteConnect)(THIS_ OVERLAPPED* pOverlapped) PURE;
    STDMETHOD(Accept)(THIS_ INDEndpoint* pEndpoint, const void* pPrivateData,
                      SIZE_T PrivateDataLength, OVERLAPPED* pOverlapped) PURE;
    STDMETHOD(Reject)(THIS_ const void* pPrivateData, SIZE_T PrivateDataLength) PURE;
    /// Gives the read limits and the peer's private data. A null length skips the data.
    STDMETHOD(GetConnectionData)(THIS_ SIZE_T* pInboundReadLimit, SIZE_T* pOutboundReadLimit,
                                 void* pPrivateData, SIZE_T* pPrivateDataLength) PURE;
    STDMETHOD(GetLocalAddress)(THIS_ struct sockaddr* pAddress, SIZE_T* pAddressLength) PURE;
    STDMETHOD(GetPeerAddress)(THIS_ struct sockaddr* pAddress, SIZE_T* pAddressLength) PURE;
    STDMETHOD(NotifyDisconnect)(THIS_ OVERLAPPED* pOverlapped) PURE;
    STDMETHOD(Disconnect)(THIS_ OVERLAPPED* pOverlapped) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_INDListen, 0xBB902588, 0xBA3F, 0x4441, 0x9F, 0xE1, 0x3B, 0x67, 0x95, 0xE4, 0xE6,
            0x68);

#define INTERFACE INDListen
/// Receives connection requests.
DECLARE_INTERFACE_(INDListen, INDOverlapped) {
    NDCM_INHERIT(INDOverlapped)
    STDMETHOD(GetConnectionRequest)(THIS_ INDConnector* pConnector,
                                    OVERLAPPED* pOverlapped) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_INDAdapter, 0xA023C5A0, 0x5B73, 0x43BC, 0x8D, 0x20, 0x33, 0xAA, 0x07, 0xE9, 0x51,
            0x0F);

#define INTERFACE INDAdapter
/// One local address of an adapter, and the maker of all other objects.
DECLARE_INTERFACE_(INDAdapter, INDOverlapped) {
    NDCM_INHERIT(INDOverlapped)
    /// The one overlapped file of the adapter and its objects. The adapter closes it.
    STDMETHOD_(HANDLE, GetFileHandle)(THIS) PURE;
    /// The version must be 1.
    STDMETHOD(Query)(THIS_ DWORD VersionRequested, ND_ADAPTER_INFO* pInfo,
                     SIZE_T* pBufferSize) PURE;
    /// A vendor's own request.
    STDMETHOD(Control)(THIS_ DWORD IoControlCode, const void* pInBuffer, SIZE_T InBufferSize,
                       void* pOutBuffer, SIZE_T OutBufferSize, SIZE_T* pBytesReturned,
                       OVERLAPPED* pOverlapped) PURE;
    STDMETHOD(CreateCompletionQueue)(THIS_ SIZE_T nEntries, INDCompletionQueue** ppCq) PURE;
    /// Registers for local use; peers need a window. The handle is stored before the return.
    STDMETHOD(RegisterMemory)(THIS_ const void* pBuffer, SIZE_T BufferSize, OVERLAPPED* pOverlapped,
                              ND_MR_HANDLE* phMr) PURE;
    /// Ends the handle.
    STDMETHOD(DeregisterMemory)(THIS_ ND_MR_HANDLE hMr, OVERLAPPED* pOverlapped) PURE;
    /// `pInvalidateResult` is kept, to report that the peer invalidated the window.
    STDMETHOD(CreateMemoryWindow)(THIS_ ND_RESULT* pInvalidateResult,
                                  INDMemoryWindow** ppMw) PURE;
    STDMETHOD(CreateConnector)(THIS_ INDConnector** ppConnector) PURE;
    /// Both ports are in network byte order; 0 picks one.
    STDMETHOD(Listen)(THIS_ SIZE_T Backlog, INT Protocol, USHORT Port, USHORT* pAssignedPort,
                      INDListen** ppListen) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_INDProvider, 0x0C5DD316, 0x5FDF, 0x47E6, 0xB2, 0xD0, 0x2A, 0x6E, 0xDA, 0x8D, 0x39,
            0xDD);

#define INTERFACE INDProvider
/// The way from local addresses to adapters.
DECLARE_INTERFACE_(INDProvider, IUnknown) {
    NDCM_INHERIT(IUnknown)
    STDMETHOD(QueryAddressList)(THIS_ SOCKET_ADDRESS_LIST* pAddressList,
                                SIZE_T* pBufferSize) PURE;
    /// The adapter is tied to this one address.
    STDMETHOD(OpenAdapter)(THIS_ const struct sockaddr* pAddress, SIZE_T AddressLength,
                           INDAdapter** ppAdapter) PURE;
};
#undef INTERFACE
