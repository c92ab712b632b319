// Listens on port 7471 of two wildcards, each for its own family, and waits for a request on each.
#include <rdma/rdma_cma.h>

#include <err.h>
#include <stdio.h>

static struct rdma_cm_id* bound_to(struct rdma_event_channel* channel, char* host)
{
    const struct rdma_addrinfo hints = {.ai_flags = RAI_PASSIVE, .ai_port_space = RDMA_PS_TCP};
    struct rdma_addrinfo* found = NULL;
    struct rdma_cm_id* id = NULL;
    int on = 1;
    if (rdma_getaddrinfo(host, "7471", &hints, &found) != 0 ||
        rdma_create_id(channel, &id, host, RDMA_PS_TCP) != 0 ||
        rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &on, sizeof on) != 0 ||
        rdma_bind_addr(id, found->ai_src_addr) != 0)
        err(1, "bind to %s", host);
    rdma_freeaddrinfo(found);
    return id;
}

int main(int argc, char** argv)
{
    if (argc != 3) errx(2, "two wildcards are needed");
    setlinebuf(stdout);
    struct rdma_event_channel* channel = rdma_create_event_channel();
    struct rdma_cm_id* first = bound_to(channel, argv[1]);
    struct rdma_cm_id* second = bound_to(channel, argv[2]);
    if (rdma_listen(second, 1) != 0 || rdma_listen(first, 1) != 0) err(1, "listen");
    puts("listening");

    for (int left = 2; left != 0; --left) {
        struct rdma_cm_event* event = NULL;
        if (rdma_get_cm_event(channel, &event) != 0) err(1, "get an event");
        printf("%s %s\n", (const char*)event->id->context, rdma_event_str(event->event));
        rdma_ack_cm_event(event);
    }
    return 0;
}
