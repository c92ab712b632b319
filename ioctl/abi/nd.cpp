// Microsoft's ndioctl.h, version 1.
#include <ioctl/abi.hpp>
#include <ioctl/address.hpp>
#include <ioctl/objects/listener.hpp>
#include <ioctl/objects/memory.hpp>
#include <uapi/query.h>

#include <sched.h>

namespace ndcm::ioctl {
namespace {

using Handle = ndcm_nd_handle;
using Descriptor = ndcm_nd_descriptor;

constexpr Connector::Quirks quirks{.finite_rnr_retry = true, .watcher_holds_flush = true};

// What several kinds of object have

template <class T>
void free_one(Exchange& x, const Handle& in)
{
    x.session().free(x.get<T>(in.handle));
}

template <class T>
void cancel_io(Exchange& x, const Handle& in)
{
    x.get<T>(in.handle).cancel();
}

template <class T, class Parent>
std::uint64_t create_in(Exchange& x, const Handle& in)
{
    return x.make<T>(x.get<Parent>(in.handle));
}

template <class T>
void bind_address(Exchange& x, const ndcm_nd_bind& in)
{
    x.get<T>(in.handle).bind(from_abi(in.address));
}

template <class T, void (T::*start)(Call&)>
void pend_in(Exchange& x, const Handle& in)
{
    (x.get<T>(in.handle).*start)(x.pend());
}

template <class T, ndi::Address (T::*address)() const>
ndcm_sockaddr get_address(Exchange& x, const Handle& in)
{
    return to_abi((x.get<T>(in.handle).*address)());
}

/// Notifications come from the device's thread, which runs wherever the process may.
template <class T>
ndcm_nd_affinity get_affinity(Exchange& x, const Handle& in)
{
    static_cast<void>(x.get<T>(in.handle));
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    ndcm_nd_affinity affinity{};
    for (unsigned cpu = 0; cpu < 64; ++cpu)
        if (CPU_ISSET(cpu, &allowed)) affinity.mask |= std::uint64_t{1} << cpu;
    return affinity;
}

void require_no_mappings(const auto& in)
{
    require(in.mapping_count == 0, NDCM_STATUS_NOT_SUPPORTED,
            "there are no vendor mappings; post and poll through uapi/queue.h");
}

// Provider and adapter

void init(Exchange& x, const Handle& /*in*/)
{
    x.bind(NDCM_FAMILY_ND, NDCM_ND_VERSION);
}

void bind_file(Exchange& x, const Handle& in)
{
    x.bind_file(in.handle, true);
}

void list(Exchange& x, const std::vector<ndi::Address>& addresses)
{
    std::vector<ndcm_sockaddr> entries;
    std::ranges::transform(addresses, std::back_inserter(entries), to_abi);
    x.write_list(std::span<const ndcm_sockaddr>{entries});
}

void list_addresses(Exchange& x, const Handle& /*in*/)
{
    list(x, served_addresses(x.engine()));
}

std::uint64_t resolve_address(Exchange& x, const ndcm_nd_resolve_address& in)
{
    return Adapter{x.engine(), from_abi(in.address)}.limits().adapter_id;
}

Descriptor open_adapter(Exchange& x, const ndcm_nd_open_adapter& in)
{
    require_no_mappings(in);
    return {x.session().add(Adapter::open(x.engine(), in.adapter_id))};
}

ndcm_nd_adapter_info query_adapter(Exchange& x, const ndcm_nd_adapter_query& in)
{
    const Adapter& adapter = x.get<Adapter>(in.adapter);
    require(in.info_version == NDCM_ND_INFO_VERSION, NDCM_STATUS_NOT_SUPPORTED,
            "the info version must be 0x20000");
    return adapter.limits();
}

void list_adapter_addresses(Exchange& x, const Handle& in)
{
    list(x, {x.get<Adapter>(in.handle).info().address});
}

// Queues

Descriptor create_cq(Exchange& x, const ndcm_nd_create_cq& in)
{
    auto& adapter = x.get<Adapter>(in.adapter);
    require_no_mappings(in);
    return {x.make<Cq>(adapter, in.depth)};
}

Descriptor modify_cq(Exchange& x, const ndcm_nd_cq_modify& in)
{
    Cq& cq = x.get<Cq>(in.cq);
    require_no_mappings(in);
    cq.resize(in.depth);
    return {};
}

void notify_cq(Exchange& x, const ndcm_nd_cq_notify& in)
{
    x.get<Cq>(in.cq).notify(in.type, x.pend());
}

Descriptor create_srq(Exchange& x, const ndcm_nd_create_srq& in)
{
    Pd& pd = x.get<Pd>(in.pd);
    require_no_mappings(in);
    return {x.make<Srq>(pd, in.depth, in.max_sge, in.notify_threshold)};
}

Descriptor modify_srq(Exchange& x, const ndcm_nd_srq_modify& in)
{
    Srq& srq = x.get<Srq>(in.srq);
    require_no_mappings(in);
    srq.modify(in.depth, in.notify_threshold);
    return {};
}

Qp::Parts parts_of(Exchange& x, const ndcm_nd_qp_header& in)
{
    const Qp::Parts parts{.pd = x.get<Pd>(in.pd),
                          .send_cq = x.get<Cq>(in.initiator_cq),
                          .receive_cq = x.get<Cq>(in.receive_cq),
                          .send_depth = in.initiator_depth,
                          .max_sge = in.max_initiator_sge,
                          .max_inline = in.max_inline_data};
    require_no_mappings(in);
    return parts;
}

Descriptor create_qp(Exchange& x, const ndcm_nd_create_qp& in)
{
    Qp::Parts parts = parts_of(x, in.header);
    parts.receive_depth = in.receive_depth;
    parts.max_sge = std::max(parts.max_sge, in.max_receive_sge);
    return {x.make<Qp>(parts)};
}

Descriptor create_qp_with_srq(Exchange& x, const ndcm_nd_create_qp_with_srq& in)
{
    Qp::Parts parts = parts_of(x, in.header);
    parts.srq = &x.get<Srq>(in.srq);
    return {x.make<Qp>(parts)};
}

void flush_qp(Exchange& x, const Handle& in)
{
    x.get<Qp>(in.handle).queue().flush();
    x.output().write_word(NDCM_QP_ERROR);
}

// Memory

ndi::Access access_of(std::uint32_t flags)
{
    constexpr std::uint32_t known = NDCM_ND_MR_REMOTE_READ | NDCM_ND_MR_REMOTE_WRITE |
                                    NDCM_ND_MR_READ_SINK | NDCM_ND_MR_DO_NOT_SECURE_VM;
    require((flags & ~known) == 0, NDCM_STATUS_INVALID_PARAMETER,
            "a flag of the region is unknown");
    const auto when = [&](std::uint32_t bits, ndi::Access access) {
        return (flags & bits) == bits ? access : ndi::Access::none;
    };
    return when(NDCM_ND_MR_LOCAL_WRITE, ndi::Access::local_write) |
           when(NDCM_ND_MR_REMOTE_READ, ndi::Access::remote_read) |
           when(NDCM_ND_MR_REMOTE_WRITE, ndi::Access::remote_write) |
           when(NDCM_ND_MR_READ_SINK, ndi::Access::read_sink);
}

void register_mr(Exchange& x, const ndcm_nd_mr_register& in)
{
    require(x.output().room() == 0 || x.output().room() >= sizeof(ndcm_nd_mr_tokens),
            NDCM_STATUS_BUFFER_TOO_SMALL, "the output must have 8 bytes for the tokens, or none");
    const std::shared_ptr<const Mr> mr = share(x.get<Mr>(in.mr));
    const ndi::Access access = access_of(in.flags);
    mr->require_unregistered();
    ndi::MemoryRegion region;
    x.unlocked([&] {
        region = register_memory(mr->pd(), in.address, in.length, access, in.target_address);
    });

    // Another thread may have freed or registered it meanwhile. This call then comes second.
    Call& call = x.pend();
    const auto tokens = x.get<Mr>(in.mr).adopt(std::move(region), access);
    call.on_success([tokens](Output& output) { output.write(tokens); });
    call.finish(NDCM_STATUS_SUCCESS);
}

void deregister_mr(Exchange& x, const Handle& in)
{
    Mr& mr = x.get<Mr>(in.handle);
    Call& call = x.pend();
    mr.deregister();
    call.finish(NDCM_STATUS_SUCCESS);
}

// Connector

std::uint64_t create_connector(Exchange& x, const Handle& in)
{
    return x.make<Connector>(quirks, share(x.get<Adapter>(in.handle)));
}

cep::Bytes private_data(const Exchange& x, const auto& in)
{
    if (in.private_data_length == 0) return {};
    require(in.private_data_offset >= sizeof in, NDCM_STATUS_INVALID_PARAMETER,
            "the private data must follow the structure; set its offset");
    require(std::uint64_t{in.private_data_offset} + in.private_data_length <= x.input().size(),
            NDCM_STATUS_INVALID_PARAMETER, "the private data reaches past the end of the input");
    return x.input().subspan(in.private_data_offset, in.private_data_length);
}

ndi::Offer offer_of(const Exchange& x, const auto& in)
{
    return {{.init_depth = in.read_limits.outbound, .resp_res = in.read_limits.inbound},
            private_data(x, in)};
}

void connect(Exchange& x, const ndcm_nd_connect& in)
{
    auto& connector = x.get<Connector>(in.connector);
    Qp& qp = x.get<Qp>(in.qp);
    connector.connect(qp, from_abi(in.destination), offer_of(x, in), x.pend());
}

void complete_connect(Exchange& x, const Handle& in)
{
    x.get<Connector>(in.handle).complete(cep::max_depth, x.pend());
}

void accept(Exchange& x, const ndcm_nd_accept& in)
{
    auto& connector = x.get<Connector>(in.connector);
    Qp& qp = x.get<Qp>(in.qp);
    connector.accept(qp, offer_of(x, in), x.pend());
}

void reject(Exchange& x, const ndcm_nd_reject& in)
{
    x.get<Connector>(in.connector).reject(private_data(x, in));
}

/// In ND, the peer's data and depths can be read only until the client answers.
void require_offer(const Connector& connector)
{
    require(connector.state() != Connector::State::closed, NDCM_STATUS_CONNECTION_INVALID,
            "the connector is closed");
    require(connector.holds_offer(), NDCM_STATUS_INVALID_DEVICE_STATE,
            "the connector holds no request or reply");
}

ndcm_nd_read_limits get_read_limits(Exchange& x, const Handle& in)
{
    const auto& connector = x.get<Connector>(in.handle);
    require_offer(connector);
    const cep::Depths depths = connector.depths();
    return {.inbound = depths.resp_res, .outbound = depths.init_depth};
}

void get_private_data(Exchange& x, const Handle& in)
{
    const auto& connector = x.get<Connector>(in.handle);
    if (connector.peer_message() != Connector::Message::reject) {
        require(connector.state() != Connector::State::bound, NDCM_STATUS_CONNECTION_INVALID,
                "the peer has sent no data");
        require_offer(connector);
    }
    // A reply's padding must not overflow a buffer of ND's limit; a verbs peer's data is not cut.
    cep::Bytes data = connector.peer_data();
    while (data.size() > max_callee_data && data.back() == std::byte{})
        data = data.first(data.size() - 1);

    x.output().write_bytes(data);
    if (x.output().room() == 0) x.output().set_count(data.size());
    if (x.output().room() < data.size()) x.set_truncated(NDCM_STATUS_BUFFER_OVERFLOW);
}

// Listener

std::uint64_t create_listener(Exchange& x, const Handle& in)
{
    return x.make<Listener>(x.engine(), quirks, share(x.get<Adapter>(in.handle)));
}

void listen(Exchange& x, const ndcm_nd_listen& in)
{
    x.get<Listener>(in.listener).listen();
}

void get_request(Exchange& x, const ndcm_nd_get_request& in)
{
    auto& connector = x.get<Connector>(in.connector);
    x.get<Listener>(in.listener).get_request(connector, x.pend());
}

} // namespace

Abi nd_version_1()
{
    return {
        .family = NDCM_FAMILY_ND,
        .version = NDCM_ND_VERSION,
        .inputs_have_version = true,
        .wrong_bind_state = NDCM_STATUS_INVALID_DEVICE_STATE,
        .entries = {
            {NDCM_ND_PROVIDER_INIT, init, {.opens = true}},
            {NDCM_ND_PROVIDER_BIND_FILE, bind_file},
            {NDCM_ND_PROVIDER_QUERY_ADDRESS_LIST, list_addresses},
            {NDCM_ND_PROVIDER_RESOLVE_ADDRESS, resolve_address},

            {NDCM_ND_ADAPTER_OPEN, open_adapter},
            {NDCM_ND_ADAPTER_CLOSE, free_one<Adapter>, {.frees = true}},
            {NDCM_ND_ADAPTER_QUERY, query_adapter},
            {NDCM_ND_ADAPTER_QUERY_ADDRESS_LIST, list_adapter_addresses},

            {NDCM_ND_PD_CREATE, create_in<Pd, Adapter>},
            {NDCM_ND_PD_FREE, free_one<Pd>, {.frees = true}},

            {NDCM_ND_CQ_CREATE, create_cq},
            {NDCM_ND_CQ_FREE, free_one<Cq>, {.frees = true}},
            {NDCM_ND_CQ_CANCEL_IO, cancel_io<Cq>},
            {NDCM_ND_CQ_GET_AFFINITY, get_affinity<Cq>},
            {NDCM_ND_CQ_MODIFY, modify_cq},
            {NDCM_ND_CQ_NOTIFY, notify_cq},

            {NDCM_ND_MR_CREATE, create_in<Mr, Pd>},
            {NDCM_ND_MR_FREE, free_one<Mr>, {.frees = true}},
            {NDCM_ND_MR_CANCEL_IO, cancel_io<Mr>},
            {NDCM_ND_MR_REGISTER, register_mr},
            {NDCM_ND_MR_DEREGISTER, deregister_mr},

            {NDCM_ND_MW_CREATE, create_in<Mw, Pd>},
            {NDCM_ND_MW_FREE, free_one<Mw>, {.frees = true}},

            {NDCM_ND_SRQ_CREATE, create_srq},
            {NDCM_ND_SRQ_FREE, free_one<Srq>, {.frees = true}},
            {NDCM_ND_SRQ_CANCEL_IO, cancel_io<Srq>},
            {NDCM_ND_SRQ_GET_AFFINITY, get_affinity<Srq>},
            {NDCM_ND_SRQ_MODIFY, modify_srq},
            {NDCM_ND_SRQ_NOTIFY, pend_in<Srq, &Srq::notify>},

            {NDCM_ND_CONNECTOR_CREATE, create_connector},
            {NDCM_ND_CONNECTOR_FREE, free_one<Connector>, {.frees = true}},
            {NDCM_ND_CONNECTOR_CANCEL_IO, cancel_io<Connector>},
            {NDCM_ND_CONNECTOR_BIND, bind_address<Connector>},
            {NDCM_ND_CONNECTOR_CONNECT, connect},
            {NDCM_ND_CONNECTOR_COMPLETE_CONNECT, complete_connect},
            {NDCM_ND_CONNECTOR_ACCEPT, accept},
            {NDCM_ND_CONNECTOR_REJECT, reject},
            {NDCM_ND_CONNECTOR_GET_READ_LIMITS, get_read_limits},
            {NDCM_ND_CONNECTOR_GET_PRIVATE_DATA, get_private_data},
            {NDCM_ND_CONNECTOR_GET_PEER_ADDRESS, get_address<Connector, &Connector::peer_address>},
            {NDCM_ND_CONNECTOR_GET_ADDRESS, get_address<Connector, &Connector::local_address>},
            {NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT,
             pend_in<Connector, &Connector::notify_disconnect>},
            {NDCM_ND_CONNECTOR_DISCONNECT, pend_in<Connector, &Connector::disconnect>},

            {NDCM_ND_LISTENER_CREATE, create_listener},
            {NDCM_ND_LISTENER_FREE, free_one<Listener>, {.frees = true}},
            {NDCM_ND_LISTENER_CANCEL_IO, cancel_io<Listener>},
            {NDCM_ND_LISTENER_BIND, bind_address<Listener>},
            {NDCM_ND_LISTENER_LISTEN, listen},
            {NDCM_ND_LISTENER_GET_ADDRESS, get_address<Listener, &Listener::address>},
            {NDCM_ND_LISTENER_GET_CONNECTION_REQUEST, get_request},

            {NDCM_ND_QP_CREATE, create_qp},
            {NDCM_ND_QP_CREATE_WITH_SRQ, create_qp_with_srq},
            {NDCM_ND_QP_FREE, free_one<Qp>, {.frees = true}},
            {NDCM_ND_QP_FLUSH, flush_qp},
        }};
}

} // namespace ndcm::ioctl
