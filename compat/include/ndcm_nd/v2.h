// The interfaces of NetworkDirect version 2.
//
// A method that takes an OVERLAPPED returns ND_PENDING and reports once, by the event or the
// completion port, or returns an error and reports nothing.
// A `pcb` argument goes in as a capacity and comes out as the bytes used. If it is too small, the
// result is ND_BUFFER_OVERFLOW and it becomes the size needed.
#pragma once

#include "../nddef.h"
#include "../ndstatus.h"
#include "../unknwn.h"
#include "../winsock2.h"

DEFINE_GUID(IID_IND2Provider, 0x49EAE6C1, 0x76C4, 0x46D0, 0x80, 0x03, 0x5C, 0x2E, 0xAA, 0x2C, 0x9A,
            0x8E);

#define INTERFACE IND2Provider
/// The way from local addresses to adapters.
DECLARE_INTERFACE_(IND2Provider, IUnknown) {
    NDCM_INHERIT(IUnknown)
    /// Lists every local address served. The entries point into the same buffer.
    STDMETHOD(QueryAddressList)(THIS_ SOCKET_ADDRESS_LIST* pAddressList,
                                ULONG* pcbAddressList) PURE;
    /// Finds the adapter that owns a local address; the port is ignored.
    STDMETHOD(ResolveAddress)(THIS_ const struct sockaddr* pAddress, ULONG cbAddress,
                              UINT64* pAdapterId) PURE;
    /// The adapter holds a reference to the provider.
    STDMETHOD(OpenAdapter)(THIS_ REFIID iid, UINT64 adapterId, VOID** ppAdapter) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_IND2Adapter, 0xD89C798C, 0x4823, 0x4D69, 0x84, 0x6C, 0xDF, 0xDC, 0xCF, 0xF9, 0xE5,
            0xF3);

#define INTERFACE IND2Adapter
/// One adapter, and the maker of all other objects. Each `iid` names the interface wanted.
DECLARE_INTERFACE_(IND2Adapter, IUnknown) {
    NDCM_INHERIT(IUnknown)
    /// Opens a file on which objects report their requests. The caller closes it.
    STDMETHOD(CreateOverlappedFile)(THIS_ HANDLE* phOverlappedFile) PURE;
    /// Gives the limits. The caller sets InfoVersion first.
    STDMETHOD(Query)(THIS_ ND2_ADAPTER_INFO* pInfo, ULONG* pcbInfo) PURE;
    /// Lists this adapter's addresses.
    STDMETHOD(QueryAddressList)(THIS_ SOCKET_ADDRESS_LIST* pAddressList,
                                ULONG* pcbAddressList) PURE;
    /// The depth is at least 1. The affinity is a hint.
    STDMETHOD(CreateCompletionQueue)(THIS_ REFIID iid, HANDLE hOverlappedFile, ULONG queueDepth,
                                     USHORT group, KAFFINITY affinity,
                                     VOID** ppCompletionQueue) PURE;
    /// Makes a region with nothing registered.
    STDMETHOD(CreateMemoryRegion)(THIS_ REFIID iid, HANDLE hOverlappedFile,
                                  VOID** ppMemoryRegion) PURE;
    /// Makes a window that is not bound.
    STDMETHOD(CreateMemoryWindow)(THIS_ REFIID iid, VOID** ppMemoryWindow) PURE;
    /// A threshold of 0 asks for no notification.
    STDMETHOD(CreateSharedReceiveQueue)(THIS_ REFIID iid, HANDLE hOverlappedFile, ULONG queueDepth,
                                        ULONG maxRequestSge, ULONG notifyThreshold, USHORT group,
                                        KAFFINITY affinity, VOID** ppSharedReceiveQueue) PURE;
    /// Receives complete on the first queue and all else on the second; they may be one.
    STDMETHOD(CreateQueuePair)(THIS_ REFIID iid, IUnknown* pReceiveCompletionQueue,
                               IUnknown* pInitiatorCompletionQueue, VOID* context,
                               ULONG receiveQueueDepth, ULONG initiatorQueueDepth,
                               ULONG maxReceiveRequestSge, ULONG maxInitiatorRequestSge,
                               ULONG inlineDataSize, VOID** ppQueuePair) PURE;
    /// The same, drawing its Receives from a shared queue.
    STDMETHOD(CreateQueuePairWithSrq)(THIS_ REFIID iid, IUnknown* pReceiveCompletionQueue,
                                      IUnknown* pInitiatorCompletionQueue,
                                      IUnknown* pSharedReceiveQueue, VOID* context,
                                      ULONG initiatorQueueDepth, ULONG maxInitiatorRequestSge,
                                      ULONG inlineDataSize, VOID** ppQueuePair) PURE;
    /// Makes a connector, for either side of one connection.
    STDMETHOD(CreateConnector)(THIS_ REFIID iid, HANDLE hOverlappedFile,
                               VOID** ppConnector) PURE;
    /// Makes a listener that is not bound.
    STDMETHOD(CreateListener)(THIS_ REFIID iid, HANDLE hOverlappedFile, VOID** ppListener) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_IND2Overlapped, 0xABF72719, 0xB016, 0x4A40, 0xA6, 0xF7, 0x62, 0x27, 0x91, 0xA7,
            0x04, 0x4C);

#define INTERFACE IND2Overlapped
/// An object that has overlapped requests.
DECLARE_INTERFACE_(IND2Overlapped, IUnknown) {
    NDCM_INHERIT(IUnknown)
    /// Ends this object's pending requests with ND_CANCELED.
    STDMETHOD(CancelOverlappedRequests)(THIS) PURE;
    /// Returns a request's status: ND_PENDING if it is not done and `wait` is false.
    STDMETHOD(GetOverlappedResult)(THIS_ OVERLAPPED* pOverlapped, BOOL wait) PURE;
};
#undef INTERFACE

#define NDCM_TABLE_OF_IND2Overlapped                                                               \
    NDCM_TABLE_OF_IUnknown                                                                         \
    HRESULT (*CancelOverlappedRequests)(THIS);                                                     \
    HRESULT (*GetOverlappedResult)(THIS_ OVERLAPPED*, BOOL);

DEFINE_GUID(IID_IND2CompletionQueue, 0x20CC445E, 0x64A0, 0x4CBB, 0xAA, 0x75, 0xF6, 0xA7, 0x25, 0x1F,
            0xDA, 0x9E);

#define INTERFACE IND2CompletionQueue
/// Where the results of a queue pair's requests gather.
DECLARE_INTERFACE_(IND2CompletionQueue, IND2Overlapped) {
    NDCM_INHERIT(IND2Overlapped)
    /// Gives the processors that handle notifications.
    STDMETHOD(GetNotifyAffinity)(THIS_ USHORT* pGroup, KAFFINITY* pAffinity) PURE;
    /// Changes the depth without losing an entry.
    STDMETHOD(Resize)(THIS_ ULONG queueDepth) PURE;
    /// Completes at the next event of an ND_CQ_NOTIFY_* type. Only this reports an overrun, after
    /// which GetResults gives the entries that fitted, and then none.
    STDMETHOD(Notify)(THIS_ ULONG type, OVERLAPPED* pOverlapped) PURE;
    /// Takes up to `nResults` entries and returns their count. Fewer means that it is empty.
    STDMETHOD_(ULONG, GetResults)(THIS_ ND2_RESULT results[], ULONG nResults) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_IND2SharedReceiveQueue, 0xAABD67DC, 0x459A, 0x4DB1, 0x82, 0x6B, 0x56, 0xCF, 0xCC,
            0x27, 0x88, 0x83);

#define INTERFACE IND2SharedReceiveQueue
/// Receives for several queue pairs.
DECLARE_INTERFACE_(IND2SharedReceiveQueue, IND2Overlapped) {
    NDCM_INHERIT(IND2Overlapped)
    /// Gives the processors that handle notifications.
    STDMETHOD(GetNotifyAffinity)(THIS_ USHORT* pGroup, KAFFINITY* pAffinity) PURE;
    /// 0 keeps a setting.
    STDMETHOD(Modify)(THIS_ ULONG queueDepth, ULONG notifyThreshold) PURE;
    /// Completes when fewer Receives than the threshold are posted, or the queue fails.
    STDMETHOD(Notify)(THIS_ OVERLAPPED* pOverlapped) PURE;
    /// Posts a buffer for any of the queue pairs.
    STDMETHOD(Receive)(THIS_ VOID* requestContext, const ND2_SGE sge[], ULONG nSge) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_IND2MemoryRegion, 0x55DFEA2F, 0xBC56, 0x4982, 0x8A, 0x45, 0x03, 0x01, 0xBE, 0x46,
            0xC4, 0x13);

#define INTERFACE IND2MemoryRegion
/// One registered buffer.
DECLARE_INTERFACE_(IND2MemoryRegion, IND2Overlapped) {
    NDCM_INHERIT(IND2Overlapped)
    /// Registers a buffer with ND_MR_FLAG_* rights, for every queue pair of the adapter.
    STDMETHOD(Register)(THIS_ const VOID* pBuffer, SIZE_T cbBuffer, ULONG flags,
                        OVERLAPPED* pOverlapped) PURE;
    /// Gives ND_DEVICE_BUSY while a window is bound to the region.
    STDMETHOD(Deregister)(THIS_ OVERLAPPED* pOverlapped) PURE;
    /// For ND2_SGE.
    STDMETHOD_(UINT32, GetLocalToken)(THIS) PURE;
    /// For the peer's Read and Write, to which it is passed unchanged.
    STDMETHOD_(UINT32, GetRemoteToken)(THIS) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_IND2MemoryWindow, 0x070FE1F5, 0x0AB5, 0x4361, 0x88, 0xDB, 0x97, 0x4B, 0xA7, 0x04,
            0xD4, 0xB9);

#define INTERFACE IND2MemoryWindow
/// A peer's access to part of a region.
DECLARE_INTERFACE_(IND2MemoryWindow, IUnknown) {
    NDCM_INHERIT(IUnknown)
    /// Valid as soon as Bind returns.
    STDMETHOD_(UINT32, GetRemoteToken)(THIS) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_IND2QueuePair, 0xEEF2F332, 0xB75D, 0x4063, 0xBC, 0xE3, 0x3A, 0x0B, 0xAD, 0x2D, 0x02,
            0xCE);

#define INTERFACE IND2QueuePair
/// The data path of one connection. `flags` are ND_OP_FLAG_*; an `sge` array is read only during
/// the call, and may be null when empty. A refused post leaves the queue pair usable.
DECLARE_INTERFACE_(IND2QueuePair, IUnknown) {
    NDCM_INHERIT(IUnknown)
    /// Ends every outstanding request with ND_CANCELED.
    STDMETHOD(Flush)(THIS) PURE;
    /// Consumes one Receive at the peer.
    STDMETHOD(Send)(THIS_ VOID* requestContext, const ND2_SGE sge[], ULONG nSge,
                    ULONG flags) PURE;
    /// May be posted before the connection is made.
    STDMETHOD(Receive)(THIS_ VOID* requestContext, const ND2_SGE sge[], ULONG nSge) PURE;
    /// Opens a window on a range of a region.
    STDMETHOD(Bind)(THIS_ VOID* requestContext, IUnknown* pMemoryRegion, IUnknown* pMemoryWindow,
                    const VOID* pBuffer, SIZE_T cbBuffer, ULONG flags) PURE;
    /// Closes a window.
    STDMETHOD(Invalidate)(THIS_ VOID* requestContext, IUnknown* pMemoryWindow, ULONG flags) PURE;
    /// Fetches from the peer's virtual address.
    STDMETHOD(Read)(THIS_ VOID* requestContext, const ND2_SGE sge[], ULONG nSge,
                    UINT64 remoteAddress, UINT32 remoteToken, ULONG flags) PURE;
    /// Stores at the peer's virtual address. The peer sees no completion.
    STDMETHOD(Write)(THIS_ VOID* requestContext, const ND2_SGE sge[], ULONG nSge,
                     UINT64 remoteAddress, UINT32 remoteToken, ULONG flags) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_IND2Connector, 0x7DD615C4, 0x6B4C, 0x4866, 0x95, 0x0C, 0xF3, 0xB1, 0xD2, 0x5A, 0x53,
            0x02);

#define INTERFACE IND2Connector
/// One side of a connection. Read limits are in the caller's view, and too much is lowered.
DECLARE_INTERFACE_(IND2Connector, IND2Overlapped) {
    NDCM_INHERIT(IND2Overlapped)
    /// Sets the local address and port. Port 0 picks one, and keeps it until Disconnect or Release.
    STDMETHOD(Bind)(THIS_ const struct sockaddr* pAddress, ULONG cbAddress) PURE;
    /// Completes when the peer accepts or rejects.
    STDMETHOD(Connect)(THIS_ IUnknown* pQueuePair, const struct sockaddr* pDestAddress,
                       ULONG cbDestAddress, ULONG inboundReadLimit, ULONG outboundReadLimit,
                       const VOID* pPrivateData, ULONG cbPrivateData,
                       OVERLAPPED* pOverlapped) PURE;
    /// Confirms the connection after Connect.
    STDMETHOD(CompleteConnect)(THIS_ OVERLAPPED* pOverlapped) PURE;
    /// Completes when the peer confirms.
    STDMETHOD(Accept)(THIS_ IUnknown* pQueuePair, ULONG inboundReadLimit, ULONG outboundReadLimit,
                      const VOID* pPrivateData, ULONG cbPrivateData,
                      OVERLAPPED* pOverlapped) PURE;
    /// Refuses, in place of Accept or of CompleteConnect.
    STDMETHOD(Reject)(THIS_ const VOID* pPrivateData, ULONG cbPrivateData) PURE;
    /// Gives what the peer's request or reply allows this side.
    STDMETHOD(GetReadLimits)(THIS_ ULONG* pInboundReadLimit, ULONG* pOutboundReadLimit) PURE;
    /// Gives the peer's data, perhaps padded. A short buffer gets the leading bytes.
    STDMETHOD(GetPrivateData)(THIS_ VOID* pPrivateData, ULONG* pcbPrivateData) PURE;
    /// Gives this side's address and port.
    STDMETHOD(GetLocalAddress)(THIS_ struct sockaddr* pAddress, ULONG* pcbAddress) PURE;
    /// Gives the peer's address and port.
    STDMETHOD(GetPeerAddress)(THIS_ struct sockaddr* pAddress, ULONG* pcbAddress) PURE;
    /// Completes when the connection ends. If it is pending as the peer disconnects, no request is
    /// cancelled before this side's Disconnect, Flush or Release.
    STDMETHOD(NotifyDisconnect)(THIS_ OVERLAPPED* pOverlapped) PURE;
    /// Ends the connection and flushes the queue pair, which cannot be used again.
    STDMETHOD(Disconnect)(THIS_ OVERLAPPED* pOverlapped) PURE;
};
#undef INTERFACE

DEFINE_GUID(IID_IND2Listener, 0x65D23D83, 0x3A57, 0x4E02, 0x86, 0xA4, 0x35, 0x01, 0x65, 0xC2, 0xD1,
            0x30);

#define INTERFACE IND2Listener
/// Receives connection requests.
DECLARE_INTERFACE_(IND2Listener, IND2Overlapped) {
    NDCM_INHERIT(IND2Overlapped)
    /// Sets the local address; port 0 picks one.
    STDMETHOD(Bind)(THIS_ const struct sockaddr* pAddress, ULONG cbAddress) PURE;
    /// A backlog of 0 sets no limit.
    STDMETHOD(Listen)(THIS_ ULONG backlog) PURE;
    /// Gives the address and port.
    STDMETHOD(GetLocalAddress)(THIS_ struct sockaddr* pAddress, ULONG* pcbAddress) PURE;
    /// Completes when a request has been attached to the unused connector.
    STDMETHOD(GetConnectionRequest)(THIS_ IUnknown* pConnector, OVERLAPPED* pOverlapped) PURE;
};
#undef INTERFACE
