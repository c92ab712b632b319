// At -O2 g++ leaves most small functions as calls, and a handshake makes hundreds of them.
#pragma once

/// Inlines all that a function calls, down to the next function that has one of these two marks.
/// Firmware, which is built for size, does without.
#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define NDCM_CEP_FLAT [[gnu::flatten, gnu::noinline]]
#else
#define NDCM_CEP_FLAT
#endif

/// Keeps what seldom runs out of its callers.
#ifdef __GNUC__
#define NDCM_CEP_RARE [[gnu::noinline]]
#else
#define NDCM_CEP_RARE
#endif
