/* The version of ndcm. That of an ioctl ABI is another number: see query.h.
 *
 * cep/version.hpp has the same macros token for token, so that each header stands alone and a
 * source may include both. */
#ifndef NDCM_UAPI_VERSION_H
#define NDCM_UAPI_VERSION_H

#include "types.h"

/** The parts of the version of these headers. Each is below 1000. */
#define NDCM_VERSION_MAJOR 0
#define NDCM_VERSION_MINOR 1
#define NDCM_VERSION_PATCH 0

/** The version of these headers as text: "MAJOR.MINOR.PATCH". */
#define NDCM_VERSION_STRING "0.1.0"

/** A version as one number, which is greater for a later release. It works in #if. */
#define NDCM_MAKE_VERSION(major, minor, patch) (1000000U * (major) + 1000U * (minor) + (patch))

/** The version of these headers, to compare with NDCM_MAKE_VERSION() or ndcm_version(). */
#define NDCM_VERSION NDCM_MAKE_VERSION(NDCM_VERSION_MAJOR, NDCM_VERSION_MINOR, NDCM_VERSION_PATCH)

/** The NDCM_VERSION of the library that is linked. A shared one may be later than the headers. */
NDCM_API uint32_t ndcm_version(void);

/** The NDCM_VERSION_STRING of the library that is linked. Valid while that is loaded. */
NDCM_API const char* ndcm_version_string(void);

#endif
