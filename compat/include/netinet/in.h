// The C library's <netinet/in.h>, with Windows' names for the members of in_addr and in6_addr, at
// no change of layout. It takes that header's place, so that the order of a client's includes does
// not matter.
#pragma once
#pragma GCC system_header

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

// The header's one use of the name is the member `in_addr_t s_addr;`. This turns it into an empty
// bit-field, followed by a union of both spellings.
// clang-format off
#define s_addr : 0; union { in_addr_t s_addr; union ndcm_in_addr_parts S_un; }
// clang-format on

// These are the C library's private names, which s6_addr and its macros go on using.
#define __in6_u u
#define __u6_addr8 Byte
#define __u6_addr16 Word

#include_next <netinet/in.h>

#undef s_addr
