// librdmacm's calls for addresses and connections.
#include <compat/verbs/cm/id.hpp>

using namespace ndcm::compat::verbs;
using namespace ndcm::compat::verbs::cm;
using ndcm::ndi::Address;
using ndcm::ndi::locked;

namespace {

Address address_in(const sockaddr* address)
{
    const std::optional<Address> found = Address::from_sockaddr(required(address));
    require(found.has_value(), "an address must be IPv4 or IPv6",
            address->sa_family == AF_IB ? EOPNOTSUPP : EINVAL);
    return *found;
}

ndcm::cep::Bytes bytes_at(const void* data, std::size_t size)
{
    return {static_cast<const std::byte*>(data), data != nullptr ? size : 0};
}

/// For a call that raises an event.
int as_awaited_call(rdma_cm_id* id, const auto& action, CallName call = {})
{
    return to_minus_one([&] { action(id_of(id)); }, call) == 0 ? await_result(id) : -1;
}

} // namespace

int rdma_set_option(rdma_cm_id* id, int level, int optname, void* optval, size_t optlen)
{
    return to_minus_one(
        [&] { locked(id_of(id))->set_option(level, optname, bytes_at(optval, optlen)); });
}

int rdma_bind_addr(rdma_cm_id* id, sockaddr* addr)
{
    return to_minus_one([&] { locked(id_of(id))->bind(address_in(addr)); });
}

int rdma_listen(rdma_cm_id* id, int backlog)
{
    return to_minus_one([&] { locked(id_of(id))->listen(backlog); });
}

int rdma_resolve_addr(rdma_cm_id* id, sockaddr* src_addr, sockaddr* dst_addr, int /*timeout_ms*/)
{
    return as_awaited_call(id, [&](Id& ours) {
        const bool has_source = src_addr != nullptr && src_addr->sa_family != AF_UNSPEC;
        locked(ours)->resolve_address(
            has_source ? std::optional{address_in(src_addr)} : std::nullopt, address_in(dst_addr));
    });
}

int rdma_resolve_route(rdma_cm_id* id, int /*timeout_ms*/)
{
    return as_awaited_call(id, [](Id& ours) { locked(ours)->resolve_route(); });
}

int rdma_connect(rdma_cm_id* id, rdma_conn_param* conn_param)
{
    return as_awaited_call(id, [&](Id& ours) { locked(ours)->connect(conn_param); });
}

int rdma_accept(rdma_cm_id* id, rdma_conn_param* conn_param)
{
    return as_awaited_call(id, [&](Id& ours) {
        if (!locked(ours)->accept(conn_param)) {
            std::ignore = move_qp(ours, {IBV_QPS_ERR});
            refuse(EINVAL, "the private data is too long");
        }
        const bool has_moved = move_qp(ours, {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS});
        const int error = errno;
        locked(ours)->finish_moves(has_moved);
        require(has_moved, "the QP cannot be moved", error);
    });
}

int rdma_establish(rdma_cm_id* id)
{
    return to_minus_one([&] {
        const ndcm::ndi::Locked ours{id_of(id)};
        require(id->qp == nullptr, "an id with a QP establishes by itself");
        ours->complete();
        ours->finish_moves(true);
    });
}

int rdma_reject(rdma_cm_id* id, const void* private_data, uint8_t private_data_len)
{
    return to_minus_one(
        [&] { locked(id_of(id))->reject(bytes_at(private_data, private_data_len)); });
}

int rdma_reject_ece(rdma_cm_id* id, const void* private_data, uint8_t private_data_len)
{
    return rdma_reject(id, private_data, private_data_len);
}

int rdma_notify(rdma_cm_id* id, ibv_event_type event)
{
    return to_minus_one([&] {
        require(event == IBV_EVENT_COMM_EST, "the event must be IBV_EVENT_COMM_EST");
        locked(id_of(id))->notify_established();
    });
}

int rdma_disconnect(rdma_cm_id* id)
{
    return as_awaited_call(id, [](Id& ours) {
        require(ours.verbs != nullptr, "the id has no device yet");
        require_success(move_qp(ours, {IBV_QPS_ERR}));
        locked(ours)->disconnect();
    });
}

int rdma_init_qp_attr(rdma_cm_id* id, ibv_qp_attr* qp_attr, int* qp_attr_mask)
{
    return to_minus_one(
        [&] { required(qp_attr_mask) = locked(id_of(id))->qp_attributes(required(qp_attr)); });
}

// The device has no options to negotiate, which these two say as a peer without them would.

int rdma_set_local_ece(rdma_cm_id* id, ibv_ece* ece)
{
    return to_minus_one([&] {
        require(id_of(id).qp == nullptr, "the id has a QP");
        require(required(ece).vendor_id != 0, "the vendor is 0");
    });
}

int rdma_get_remote_ece(rdma_cm_id* id, ibv_ece* ece)
{
    return to_minus_one([&] {
        require(id_of(id).qp == nullptr, "the id has a QP");
        required(ece) = {};
    });
}
