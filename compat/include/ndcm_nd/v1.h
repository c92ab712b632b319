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
static_assert(sizeof(ND_ADAPTER_INFO1) == 128);

#define ND_ADAPTER_INFO ND_ADAPTER_INFO1

/// One piece of a request's memory.
typedef struct _ND_SGE {
    VOID* pAddr;
    SIZE_T Length;
    ND_MR_HANDLE hMr;
} ND_SGE;
static_assert(sizeof(ND_SGE) == 24);

/// A completion.
typedef struct _ND_RESULT {
    HRESULT Status;
    SIZE_T BytesTransferred;
} ND_RESULT;
static_assert(sizeof(ND_RESULT) == 16);

/// A window as the peer names it. Every field is in network byte order.
typedef struct __attribute__((packed)) _ND_MW_DESCRIPTOR {
    UINT64 Base;
    UINT64 Length;
    UINT32 Token;
} ND_MW_DESCRIPTOR;
static_assert(sizeof(ND_MW_DESCRIPTOR) == 20);

DEFINE_GUID(IID_INDOverlapped, 0xC859E15E, 0x75E2, 0x4FE3, 0x8D, 0x6D, 0x0D, 0xFF, 0x36, 0xF0, 0x24,
            0x42);

/// An object that has overlapped requests.
struct INDOverlapped : IUnknown {
    virtual HRESULT CancelOverlappedRequests() = 0;
    virtual HRESULT GetOverlappedResult(OVERLAPPED* pOverlapped, SIZE_T* pNumberOfBytesTransferred,
                                        BOOL bWait) = 0;
};

DEFINE_GUID(IID_INDCompletionQueue, 0x1245A633, 0x2A32, 0x473A, 0x83, 0x0C, 0xE0, 0x5D, 0x1F, 0x86,
            0x9D, 0x02);

/// Where the results of an endpoint's requests gather.
struct INDCompletionQueue : INDOverlapped {
    virtual HRESULT Resize(SIZE_T nEntries) = 0;
    virtual HRESULT Notify(DWORD Type, OVERLAPPED* pOverlapped) = 0;
    /// Fills in the ND_RESULTs that finished requests were posted with, and gives their addresses.
    virtual SIZE_T GetResults(ND_RESULT* pResults[], SIZE_T nResults) = 0;
};

DEFINE_GUID(IID_INDMemoryWindow, 0x070FE1F5, 0x0AB5, 0x4361, 0x88, 0xDB, 0x97, 0x4B, 0xA7, 0x04,
            0xD4, 0xB9);

/// A peer's access to part of a registered buffer.
struct INDMemoryWindow : IUnknown {};

DEFINE_GUID(IID_INDEndpoint, 0xDBD00EAB, 0xB679, 0x44A9, 0xBD, 0x65, 0xE8, 0x2F, 0x3D, 0xE1, 0x2D,
            0x1A);

/// The data path of one connection. Each `pResult` must live until its request completes.
struct INDEndpoint : IUnknown {
    virtual HRESULT Flush() = 0;
    /// These two are hints.
    virtual void StartRequestBatch() = 0;
    virtual void SubmitRequestBatch() = 0;
    /// An entry with a null hMr is inline data.
    virtual HRESULT Send(ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge, DWORD Flags) = 0;
    /// A Send that also closes a window of the peer.
    virtual HRESULT SendAndInvalidate(ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge,
                                      const ND_MW_DESCRIPTOR* pRemoteMwDescriptor, DWORD Flags) = 0;
    virtual HRESULT Receive(ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge) = 0;
    /// The descriptor, for the peer, is filled before the return.
    virtual HRESULT Bind(ND_RESULT* pResult, ND_MR_HANDLE hMr, INDMemoryWindow* pMw,
                         const void* pBuffer, SIZE_T BufferSize, DWORD Flags,
                         ND_MW_DESCRIPTOR* pMwDescriptor) = 0;
    virtual HRESULT Invalidate(ND_RESULT* pResult, INDMemoryWindow* pMw, DWORD Flags) = 0;
    /// In Read and Write, `Offset` is in host order and counts from the window's start.
    virtual HRESULT Read(ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge,
                         const ND_MW_DESCRIPTOR* pRemoteMwDescriptor, ULONGLONG Offset,
                         DWORD Flags) = 0;
    virtual HRESULT Write(ND_RESULT* pResult, const ND_SGE* pSgl, SIZE_T nSge,
                          const ND_MW_DESCRIPTOR* pRemoteMwDescriptor, ULONGLONG Offset,
                          DWORD Flags) = 0;
};

DEFINE_GUID(IID_INDConnector, 0x1BCAF2D1, 0xE274, 0x4AEB, 0xAC, 0x57, 0xCD, 0x5D, 0x43, 0x76, 0xE0,
            0xB7);

/// One side of a connection.
struct INDConnector : INDOverlapped {
    /// Makes the endpoint, and fixes the read limits to offer or accept.
    virtual HRESULT CreateEndpoint(INDCompletionQueue* pInboundCq, INDCompletionQueue* pOutboundCq,
                                   SIZE_T nInboundEntries, SIZE_T nOutboundEntries,
                                   SIZE_T nInboundSge, SIZE_T nOutboundSge, SIZE_T InboundReadLimit,
                                   SIZE_T OutboundReadLimit, SIZE_T* pMaxInlineData,
                                   INDEndpoint** ppEndpoint) = 0;
    /// `LocalPort` is in network byte order; 0 picks one.
    virtual HRESULT Connect(INDEndpoint* pEndpoint, const struct sockaddr* pAddress,
                            SIZE_T AddressLength, INT Protocol, USHORT LocalPort,
                            const void* pPrivateData, SIZE_T PrivateDataLength,
                            OVERLAPPED* pOverlapped) = 0;
    virtual HRESULT CompleteConnect(OVERLAPPED* pOverlapped) = 0;
    virtual HRESULT Accept(INDEndpoint* pEndpoint, const void* pPrivateData,
                           SIZE_T PrivateDataLength, OVERLAPPED* pOverlapped) = 0;
    virtual HRESULT Reject(const void* pPrivateData, SIZE_T PrivateDataLength) = 0;
    /// Gives the read limits and the peer's private data. A null length skips the data.
    virtual HRESULT GetConnectionData(SIZE_T* pInboundReadLimit, SIZE_T* pOutboundReadLimit,
                                      void* pPrivateData, SIZE_T* pPrivateDataLength) = 0;
    virtual HRESULT GetLocalAddress(struct sockaddr* pAddress, SIZE_T* pAddressLength) = 0;
    virtual HRESULT GetPeerAddress(struct sockaddr* pAddress, SIZE_T* pAddressLength) = 0;
    virtual HRESULT NotifyDisconnect(OVERLAPPED* pOverlapped) = 0;
    virtual HRESULT Disconnect(OVERLAPPED* pOverlapped) = 0;
};

DEFINE_GUID(IID_INDListen, 0xBB902588, 0xBA3F, 0x4441, 0x9F, 0xE1, 0x3B, 0x67, 0x95, 0xE4, 0xE6,
            0x68);

/// Receives connection requests.
struct INDListen : INDOverlapped {
    virtual HRESULT GetConnectionRequest(INDConnector* pConnector, OVERLAPPED* pOverlapped) = 0;
};

DEFINE_GUID(IID_INDAdapter, 0xA023C5A0, 0x5B73, 0x43BC, 0x8D, 0x20, 0x33, 0xAA, 0x07, 0xE9, 0x51,
            0x0F);

/// One local address of an adapter, and the maker of all other objects.
struct INDAdapter : INDOverlapped {
    /// The one overlapped file of the adapter and its objects. The adapter closes it.
    virtual HANDLE GetFileHandle() = 0;
    /// The version must be 1.
    virtual HRESULT Query(DWORD VersionRequested, ND_ADAPTER_INFO* pInfo, SIZE_T* pBufferSize) = 0;
    /// A vendor's own request.
    virtual HRESULT Control(DWORD IoControlCode, const void* pInBuffer, SIZE_T InBufferSize,
                            void* pOutBuffer, SIZE_T OutBufferSize, SIZE_T* pBytesReturned,
                            OVERLAPPED* pOverlapped) = 0;
    virtual HRESULT CreateCompletionQueue(SIZE_T nEntries, INDCompletionQueue** ppCq) = 0;
    /// Registers for local use; peers need a window. The handle is stored before the return.
    virtual HRESULT RegisterMemory(const void* pBuffer, SIZE_T BufferSize, OVERLAPPED* pOverlapped,
                                   ND_MR_HANDLE* phMr) = 0;
    /// Ends the handle.
    virtual HRESULT DeregisterMemory(ND_MR_HANDLE hMr, OVERLAPPED* pOverlapped) = 0;
    /// `pInvalidateResult` is kept, to report that the peer invalidated the window.
    virtual HRESULT CreateMemoryWindow(ND_RESULT* pInvalidateResult, INDMemoryWindow** ppMw) = 0;
    virtual HRESULT CreateConnector(INDConnector** ppConnector) = 0;
    /// Both ports are in network byte order; 0 picks one.
    virtual HRESULT Listen(SIZE_T Backlog, INT Protocol, USHORT Port, USHORT* pAssignedPort,
                           INDListen** ppListen) = 0;
};

DEFINE_GUID(IID_INDProvider, 0x0C5DD316, 0x5FDF, 0x47E6, 0xB2, 0xD0, 0x2A, 0x6E, 0xDA, 0x8D, 0x39,
            0xDD);

/// The way from local addresses to adapters.
struct INDProvider : IUnknown {
    virtual HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* pAddressList, SIZE_T* pBufferSize) = 0;
    /// The adapter is tied to this one address.
    virtual HRESULT OpenAdapter(const struct sockaddr* pAddress, SIZE_T AddressLength,
                                INDAdapter** ppAdapter) = 0;
};
