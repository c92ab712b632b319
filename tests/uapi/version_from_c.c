/* A program in C finds the version of its headers in the library. */
#include <uapi/ndcm.h>

#include <stdio.h>
#include <string.h>

#if NDCM_VERSION < NDCM_MAKE_VERSION(0, 1, 0)
#error "the preprocessor must be able to compare versions"
#endif

int main(void)
{
    printf("headers %s (%u), library %s (%u)\n", NDCM_VERSION_STRING, NDCM_VERSION,
           ndcm_version_string(), ndcm_version());
    return ndcm_version() != NDCM_VERSION ||
           strcmp(ndcm_version_string(), NDCM_VERSION_STRING) != 0;
}
