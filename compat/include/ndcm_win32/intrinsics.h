// Barriers, bit scans, and the compiler's own names for the interlocked operations.
#pragma once

#include "interlocked.h"

#ifdef __x86_64__
#include <emmintrin.h> // _mm_pause, _mm_prefetch and the fences
#endif

#define _InterlockedIncrement InterlockedIncrement
#define _InterlockedDecrement InterlockedDecrement
#define _InterlockedExchange InterlockedExchange
#define _InterlockedExchangeAdd InterlockedExchangeAdd
#define _InterlockedCompareExchange InterlockedCompareExchange
#define _InterlockedAnd InterlockedAnd
#define _InterlockedOr InterlockedOr
#define _InterlockedXor InterlockedXor
#define _InterlockedIncrement64 InterlockedIncrement
#define _InterlockedDecrement64 InterlockedDecrement
#define _InterlockedExchange64 InterlockedExchange
#define _InterlockedExchangeAdd64 InterlockedExchangeAdd
#define _InterlockedCompareExchange64 InterlockedCompareExchange
#define _InterlockedAnd64 InterlockedAnd
#define _InterlockedOr64 InterlockedOr
#define _InterlockedXor64 InterlockedXor
#define _InterlockedExchangePointer InterlockedExchangePointer
#define _InterlockedCompareExchangePointer InterlockedCompareExchangePointer

/// Orders memory for the processor and the compiler.
NDCM_INLINE void MemoryBarrier(void)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/// Orders memory for the compiler.
NDCM_INLINE void _ReadWriteBarrier(void)
{
    __asm__ __volatile__("" ::: "memory");
}

#define _ReadBarrier _ReadWriteBarrier
#define _WriteBarrier _ReadWriteBarrier

/// A pause in a spin loop.
NDCM_INLINE void YieldProcessor(void)
{
#ifdef __x86_64__
    _mm_pause();
#endif
    _ReadWriteBarrier();
}

/// Each stores the place of the lowest or the highest bit that is set, and is 0 if there is none.
/// They are macros, so that `index` may point to a ULONG or to an unsigned long.
#define _BitScanForward(index, mask) _BitScanForward64(index, (ULONG)(mask))
#define _BitScanReverse(index, mask) _BitScanReverse64(index, (ULONG)(mask))
#define _BitScanForward64(index, mask) NDCM_BIT_SCAN(index, mask, __builtin_ctzll(ndcm_bits))
#define _BitScanReverse64(index, mask) NDCM_BIT_SCAN(index, mask, 63 - __builtin_clzll(ndcm_bits))
#define NDCM_BIT_SCAN(index, mask, place)                                                          \
    __extension__({                                                                                \
        const UINT64 ndcm_bits = (mask);                                                           \
        if (ndcm_bits != 0) *(index) = (ULONG)(place);                                             \
        (BOOLEAN)(ndcm_bits != 0);                                                                 \
    })

#define __popcnt(bits) ((UINT32)__builtin_popcount(bits))
#define __popcnt64(bits) ((UINT64)__builtin_popcountll(bits))
