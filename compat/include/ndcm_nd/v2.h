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

/// The way from local addresses to adapters.
struct IND2Provider : IUnknown {
    /// Lists every local address served. The entries point into the same buffer.
    virtual HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* pAddressList, ULONG* pcbAddressList) = 0;
    /// Finds the adapter that owns a local address; the port is ignored.
    virtual HRESULT ResolveAddress(const struct sockaddr* pAddress, ULONG cbAddress,
                                   UINT64* pAdapterId) = 0;
    /// The adapter may outlive the provider.
    virtual HRESULT OpenAdapter(REFIID iid, UINT64 adapterId, VOID** ppAdapter) = 0;
};

DEFINE_GUID(IID_IND2Adapter, 0xD89C798C, 0x4823, 0x4D69, 0x84, 0x6C, 0xDF, 0xDC, 0xCF, 0xF9, 0xE5,
            0xF3);

/// One adapter, and the maker of all other objects. Each `iid` names the interface wanted.
struct IND2Adapter : IUnknown {
    /// Opens a file on which objects report their requests. The caller closes it.
    virtual HRESULT CreateOverlappedFile(HANDLE* phOverlappedFile) = 0;
    /// Gives the limits. The caller sets InfoVersion first.
    virtual HRESULT Query(ND2_ADAPTER_INFO* pInfo, ULONG* pcbInfo) = 0;
    /// Lists this adapter's addresses.
    virtual HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* pAddressList, ULONG* pcbAddressList) = 0;
    /// The depth is at least 1. The affinity is a hint.
    virtual HRESULT CreateCompletionQueue(REFIID iid, HANDLE hOverlappedFile, ULONG queueDepth,
                                          USHORT group, KAFFINITY affinity,
                                          VOID** ppCompletionQueue) = 0;
    /// Makes a region with nothing registered.
    virtual HRESULT CreateMemoryRegion(REFIID iid, HANDLE hOverlappedFile,
                                       VOID** ppMemoryRegion) = 0;
    /// Makes a window that is not bound.
    virtual HRESULT CreateMemoryWindow(REFIID iid, VOID** ppMemoryWindow) = 0;
    /// A threshold of 0 asks for no notification.
    virtual HRESULT CreateSharedReceiveQueue(REFIID iid, HANDLE hOverlappedFile, ULONG queueDepth,
                                             ULONG maxRequestSge, ULONG notifyThreshold,
                                             USHORT group, KAFFINITY affinity,
                                             VOID** ppSharedReceiveQueue) = 0;
    /// Receives complete on the first queue and all else on the second; they may be one.
    virtual HRESULT CreateQueuePair(REFIID iid, IUnknown* pReceiveCompletionQueue,
                                    IUnknown* pInitiatorCompletionQueue, VOID* context,
                                    ULONG receiveQueueDepth, ULONG initiatorQueueDepth,
                                    ULONG maxReceiveRequestSge, ULONG maxInitiatorRequestSge,
                                    ULONG inlineDataSize, VOID** ppQueuePair) = 0;
    /// The same, drawing its Receives from a shared queue.
    virtual HRESULT CreateQueuePairWithSrq(REFIID iid, IUnknown* pReceiveCompletionQueue,
                                           IUnknown* pInitiatorCompletionQueue,
                                           IUnknown* pSharedReceiveQueue, VOID* context,
                                           ULONG initiatorQueueDepth, ULONG maxInitiatorRequestSge,
                                           ULONG inlineDataSize, VOID** ppQueuePair) = 0;
    /// Makes a connector, for either side of one connection.
    virtual HRESULT CreateConnector(REFIID iid, HANDLE hOverlappedFile, VOID** ppConnector) = 0;
    /// Makes a listener that is not bound.
    virtual HRESULT CreateListener(REFIID iid, HANDLE hOverlappedFile, VOID** ppListener) = 0;
};

DEFINE_GUID(IID_IND2Overlapped, 0xABF72719, 0xB016, 0x4A40, 0xA6, 0xF7, 0x62, 0x27, 0x91, 0xA7,
            0x04, 0x4C);

/// An object that has overlapped requests.
struct IND2Overlapped : IUnknown {
    /// Ends this object's pending requests with ND_CANCELED.
    virtual HRESULT CancelOverlappedRequests() = 0;
    /// Returns a request's status: ND_PENDING if it is not done and `wait` is false.
    virtual HRESULT GetOverlappedResult(OVERLAPPED* pOverlapped, BOOL wait) = 0;
};

DEFINE_GUID(IID_IND2CompletionQueue, 0x20CC445E, 0x64A0, 0x4CBB, 0xAA, 0x75, 0xF6, 0xA7, 0x25, 0x1F,
            0xDA, 0x9E);

/// Where the results of a queue pair's requests gather.
struct IND2CompletionQueue : IND2Overlapped {
    /// Gives the processors that handle notifications.
    virtual HRESULT GetNotifyAffinity(USHORT* pGroup, KAFFINITY* pAffinity) = 0;
    /// Changes the depth without losing an entry.
    virtual HRESULT Resize(ULONG queueDepth) = 0;
    /// Completes at the next event of an ND_CQ_NOTIFY_* type.
    virtual HRESULT Notify(ULONG type, OVERLAPPED* pOverlapped) = 0;
    /// Takes up to `nResults` entries and returns their count. Fewer means that it is empty.
    virtual ULONG GetResults(ND2_RESULT results[], ULONG nResults) = 0;
};

DEFINE_GUID(IID_IND2SharedReceiveQueue, 0xAABD67DC, 0x459A, 0x4DB1, 0x82, 0x6B, 0x56, 0xCF, 0xCC,
            0x27, 0x88, 0x83);

/// Receives for several queue pairs.
struct IND2SharedReceiveQueue : IND2Overlapped {
    /// Gives the processors that handle notifications.
    virtual HRESULT GetNotifyAffinity(USHORT* pGroup, KAFFINITY* pAffinity) = 0;
    /// 0 keeps a setting.
    virtual HRESULT Modify(ULONG queueDepth, ULONG notifyThreshold) = 0;
    /// Completes when fewer Receives than the threshold are posted, or the queue fails.
    virtual HRESULT Notify(OVERLAPPED* pOverlapped) = 0;
    /// Posts a buffer for any of the queue pairs.
    virtual HRESULT Receive(VOID* requestContext, const ND2_SGE sge[], ULONG nSge) = 0;
};

DEFINE_GUID(IID_IND2MemoryRegion, 0x55DFEA2F, 0xBC56, 0x4982, 0x8A, 0x45, 0x03, 0x01, 0xBE, 0x46,
            0xC4, 0x13);

/// One registered buffer.
struct IND2MemoryRegion : IND2Overlapped {
    /// Registers a buffer with ND_MR_FLAG_* rights, for every queue pair of the adapter.
    virtual HRESULT Register(const VOID* pBuffer, SIZE_T cbBuffer, ULONG flags,
                             OVERLAPPED* pOverlapped) = 0;
    /// Gives ND_DEVICE_BUSY while a window is bound to the region.
    virtual HRESULT Deregister(OVERLAPPED* pOverlapped) = 0;
    /// For ND2_SGE.
    virtual UINT32 GetLocalToken() = 0;
    /// For the peer's Read and Write, to which it is passed unchanged.
    virtual UINT32 GetRemoteToken() = 0;
};

DEFINE_GUID(IID_IND2MemoryWindow, 0x070FE1F5, 0x0AB5, 0x4361, 0x88, 0xDB, 0x97, 0x4B, 0xA7, 0x04,
            0xD4, 0xB9);

/// A peer's access to part of a region.
struct IND2MemoryWindow : IUnknown {
    /// Valid as soon as Bind returns.
    virtual UINT32 GetRemoteToken() = 0;
};

DEFINE_GUID(IID_IND2QueuePair, 0xEEF2F332, 0xB75D, 0x4063, 0xBC, 0xE3, 0x3A, 0x0B, 0xAD, 0x2D, 0x02,
            0xCE);

/// The data path of one connection. `flags` are ND_OP_FLAG_*; an `sge` array is read only during
/// the call, and may be null when empty. A refused post leaves the queue pair usable.
struct IND2QueuePair : IUnknown {
    /// Ends every outstanding request with ND_CANCELED.
    virtual HRESULT Flush() = 0;
    /// Consumes one Receive at the peer.
    virtual HRESULT Send(VOID* requestContext, const ND2_SGE sge[], ULONG nSge, ULONG flags) = 0;
    /// May be posted before the connection is made.
    virtual HRESULT Receive(VOID* requestContext, const ND2_SGE sge[], ULONG nSge) = 0;
    /// Opens a window on a range of a region.
    virtual HRESULT Bind(VOID* requestContext, IUnknown* pMemoryRegion, IUnknown* pMemoryWindow,
                         const VOID* pBuffer, SIZE_T cbBuffer, ULONG flags) = 0;
    /// Closes a window.
    virtual HRESULT Invalidate(VOID* requestContext, IUnknown* pMemoryWindow, ULONG flags) = 0;
    /// Fetches from the peer's virtual address.
    virtual HRESULT Read(VOID* requestContext, const ND2_SGE sge[], ULONG nSge,
                         UINT64 remoteAddress, UINT32 remoteToken, ULONG flags) = 0;
    /// Stores at the peer's virtual address. The peer sees no completion.
    virtual HRESULT Write(VOID* requestContext, const ND2_SGE sge[], ULONG nSge,
                          UINT64 remoteAddress, UINT32 remoteToken, ULONG flags) = 0;
};

DEFINE_GUID(IID_IND2Connector, 0x7DD615C4, 0x6B4C, 0x4866, 0x95, 0x0C, 0xF3, 0xB1, 0xD2, 0x5A, 0x53,
            0x02);

/// One side of a connection. Read limits are in the caller's view, and too much is lowered.
struct IND2Connector : IND2Overlapped {
    /// Sets the local address; port 0 picks one.
    virtual HRESULT Bind(const struct sockaddr* pAddress, ULONG cbAddress) = 0;
    /// Completes when the peer accepts or rejects.
    virtual HRESULT Connect(IUnknown* pQueuePair, const struct sockaddr* pDestAddress,
                            ULONG cbDestAddress, ULONG inboundReadLimit, ULONG outboundReadLimit,
                            const VOID* pPrivateData, ULONG cbPrivateData,
                            OVERLAPPED* pOverlapped) = 0;
    /// Confirms the connection after Connect.
    virtual HRESULT CompleteConnect(OVERLAPPED* pOverlapped) = 0;
    /// Completes when the peer confirms.
    virtual HRESULT Accept(IUnknown* pQueuePair, ULONG inboundReadLimit, ULONG outboundReadLimit,
                           const VOID* pPrivateData, ULONG cbPrivateData,
                           OVERLAPPED* pOverlapped) = 0;
    /// Refuses, in place of Accept or of CompleteConnect.
    virtual HRESULT Reject(const VOID* pPrivateData, ULONG cbPrivateData) = 0;
    /// Gives what the peer's request or reply allows this side.
    virtual HRESULT GetReadLimits(ULONG* pInboundReadLimit, ULONG* pOutboundReadLimit) = 0;
    /// Gives the peer's data, perhaps padded. A short buffer gets the leading bytes.
    virtual HRESULT GetPrivateData(VOID* pPrivateData, ULONG* pcbPrivateData) = 0;
    /// Gives this side's address and port.
    virtual HRESULT GetLocalAddress(struct sockaddr* pAddress, ULONG* pcbAddress) = 0;
    /// Gives the peer's address and port.
    virtual HRESULT GetPeerAddress(struct sockaddr* pAddress, ULONG* pcbAddress) = 0;
    /// Completes when the connection ends.
    virtual HRESULT NotifyDisconnect(OVERLAPPED* pOverlapped) = 0;
    /// Ends the connection and flushes the queue pair, which cannot be used again.
    virtual HRESULT Disconnect(OVERLAPPED* pOverlapped) = 0;
};

DEFINE_GUID(IID_IND2Listener, 0x65D23D83, 0x3A57, 0x4E02, 0x86, 0xA4, 0x35, 0x01, 0x65, 0xC2, 0xD1,
            0x30);

/// Receives connection requests.
struct IND2Listener : IND2Overlapped {
    /// Sets the local address; port 0 picks one.
    virtual HRESULT Bind(const struct sockaddr* pAddress, ULONG cbAddress) = 0;
    /// A backlog of 0 sets no limit.
    virtual HRESULT Listen(ULONG backlog) = 0;
    /// Gives the address and port.
    virtual HRESULT GetLocalAddress(struct sockaddr* pAddress, ULONG* pcbAddress) = 0;
    /// Completes when a request has been attached to the unused connector.
    virtual HRESULT GetConnectionRequest(IUnknown* pConnector, OVERLAPPED* pOverlapped) = 0;
};
