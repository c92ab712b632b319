#include "samples.hpp"

namespace ndcm::tests {
namespace {

using enum Kind;

/// Adds samples, and finds their fields by the handles in them.
class Sampler {
public:
    explicit Sampler(World& world) : world_{world} {}

    template <class In>
    Sampler& add(std::uint32_t code, const In& in, std::size_t output_size = 0)
    {
        Sample& sample = world_.samples.emplace_back(Sample{code, bytes_of(in), output_size});
        for (const auto& [kind, handle] : world_.handles) {
            const std::size_t size = handle > UINT32_MAX ? 8 : 4;
            for (std::size_t at = 0; at + size <= sample.input.size(); at += size) {
                if (std::memcmp(&sample.input[at], &handle, size) == 0)
                    sample.fields.push_back({at, size, kind});
            }
        }
        return *this;
    }

    Sampler& makes(Kind kind, std::size_t at = 0, std::size_t size = 8)
    {
        world_.samples.back().makes = {at, size, kind};
        return *this;
    }

    Sampler& status_at(std::size_t at)
    {
        world_.samples.back().status_at = at;
        return *this;
    }

    Sampler& addresses_from(std::size_t at)
    {
        world_.samples.back().addresses_from = at;
        return *this;
    }

private:
    World& world_;
};

void sample_nd(World& world, NdClient& c)
{
    const ndcm_sockaddr address = test_address(c.listen());
    const ndcm_nd_create_srq new_srq{.version = 1, .depth = 8, .max_sge = 1, .pd = c.pd};
    const std::uint64_t shared = c.file.get<ndcm_nd_descriptor>(NDCM_ND_SRQ_CREATE, new_srq).handle;
    c.bind(NDCM_ND_CONNECTOR_BIND, c.connector, test_address()).succeed();
    world.handles.insert({{mw, c.create(NDCM_ND_MW_CREATE, c.pd)},
                          {srq, shared},
                          {connector, c.connector},
                          {listener, c.listener}});

    Sampler s{world};
    const auto on = [&](std::uint32_t code, Kind kind, std::size_t output_size = 0) -> Sampler& {
        return s.add(code, ndcm_nd_handle{1, 0, world.handles.at(kind)}, output_size);
    };
    s.add(NDCM_ND_PROVIDER_BIND_FILE, ndcm_nd_handle{1});
    s.add(NDCM_ND_PROVIDER_QUERY_ADDRESS_LIST, ndcm_nd_handle{1});
    s.add(NDCM_ND_PROVIDER_RESOLVE_ADDRESS, ndcm_nd_resolve_address{1, 0, address}, 8);
    s.add(NDCM_ND_ADAPTER_OPEN, ndcm_nd_open_adapter{1, 0, 0, 0, test_adapter().ca_guid}, 16)
        .makes(adapter)
        .addresses_from(16);
    on(NDCM_ND_ADAPTER_CLOSE, adapter);
    s.add(NDCM_ND_ADAPTER_QUERY, ndcm_nd_adapter_query{1, NDCM_ND_INFO_VERSION, c.adapter}, 96);
    on(NDCM_ND_ADAPTER_QUERY_ADDRESS_LIST, adapter);
    on(NDCM_ND_PD_CREATE, adapter, 8).makes(pd);
    on(NDCM_ND_PD_FREE, pd);

    s.add(NDCM_ND_CQ_CREATE, ndcm_nd_create_cq{1, 8, 0, 0, c.adapter}, 16).makes(cq);
    on(NDCM_ND_CQ_FREE, cq);
    on(NDCM_ND_CQ_CANCEL_IO, cq);
    on(NDCM_ND_CQ_GET_AFFINITY, cq, 16);
    s.add(NDCM_ND_CQ_MODIFY, ndcm_nd_cq_modify{1, 16, 0, 0, c.cq}, 16);
    s.add(NDCM_ND_CQ_NOTIFY, ndcm_nd_cq_notify{1, NDCM_NOTIFY_ANY, c.cq});

    on(NDCM_ND_MR_CREATE, pd, 8).makes(mr);
    on(NDCM_ND_MR_FREE, mr);
    on(NDCM_ND_MR_CANCEL_IO, mr);
    s.add(NDCM_ND_MR_REGISTER, c.registration()).addresses_from(8);
    on(NDCM_ND_MR_DEREGISTER, mr);
    on(NDCM_ND_MW_CREATE, pd, 8).makes(mw);
    on(NDCM_ND_MW_FREE, mw);

    s.add(NDCM_ND_SRQ_CREATE, new_srq, 16).makes(srq);
    on(NDCM_ND_SRQ_FREE, srq);
    on(NDCM_ND_SRQ_CANCEL_IO, srq);
    on(NDCM_ND_SRQ_GET_AFFINITY, srq, 16);
    s.add(NDCM_ND_SRQ_MODIFY, ndcm_nd_srq_modify{1, 0, 0, 0, 2, 0, shared}, 16);
    on(NDCM_ND_SRQ_NOTIFY, srq);

    on(NDCM_ND_CONNECTOR_CREATE, adapter, 8).makes(connector);
    on(NDCM_ND_CONNECTOR_FREE, connector);
    on(NDCM_ND_CONNECTOR_CANCEL_IO, connector);
    s.add(NDCM_ND_CONNECTOR_BIND, ndcm_nd_bind{1, 0, c.connector, test_address()})
        .addresses_from(16);
    s.add(NDCM_ND_CONNECTOR_CONNECT,
          ndcm_nd_connect{1, 0, {2, 4}, 0, 104, c.connector, c.qp, address})
        .addresses_from(40);
    on(NDCM_ND_CONNECTOR_COMPLETE_CONNECT, connector);
    s.add(NDCM_ND_CONNECTOR_ACCEPT, ndcm_nd_accept{1, 0, {2, 4}, 0, 104, c.connector, c.qp});
    s.add(NDCM_ND_CONNECTOR_REJECT, ndcm_nd_reject{1, 0, 0, 24, c.connector});
    on(NDCM_ND_CONNECTOR_GET_READ_LIMITS, connector, 8);
    on(NDCM_ND_CONNECTOR_GET_PRIVATE_DATA, connector);
    on(NDCM_ND_CONNECTOR_GET_PEER_ADDRESS, connector, 28);
    on(NDCM_ND_CONNECTOR_GET_ADDRESS, connector, 28);
    on(NDCM_ND_CONNECTOR_NOTIFY_DISCONNECT, connector);
    on(NDCM_ND_CONNECTOR_DISCONNECT, connector);

    on(NDCM_ND_LISTENER_CREATE, adapter, 8).makes(listener);
    on(NDCM_ND_LISTENER_FREE, listener);
    on(NDCM_ND_LISTENER_CANCEL_IO, listener);
    s.add(NDCM_ND_LISTENER_BIND, ndcm_nd_bind{1, 0, c.listener, address}).addresses_from(16);
    s.add(NDCM_ND_LISTENER_LISTEN, ndcm_nd_listen{1, 0, c.listener});
    on(NDCM_ND_LISTENER_GET_ADDRESS, listener, 28);
    s.add(NDCM_ND_LISTENER_GET_CONNECTION_REQUEST,
          ndcm_nd_get_request{1, 0, c.listener, c.connector});

    s.add(NDCM_ND_QP_CREATE, ndcm_nd_create_qp{c.qp_header(), 8, 1}, 16).makes(qp);
    s.add(NDCM_ND_QP_CREATE_WITH_SRQ, ndcm_nd_create_qp_with_srq{c.qp_header(), shared}, 16)
        .makes(qp);
    on(NDCM_ND_QP_FREE, qp);
    on(NDCM_ND_QP_FLUSH, qp);
}

void sample_ibal_resources(Sampler& s, const IbalClient& c)
{
    const std::uint64_t guid = test_adapter().ca_guid;
    s.add(NDCM_IBAL_BIND_ND, ndcm_file{});
    s.add(c.code(NDCM_IBAL13_NOOP, NDCM_IBAL7_NOOP), Buffer{});
    s.add(NDCM_IBAL_GET_VENDOR_LIBCFG, guid, 36).status_at(0);
    s.add(NDCM_IBAL_OPEN_CA, ndcm_ibal_open_ca{.guid = guid}, 40)
        .status_at(24)
        .makes(adapter, 32)
        .addresses_from(24);
    s.add(NDCM_IBAL_QUERY_CA, ndcm_ibal_query_ca{.ca = c.adapter}, 32).status_at(24);
    s.add(NDCM_IBAL_CLOSE_CA, c.adapter, 4).status_at(0);
    s.add(NDCM_IBAL_ALLOC_PD, ndcm_ibal_alloc_pd{.ca = c.adapter}, 40).status_at(24).makes(pd, 32);
    s.add(NDCM_IBAL_DEALLOC_PD, c.pd, 4).status_at(0);
    s.add(NDCM_IBAL_REG_MR, ndcm_ibal_reg_mr{c.pd, address_of(c.memory.data()), 64, 0xb}, 24)
        .status_at(0)
        .makes(mr, 16)
        .addresses_from(8);
    s.add(NDCM_IBAL_DEREG_MR, c.mr, 4).status_at(0);
    s.add(c.code(NDCM_IBAL13_CREATE_CQ, NDCM_IBAL7_CREATE_CQ),
          ndcm_ibal_create_cq{.ca = c.adapter, .size = 8}, 48)
        .status_at(24)
        .makes(cq, 32);
    s.add(NDCM_IBAL_MODIFY_CQ, ndcm_ibal_modify_cq{.cq = c.cq, .size = 16}, 32).status_at(24);
    s.add(c.code(NDCM_IBAL13_NOTIFY_CQ, NDCM_IBAL7_NOTIFY_CQ),
          ndcm_ibal_notify_cq{c.cq, NDCM_NOTIFY_ANY});
    s.add(c.code(NDCM_IBAL13_CANCEL_CQ, NDCM_IBAL7_CANCEL_CQ), c.cq);
    s.add(NDCM_IBAL_DESTROY_CQ, c.cq, 4).status_at(0);
    s.add(NDCM_IBAL_CREATE_QP, c.qp_to_create(), 264).status_at(24).makes(qp, 256);
    s.add(NDCM_IBAL_QUERY_QP, ndcm_ibal_query_qp{.qp = c.qp}, 256).status_at(24);
    s.add(c.code(NDCM_IBAL13_MODIFY_QP, NDCM_IBAL7_MODIFY_QP),
          ndcm_ibal_modify_qp{c.qp, NDCM_IB_QP_ERROR});
    s.add(NDCM_IBAL_DESTROY_QP, c.qp, 4).status_at(0);
}

void sample_ibal(World& world, IbalClient& c)
{
    const std::uint16_t port = c.listen();
    c.cid = c.new_cep();
    world.handles.insert({{connector, c.cid}, {listener, c.listener}});

    Sampler s{world};
    sample_ibal_resources(s, c);
    s.add(NDCM_IBAL_CREATE_CEP, std::uint64_t{}, 8).status_at(0).makes(connector, 4, 4);
    s.add(NDCM_IBAL_DESTROY_CEP, c.cid);
    s.add(c.code(NDCM_IBAL13_GET_REQ, NDCM_IBAL7_GET_REQ), c.listener, 4).makes(connector, 0, 4);
    s.add(c.code(NDCM_IBAL13_REP, NDCM_IBAL7_REP), ndcm_ibal_rep{c.qp, c.cid, 2, 4, 8});
    s.add(c.code(NDCM_IBAL13_REJ, NDCM_IBAL7_REJ), ndcm_ibal_rej{c.cid, 8});

    const Buffer request = c.request(test_address(port), {2, 4}, "hello");
    ndcm_ibal_listen listen = c.listen_on(port);
    if (c.version == 13) {
        listen.cid = 0;
        s.add(NDCM_IBAL13_LISTEN, listen, 4).makes(listener, 0, 4).addresses_from(8);
        s.add(NDCM_IBAL13_REQ, request).addresses_from(92);
        s.add(NDCM_IBAL13_GET_CONNECTION_DATA, c.cid, 156);
        for (const std::uint32_t code :
             {NDCM_IBAL13_RTU, NDCM_IBAL13_DREQ, NDCM_IBAL13_NOTIFY_DREQ, NDCM_IBAL13_CANCEL_CM})
            s.add(code, c.cid);
        return;
    }
    listen.cid = c.cid;
    s.add(NDCM_IBAL7_LISTEN, listen, 4).status_at(0).addresses_from(8);
    s.add(NDCM_IBAL7_REQ, request, 4).makes(connector, 0, 4).addresses_from(16);
    s.add(NDCM_IBAL7_GET_CONNECTION_DATA, ndcm_ibal_which_cep{0, c.cid},
          c.version == 6 ? 152 : 156);
    s.add(NDCM_IBAL7_RTU, c.version == 6 ? bytes_of(ndcm_ibal_rtu6{c.qp, 1, 1}) : bytes_of(c.qp));
    s.add(NDCM_IBAL7_DREQ, c.qp);
}

} // namespace

World::World(std::uint32_t version)
    : client{Client::of(version)},
      handles{{adapter, client->adapter},
              {pd, client->pd},
              {cq, client->cq},
              {mr, client->mr},
              {qp, client->qp}}
{
    if (version == NDCM_ND_VERSION) {
        sample_nd(*this, dynamic_cast<NdClient&>(*client));
    } else {
        sample_ibal(*this, dynamic_cast<IbalClient&>(*client));
    }
}

void put(Buffer& input, const Sample::Field& field, std::uint64_t handle)
{
    std::memcpy(&input[field.offset], &handle, field.size);
}

} // namespace ndcm::tests
