// Heaps, pages and aligned blocks. An allocation that fails returns null.
#pragma once

#include "errors.h"

#include <string.h>

#define HEAP_NO_SERIALIZE 0x1
#define HEAP_ZERO_MEMORY 0x8
#define MEMORY_ALLOCATION_ALIGNMENT 16
#define MEM_COMMIT 0x1000
#define MEM_RESERVE 0x2000
#define MEM_DECOMMIT 0x4000
#define MEM_RELEASE 0x8000
#define MEM_FREE 0x10000
#define MEM_PRIVATE 0x20000
#define MEM_MAPPED 0x40000
#define PAGE_NOACCESS 0x1
#define PAGE_READONLY 0x2
#define PAGE_READWRITE 0x4
#define PAGE_EXECUTE_READ 0x20
#define PAGE_EXECUTE_READWRITE 0x40

/// A run of pages that are alike.
typedef struct _MEMORY_BASIC_INFORMATION {
    PVOID BaseAddress;
    PVOID AllocationBase; ///< Of the reservation, or for other memory of Linux's mapping.
    DWORD AllocationProtect;
    SIZE_T RegionSize;
    DWORD State; ///< MEM_COMMIT, MEM_FREE, or MEM_RESERVE for pages that allow no access.
    DWORD Protect;
    DWORD Type; ///< MEM_PRIVATE, or MEM_MAPPED for a file or shared memory.
} MEMORY_BASIC_INFORMATION, *PMEMORY_BASIC_INFORMATION;
C_ASSERT(sizeof(MEMORY_BASIC_INFORMATION) == 48);

// Each expands to a plain call, so that `::` may come before it.
#define RtlZeroMemory(target, size) memset((void*)(target), 0, size)
#define RtlFillMemory(target, size, byte) memset((void*)(target), byte, size)
#define RtlCopyMemory(target, source, size) memcpy((void*)(target), source, size)
#define RtlMoveMemory(target, source, size) memmove((void*)(target), source, size)
#define RtlEqualMemory(a, b, size) (memcmp(a, b, size) == 0)
#define RtlSecureZeroMemory(target, size) explicit_bzero(target, size)
#define ZeroMemory RtlZeroMemory
#define FillMemory RtlFillMemory
#define CopyMemory RtlCopyMemory
#define MoveMemory RtlMoveMemory
#define SecureZeroMemory RtlSecureZeroMemory

NDCM_BEGIN_C

/// Every heap is safe from any thread, and aligns its blocks to 16 bytes.
HANDLE GetProcessHeap(void);
/// Makes a heap whose blocks HeapDestroy frees. A `maximum` other than 0 bounds their sum.
HANDLE HeapCreate(DWORD options, SIZE_T initial, SIZE_T maximum);
BOOL HeapDestroy(HANDLE heap);
LPVOID HeapAlloc(HANDLE heap, DWORD flags, SIZE_T size);
/// On failure the block stays as it was.
LPVOID HeapReAlloc(HANDLE heap, DWORD flags, LPVOID block, SIZE_T size);
BOOL HeapFree(HANDLE heap, DWORD flags, LPVOID block);
/// The size that was asked for.
SIZE_T HeapSize(HANDLE heap, DWORD flags, LPCVOID block);

/// Reserves or commits zeroed pages. An address must lie in an earlier reservation.
LPVOID VirtualAlloc(LPVOID address, SIZE_T size, DWORD type, DWORD protection);
/// Decommits pages, or releases a whole reservation, given its start and a size of 0.
BOOL VirtualFree(LPVOID address, SIZE_T size, DWORD type);
/// Describes the run that starts at the page of `address`. Returns the size of `info`, or 0.
SIZE_T VirtualQuery(LPCVOID address, PMEMORY_BASIC_INFORMATION info, SIZE_T size);

/// Allocates at a multiple of `alignment`, a power of two. Failure sets errno.
void* _aligned_malloc(size_t size, size_t alignment);
void* _aligned_realloc(void* block, size_t size, size_t alignment);
void _aligned_free(void* block);

NDCM_END_C
