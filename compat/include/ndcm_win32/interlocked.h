// Atomic operations, each a full barrier. They work at the width of their operand: a client's
// `long` counter has 64 bits here, and its LONG 32.
#pragma once

#include "types.h"

#ifdef __cplusplus
/// T, in a place where it takes no part in deduction.
template <class T>
using NdcmOperand = std::remove_cv_t<T>;

/// These two return the new value.
template <class T>
T InterlockedIncrement(volatile T* target)
{
    static_assert(std::is_integral_v<T>);
    return __atomic_add_fetch(target, 1, __ATOMIC_SEQ_CST);
}

template <class T>
T InterlockedDecrement(volatile T* target)
{
    static_assert(std::is_integral_v<T>);
    return __atomic_sub_fetch(target, 1, __ATOMIC_SEQ_CST);
}

#define NDCM_INTERLOCKED(name, builtin)                                                            \
    template <class T>                                                                             \
    T name(volatile T* target, NdcmOperand<T> value)                                               \
    {                                                                                              \
        return builtin(target, value, __ATOMIC_SEQ_CST);                                           \
    }

/// Returns the new value.
NDCM_INTERLOCKED(InterlockedAdd, __atomic_add_fetch)
/// The rest return the old value.
NDCM_INTERLOCKED(InterlockedExchange, __atomic_exchange_n)
NDCM_INTERLOCKED(InterlockedExchangeAdd, __atomic_fetch_add)
NDCM_INTERLOCKED(InterlockedAnd, __atomic_fetch_and)
NDCM_INTERLOCKED(InterlockedOr, __atomic_fetch_or)
NDCM_INTERLOCKED(InterlockedXor, __atomic_fetch_xor)
#undef NDCM_INTERLOCKED

template <class T>
T InterlockedCompareExchange(volatile T* target, NdcmOperand<T> value, NdcmOperand<T> expected)
{
    __atomic_compare_exchange_n(target, &expected, value, false, __ATOMIC_SEQ_CST,
                                __ATOMIC_SEQ_CST);
    return expected;
}
#else
#define InterlockedIncrement(target) InterlockedAdd(target, 1)
#define InterlockedDecrement(target) __atomic_sub_fetch(target, 1, __ATOMIC_SEQ_CST)
#define InterlockedAdd(target, value) __atomic_add_fetch(target, value, __ATOMIC_SEQ_CST)
#define InterlockedExchange(target, value) __atomic_exchange_n(target, value, __ATOMIC_SEQ_CST)
#define InterlockedExchangeAdd(target, value) __atomic_fetch_add(target, value, __ATOMIC_SEQ_CST)
#define InterlockedAnd(target, value) __atomic_fetch_and(target, value, __ATOMIC_SEQ_CST)
#define InterlockedOr(target, value) __atomic_fetch_or(target, value, __ATOMIC_SEQ_CST)
#define InterlockedXor(target, value) __atomic_fetch_xor(target, value, __ATOMIC_SEQ_CST)
#define InterlockedCompareExchange(target, value, expected)                                        \
    __sync_val_compare_and_swap(target, expected, value)
#endif

NDCM_INLINE PVOID InterlockedExchangePointer(PVOID volatile* target, PVOID value)
{
    return InterlockedExchange(target, value);
}

NDCM_INLINE PVOID InterlockedCompareExchangePointer(PVOID volatile* target, PVOID value,
                                                    PVOID expected)
{
    return InterlockedCompareExchange(target, value, expected);
}

#define InterlockedIncrement64 InterlockedIncrement
#define InterlockedDecrement64 InterlockedDecrement
#define InterlockedAdd64 InterlockedAdd
#define InterlockedExchange64 InterlockedExchange
#define InterlockedExchangeAdd64 InterlockedExchangeAdd
#define InterlockedAnd64 InterlockedAnd
#define InterlockedOr64 InterlockedOr
#define InterlockedXor64 InterlockedXor
#define InterlockedCompareExchange64 InterlockedCompareExchange
