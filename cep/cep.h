// The core for C99: a connection manager with no I/O, clock, thread, heap or exception.
//
// It is cep::Manager, and manager.hpp has the details of the protocol. After any call that takes a
// manager that is not const, take everything from ndcm_cep_poll_event() and
// ndcm_cep_poll_datagram(), and arrange to call ndcm_cep_advance() at ndcm_cep_next_deadline().
//
// One thread or interrupt at a time may use a manager. `now` is in microseconds from any origin,
// below 2^53, and must never go back. Unless a comment says otherwise, a pointer must not be
// null, and is not kept after the call.
#ifndef NDCM_CEP_H
#define NDCM_CEP_H

#include <cep/arena_size.h>

#include <stdbool.h>
#include <stdint.h>

// NOLINTBEGIN(modernize-use-using, modernize-redundant-void-arg, readability-identifier-naming)
#ifdef __cplusplus
extern "C" {
#endif

// Results

/// Why a call was refused, or NDCM_CEP_OK. A refused call changes nothing.
typedef int32_t ndcm_cep_result;
enum {
    NDCM_CEP_OK,
    NDCM_CEP_WRONG_STATE,           ///< The endpoint's state does not allow the call.
    NDCM_CEP_PRIVATE_DATA_TOO_LONG, ///< Over 56 bytes to connect, 196 to accept or 148 to reject.
    NDCM_CEP_UNKNOWN_ENDPOINT,      ///< There is no such endpoint, or it was released.
    NDCM_CEP_ADDRESS_IN_USE,        ///< Another listener serves that address and port.
    NDCM_CEP_BAD_ARGUMENT,          ///< A value is outside what its comment allows.
    NDCM_CEP_ARENA_TOO_SMALL,       ///< It has fewer than NDCM_CEP_ARENA_SIZE() bytes.
    NDCM_CEP_TABLE_FULL,            ///< All of `max_endpoints` or `max_listeners` are in use.
    NDCM_CEP_EVENTS_WAITING,        ///< Too many events are untaken. Take them, and call again.
};

/// A sentence for `result`, which is valid for ever.
const char* ndcm_cep_result_text(ndcm_cep_result result);

// Addresses

/// The initializer of an `ip` for the IPv4 address a.b.c.d.
#define NDCM_CEP_IPV4(a, b, c, d) {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, a, b, c, d}

/// An IP address and a port.
struct ndcm_cep_address {
    uint8_t ip[16]; ///< IPv6, or NDCM_CEP_IPV4(). To listen, all zeros is any address.
    uint16_t port;  ///< In host order.
};

/// The two ends of a connection or of a datagram's journey, in our view.
struct ndcm_cep_path {
    struct ndcm_cep_address local;
    struct ndcm_cep_address remote;
};

// The manager

/// Runs many endpoints over datagrams that may be lost, repeated and reordered.
struct ndcm_cep_manager;

/// What a manager is made with.
struct ndcm_cep_config {
    uint64_t ca_guid;                  ///< Not 0, and unlike any adapter's that a peer may meet.
    uint64_t (*random)(void* context); ///< Not null. Ids come from it, so make it unpredictable.
    void* context;                     ///< For `random`. It is kept, and may be null.
    size_t max_endpoints;              ///< From 1 to 2^20. Further requests are rejected.
    size_t max_listeners;              ///< Up to 256.
};

/// Makes a manager in `arena`, whose `size` must be at least NDCM_CEP_ARENA_SIZE(). The arena must
/// not move. There is nothing to destroy: when you stop calling, the memory is yours again.
ndcm_cep_result ndcm_cep_init(void* arena, size_t size, const struct ndcm_cep_config* config,
                              struct ndcm_cep_manager** manager);

/// What the device can do, and how a connection is tuned. A timeout code is 4.096 us * 2^code.
struct ndcm_cep_settings {
    uint8_t max_init_depth;     ///< The device's limit on reads and atomics that it has in flight,
    uint8_t max_resp_res;       ///< and on those that it serves.
    uint16_t mtu;               ///< 256 to 4096. To connect, the path's; to listen, the most.
    uint8_t traffic_class;      ///< The active side's binds both.
    uint8_t ack_timeout;        ///< A code up to 31. Likewise.
    uint8_t retry_count;        ///< Up to 7. Likewise.
    uint8_t rnr_retry;          ///< Up to 7, which is for ever.
    uint8_t min_rnr_timer;      ///< InfiniBand's code, up to 31.
    uint8_t response_timeout;   ///< A code up to 31: the longest wait before a message is repeated.
    uint8_t max_cm_retries;     ///< Up to 15. A message is given up after one more such wait.
    uint32_t first_retry_us;    ///< Not 0. The first wait, which then doubles.
    uint64_t answer_timeout_us; ///< Not 0. Your time for a request, a reply or a QP move.
};

/// The defaults, to be changed. Their MTU is 1024, which fits Ethernet without jumbo frames.
struct ndcm_cep_settings ndcm_cep_default_settings(void);

// Endpoints

/// Names one side of a connection. It is never 0.
typedef uint32_t ndcm_cep_endpoint;

/// Takes requests for `address`. While `backlog` of them wait, which must be at least 1, further
/// senders are left to retry.
ndcm_cep_result ndcm_cep_listen(struct ndcm_cep_manager* manager,
                                const struct ndcm_cep_address* address, size_t backlog,
                                const struct ndcm_cep_settings* settings);

/// Ends the listener on `address`, if any, and rejects the requests that wait there.
void ndcm_cep_stop_listening(struct ndcm_cep_manager* manager, uint64_t now,
                             const struct ndcm_cep_address* address);

/// The oldest request that waits at `listener`, or 0. Accept or reject it, and release it in the
/// end.
ndcm_cep_endpoint ndcm_cep_take_request(struct ndcm_cep_manager* manager,
                                        const struct ndcm_cep_address* listener);

/// Makes an endpoint for ndcm_cep_connect(). Release it in the end. `ends` has two hosts of one
/// family, with the ports that the applications see; the remote port is not 0. Of `udp` only the
/// ports count, which are those of the datagrams. It may be null, for RoCE's 4791.
ndcm_cep_result ndcm_cep_open(struct ndcm_cep_manager* manager, const struct ndcm_cep_path* ends,
                              const struct ndcm_cep_path* udp,
                              const struct ndcm_cep_settings* settings,
                              ndcm_cep_endpoint* endpoint);

/// Our side of a connection. The depths are wishes, and are lowered rather than refused.
struct ndcm_cep_offer {
    uint32_t qpn;       ///< Our QP's number, from 2 to 2^24 - 1.
    uint32_t psn;       ///< The first that it expects. Choose it at random; 24 bits count.
    bool srq;           ///< Whether it has a shared receive queue.
    uint8_t init_depth; ///< How many reads and atomics we want in flight.
    uint8_t resp_res;   ///< How many of the peer's we offer to serve.
    const void* data;   ///< Private data. It may be null if `size` is 0.
    size_t size;
};

/// Asks the peer for a connection. NDCM_CEP_REPLY or NDCM_CEP_CLOSED follows.
ndcm_cep_result ndcm_cep_connect(struct ndcm_cep_manager* manager, uint64_t now,
                                 ndcm_cep_endpoint endpoint, const struct ndcm_cep_offer* offer);

/// Accepts a request. NDCM_CEP_ESTABLISHED or NDCM_CEP_CLOSED follows.
ndcm_cep_result ndcm_cep_accept(struct ndcm_cep_manager* manager, uint64_t now,
                                ndcm_cep_endpoint endpoint, const struct ndcm_cep_offer* offer);

/// Takes a reply. NDCM_CEP_ESTABLISHED or NDCM_CEP_CLOSED follows.
ndcm_cep_result ndcm_cep_complete(struct ndcm_cep_manager* manager, uint64_t now,
                                  ndcm_cep_endpoint endpoint);

/// Refuses a request or a reply. `data` may be null if `size` is 0. NDCM_CEP_CLOSED follows.
ndcm_cep_result ndcm_cep_reject(struct ndcm_cep_manager* manager, uint64_t now,
                                ndcm_cep_endpoint endpoint, const void* data, size_t size);

/// Ends an established connection. NDCM_CEP_CLOSED follows. Harmless once it is ending.
ndcm_cep_result ndcm_cep_disconnect(struct ndcm_cep_manager* manager, uint64_t now,
                                    ndcm_cep_endpoint endpoint);

/// Reports that the latest move to INIT, RTR or RTS is done.
ndcm_cep_result ndcm_cep_qp_moved(struct ndcm_cep_manager* manager, uint64_t now,
                                  ndcm_cep_endpoint endpoint);

/// Reports that such a move failed, or that the QP went into error by itself.
ndcm_cep_result ndcm_cep_qp_failed(struct ndcm_cep_manager* manager, uint64_t now,
                                   ndcm_cep_endpoint endpoint);

/// Reports that data has arrived on the QP. That stands in for a lost RTU.
ndcm_cep_result ndcm_cep_first_data(struct ndcm_cep_manager* manager, uint64_t now,
                                    ndcm_cep_endpoint endpoint);

/// Gives up an endpoint, in any state. If it is not closed, the peer is told, and its last QP move
/// and NDCM_CEP_CLOSED still come as events.
void ndcm_cep_release(struct ndcm_cep_manager* manager, uint64_t now, ndcm_cep_endpoint endpoint);

/// Where a connection stands. In a PENDING state the message waits for the QP to be moved.
enum {
    NDCM_CEP_STATE_IDLE,
    NDCM_CEP_STATE_REQ_PENDING,
    NDCM_CEP_STATE_REQ_SENT,
    NDCM_CEP_STATE_REQ_RCVD,
    NDCM_CEP_STATE_REP_PENDING,
    NDCM_CEP_STATE_REP_SENT,
    NDCM_CEP_STATE_REP_RCVD,
    NDCM_CEP_STATE_RTU_PENDING,
    NDCM_CEP_STATE_ESTABLISHED,
    NDCM_CEP_STATE_DREQ_SENT,
    NDCM_CEP_STATE_DREQ_RCVD, ///< Only a C++ endpoint can be set to wait in it.
    NDCM_CEP_STATE_CLOSED,
};

/// Why it ended, as cep::Ending in state.hpp.
enum {
    NDCM_CEP_ENDING_NONE,
    NDCM_CEP_ENDING_DISCONNECTED,
    NDCM_CEP_ENDING_PEER_DISCONNECTED,
    NDCM_CEP_ENDING_REJECTED,
    NDCM_CEP_ENDING_PEER_REJECTED,
    NDCM_CEP_ENDING_MTU_TOO_LARGE,
    NDCM_CEP_ENDING_REPLY_TOO_GREEDY,
    NDCM_CEP_ENDING_TIMED_OUT,
    NDCM_CEP_ENDING_QP_FAILED,
    NDCM_CEP_ENDING_DESTROYED,
};

/// An ending's name, such as "peer_rejected", which is valid for ever.
const char* ndcm_cep_ending_name(uint8_t ending);

/// What can be read from an endpoint.
struct ndcm_cep_status {
    uint8_t state;          ///< An NDCM_CEP_STATE_*.
    uint8_t ending;         ///< An NDCM_CEP_ENDING_*.
    uint16_t reject_reason; ///< In the REJ that ended it, whichever side sent that, or 0.
    uint8_t init_depth;     ///< Ours. With a request, the most to be had; after the reply, final.
    uint8_t resp_res;       ///< Likewise.
    uint32_t qpn;           ///< That of our offer, or 0 before it.
    struct ndcm_cep_path ends; ///< The addresses that the applications see.
    const uint8_t* data;       ///< The peer's latest private data, padded with zeros. It is
    size_t size;               ///< untrusted, and valid until the endpoint is released.
};

/// Reads an endpoint.
ndcm_cep_result ndcm_cep_query(const struct ndcm_cep_manager* manager, ndcm_cep_endpoint endpoint,
                               struct ndcm_cep_status* status);

// Events

/// The states of a QP. The first three have InfiniBand's numbers.
enum { NDCM_CEP_QP_INIT = 1, NDCM_CEP_QP_RTR, NDCM_CEP_QP_RTS, NDCM_CEP_QP_ERROR };

/// A QP's next state, and its attributes under their verbs names. Apply those for that state.
struct ndcm_cep_qp {
    uint8_t state; ///< An NDCM_CEP_QP_*.

    // INIT, and RTR again
    bool remote_write, remote_read, remote_atomic;

    // RTR
    uint32_t dest_qpn, rq_psn;
    uint16_t path_mtu; ///< In bytes.
    uint8_t traffic_class, max_dest_rd_atomic, min_rnr_timer;

    // RTS
    uint8_t max_rd_atomic, timeout, retry_cnt, rnr_retry;
    uint32_t sq_psn;
};

/// The kinds of event.
enum {
    NDCM_CEP_REQUEST,     ///< One waits at `listener`, for ndcm_cep_take_request().
    NDCM_CEP_REPLY,       ///< Answer with ndcm_cep_complete() or ndcm_cep_reject().
    NDCM_CEP_ESTABLISHED, ///< The QP is ready on both sides.
    NDCM_CEP_CLOSED,      ///< Every endpoint's last event. Its status says why.
    NDCM_CEP_MOVE_QP, ///< Apply `qp`. Unless that is to ERROR, report the outcome, now or later.
};

/// What a manager has for its user.
struct ndcm_cep_event {
    uint8_t kind;
    ndcm_cep_endpoint endpoint;       ///< Except for NDCM_CEP_REQUEST.
    struct ndcm_cep_address listener; ///< For NDCM_CEP_REQUEST.
    struct ndcm_cep_qp qp;            ///< For NDCM_CEP_MOVE_QP.
};

/// Takes the next event. False if there is none.
bool ndcm_cep_poll_event(struct ndcm_cep_manager* manager, struct ndcm_cep_event* event);

// Datagrams and time

/// One management datagram (MAD), on its way in or out.
struct ndcm_cep_datagram {
    struct ndcm_cep_path path; ///< With the UDP ports.
    uint8_t mad[256];
};

/// Takes the next datagram to send. False if there is none.
bool ndcm_cep_poll_datagram(struct ndcm_cep_manager* manager, struct ndcm_cep_datagram* datagram);

/// Gives the manager a datagram that has arrived for one of our addresses. It is untrusted.
void ndcm_cep_receive(struct ndcm_cep_manager* manager, uint64_t now,
                      const struct ndcm_cep_datagram* datagram);

/// Does all that is due by `now`: retries, timeouts, the end of timewait.
void ndcm_cep_advance(struct ndcm_cep_manager* manager, uint64_t now);

/// When ndcm_cep_advance() will next have work, or UINT64_MAX.
uint64_t ndcm_cep_next_deadline(const struct ndcm_cep_manager* manager);

/// What a manager has done, as cep::Counters in counters.hpp.
struct ndcm_cep_counters {
    uint64_t received, malformed, unmatched, backlog_full, duplicates, refused;
    uint64_t sent, retries, paced, queue_full;
    uint64_t timeouts, half_open_evicted, timewait_evicted;
};

/// Reads them.
struct ndcm_cep_counters ndcm_cep_read_counters(const struct ndcm_cep_manager* manager);

// RoCE v2 framing. These need no manager.

/// Continues `crc`, which is 0 at first, over `bytes`. It is Ethernet's CRC-32, as zlib's crc32().
/// Wherever one is asked for, null stands for a small one in software.
typedef uint32_t (*ndcm_cep_crc32)(uint32_t crc, const uint8_t* bytes, size_t size);

/// What a frame has beside a datagram, in our view.
struct ndcm_cep_link {
    uint8_t local_mac[6];
    uint8_t remote_mac[6];
    bool has_vlan;
    uint16_t vlan; ///< The tag: 3 bits of priority, one flag, and the id.
    uint8_t traffic_class;
};

enum {
    NDCM_CEP_FRAME_SIZE = 346,   ///< The most that the frame of a datagram takes.
    NDCM_CEP_PAYLOAD_SIZE = 280, ///< What its UDP payload takes.
};

/// Writes a datagram as an Ethernet frame with no FCS, and returns its size. That is 0 if only one
/// of its addresses is IPv4.
size_t ndcm_cep_write_frame(const struct ndcm_cep_link* link,
                            const struct ndcm_cep_datagram* datagram, ndcm_cep_crc32 crc,
                            uint8_t frame[NDCM_CEP_FRAME_SIZE]);

/// Reads an untrusted Ethernet frame. False unless it is a datagram to port 4791 with the right
/// ICRC. Check that `datagram->path.local` is your address.
bool ndcm_cep_read_frame(const uint8_t* frame, size_t size, ndcm_cep_crc32 crc,
                         struct ndcm_cep_link* link, struct ndcm_cep_datagram* datagram);

/// Writes a datagram as the payload for a UDP socket. On IPv4 the ICRC is right only if the stack
/// sends id 0 and "don't fragment".
void ndcm_cep_write_payload(const struct ndcm_cep_datagram* datagram, ndcm_cep_crc32 crc,
                            uint8_t payload[NDCM_CEP_PAYLOAD_SIZE]);

/// Reads an untrusted UDP payload that came along `path`. False unless it is a datagram with the
/// right ICRC. A socket hides the IPv4 id, so on IPv4 only 16 bits of that are checked. If it came
/// to port 4791, the answers go to that port too.
bool ndcm_cep_read_payload(const uint8_t* payload, size_t size, const struct ndcm_cep_path* path,
                           ndcm_cep_crc32 crc, struct ndcm_cep_datagram* datagram);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-use-using, modernize-redundant-void-arg, readability-identifier-naming)

#endif
