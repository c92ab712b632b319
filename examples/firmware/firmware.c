#include "firmware.h"

#include <string.h>

static struct ndcm_cep_address address_of(const uint8_t ip[4], uint16_t port)
{
    const struct ndcm_cep_address address = {NDCM_CEP_IPV4(ip[0], ip[1], ip[2], ip[3]), port};
    return address;
}

static struct ndcm_cep_offer offer_with(const char* text)
{
    const struct ndcm_cep_offer offer = {.qpn = 0x100, // A real device gives a QP's number.
                                         .psn = (uint32_t)board_random(NULL),
                                         .init_depth = 8,
                                         .resp_res = 2,
                                         .data = text,
                                         .size = strlen(text)};
    return offer;
}

static void report(const struct Firmware* firmware, const char* what, const char* detail)
{
    const char* const parts[] = {firmware->name, ": ", what, detail, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i) console_write(parts[i]);
}

ndcm_cep_result firmware_start(struct Firmware* firmware)
{
    firmware->settings = ndcm_cep_default_settings();
    const struct ndcm_cep_config config = {.ca_guid = board_random(NULL),
                                           .random = board_random,
                                           .max_endpoints = firmware_connections,
                                           .max_listeners = 1};
    return ndcm_cep_init(firmware->arena, sizeof firmware->arena, &config, &firmware->manager);
}

ndcm_cep_result firmware_listen(struct Firmware* firmware, uint16_t port)
{
    const struct ndcm_cep_address address = address_of(firmware->ethernet.ip, port);
    return ndcm_cep_listen(firmware->manager, &address, firmware_connections, &firmware->settings);
}

ndcm_cep_result firmware_connect(struct Firmware* firmware, uint64_t now, const uint8_t ip[4],
                                 uint16_t port)
{
    const struct ndcm_cep_path ends = {address_of(firmware->ethernet.ip, 49152),
                                       address_of(ip, port)};
    const struct ndcm_cep_offer offer = offer_with("hello");
    const ndcm_cep_result result =
        ndcm_cep_open(firmware->manager, &ends, NULL, &firmware->settings, &firmware->outgoing);
    if (result != NDCM_CEP_OK) return result;
    return ndcm_cep_connect(firmware->manager, now, firmware->outgoing, &offer);
}

void firmware_receive(struct Firmware* firmware, uint64_t now, const uint8_t* frame, size_t size)
{
    arp_receive(&firmware->ethernet, frame, size);

    const struct ndcm_cep_address ours = address_of(firmware->ethernet.ip, 0);
    struct ndcm_cep_link link;
    struct ndcm_cep_datagram datagram;
    if (!ndcm_cep_read_frame(frame, size, NULL, &link, &datagram)) return;
    if (memcmp(datagram.path.local.ip, ours.ip, sizeof ours.ip) != 0) return;
    ndcm_cep_receive(firmware->manager, now, &datagram);
    arp_learn(&firmware->ethernet, &datagram.path.remote.ip[12], link.remote_mac);
}

static void on_established(struct Firmware* firmware, uint64_t now, ndcm_cep_endpoint endpoint)
{
    struct ndcm_cep_status status;
    if (ndcm_cep_query(firmware->manager, endpoint, &status) != NDCM_CEP_OK) return;

    char text[32] = ""; // The peer's bytes are untrusted.
    for (size_t i = 0; i < status.size && i < sizeof text - 1 && status.data[i] != 0; ++i)
        text[i] = (char)(status.data[i] >= ' ' && status.data[i] <= '~' ? status.data[i] : '?');
    report(firmware, "established, and the peer says ", text);
    ++firmware->established;
    if (endpoint == firmware->outgoing) ndcm_cep_disconnect(firmware->manager, now, endpoint);
}

static void on_closed(struct Firmware* firmware, uint64_t now, ndcm_cep_endpoint endpoint)
{
    struct ndcm_cep_status status;
    if (ndcm_cep_query(firmware->manager, endpoint, &status) != NDCM_CEP_OK) return;
    report(firmware, "closed: ", ndcm_cep_ending_name(status.ending));
    ++firmware->closed;
    ndcm_cep_release(firmware->manager, now, endpoint);
}

static void on_event(struct Firmware* firmware, uint64_t now, const struct ndcm_cep_event* event)
{
    struct ndcm_cep_manager* const manager = firmware->manager;
    switch (event->kind) {
    case NDCM_CEP_REQUEST: {
        const ndcm_cep_endpoint request = ndcm_cep_take_request(manager, &event->listener);
        const struct ndcm_cep_offer offer = offer_with("welcome");
        if (request != 0) ndcm_cep_accept(manager, now, request, &offer);
        break;
    }
    case NDCM_CEP_MOVE_QP: // This is where event->qp goes into your device's registers.
        if (event->qp.state != NDCM_CEP_QP_ERROR) ndcm_cep_qp_moved(manager, now, event->endpoint);
        break;
    case NDCM_CEP_REPLY: ndcm_cep_complete(manager, now, event->endpoint); break;
    case NDCM_CEP_ESTABLISHED: on_established(firmware, now, event->endpoint); break;
    case NDCM_CEP_CLOSED: on_closed(firmware, now, event->endpoint); break;
    default: break;
    }
}

/// While the peer's MAC is unknown the datagram is lost, and the manager sends it again.
static void send_datagram(struct Ethernet* ethernet, const struct ndcm_cep_datagram* datagram)
{
    struct ndcm_cep_link link = {.has_vlan = false};
    memcpy(link.local_mac, ethernet->mac, sizeof link.local_mac);
    if (!arp_resolve(ethernet, &datagram->path.remote.ip[12], link.remote_mac)) return;

    uint8_t frame[NDCM_CEP_FRAME_SIZE];
    ethernet->send(ethernet, frame, ndcm_cep_write_frame(&link, datagram, NULL, frame));
}

uint64_t firmware_work(struct Firmware* firmware, uint64_t now)
{
    struct ndcm_cep_event event;
    struct ndcm_cep_datagram datagram;
    ndcm_cep_advance(firmware->manager, now);
    while (ndcm_cep_poll_event(firmware->manager, &event)) on_event(firmware, now, &event);
    while (ndcm_cep_poll_datagram(firmware->manager, &datagram))
        send_datagram(&firmware->ethernet, &datagram);
    return ndcm_cep_next_deadline(firmware->manager);
}
