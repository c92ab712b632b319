// A plain librdmacm program for one connection, written the way stock RDMA applications are.
// It shares no code with ndcm, so that the two cannot agree on a mistake.
// It prints what it sees as lines of JSON, and disconnects on SIGINT.

#include <endian.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

static const char usage[] = "usage: rdmacm_peer listen|connect ADDR PORT [OPTION...]\n"
                            "  --init-depth N, --resp-res N, --pdata TEXT\n"
                            "  --reject         reject the request, or the reply\n"
                            "  --greedy         reply with these depths, whatever was offered\n"
                            "  --delay SECONDS  wait before answering a request\n"
                            "  --atomics N      listen: add to the peer's word N times\n";

enum { resolve_timeout_ms = 10000, queue_depth = 16 };

// The private data of --atomics, in network order.
struct Place {
    uint64_t address, key;
};

struct Options {
    bool listen, reject, greedy;
    const char *address, *port, *pdata;
    uint8_t init_depth, resp_res;
    unsigned delay, atomics;
};

struct Peer {
    struct Options options;
    struct rdma_cm_id* id;
    struct ibv_qp* bare_qp;
    struct ibv_mr* region;
    uint64_t words[1 + queue_depth]; // Ours, and the results of our atomics.
    struct Place ours, theirs;
};

static void require(bool succeeded, const char* call)
{
    if (succeeded) return;
    printf("{\"event\":\"error\",\"message\":\"%s: %s\"}\n", call, strerror(errno));
    exit(1);
}

static void print_offer(const struct rdma_conn_param* offer)
{
    const uint8_t* pdata = offer->private_data;
    printf("\"init_depth\":%d,\"resp_res\":%d,\"pdata\":\"", offer->initiator_depth,
           offer->responder_resources);
    for (int i = 0; i < offer->private_data_len; ++i) printf("%02x", pdata[i]);
    printf("\"");
}

static void print_event(const char* name, const struct rdma_cm_event* event)
{
    printf("{\"event\":\"%s\",\"reason\":%d,", name, event->status);
    print_offer(&event->param.conn);
    printf("}\n");
}

static void print_established(const struct rdma_cm_event* event)
{
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr init;
    const int mask = IBV_QP_STATE | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_MAX_DEST_RD_ATOMIC;
    errno = ibv_query_qp(event->id->qp, &attr, mask, &init);
    require(errno == 0, "ibv_query_qp");

    printf("{\"event\":\"established\",");
    print_offer(&event->param.conn);
    printf(",\"qp\":{\"state\":\"%s\",\"max_rd_atomic\":%d,\"max_dest_rd_atomic\":%d}}\n",
           attr.qp_state == IBV_QPS_RTS ? "RTS" : "not RTS", attr.max_rd_atomic,
           attr.max_dest_rd_atomic);
}

static struct ibv_qp_init_attr small_qp(void)
{
    return (struct ibv_qp_init_attr){
        .qp_type = IBV_QPT_RC,
        .cap = {.max_send_wr = queue_depth, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
    };
}

static void create_managed_qp(struct rdma_cm_id* id)
{
    struct ibv_qp_init_attr init = small_qp();
    require(rdma_create_qp(id, NULL, &init) == 0, "rdma_create_qp");
}

// librdmacm completes the handshake by itself for a QP that it manages, and only shows the reply
// to a caller that keeps its QP apart.
static struct ibv_qp* create_bare_qp(struct rdma_cm_id* id)
{
    struct ibv_qp_init_attr init = small_qp();
    init.send_cq = init.recv_cq = ibv_create_cq(id->verbs, queue_depth + 1, NULL, NULL, 0);
    require(init.send_cq != NULL, "ibv_create_cq");
    struct ibv_qp* qp = ibv_create_qp(id->pd, &init);
    require(qp != NULL, "ibv_create_qp");
    return qp;
}

static struct rdma_conn_param wishes(const struct Options* options)
{
    return (struct rdma_conn_param){
        .private_data = options->pdata,
        .private_data_len = (uint8_t)strlen(options->pdata),
        .initiator_depth = options->init_depth,
        .responder_resources = options->resp_res,
        .retry_count = 7,
        .rnr_retry_count = 7,
    };
}

static void reject(const struct Peer* peer)
{
    const char* pdata = peer->options.pdata;
    require(rdma_reject(peer->id, pdata, (uint8_t)strlen(pdata)) == 0, "rdma_reject");
}

static void send_request(struct Peer* peer)
{
    struct rdma_conn_param request = wishes(&peer->options);
    if (peer->options.reject) {
        peer->bare_qp = create_bare_qp(peer->id);
        request.qp_num = peer->bare_qp->qp_num;
    } else {
        create_managed_qp(peer->id);
    }
    require(rdma_connect(peer->id, &request) == 0, "rdma_connect");
}

static uint8_t lesser(uint8_t a, uint8_t b)
{
    return a < b ? a : b;
}

static void trade_words(struct Peer* peer, const struct rdma_conn_param* request,
                        struct rdma_conn_param* reply)
{
    errno = EPROTO;
    require(request->private_data_len >= sizeof peer->theirs, "the request's private data");
    memcpy(&peer->theirs, request->private_data, sizeof peer->theirs);
    peer->region = ibv_reg_mr(peer->id->pd, peer->words, sizeof peer->words,
                              IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC);
    require(peer->region != NULL, "ibv_reg_mr");
    peer->ours = (struct Place){htobe64((uintptr_t)peer->words), htobe64(peer->region->rkey)};
    reply->private_data = &peer->ours;
    reply->private_data_len = sizeof peer->ours;
}

static void post_atomic(struct Peer* peer, uint64_t number, enum ibv_wr_opcode opcode,
                        uint64_t compare_add, uint64_t swap)
{
    struct ibv_sge result = {(uintptr_t)&peer->words[1 + number % queue_depth], sizeof(uint64_t),
                             peer->region->lkey};
    struct ibv_send_wr request = {
        .wr_id = number,
        .sg_list = &result,
        .num_sge = 1,
        .opcode = opcode,
        .send_flags = IBV_SEND_SIGNALED,
        .wr.atomic = {be64toh(peer->theirs.address), compare_add, swap,
                      (uint32_t)be64toh(peer->theirs.key)},
    };
    struct ibv_send_wr* refused = NULL;
    errno = ibv_post_send(peer->id->qp, &request, &refused);
    require(errno == 0, "ibv_post_send");
}

static uint64_t next_original(const struct Peer* peer)
{
    struct ibv_wc done;
    int count = 0;
    while ((count = ibv_poll_cq(peer->id->send_cq, 1, &done)) == 0) usleep(1000);
    errno = EIO;
    require(count == 1, "ibv_poll_cq");
    require(done.status == IBV_WC_SUCCESS, ibv_wc_status_str(done.status));
    return peer->words[1 + done.wr_id % queue_depth];
}

// Adds 3 so many times. Then tries to swap 1 for 2, and swaps the sum for its complement.
static void run_atomics(struct Peer* peer)
{
    const uint64_t adds = peer->options.atomics;
    printf("{\"event\":\"atomics\",\"originals\":[");
    for (uint64_t posted = 0, done = 0; done < adds + 2; ++done) {
        for (; posted < adds + 2 && posted < done + queue_depth; ++posted) {
            if (posted < adds) post_atomic(peer, posted, IBV_WR_ATOMIC_FETCH_AND_ADD, 3, 0);
            if (posted == adds) post_atomic(peer, posted, IBV_WR_ATOMIC_CMP_AND_SWP, 1, 2);
            if (posted > adds)
                post_atomic(peer, posted, IBV_WR_ATOMIC_CMP_AND_SWP, 3 * adds, ~(3 * adds));
        }
        printf("%s%" PRIu64, done == 0 ? "" : ",", next_original(peer));
    }
    printf("]}\n");
}

static void send_reply(struct Peer* peer, const struct rdma_conn_param* request)
{
    struct rdma_conn_param reply = wishes(&peer->options);
    if (!peer->options.greedy) {
        reply.initiator_depth = lesser(reply.initiator_depth, request->initiator_depth);
        reply.responder_resources = lesser(reply.responder_resources, request->responder_resources);
    }
    create_managed_qp(peer->id);
    if (peer->options.atomics) trade_words(peer, request, &reply);
    require(rdma_accept(peer->id, &reply) == 0, "rdma_accept");
}

// Returns whether the connection lives on.
static bool handle(struct Peer* peer, const struct rdma_cm_event* event)
{
    switch (event->event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        require(rdma_resolve_route(peer->id, resolve_timeout_ms) == 0, "rdma_resolve_route");
        return true;
    case RDMA_CM_EVENT_ROUTE_RESOLVED: send_request(peer); return true;
    case RDMA_CM_EVENT_CONNECT_REQUEST:
        print_event("request", event);
        peer->id = event->id;
        sleep(peer->options.delay);
        if (peer->options.reject) {
            reject(peer);
            return false;
        }
        send_reply(peer, &event->param.conn);
        return true;
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
        print_event("reply", event);
        reject(peer);
        return false;
    case RDMA_CM_EVENT_ESTABLISHED:
        print_established(event);
        if (peer->region) run_atomics(peer);
        return true;
    case RDMA_CM_EVENT_REJECTED: print_event("rejected", event); return false;
    case RDMA_CM_EVENT_DISCONNECTED:
        print_event("disconnected", event);
        if (peer->region) printf("{\"event\":\"word\",\"value\":%" PRIu64 "}\n", peer->words[0]);
        rdma_disconnect(peer->id); // Sends the DREP, if the other side began.
        return false;
    default:
        errno = abs(event->status);
        require(false, rdma_event_str(event->event));
        return false;
    }
}

static void begin(const struct Peer* peer)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    struct addrinfo* found = NULL;
    errno = EINVAL;
    require(getaddrinfo(peer->options.address, peer->options.port, &hints, &found) == 0,
            "getaddrinfo");

    if (peer->options.listen) {
        require(rdma_bind_addr(peer->id, found->ai_addr) == 0, "rdma_bind_addr");
        require(rdma_listen(peer->id, 1) == 0, "rdma_listen");
        printf("{\"event\":\"listening\",\"port\":%d}\n", ntohs(rdma_get_src_port(peer->id)));
    } else {
        require(rdma_resolve_addr(peer->id, NULL, found->ai_addr, resolve_timeout_ms) == 0,
                "rdma_resolve_addr");
    }
    freeaddrinfo(found);
}

static int interrupts_as_descriptor(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigprocmask(SIG_BLOCK, &set, NULL);
    const int descriptor = signalfd(-1, &set, 0);
    require(descriptor >= 0, "signalfd");
    return descriptor;
}

static void run(struct Peer* peer)
{
    struct rdma_event_channel* channel = peer->id->channel;
    struct pollfd inputs[] = {{.fd = channel->fd, .events = POLLIN},
                              {.fd = interrupts_as_descriptor(), .events = POLLIN}};
    begin(peer);

    for (bool alive = true; alive;) {
        require(poll(inputs, 2, -1) > 0, "poll");
        if (inputs[0].revents) {
            struct rdma_cm_event* event = NULL;
            require(rdma_get_cm_event(channel, &event) == 0, "rdma_get_cm_event");
            alive = handle(peer, event);
            rdma_ack_cm_event(event);
        } else {
            require(rdma_disconnect(peer->id) == 0, "rdma_disconnect");
            inputs[1].fd = -1;
        }
    }
}

static void release(const struct Peer* peer, struct rdma_cm_id* first_id)
{
    if (peer->bare_qp) {
        struct ibv_cq* cq = peer->bare_qp->send_cq;
        ibv_destroy_qp(peer->bare_qp);
        ibv_destroy_cq(cq);
    }
    if (peer->id->qp) rdma_destroy_qp(peer->id);
    if (peer->region) ibv_dereg_mr(peer->region);
    if (peer->id != first_id) rdma_destroy_id(peer->id);
    rdma_destroy_id(first_id);
}

static bool parse(int argc, char** argv, struct Options* options)
{
    static const struct option known[] = {
        {"init-depth", required_argument, NULL, 'i'}, {"resp-res", required_argument, NULL, 'r'},
        {"pdata", required_argument, NULL, 'p'},      {"delay", required_argument, NULL, 'd'},
        {"atomics", required_argument, NULL, 'a'},    {"reject", no_argument, NULL, 'x'},
        {"greedy", no_argument, NULL, 'g'},           {NULL, 0, NULL, 0},
    };
    for (int key = 0; (key = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (key) {
        case 'i': options->init_depth = (uint8_t)strtoul(optarg, NULL, 10); break;
        case 'r': options->resp_res = (uint8_t)strtoul(optarg, NULL, 10); break;
        case 'p': options->pdata = optarg; break;
        case 'd': options->delay = (unsigned)strtoul(optarg, NULL, 10); break;
        case 'a': options->atomics = (unsigned)strtoul(optarg, NULL, 10); break;
        case 'x': options->reject = true; break;
        case 'g': options->greedy = true; break;
        default: return false;
        }
    }
    if (argc - optind != 3) return false;
    options->listen = strcmp(argv[optind], "listen") == 0;
    options->address = argv[optind + 1];
    options->port = argv[optind + 2];
    return options->listen || (strcmp(argv[optind], "connect") == 0 && !options->atomics);
}

int main(int argc, char** argv)
{
    struct Peer peer = {.options = {.pdata = "", .init_depth = 1, .resp_res = 1}};
    if (!parse(argc, argv, &peer.options)) {
        fputs(usage, stderr);
        return 2;
    }
    setlinebuf(stdout);

    struct rdma_event_channel* channel = rdma_create_event_channel();
    require(channel != NULL, "rdma_create_event_channel");
    require(rdma_create_id(channel, &peer.id, NULL, RDMA_PS_TCP) == 0, "rdma_create_id");
    struct rdma_cm_id* first_id = peer.id;

    run(&peer);

    release(&peer, first_id);
    rdma_destroy_event_channel(channel);
    return 0;
}
