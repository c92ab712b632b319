/* The device's results: Windows' NTSTATUS numbers. */
#ifndef NDCM_UAPI_STATUS_H
#define NDCM_UAPI_STATUS_H

#include "types.h"

/** Negative for a failure. TIMEOUT, PENDING and MORE_ENTRIES are not negative, so compare with
 * NDCM_STATUS_SUCCESS. */
typedef int32_t ndcm_status; /* NOLINT(modernize-use-using) */

#define NDCM_STATUS_SUCCESS ((ndcm_status)0x00000000)
#define NDCM_STATUS_TIMEOUT ((ndcm_status)0x00000102)
#define NDCM_STATUS_PENDING ((ndcm_status)0x00000103)
#define NDCM_STATUS_MORE_ENTRIES ((ndcm_status)0x00000105)
#define NDCM_STATUS_BUFFER_OVERFLOW ((ndcm_status)0x80000005)
#define NDCM_STATUS_DEVICE_BUSY ((ndcm_status)0x80000011)
#define NDCM_STATUS_NO_MORE_ENTRIES ((ndcm_status)0x8000001A)
#define NDCM_STATUS_UNSUCCESSFUL ((ndcm_status)0xC0000001)
#define NDCM_STATUS_ACCESS_VIOLATION ((ndcm_status)0xC0000005)
#define NDCM_STATUS_INVALID_HANDLE ((ndcm_status)0xC0000008)
#define NDCM_STATUS_INVALID_PARAMETER ((ndcm_status)0xC000000D)
#define NDCM_STATUS_NO_SUCH_DEVICE ((ndcm_status)0xC000000E)
#define NDCM_STATUS_INVALID_DEVICE_REQUEST ((ndcm_status)0xC0000010)
#define NDCM_STATUS_NO_MEMORY ((ndcm_status)0xC0000017)
#define NDCM_STATUS_ACCESS_DENIED ((ndcm_status)0xC0000022)
#define NDCM_STATUS_BUFFER_TOO_SMALL ((ndcm_status)0xC0000023)
#define NDCM_STATUS_DATA_OVERRUN ((ndcm_status)0xC000003C)
#define NDCM_STATUS_DATA_ERROR ((ndcm_status)0xC000003E)
#define NDCM_STATUS_SHARING_VIOLATION ((ndcm_status)0xC0000043)
#define NDCM_STATUS_INSUFFICIENT_RESOURCES ((ndcm_status)0xC000009A)
#define NDCM_STATUS_DEVICE_NOT_READY ((ndcm_status)0xC00000A3)
#define NDCM_STATUS_IO_TIMEOUT ((ndcm_status)0xC00000B5)
#define NDCM_STATUS_NOT_SUPPORTED ((ndcm_status)0xC00000BB)
#define NDCM_STATUS_BAD_NETWORK_NAME ((ndcm_status)0xC00000CC)
#define NDCM_STATUS_INTERNAL_ERROR ((ndcm_status)0xC00000E5)
#define NDCM_STATUS_CANCELLED ((ndcm_status)0xC0000120)
#define NDCM_STATUS_REMOTE_ERROR ((ndcm_status)0xC000013D)
#define NDCM_STATUS_INVALID_ADDRESS ((ndcm_status)0xC0000141)
#define NDCM_STATUS_DRIVER_INTERNAL_ERROR ((ndcm_status)0xC0000183)
#define NDCM_STATUS_INVALID_DEVICE_STATE ((ndcm_status)0xC0000184)
#define NDCM_STATUS_INVALID_BUFFER_SIZE ((ndcm_status)0xC0000206)
#define NDCM_STATUS_TOO_MANY_ADDRESSES ((ndcm_status)0xC0000209)
#define NDCM_STATUS_ADDRESS_ALREADY_EXISTS ((ndcm_status)0xC000020A)
#define NDCM_STATUS_CONNECTION_DISCONNECTED ((ndcm_status)0xC000020C)
#define NDCM_STATUS_NOT_FOUND ((ndcm_status)0xC0000225)
#define NDCM_STATUS_CONNECTION_REFUSED ((ndcm_status)0xC0000236)
#define NDCM_STATUS_ADDRESS_ALREADY_ASSOCIATED ((ndcm_status)0xC0000238)
#define NDCM_STATUS_ADDRESS_NOT_ASSOCIATED ((ndcm_status)0xC0000239)
#define NDCM_STATUS_CONNECTION_INVALID ((ndcm_status)0xC000023A)
#define NDCM_STATUS_CONNECTION_ACTIVE ((ndcm_status)0xC000023B)
#define NDCM_STATUS_NETWORK_UNREACHABLE ((ndcm_status)0xC000023C)
#define NDCM_STATUS_HOST_UNREACHABLE ((ndcm_status)0xC000023D)
#define NDCM_STATUS_CONNECTION_ABORTED ((ndcm_status)0xC0000241)
#define NDCM_STATUS_DEVICE_REMOVED ((ndcm_status)0xC00002B6)

/** "CONNECTION_REFUSED" and so on, or "UNKNOWN". Valid for ever. */
NDCM_API const char* ndcm_status_name(ndcm_status status);

#endif
