// The firmware on a Linux interface, for one connection. It needs CAP_NET_RAW, and an address on
// that subnet which nobody else has, not even this machine.
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)
#include "firmware.h"

#include <arpa/inet.h>
#include <err.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

static int packet_socket;

void console_write(const char* text)
{
    fputs(text, stdout);
    fflush(stdout);
}

uint64_t board_random(void* unused)
{
    uint64_t number = 0;
    (void)unused;
    if (getrandom(&number, sizeof number, 0) < 0) err(1, "getrandom");
    return number;
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

static void send_frame(struct Ethernet* from, const uint8_t* frame, size_t size)
{
    (void)from;
    send(packet_socket, frame, size, 0); // A loss is made good.
}

static void open_interface(const char* name)
{
    const int index = (int)if_nametoindex(name);
    if (index == 0) err(1, "%s", name);
    const struct sockaddr_ll link = {
        .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = index};
    // The firmware has a MAC of its own.
    const struct packet_mreq any_mac = {.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC};
    packet_socket = socket(AF_PACKET, SOCK_RAW, 0);
    if (packet_socket < 0 || bind(packet_socket, (const struct sockaddr*)&link, sizeof link) != 0 ||
        setsockopt(packet_socket, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &any_mac, sizeof any_mac) != 0)
        err(1, "cannot open a packet socket on %s", name);
}

static void parse_ip(const char* text, uint8_t ip[4])
{
    if (inet_pton(AF_INET, text, ip) != 1) errx(2, "%s is not an IPv4 address", text);
}

static void check(ndcm_cep_result result)
{
    if (result != NDCM_CEP_OK) errx(1, "%s", ndcm_cep_result_text(result));
}

int main(int argc, char** argv)
{
    static struct Firmware firmware = {.name = "firmware",
                                       .ethernet = {.mac = {2}, .send = send_frame}};
    const long port = argc == 4 || argc == 5 ? strtol(argv[3], NULL, 10) : 0;
    if (port < 1 || port > UINT16_MAX) errx(2, "usage: INTERFACE OWN_IPV4 PORT [PEER_IPV4]");
    parse_ip(argv[2], firmware.ethernet.ip);
    memcpy(&firmware.ethernet.mac[2], firmware.ethernet.ip, 4);
    open_interface(argv[1]);

    check(firmware_start(&firmware));
    if (argc == 5) {
        uint8_t peer[4];
        parse_ip(argv[4], peer);
        check(firmware_connect(&firmware, now(), peer, (uint16_t)port));
    } else {
        check(firmware_listen(&firmware, (uint16_t)port));
        console_write("listening\n");
    }

    for (;;) {
        const uint64_t start = now();
        const uint64_t wait_ms = (firmware_work(&firmware, start) - start) / 1000 + 1;
        if (firmware.closed != 0) return firmware.established != 0 ? 0 : 1;

        struct pollfd readable = {.fd = packet_socket, .events = POLLIN};
        poll(&readable, 1, wait_ms < 1000 ? (int)wait_ms : 1000);
        uint8_t frame[ETH_FRAME_LEN];
        const ssize_t size = recv(packet_socket, frame, sizeof frame, MSG_DONTWAIT);
        if (size > 0) firmware_receive(&firmware, now(), frame, (size_t)size);
    }
}
