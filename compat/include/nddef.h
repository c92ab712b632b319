// NetworkDirect's versions and flags, and the structures of version 2.
#ifndef _NDDEF_H_
#define _NDDEF_H_

#include "ndcm_win32/types.h"

#define ND_VERSION_1 0x1
#define ND_VERSION_2 0x20000
#ifndef NDVER
#define NDVER ND_VERSION_2
#endif

#define ND_ADAPTER_FLAG_IN_ORDER_DMA_SUPPORTED 0x1
#define ND_ADAPTER_FLAG_CQ_INTERRUPT_MODERATION_SUPPORTED 0x4
#define ND_ADAPTER_FLAG_MULTI_ENGINE_SUPPORTED 0x8
#define ND_ADAPTER_FLAG_CQ_RESIZE_SUPPORTED 0x100
#define ND_ADAPTER_FLAG_LOOPBACK_CONNECTIONS_SUPPORTED 0x10000

#define ND_CQ_NOTIFY_ERRORS 0
#define ND_CQ_NOTIFY_ANY 1
#define ND_CQ_NOTIFY_SOLICITED 2

#define ND_MR_FLAG_ALLOW_LOCAL_WRITE 0x1
#define ND_MR_FLAG_ALLOW_REMOTE_READ 0x2
/// Two bits: it includes local write.
#define ND_MR_FLAG_ALLOW_REMOTE_WRITE 0x5
#define ND_MR_FLAG_RDMA_READ_SINK 0x8
#define ND_MR_FLAG_DO_NOT_SECURE_VM 0x80000000

#define ND_OP_FLAG_SILENT_SUCCESS 0x1
#define ND_OP_FLAG_READ_FENCE 0x2
#define ND_OP_FLAG_SEND_AND_SOLICIT_EVENT 0x4
#define ND_OP_FLAG_ALLOW_READ 0x8
#define ND_OP_FLAG_ALLOW_WRITE 0x10
#if NDVER >= ND_VERSION_2
#define ND_OP_FLAG_INLINE 0x20
#endif

/// An adapter's limits.
typedef struct _ND2_ADAPTER_INFO {
    ULONG InfoVersion; ///< The caller sets it to ND_VERSION_2.
    UINT16 VendorId;
    UINT16 DeviceId;
    UINT64 AdapterId;
    SIZE_T MaxRegistrationSize;
    SIZE_T MaxWindowSize;
    ULONG MaxInitiatorSge;
    ULONG MaxReceiveSge;
    ULONG MaxReadSge;
    ULONG MaxTransferLength;
    ULONG MaxInlineDataSize;
    ULONG MaxInboundReadLimit;
    ULONG MaxOutboundReadLimit;
    ULONG MaxReceiveQueueDepth;
    ULONG MaxInitiatorQueueDepth;
    ULONG MaxSharedReceiveQueueDepth;
    ULONG MaxCompletionQueueDepth;
    ULONG InlineRequestThreshold; ///< Below this, inline data is faster.
    ULONG LargeRequestThreshold;  ///< Above this, Read and Write beat Send.
    ULONG MaxCallerData;          ///< Private data of Connect.
    ULONG MaxCalleeData;          ///< Private data of Accept and Reject.
    ULONG AdapterFlags;
} ND2_ADAPTER_INFO;
C_ASSERT(sizeof(ND2_ADAPTER_INFO) == 96);

/// The same, as a 32-bit caller sees it.
typedef struct _ND2_ADAPTER_INFO32 {
    ULONG InfoVersion;
    UINT16 VendorId;
    UINT16 DeviceId;
    UINT64 AdapterId;
    ULONG MaxRegistrationSize;
    ULONG MaxWindowSize;
    ULONG MaxInitiatorSge;
    ULONG MaxReceiveSge;
    ULONG MaxReadSge;
    ULONG MaxTransferLength;
    ULONG MaxInlineDataSize;
    ULONG MaxInboundReadLimit;
    ULONG MaxOutboundReadLimit;
    ULONG MaxReceiveQueueDepth;
    ULONG MaxInitiatorQueueDepth;
    ULONG MaxSharedReceiveQueueDepth;
    ULONG MaxCompletionQueueDepth;
    ULONG InlineRequestThreshold;
    ULONG LargeRequestThreshold;
    ULONG MaxCallerData;
    ULONG MaxCalleeData;
    ULONG AdapterFlags;
} ND2_ADAPTER_INFO32;
C_ASSERT(sizeof(ND2_ADAPTER_INFO32) == 88);

/// One piece of a request's memory.
typedef struct _ND2_SGE {
    VOID* Buffer;
    ULONG BufferLength;
    UINT32 MemoryRegionToken;
} ND2_SGE;
C_ASSERT(sizeof(ND2_SGE) == 16);

// Microsoft's compiler takes `enum ND2_REQUEST_TYPE` too, so both must name the tag.
#define _ND2_REQUEST_TYPE ND2_REQUEST_TYPE
typedef enum _ND2_REQUEST_TYPE {
    Nd2RequestTypeReceive,
    Nd2RequestTypeSend,
    Nd2RequestTypeBind,
    Nd2RequestTypeInvalidate,
    Nd2RequestTypeRead,
    Nd2RequestTypeWrite,
} ND2_REQUEST_TYPE;

/// A completion.
typedef struct _ND2_RESULT {
    HRESULT Status;
    ULONG BytesTransferred; ///< Defined for a Receive only.
    VOID* QueuePairContext;
    VOID* RequestContext;
    ND2_REQUEST_TYPE RequestType;
} ND2_RESULT;
C_ASSERT(sizeof(ND2_RESULT) == 32);

#endif
