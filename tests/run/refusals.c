// Asks for each thing that is not a reliable connection, and prints the errno or "granted".
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <rdma/rsocket.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static void show(const char* what, bool failed)
{
    printf("%s: %s\n", what, failed ? strerrorname_np(errno) : "granted");
    errno = 0;
}

static void show_code(const char* what, int code)
{
    errno = code;
    show(what, code != 0);
}

static void ask_verbs(struct ibv_pd* pd, struct ibv_qp* rc)
{
    struct ibv_qp_init_attr attr = {.send_cq = rc->send_cq, .recv_cq = rc->recv_cq};
    attr.qp_type = IBV_QPT_UD;
    show("UD QP", !ibv_create_qp(pd, &attr));
    attr.qp_type = IBV_QPT_UC;
    show("UC QP", !ibv_create_qp(pd, &attr));
    attr.qp_type = IBV_QPT_RAW_PACKET;
    show("raw QP", !ibv_create_qp(pd, &attr));

    struct ibv_ah_attr address = {.is_global = 1, .port_num = 1};
    show("address handle", !ibv_create_ah(pd, &address));
    const union ibv_gid group = {.raw = {0xff}};
    show_code("attach to a group", ibv_attach_mcast(rc, &group, 0));
    show_code("detach from a group", ibv_detach_mcast(rc, &group, 0));

    struct ibv_xrcd_init_attr domain = {.comp_mask =
                                            IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
                                        .fd = -1,
                                        .oflags = O_CREAT};
    show("XRC domain", !ibv_open_xrcd(pd->context, &domain));
    struct ibv_qp_init_attr_ex xrc = {.send_cq = rc->send_cq,
                                      .qp_type = IBV_QPT_XRC_SEND,
                                      .comp_mask = IBV_QP_INIT_ATTR_PD,
                                      .pd = pd};
    show("XRC QP", !ibv_create_qp_ex(pd->context, &xrc));

    show("imported domain", !ibv_import_pd(pd->context, 0));
    show("imported region", !ibv_import_mr(pd, 0));
    show("dmabuf", !ibv_reg_dmabuf_mr(pd, 0, 4096, 0, -1, 0));
}

static void ask_cm(struct rdma_cm_id* id)
{
    struct rdma_cm_id* other = NULL;
    show("SIDR", rdma_create_id(NULL, &other, NULL, RDMA_PS_UDP) != 0);
    show("IPoIB port space", rdma_create_id(NULL, &other, NULL, RDMA_PS_IPOIB) != 0);

    struct sockaddr_in group = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_ALLHOSTS_GROUP)}};
    show("join a group", rdma_join_multicast(id, (struct sockaddr*)&group, NULL) != 0);
    show("leave a group", rdma_leave_multicast(id, (struct sockaddr*)&group) != 0);

    show("stream rsocket", rsocket(AF_INET, SOCK_STREAM, 0) < 0);
    show("datagram rsocket", rsocket(AF_INET, SOCK_DGRAM, 0) < 0);
}

int main(void)
{
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct ibv_qp_init_attr attr = {.cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC};
    struct rdma_cm_id* id = NULL;
    if (rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP) != 0 ||
        rdma_resolve_addr(id, NULL, (struct sockaddr*)&loopback, 5000) != 0 ||
        rdma_create_qp(id, NULL, &attr) != 0) {
        perror("cannot make an RC QP");
        return 1;
    }
    ask_verbs(id->pd, id->qp);
    ask_cm(id);
    rdma_destroy_qp(id);
    return rdma_destroy_id(id);
}
