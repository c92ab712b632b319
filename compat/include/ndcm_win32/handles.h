// Handles, the objects that can be waited for, and the waits.
// A call that fails returns FALSE, null or WAIT_FAILED, and sets the last error.
#pragma once

#include "errors.h"

#define INVALID_HANDLE_VALUE ((HANDLE)(LONG_PTR)(-1))
#define WAIT_OBJECT_0 0U
#define WAIT_ABANDONED 0x80U
#define WAIT_ABANDONED_0 0x80U
#define WAIT_IO_COMPLETION 0xC0U
#define WAIT_FAILED 0xFFFFFFFFU
#define MAXIMUM_WAIT_OBJECTS 64

NDCM_BEGIN_C

/// Ends the handle. Its object lives on while a wait or a request uses it.
/// Every call ignores the two low bits of a handle, and no handle is made with them set.
BOOL CloseHandle(HANDLE handle);

/// Makes an event. A name gives ERROR_NOT_SUPPORTED.
HANDLE CreateEventA(LPSECURITY_ATTRIBUTES, BOOL manual_reset, BOOL signalled, LPCSTR name);
HANDLE CreateEventW(LPSECURITY_ATTRIBUTES, BOOL manual_reset, BOOL signalled, LPCWSTR name);
/// Releases every waiter of a manual-reset event, or one waiter of an auto-reset event.
BOOL SetEvent(HANDLE event);
BOOL ResetEvent(HANDLE event);

/// Makes a semaphore. A name gives ERROR_NOT_SUPPORTED.
HANDLE CreateSemaphoreA(LPSECURITY_ATTRIBUTES, LONG initial, LONG maximum, LPCSTR name);
HANDLE CreateSemaphoreW(LPSECURITY_ATTRIBUTES, LONG initial, LONG maximum, LPCWSTR name);
/// Adds to the count, unless that would pass the maximum: ERROR_TOO_MANY_POSTS.
BOOL ReleaseSemaphore(HANDLE semaphore, LONG count, LPLONG previous);

/// Waits for an event, semaphore, timer, thread or file: WAIT_OBJECT_0 or WAIT_TIMEOUT.
DWORD WaitForSingleObject(HANDLE handle, DWORD milliseconds);
/// Takes the first object that is signalled and returns its index, or takes all in one step.
DWORD WaitForMultipleObjects(DWORD count, const HANDLE* handles, BOOL all, DWORD milliseconds);
/// The same. Nothing queues an APC, so `alertable` changes nothing.
DWORD WaitForSingleObjectEx(HANDLE handle, DWORD milliseconds, BOOL alertable);
DWORD WaitForMultipleObjectsEx(DWORD count, const HANDLE* handles, BOOL all, DWORD milliseconds,
                               BOOL alertable);

NDCM_END_C

#define CreateEvent NDCM_A_OR_W(CreateEvent)
#define CreateSemaphore NDCM_A_OR_W(CreateSemaphore)
