// The interface between a NetworkDirect provider and its device: codes and request structures.
// Each Version is ND_IOCTL_VERSION, and each offset counts from the start of the buffer.
#ifndef _NDIOCTL_H_
#define _NDIOCTL_H_

#include "ifdef.h"
#include "ndcm_nd/ioctl_codes.h"
#include "nddef.h"
#include "ws2def.h"
#include "ws2ipdef.h"

typedef struct _ND_HANDLE {
    ULONG Version;
    ULONG Reserved;
    UINT64 Handle;
} ND_HANDLE;
C_ASSERT(sizeof(ND_HANDLE) == 16);

typedef struct _ND_RESOURCE_DESCRIPTOR {
    UINT64 Handle;
    ULONG CeMappingResults;
    ULONG CbMappingResultsOffset;
} ND_RESOURCE_DESCRIPTOR;
C_ASSERT(sizeof(ND_RESOURCE_DESCRIPTOR) == 16);

typedef struct _ND_RESOLVE_ADDRESS {
    ULONG Version;
    ULONG Reserved;
    SOCKADDR_INET Address;
} ND_RESOLVE_ADDRESS;
C_ASSERT(sizeof(ND_RESOLVE_ADDRESS) == 36);

typedef struct _ND_OPEN_ADAPTER {
    ULONG Version;
    ULONG Reserved;
    ULONG CeMappingCount;
    ULONG CbMappingsOffset;
    UINT64 AdapterId;
} ND_OPEN_ADAPTER;
C_ASSERT(sizeof(ND_OPEN_ADAPTER) == 24);

typedef struct _ND_ADAPTER_QUERY {
    ULONG Version;
    ULONG InfoVersion;
    UINT64 AdapterHandle;
} ND_ADAPTER_QUERY;
C_ASSERT(sizeof(ND_ADAPTER_QUERY) == 16);

typedef struct _ND_CREATE_CQ {
    ULONG Version;
    ULONG QueueDepth;
    ULONG CeMappingCount;
    ULONG CbMappingsOffset;
    UINT64 AdapterHandle;
    GROUP_AFFINITY Affinity;
} ND_CREATE_CQ;
C_ASSERT(sizeof(ND_CREATE_CQ) == 40);

typedef struct _ND_CQ_MODIFY {
    ULONG Version;
    ULONG QueueDepth;
    ULONG CeMappingCount;
    ULONG CbMappingsOffset;
    UINT64 CqHandle;
} ND_CQ_MODIFY;
C_ASSERT(sizeof(ND_CQ_MODIFY) == 24);

typedef struct _ND_CQ_NOTIFY {
    ULONG Version;
    ULONG Type;
    UINT64 CqHandle;
} ND_CQ_NOTIFY;
C_ASSERT(sizeof(ND_CQ_NOTIFY) == 16);

typedef struct _ND_CREATE_SRQ {
    ULONG Version;
    ULONG QueueDepth;
    ULONG CeMappingCount;
    ULONG CbMappingsOffset;
    ULONG MaxRequestSge;
    ULONG NotifyThreshold;
    UINT64 PdHandle;
    GROUP_AFFINITY Affinity;
} ND_CREATE_SRQ;
C_ASSERT(sizeof(ND_CREATE_SRQ) == 48);

typedef struct _ND_SRQ_MODIFY {
    ULONG Version;
    ULONG QueueDepth;
    ULONG CeMappingCount;
    ULONG CbMappingsOffset;
    ULONG NotifyThreshold;
    ULONG Reserved;
    UINT64 SrqHandle;
} ND_SRQ_MODIFY;
C_ASSERT(sizeof(ND_SRQ_MODIFY) == 32);

typedef struct _ND_CREATE_QP_HDR {
    ULONG Version;
    ULONG CbMaxInlineData;
    ULONG CeMappingCount;
    ULONG CbMappingsOffset;
    ULONG InitiatorQueueDepth;
    ULONG MaxInitiatorRequestSge;
    UINT64 ReceiveCqHandle;
    UINT64 InitiatorCqHandle;
    UINT64 PdHandle;
} ND_CREATE_QP_HDR;
C_ASSERT(sizeof(ND_CREATE_QP_HDR) == 48);

typedef struct _ND_CREATE_QP {
    ND_CREATE_QP_HDR Header;
    ULONG ReceiveQueueDepth;
    ULONG MaxReceiveRequestSge;
} ND_CREATE_QP;
C_ASSERT(sizeof(ND_CREATE_QP) == 56);

typedef struct _ND_CREATE_QP_WITH_SRQ {
    ND_CREATE_QP_HDR Header;
    UINT64 SrqHandle;
} ND_CREATE_QP_WITH_SRQ;
C_ASSERT(sizeof(ND_CREATE_QP_WITH_SRQ) == 56);

typedef struct _ND_MR_REGISTER_HDR {
    ULONG Version;
    ULONG Flags;
    UINT64 CbLength;
    UINT64 TargetAddress;
    UINT64 MrHandle;
} ND_MR_REGISTER_HDR;
C_ASSERT(sizeof(ND_MR_REGISTER_HDR) == 32);

typedef struct _ND_MR_REGISTER {
    ND_MR_REGISTER_HDR Header;
    UINT64 Address;
} ND_MR_REGISTER;
C_ASSERT(sizeof(ND_MR_REGISTER) == 40);

typedef struct _ND_BIND {
    ULONG Version;
    ULONG Reserved;
    UINT64 Handle;
    SOCKADDR_INET Address;
} ND_BIND;
C_ASSERT(sizeof(ND_BIND) == 48);

typedef struct _ND_READ_LIMITS {
    ULONG Inbound;
    ULONG Outbound;
} ND_READ_LIMITS;
C_ASSERT(sizeof(ND_READ_LIMITS) == 8);

typedef struct _ND_CONNECT {
    ULONG Version;
    ULONG Reserved;
    ND_READ_LIMITS ReadLimits;
    ULONG CbPrivateDataLength;
    ULONG CbPrivateDataOffset;
    UINT64 ConnectorHandle;
    UINT64 QpHandle;
    SOCKADDR_INET DestinationAddress;
    IF_PHYSICAL_ADDRESS DestinationHwAddress;
} ND_CONNECT;
C_ASSERT(sizeof(ND_CONNECT) == 104);

typedef struct _ND_ACCEPT {
    ULONG Version;
    ULONG Reserved;
    ND_READ_LIMITS ReadLimits;
    ULONG CbPrivateDataLength;
    ULONG CbPrivateDataOffset;
    UINT64 ConnectorHandle;
    UINT64 QpHandle;
} ND_ACCEPT;
C_ASSERT(sizeof(ND_ACCEPT) == 40);

typedef struct _ND_REJECT {
    ULONG Version;
    ULONG Reserved;
    ULONG CbPrivateDataLength;
    ULONG CbPrivateDataOffset;
    UINT64 ConnectorHandle;
} ND_REJECT;
C_ASSERT(sizeof(ND_REJECT) == 24);

typedef struct _ND_LISTEN {
    ULONG Version;
    ULONG Backlog;
    UINT64 ListenerHandle;
} ND_LISTEN;
C_ASSERT(sizeof(ND_LISTEN) == 16);

typedef struct _ND_GET_CONNECTION_REQUEST {
    ULONG Version;
    ULONG Reserved;
    UINT64 ListenerHandle;
    UINT64 ConnectorHandle;
} ND_GET_CONNECTION_REQUEST;
C_ASSERT(sizeof(ND_GET_CONNECTION_REQUEST) == 24);

typedef ND_BIND NDV_PARTITION_UNBIND_ADDRESS;

// Memory that a vendor's provider shares with its driver.

typedef enum _ND_MAPPING_TYPE {
    NdMapIoSpace,
    NdMapMemory,
    NdMapMemoryCoallesce,
    NdMapPages,
    NdMapPagesCoallesce,
    NdUnmapIoSpace,
    NdUnmapMemory,
    NdMaximumMapType,
} ND_MAPPING_TYPE;

typedef enum _ND_CACHING_TYPE {
    NdNonCached,
    NdCached,
    NdWriteCombined,
    NdMaximumCacheType,
} ND_CACHING_TYPE;

typedef enum _ND_ACCESS_TYPE {
    NdReadAccess,
    NdWriteAccess,
    NdModifyAccess,
} ND_ACCESS_TYPE;

typedef struct _ND_MAP_IO_SPACE {
    ND_MAPPING_TYPE MapType;
    ND_CACHING_TYPE CacheType;
    ULONG CbLength;
} ND_MAP_IO_SPACE;
C_ASSERT(sizeof(ND_MAP_IO_SPACE) == 12);

typedef struct _ND_MAP_MEMORY {
    ND_MAPPING_TYPE MapType;
    ND_ACCESS_TYPE AccessType;
    UINT64 Address;
    ULONG CbLength;
} ND_MAP_MEMORY;
C_ASSERT(sizeof(ND_MAP_MEMORY) == 24);

typedef struct _ND_MAPPING_ID {
    ND_MAPPING_TYPE MapType;
    UINT64 Id;
} ND_MAPPING_ID;
C_ASSERT(sizeof(ND_MAPPING_ID) == 16);

typedef struct _NDK_MAP_PAGES {
    ND_MAP_MEMORY Header;
    ULONG CbLogicalPageAddressesOffset;
} NDK_MAP_PAGES;
C_ASSERT(sizeof(NDK_MAP_PAGES) == 32);

typedef union _ND_MAPPING {
    ND_MAPPING_TYPE MapType;
    ND_MAP_IO_SPACE MapIoSpace;
    ND_MAP_MEMORY MapMemory;
    ND_MAPPING_ID MappingId;
    NDK_MAP_PAGES MapPages;
} ND_MAPPING;
C_ASSERT(sizeof(ND_MAPPING) == 32);

typedef struct _ND_MAPPING_RESULT {
    UINT64 Id;
    UINT64 Information;
} ND_MAPPING_RESULT;
C_ASSERT(sizeof(ND_MAPPING_RESULT) == 16);

#endif
