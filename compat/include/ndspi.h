// The NetworkDirect service provider interface, versions 2 and 1.
#ifndef _NDSPI_H_
#define _NDSPI_H_

#include "ndcm_nd/v1.h"
#include "ndcm_nd/v2.h"

#define ND_LOCAL_LENGTH ND_DATA_OVERRUN
#define ND_INVALIDATION_ERROR ND_INVALID_DEVICE_REQUEST

#endif
