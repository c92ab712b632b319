#include <compat/nd/provider.hpp>

#include <compat/nd/address.hpp>
#include <compat/nd/v1/adapter.hpp>

#include <utility>

namespace ndcm::compat::nd {

UINT64 adapter_id(const Session& session, ndcm_sockaddr local)
{
    std::array<UINT64, 1> id{};
    const auto resolve = [&] {
        return session.call(NDCM_ND_PROVIDER_RESOLVE_ADDRESS,
                            ndcm_nd_resolve_address{NDCM_ND_VERSION, 0, local},
                            std::as_writable_bytes(std::span{id}));
    };
    HRESULT status = resolve();
    if (status == ND_INVALID_ADDRESS && std::exchange(local.scope_id, 0) != 0) status = resolve();
    check(map_status<STATUS_NO_SUCH_DEVICE, ND_INVALID_ADDRESS>(status));
    return id[0];
}

std::vector<ndcm_sockaddr> local_addresses(const Session& session)
{
    return session.addresses(NDCM_ND_PROVIDER_QUERY_ADDRESS_LIST, 0);
}

HRESULT open_adapter(const std::shared_ptr<Session>& session, REFIID iid, const sockaddr* address,
                     SIZE_T size, VOID** out)
{
    const auto open = [&] {
        const ndcm_sockaddr local = address_from(address, size, ND_INVALID_PARAMETER_2);
        return make<Adapter>(session, adapter_id(*session, local));
    };
    if (iid != IID_INDAdapter) return give<Adapter>(iid, out, open);
    return give<v1::Adapter>(iid, out, [&] { return make<v1::Adapter>(open()); });
}

} // namespace ndcm::compat::nd
