/* All of ndcm's C interface. Link ndcm::ioctl. */
#ifndef NDCM_UAPI_NDCM_H
#define NDCM_UAPI_NDCM_H

#include "device.h"
#include "ibal.h"
#include "nd.h"
#include "query.h"
#include "queue.h"
#include "version.h"

#endif
