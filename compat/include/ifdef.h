// The identifiers of a network interface.
#pragma once

#include "ndcm_win32/types.h"

#define IF_MAX_PHYS_ADDRESS_LENGTH 32

typedef struct _IF_PHYSICAL_ADDRESS {
    USHORT Length;
    UCHAR Address[IF_MAX_PHYS_ADDRESS_LENGTH];
} IF_PHYSICAL_ADDRESS, *PIF_PHYSICAL_ADDRESS;

typedef union _NET_LUID {
    ULONG64 Value;
} NET_LUID, *PNET_LUID, IF_LUID, *PIF_LUID;
