// Overlapped requests: their results, their cancellation, and completion ports.
#pragma once

#include "../ntstatus.h"
#include "handles.h"

/// Only hEvent need be set before a request. With its bit 0 set, no packet goes to the port.
typedef struct _OVERLAPPED {
    ULONG_PTR Internal;     ///< The NTSTATUS; STATUS_PENDING until the request ends.
    ULONG_PTR InternalHigh; ///< The bytes returned.
    __extension__ union {
        __extension__ struct {
            DWORD Offset;
            DWORD OffsetHigh;
        };
        PVOID Pointer;
    };
    HANDLE hEvent;
} OVERLAPPED, *LPOVERLAPPED, WSAOVERLAPPED, *LPWSAOVERLAPPED;

typedef struct _OVERLAPPED_ENTRY {
    ULONG_PTR lpCompletionKey;
    LPOVERLAPPED lpOverlapped;
    ULONG_PTR Internal; ///< The NTSTATUS.
    DWORD dwNumberOfBytesTransferred;
} OVERLAPPED_ENTRY, *LPOVERLAPPED_ENTRY;

C_ASSERT(sizeof(OVERLAPPED) == 32 && sizeof(OVERLAPPED_ENTRY) == 32);

typedef void (*LPOVERLAPPED_COMPLETION_ROUTINE)(DWORD status, DWORD bytes, LPOVERLAPPED overlapped);

#define FILE_SKIP_COMPLETION_PORT_ON_SUCCESS 0x1
#define FILE_SKIP_SET_EVENT_ON_HANDLE 0x2

/// Whether the request has ended. A loop may spin on it.
NDCM_INLINE BOOL HasOverlappedIoCompleted(const volatile OVERLAPPED* overlapped)
{
    return __atomic_load_n(&overlapped->Internal, __ATOMIC_ACQUIRE) != STATUS_PENDING;
}

NDCM_BEGIN_C

/// Gives a request's result; ERROR_IO_INCOMPLETE if it is pending and `wait` is false.
/// The result is in the OVERLAPPED, so neither the file nor the event need still be open.
BOOL GetOverlappedResult(HANDLE file, LPOVERLAPPED overlapped, LPDWORD bytes, BOOL wait);
/// The same with a time limit, after which the error is WAIT_TIMEOUT.
BOOL GetOverlappedResultEx(HANDLE file, LPOVERLAPPED overlapped, LPDWORD bytes, DWORD milliseconds,
                           BOOL alertable);

/// Cancels the requests that this thread made on the file.
BOOL CancelIo(HANDLE file);
/// Cancels one request on the file, or all if given null. ERROR_NOT_FOUND if there was none.
BOOL CancelIoEx(HANDLE file, LPOVERLAPPED overlapped);

/// Attaches a file, once and for good, to `existing` or else to a new port, and returns the port.
/// With INVALID_HANDLE_VALUE for the file it only makes a port. `concurrency` is not enforced.
HANDLE CreateIoCompletionPort(HANDLE file, HANDLE existing, ULONG_PTR key, DWORD concurrency);
/// Takes the oldest packet. FALSE with `*overlapped` set is a request that failed. FALSE with null
/// is no packet: WAIT_TIMEOUT, or ERROR_ABANDONED_WAIT_0 if the port was closed meanwhile.
BOOL GetQueuedCompletionStatus(HANDLE port, LPDWORD bytes, PULONG_PTR key, LPOVERLAPPED* overlapped,
                               DWORD milliseconds);
/// Takes up to `capacity` packets, and succeeds whatever their statuses.
BOOL GetQueuedCompletionStatusEx(HANDLE port, LPOVERLAPPED_ENTRY entries, ULONG capacity,
                                 PULONG taken, DWORD milliseconds, BOOL alertable);
/// Queues a successful packet. `overlapped` is only passed on.
BOOL PostQueuedCompletionStatus(HANDLE port, DWORD bytes, ULONG_PTR key, LPOVERLAPPED overlapped);

/// Attaches a file to a pool of up to 64 threads, which call `routine` for each result. Its
/// first argument is the request's NTSTATUS, such as ND_CANCELED, and no Win32 error.
BOOL BindIoCompletionCallback(HANDLE file, LPOVERLAPPED_COMPLETION_ROUTINE routine, ULONG flags);
/// Turns on FILE_SKIP_* modes. None can be turned off again.
BOOL SetFileCompletionNotificationModes(HANDLE file, UCHAR modes);

NDCM_END_C
