#include <uapi/version.h>

uint32_t ndcm_version()
{
    return NDCM_VERSION;
}

const char* ndcm_version_string()
{
    return NDCM_VERSION_STRING;
}
