// A server with its own verbs objects, which takes only the connection management from ndcm. It
// needs an RDMA device. It sends one client's first message back.
#include "run.hpp"

#include <ndi/listener.hpp>
#include <ndi/native.hpp>

#include <boost/asio/post.hpp>
#include <infiniband/verbs.h>

using namespace ndcm;

template <class T>
std::unique_ptr<T, int (*)(T*)> owned(T* object, int (*destroy)(T*))
{
    if (object == nullptr) throw std::system_error{errno, std::generic_category(), "libibverbs"};
    return {object, destroy};
}

void check(int error)
{
    if (error != 0) throw std::system_error{error, std::generic_category(), "libibverbs"};
}

/// Polls in turn with the executor, on which ndcm answers the peer.
asio::awaitable<ibv_wc> next_completion(ibv_cq* cq)
{
    ibv_wc done{};
    while (ibv_poll_cq(cq, 1, &done) == 0)
        co_await asio::post(co_await asio::this_coro::executor, asio::deferred);
    if (done.status != IBV_WC_SUCCESS) throw std::runtime_error{ibv_wc_status_str(done.status)};
    co_return done;
}

asio::awaitable<void> server(std::string address)
{
    ndi::Listener listener{
        co_await asio::this_coro::executor, address, {.fabric = ndi::Fabric::rdmacm}};
    std::cout << "listening on " << listener.local_address() << '\n';
    ndi::Connector request = co_await listener.async_get_request();

    ibv_context* device = ndi::native::handle(request.adapter());
    std::array<char, 4096> buffer{};
    const auto pd = owned(ibv_alloc_pd(device), ibv_dealloc_pd);
    const auto mr =
        owned(ibv_reg_mr(pd.get(), buffer.data(), buffer.size(), unsigned{IBV_ACCESS_LOCAL_WRITE}),
              ibv_dereg_mr);
    const auto cq = owned(ibv_create_cq(device, 2, nullptr, nullptr, 0), ibv_destroy_cq);
    ibv_qp_init_attr wanted{
        .send_cq = cq.get(), .recv_cq = cq.get(), .cap = {1, 1, 1, 1}, .qp_type = IBV_QPT_RC};
    const auto qp = owned(ibv_create_qp(pd.get(), &wanted), ibv_destroy_qp);

    // A receive can be posted from INIT on. ndcm makes the moves that depend on the peer.
    // The rights stay as they are set here. A peer's keepalive is a write.
    ibv_qp_attr init{
        .qp_state = IBV_QPS_INIT, .qp_access_flags = IBV_ACCESS_REMOTE_WRITE, .port_num = 1};
    check(ibv_modify_qp(qp.get(), &init,
                        IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
    ibv_sge element{reinterpret_cast<std::uintptr_t>(buffer.data()), buffer.size(), mr->lkey};
    ibv_recv_wr receive{.sg_list = &element, .num_sge = 1};
    ibv_recv_wr* refused_receive = nullptr;
    check(ibv_post_recv(qp.get(), &receive, &refused_receive));

    ndi::Connector connector = std::move(request); // After the QP, so that it goes first.
    ndi::native::attach(connector, *qp);
    co_await connector.async_accept();

    element.length = (co_await next_completion(cq.get())).byte_len;
    ibv_send_wr send{.sg_list = &element, .num_sge = 1, .opcode = IBV_WR_SEND};
    ibv_send_wr* refused_send = nullptr;
    check(ibv_post_send(qp.get(), &send, &refused_send));
    co_await connector.async_wait_disconnect();
}

int main(int argc, char** argv)
{
    return run(server, {argv, argv + argc});
}
