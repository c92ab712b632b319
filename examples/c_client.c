// A whole client in C: it connects, sends a message, prints the answer, and disconnects.
// Run it against example_echo_server.
#include <uapi/ndcm.h>

#include <stdio.h>
#include <stdlib.h>

enum { version = NDCM_ND_VERSION, depth = 16 };

static ndcm_file file;

static void check(ndcm_status status, const char* cause)
{
    if (status == NDCM_STATUS_SUCCESS) return;
    fprintf(stderr, "%s: %s\n", ndcm_status_name(status), cause);
    exit(1);
}

// Makes one call, and blocks until it has ended.
static void call(uint32_t code, const void* in, uint32_t in_size, void* out, uint32_t out_size)
{
    const ndcm_status status = ndcm_ioctl(file, code, in, in_size, out, out_size, NULL, NDCM_BLOCK);
    check(status, ndcm_last_error());
}

// The same, for the many calls that only name an object.
static void call_on(uint32_t code, uint64_t handle, void* out, uint32_t out_size)
{
    const struct ndcm_nd_handle in = {.version = version, .handle = handle};
    call(code, &in, sizeof in, out, out_size);
}

static uint64_t create(uint32_t code, const void* in, uint32_t in_size)
{
    struct ndcm_nd_descriptor made;
    call(code, in, in_size, &made, sizeof made);
    return made.handle;
}

static uint64_t create_in(uint32_t code, uint64_t parent)
{
    uint64_t handle = 0;
    call_on(code, parent, &handle, sizeof handle);
    return handle;
}

static struct ndcm_completion next_completion(uint64_t cq, struct ndcm_cq* queue)
{
    const struct ndcm_nd_cq_notify notify = {version, NDCM_NOTIFY_ANY, cq};
    struct ndcm_completion completion;
    while (ndcm_poll(queue, &completion, 1) == 0)
        call(NDCM_ND_CQ_NOTIFY, &notify, sizeof notify, NULL, 0);
    check(completion.status, "a request failed");
    return completion;
}

// The peer's bytes are untrusted.
static void print_text(const char* bytes, size_t size)
{
    for (size_t i = 0; i < size && bytes[i] != '\0'; ++i)
        putchar(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '.');
    putchar('\n');
}

int main(int argc, char** argv)
{
    struct ndcm_address_query peer = {0};
    check(ndcm_parse_address(argc > 1 ? argv[1] : "127.0.0.1:7471", &peer.address),
          ndcm_last_error());
    check(ndcm_open(&file), ndcm_last_error());
    call_on(NDCM_ND_PROVIDER_INIT, 0, NULL, 0);

    // The adapter from which the route to the peer leaves.
    struct ndcm_nd_resolve_address local = {.version = version};
    struct ndcm_nd_open_adapter open = {.version = version};
    call(NDCM_QUERY_ROUTE, &peer, sizeof peer, &local.address, sizeof local.address);
    call(NDCM_ND_PROVIDER_RESOLVE_ADDRESS, &local, sizeof local, &open.adapter_id, 8);
    const uint64_t adapter = create(NDCM_ND_ADAPTER_OPEN, &open, sizeof open);

    // A QP, with one queue for all its completions.
    const uint64_t pd = create_in(NDCM_ND_PD_CREATE, adapter);
    const struct ndcm_nd_create_cq new_cq = {
        .version = version, .depth = 2 * depth, .adapter = adapter};
    const uint64_t cq = create(NDCM_ND_CQ_CREATE, &new_cq, sizeof new_cq);
    const struct ndcm_nd_create_qp new_qp = {.header = {.version = version,
                                                        .initiator_depth = depth,
                                                        .max_initiator_sge = 1,
                                                        .receive_cq = cq,
                                                        .initiator_cq = cq,
                                                        .pd = pd},
                                             .receive_depth = depth,
                                             .max_receive_sge = 1};
    const uint64_t qp = create(NDCM_ND_QP_CREATE, &new_qp, sizeof new_qp);

    // Registered memory.
    static struct {
        char question[17];
        char answer[256];
    } memory = {.question = "is anyone there?"};
    const struct ndcm_nd_mr_register region = {.version = version,
                                               .flags = NDCM_ND_MR_LOCAL_WRITE,
                                               .length = sizeof memory,
                                               .target_address = (uintptr_t)&memory,
                                               .mr = create_in(NDCM_ND_MR_CREATE, pd),
                                               .address = (uintptr_t)&memory};
    struct ndcm_nd_mr_tokens tokens;
    call(NDCM_ND_MR_REGISTER, &region, sizeof region, &tokens, sizeof tokens);

    // The request. Its private data follows the structure.
    const uint64_t connector = create_in(NDCM_ND_CONNECTOR_CREATE, adapter);
    const struct ndcm_nd_bind bind = {
        .version = version, .handle = connector, .address = local.address};
    call(NDCM_ND_CONNECTOR_BIND, &bind, sizeof bind, NULL, 0);
    const struct {
        struct ndcm_nd_connect connect;
        char data[8];
    } request = {{.version = version,
                  .read_limits = {.inbound = 2, .outbound = 8},
                  .private_data_length = 5,
                  .private_data_offset = sizeof request.connect,
                  .connector = connector,
                  .qp = qp,
                  .destination = peer.address},
                 "hello"};
    call(NDCM_ND_CONNECTOR_CONNECT, &request, sizeof request, NULL, 0);

    // The reply.
    struct ndcm_nd_read_limits limits;
    char reply[256] = {0};
    call_on(NDCM_ND_CONNECTOR_GET_READ_LIMITS, connector, &limits, sizeof limits);
    call_on(NDCM_ND_CONNECTOR_GET_PRIVATE_DATA, connector, reply, sizeof reply);
    printf("init_depth %u, resp_res %u, private data: ", limits.outbound, limits.inbound);
    print_text(reply, sizeof reply);
    call_on(NDCM_ND_CONNECTOR_COMPLETE_CONNECT, connector, NULL, 0);

    // The data, which needs no ioctl.
    struct ndcm_qp* const queue_pair = ndcm_qp_of(file, qp);
    const struct ndcm_sge answer = {(uintptr_t)memory.answer, sizeof memory.answer, tokens.local};
    const struct ndcm_sge question = {(uintptr_t)memory.question, sizeof memory.question - 1,
                                      tokens.local};
    check(ndcm_post_receive(queue_pair, 0, &answer, 1), "cannot post a receive");
    check(ndcm_post_send(queue_pair, 0, &question, 1, NDCM_OP_SILENT), "cannot post a send");
    print_text(memory.answer, next_completion(cq, ndcm_cq_of(file, cq)).bytes);

    call_on(NDCM_ND_CONNECTOR_DISCONNECT, connector, NULL, 0);
    return ndcm_close(file) == NDCM_STATUS_SUCCESS ? 0 : 1; // This frees everything.
}
