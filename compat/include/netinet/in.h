// The C library's <netinet/in.h>, with Windows' members added to in_addr at no change of layout.
// It takes that header's place, so that the order of a client's includes does not matter.
#pragma once
#pragma GCC system_header

#ifdef __cplusplus
#include <stdint.h>
#include <sys/socket.h>

union ndcm_in_addr_parts {
    struct {
        uint8_t s_b1, s_b2, s_b3, s_b4;
    } S_un_b;
    struct {
        uint16_t s_w1, s_w2;
    } S_un_w;
    uint32_t S_addr;
};

// The header's one use of the name is the member `in_addr_t s_addr;`. This turns it into a
// harmless typedef, followed by a union of both spellings.
#define s_addr                                                                                     \
    typedef ndcm_word;                                                                             \
    union {                                                                                        \
        in_addr_t s_addr;                                                                          \
        ndcm_in_addr_parts S_un;                                                                   \
    }
#endif

#include_next <netinet/in.h>

#undef s_addr
