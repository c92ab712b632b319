// An echo server in C, on IBAL's calls of version 13. Its calls pend, and it collects their results
// in an epoll loop of its own. It serves one client, such as example_c_client, and exits.
#include <uapi/ndcm.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

// The tags of the calls that pend.
enum Step { got_request, replied, got_completion, peer_left, disconnected };

static ndcm_file file;
static uint64_t cq;
static uint64_t qp;
static uint32_t cid;
static char message[256];

static void require(int holds)
{
    if (holds) return;
    fprintf(stderr, "%s\n", ndcm_last_error());
    exit(1);
}

static void call(uint32_t code, const void* in, uint32_t in_size, void* out, uint32_t out_size)
{
    require(ndcm_ioctl(file, code, in, in_size, out, out_size, NULL, NDCM_BLOCK) ==
            NDCM_STATUS_SUCCESS);
}

static void start(enum Step tag, uint32_t code, const void* in, uint32_t in_size, uint32_t* out)
{
    require(ndcm_ioctl(file, code, in, in_size, out, out ? sizeof *out : 0, NULL, tag) ==
            NDCM_STATUS_PENDING);
}

// These calls succeed as ioctls, and have a status in their output.
static void make_qp(uint64_t guid)
{
    const struct ndcm_ibal_open_ca open = {.guid = guid};
    struct ndcm_ibal_created ca;
    call(NDCM_IBAL_OPEN_CA, &open, sizeof open, &ca, sizeof ca);
    require(ca.status == NDCM_IB_SUCCESS);

    const struct ndcm_ibal_alloc_pd alloc = {.ca = ca.handle};
    struct ndcm_ibal_created pd;
    call(NDCM_IBAL_ALLOC_PD, &alloc, sizeof alloc, &pd, sizeof pd);
    require(pd.status == NDCM_IB_SUCCESS);

    const struct ndcm_ibal_create_cq new_cq = {.ca = ca.handle, .size = 2};
    struct ndcm_ibal_created_cq made_cq;
    call(NDCM_IBAL13_CREATE_CQ, &new_cq, sizeof new_cq, &made_cq, sizeof made_cq);
    require(made_cq.status == NDCM_IB_SUCCESS);
    cq = made_cq.cq;

    const struct ndcm_ibal_create_qp new_qp = {
        .pd = pd.handle, .send_depth = 1, .receive_depth = 1, .send_cq = cq, .receive_cq = cq};
    struct ndcm_ibal_created_qp made_qp;
    call(NDCM_IBAL_CREATE_QP, &new_qp, sizeof new_qp, &made_qp, sizeof made_qp);
    require(made_qp.status == NDCM_IB_SUCCESS);
    qp = made_qp.qp;
}

// Gives the listener's cid, and fills in the port if it was 0.
static uint32_t listen_on(uint64_t guid, struct ndcm_sockaddr* address)
{
    struct ndcm_ibal_listen listen = {.port_guid = guid};
    uint32_t listener = 0;
    memcpy(&listen.service_id[6], &address->port, sizeof address->port);
    call(NDCM_IBAL13_LISTEN, &listen, sizeof listen, &listener, sizeof listener);
    if (address->port == 0) address->port = (uint16_t)(listener | listener >> 16);
    return listener;
}

static void on_result(enum Step step)
{
    struct ndcm_sge sge = {(uintptr_t)message, sizeof message, NDCM_UNREGISTERED};
    const struct ndcm_ibal_rep rep = {
        qp, cid, .init_depth = 16, .resp_res = 4, .data_size = 4, .data = "echo"};
    const struct ndcm_ibal_notify_cq notify = {.cq = cq, .type = NDCM_NOTIFY_ANY};
    struct ndcm_completion received;

    switch (step) {
    case got_request:
        require(ndcm_post_receive(ndcm_qp_of(file, qp), 0, &sge, 1) == NDCM_STATUS_SUCCESS);
        start(replied, NDCM_IBAL13_REP, &rep, sizeof rep, NULL);
        break;
    case replied:
        start(got_completion, NDCM_IBAL13_NOTIFY_CQ, &notify, sizeof notify, NULL);
        start(peer_left, NDCM_IBAL13_NOTIFY_DREQ, &cid, sizeof cid, NULL);
        break;
    case got_completion:
        if (ndcm_poll(ndcm_cq_of(file, cq), &received, 1) == 0) {
            start(got_completion, NDCM_IBAL13_NOTIFY_CQ, &notify, sizeof notify, NULL);
        } else if (received.status == NDCM_STATUS_SUCCESS) {
            sge.length = received.bytes;
            require(ndcm_post_send(ndcm_qp_of(file, qp), 0, &sge, 1, 0) == NDCM_STATUS_SUCCESS);
        }
        break;
    case peer_left: start(disconnected, NDCM_IBAL13_DREQ, &cid, sizeof cid, NULL); break;
    case disconnected: exit(ndcm_close(file) == NDCM_STATUS_SUCCESS ? 0 : 1);
    }
}

int main(int argc, char** argv)
{
    const uint32_t version = 13;
    struct ndcm_address_query local = {0};
    struct ndcm_address_info adapter;
    require(ndcm_parse_address(argc > 1 ? argv[1] : "127.0.0.1:7471", &local.address) ==
            NDCM_STATUS_SUCCESS);
    require(ndcm_open(&file) == NDCM_STATUS_SUCCESS);
    call(NDCM_IBAL_BIND, &version, sizeof version, NULL, 0);
    call(NDCM_QUERY_ADDRESS, &local, sizeof local, &adapter, sizeof adapter);
    make_qp(adapter.ca_guid);

    const uint32_t listener = listen_on(adapter.ca_guid, &local.address);
    char text[NDCM_ADDRESS_TEXT_SIZE];
    require(ndcm_format_address(&local.address, text, sizeof text) == NDCM_STATUS_SUCCESS);
    printf("listening on %s\n", text);
    fflush(stdout);
    start(got_request, NDCM_IBAL13_GET_REQ, &listener, sizeof listener, &cid);

    const int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    int results = -1;
    require(ndcm_descriptor(file, &results) == NDCM_STATUS_SUCCESS);
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, results, &event) != 0) return 1;
    for (;;) {
        struct ndcm_result result;
        epoll_wait(epoll, &event, 1, -1);
        while (ndcm_wait(file, NDCM_ANY_TAG, 0, &result) == NDCM_STATUS_SUCCESS) {
            require(result.status == NDCM_STATUS_SUCCESS);
            on_result((enum Step)result.tag);
        }
    }
}
