#include "arp.h"

#include <string.h>

struct ArpFrame {
    uint8_t destination[6], source[6];
    uint8_t kind[9], operation;
    uint8_t sender_mac[6], sender_ip[4], target_mac[6], target_ip[4];
};

enum { request = 1, reply = 2 };

/// ARP's EtherType, then Ethernet, IPv4, their sizes, and the operation's high byte.
static const uint8_t arp_kind[9] = {8, 6, 0, 1, 8, 0, 6, 4, 0};

static void send_arp(struct Ethernet* ethernet, uint8_t operation, const uint8_t mac[6],
                     const uint8_t ip[4])
{
    struct ArpFrame arp = {.operation = operation};
    memcpy(arp.destination, mac, 6);
    memcpy(arp.source, ethernet->mac, 6);
    memcpy(arp.kind, arp_kind, sizeof arp_kind);
    memcpy(arp.sender_mac, ethernet->mac, 6);
    memcpy(arp.sender_ip, ethernet->ip, 4);
    memcpy(arp.target_mac, mac, 6);
    memcpy(arp.target_ip, ip, 4);
    ethernet->send(ethernet, (const uint8_t*)&arp, sizeof arp);
}

void arp_receive(struct Ethernet* ethernet, const uint8_t* frame, size_t size)
{
    struct ArpFrame arp;
    if (size < sizeof arp) return;
    memcpy(&arp, frame, sizeof arp);
    if (memcmp(arp.kind, arp_kind, sizeof arp_kind) != 0) return;
    if (memcmp(arp.target_ip, ethernet->ip, 4) != 0) return;
    if (arp.operation == request) send_arp(ethernet, reply, arp.sender_mac, arp.sender_ip);
    if (arp.operation == reply) arp_learn(ethernet, arp.sender_ip, arp.sender_mac);
}

void arp_learn(struct Ethernet* ethernet, const uint8_t ip[4], const uint8_t mac[6])
{
    memcpy(ethernet->peer_ip, ip, 4);
    memcpy(ethernet->peer_mac, mac, 6);
}

bool arp_resolve(struct Ethernet* ethernet, const uint8_t ip[4], uint8_t mac[6])
{
    static const uint8_t everyone[6] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};
    if (memcmp(ethernet->peer_ip, ip, 4) != 0) {
        send_arp(ethernet, request, everyone, ip);
        return false;
    }
    memcpy(mac, ethernet->peer_mac, 6);
    return true;
}
