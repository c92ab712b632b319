// Two of the firmware, on a cable and a clock that are only memory. It runs on a Cortex-M.
#include "firmware.h"

#include <string.h>

enum { cable_room = 4 };

/// Both hear every frame.
static struct {
    uint8_t bytes[NDCM_CEP_FRAME_SIZE];
    size_t size;
} cable[cable_room];
static unsigned sent, delivered;

static void send_frame(struct Ethernet* from, const uint8_t* frame, size_t size)
{
    (void)from;
    if (sent - delivered == cable_room) return;
    memcpy(cable[sent % cable_room].bytes, frame, size);
    cable[sent++ % cable_room].size = size;
}

/// A test may be predictable. A product needs its hardware's generator.
uint64_t board_random(void* unused)
{
    static uint64_t state;
    (void)unused;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 16U;
}

static bool start(struct Firmware* firmware, const char* name, uint8_t host)
{
    const struct Ethernet ethernet = {
        .mac = {2, 0, 0, 0, 0, host}, .ip = {198, 51, 100, host}, .send = send_frame};
    firmware->name = name;
    firmware->ethernet = ethernet;
    return firmware_start(firmware) == NDCM_CEP_OK;
}

int main(void)
{
    static struct Firmware client;
    static struct Firmware server;
    if (!start(&client, "client", 1) || !start(&server, "server", 2) ||
        firmware_listen(&server, 7471) != NDCM_CEP_OK ||
        firmware_connect(&client, 0, server.ethernet.ip, 7471) != NDCM_CEP_OK)
        return 1;

    for (uint64_t now = 0; now != UINT64_MAX;) {
        const uint64_t client_due = firmware_work(&client, now);
        const uint64_t server_due = firmware_work(&server, now);
        if (delivered == sent) {
            now = client_due < server_due ? client_due : server_due;
            continue;
        }
        const unsigned next = delivered % cable_room;
        firmware_receive(&client, now, cable[next].bytes, cable[next].size);
        firmware_receive(&server, now, cable[next].bytes, cable[next].size);
        ++delivered;
    }
    return client.established + server.established + client.closed + server.closed == 4 ? 0 : 1;
}
