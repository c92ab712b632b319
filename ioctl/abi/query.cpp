// The queries of our own.
#include <ioctl/abi.hpp>
#include <ioctl/address.hpp>
#include <ioctl/objects/address_watch.hpp>
#include <ioctl/objects/connector.hpp>
#include <uapi/query.h>

namespace ndcm::ioctl {
namespace {

void require_zero(std::uint32_t reserved)
{
    require(reserved == 0, NDCM_STATUS_INVALID_PARAMETER, "a reserved field is not zero");
}

void versions(Exchange& x)
{
    std::vector<ndcm_abi_version> all;
    for (const Abi& abi : known_abis()) all.push_back({abi.family, abi.version});
    x.write_list(std::span<const ndcm_abi_version>{all});
}

ndcm_address_info address(Exchange& x, const ndcm_address_query& in)
{
    require_zero(in.reserved);
    const Adapter adapter{x.engine(), from_abi(in.address)};
    const bool is_kernel = adapter.info().fabric == ndi::Fabric::rdmacm;
    return {.ca_guid = adapter.limits().adapter_id,
            .fabric =
                is_kernel ? std::uint32_t{NDCM_FABRIC_RDMACM} : std::uint32_t{NDCM_FABRIC_ROCE},
            .limits = adapter.limits()};
}

ndcm_sockaddr route(Exchange& x, const ndcm_address_query& in)
{
    require_zero(in.reserved);
    const auto adapter = ndi::Adapter::reaching(x.engine().executor(), from_abi(in.address));
    return to_abi(adapter.info().address);
}

void address_change(Exchange& x)
{
    std::make_shared<AddressWatch>(x.engine())->start(x.pend());
}

Object* object_of(const Exchange& x, const ndcm_handle_query& in)
{
    require_zero(in.reserved);
    return in.handle != 0 ? x.session().find(in.handle) : x.session().find_cid(in.cid);
}

ndcm_qp_info qp(Exchange& x, const ndcm_handle_query& in)
{
    Qp& qp = as<Qp>(object_of(x, in));
    const cep::QpAttributes attributes = qp.queue().query();
    return {.qpn = static_cast<std::uint32_t>(qp.queue().number()),
            .dest_qpn = static_cast<std::uint32_t>(attributes.dest_qpn),
            .state = qp.state(),
            .init_depth = attributes.max_rd_atomic,
            .resp_res = attributes.max_dest_rd_atomic};
}

ndcm_failure_info failure(Exchange& x, const ndcm_handle_query& in)
{
    Object* object = object_of(x, in);
    if (const auto* qp = dynamic_cast<Qp*>(object)) object = qp->connector().get();

    const ndi::Failure& failure = as<Connector>(object).failure();
    ndcm_failure_info out{.reject_reason =
                              failure.reason ? static_cast<std::uint32_t>(*failure.reason) : 0};
    failure.message.copy(out.text, sizeof out.text - 1);
    return out;
}

} // namespace

Abi query_calls()
{
    return {.entries = {
                {NDCM_QUERY_VERSIONS, versions},
                {NDCM_QUERY_ADDRESS, address},
                {NDCM_QUERY_ROUTE, route},
                {NDCM_QUERY_QP, qp},
                {NDCM_QUERY_FAILURE, failure},
                {NDCM_QUERY_ADDRESS_CHANGE, address_change},
            }};
}

} // namespace ndcm::ioctl
