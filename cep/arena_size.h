// How much memory a Manager needs, for C and C++ alike.
#ifndef NDCM_CEP_ARENA_SIZE_H
#define NDCM_CEP_ARENA_SIZE_H

#include <stddef.h>

/// The bytes that a Manager needs at most, for so many endpoints and listeners at once. It is a
/// constant expression if they are, and holds for memory of any alignment.
#define NDCM_CEP_ARENA_SIZE(max_endpoints, max_listeners)                                          \
    (3584 + (size_t)(max_endpoints) * 3520 +                                                       \
     (size_t)(max_listeners) * (192 + (size_t)(max_endpoints) * 16))

#endif
