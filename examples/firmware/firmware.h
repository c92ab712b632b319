// A device that makes or takes RoCE connections on raw Ethernet frames, with no operating system
// and no heap. The side that connects also disconnects.
#ifndef FIRMWARE_H
#define FIRMWARE_H

#include "arp.h"

#include <cep/cep.h>

enum { firmware_connections = 1 };

/// Each board defines these two.
void console_write(const char* text);
uint64_t board_random(void* unused);

struct Firmware {
    const char* name;
    struct Ethernet ethernet;

    // The rest starts as zeros.
    unsigned established, closed;
    ndcm_cep_endpoint outgoing;
    struct ndcm_cep_settings settings;
    struct ndcm_cep_manager* manager;
    uint8_t arena[NDCM_CEP_ARENA_SIZE(firmware_connections, 1)];
};

ndcm_cep_result firmware_start(struct Firmware* firmware);
ndcm_cep_result firmware_listen(struct Firmware* firmware, uint16_t port);
ndcm_cep_result firmware_connect(struct Firmware* firmware, uint64_t now, const uint8_t ip[4],
                                 uint16_t port);

/// For each frame that arrives.
void firmware_receive(struct Firmware* firmware, uint64_t now, const uint8_t* frame, size_t size);

/// After any of the above, and again at the time that it returns.
uint64_t firmware_work(struct Firmware* firmware, uint64_t now);

#endif
