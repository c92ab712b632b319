// Just enough ARP for one peer on our own subnet. With an IP stack, use that stack's.
#ifndef ARP_H
#define ARP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct Ethernet {
    uint8_t mac[6], ip[4];
    void (*send)(struct Ethernet* from, const uint8_t* frame, size_t size);
    uint8_t peer_mac[6], peer_ip[4];
};

/// Answers a request for our address, and learns from a reply. It ignores any other frame.
void arp_receive(struct Ethernet* ethernet, const uint8_t* frame, size_t size);

void arp_learn(struct Ethernet* ethernet, const uint8_t ip[4], const uint8_t mac[6]);

/// Gives the MAC of `ip`, or else asks for it and returns false.
bool arp_resolve(struct Ethernet* ethernet, const uint8_t ip[4], uint8_t mac[6]);

#endif
