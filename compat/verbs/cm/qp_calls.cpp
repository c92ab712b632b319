// librdmacm's calls that make an id's QP and queues.
#include <compat/verbs/cm/id.hpp>

#include <rdma/rdma_verbs.h>

#include <cstring>

using namespace ndcm::compat::verbs;
using namespace ndcm::compat::verbs::cm;

namespace {

/// A CQ with a channel of its own. rdma_verbs.h expects the id as its context.
void create_cq(rdma_cm_id& id, std::uint32_t size, ibv_comp_channel*& channel, ibv_cq*& cq)
{
    channel = ibv_create_comp_channel(id.verbs);
    require_success(channel != nullptr);
    cq = ibv_create_cq(id.verbs, static_cast<int>(size), &id, channel, 0);
    require_success(cq != nullptr);
}

void destroy_cq(ibv_comp_channel*& channel, ibv_cq*& cq)
{
    if (cq != nullptr) ibv_destroy_cq(std::exchange(cq, nullptr));
    if (channel != nullptr) ibv_destroy_comp_channel(std::exchange(channel, nullptr));
}

void create_qp(Id& id, ibv_qp_init_attr_ex& wanted)
{
    if (wanted.send_cq == nullptr && wanted.cap.max_send_wr != 0) {
        create_cq(id, wanted.cap.max_send_wr, id.send_cq_channel, id.send_cq);
        wanted.send_cq = id.send_cq;
    }
    if (wanted.recv_cq == nullptr && wanted.cap.max_recv_wr != 0) {
        create_cq(id, wanted.cap.max_recv_wr, id.recv_cq_channel, id.recv_cq);
        wanted.recv_cq = id.recv_cq;
    }
    if (wanted.srq == nullptr) wanted.srq = id.srq;
    id.qp = ibv_create_qp_ex(id.verbs, &wanted);
    require_success(id.qp != nullptr);
    require_success(move_qp(id, {IBV_QPS_INIT}));
    id.pd = id.qp->pd;
}

/// Calls `make(extended)` with the members of `plain`, and copies back what that has granted.
template <class Extended, class Plain>
int with_extended(Plain* plain, const auto& make)
{
    if (to_errno([&] { required(plain); }) != 0) return -1;
    Extended extended{};
    std::memcpy(static_cast<void*>(&extended), plain, sizeof *plain);
    const int result = make(extended);
    if (result == 0) std::memcpy(plain, static_cast<void*>(&extended), sizeof *plain);
    return result;
}

int resolve_and_create_qp(rdma_cm_id* id, const rdma_addrinfo& info, ibv_pd* pd,
                          ibv_qp_init_attr* qp)
{
    if (rdma_resolve_addr(id, info.ai_src_addr, info.ai_dst_addr, 0) != 0 ||
        rdma_resolve_route(id, 0) != 0)
        return -1;
    return qp != nullptr ? rdma_create_qp(id, pd, qp) : 0;
}

int bind_for_requests(rdma_cm_id* id, const rdma_addrinfo& info, ibv_pd* pd,
                      const ibv_qp_init_attr* qp)
{
    if (rdma_bind_addr(id, info.ai_src_addr) != 0) return -1;
    if (pd != nullptr) id->pd = pd;
    if (qp != nullptr) id_of(id).qp_for_requests = *qp;
    return 0;
}

} // namespace

bool ndcm::compat::verbs::cm::move_qp(Id& id, std::initializer_list<ibv_qp_state> states)
{
    return id.qp == nullptr || std::ranges::all_of(states, [&](ibv_qp_state state) {
               ibv_qp_attr attributes{.qp_state = state};
               int mask = IBV_QP_STATE;
               if (state != IBV_QPS_ERR && rdma_init_qp_attr(&id, &attributes, &mask) != 0)
                   return false;
               errno = ibv_modify_qp(id.qp, &attributes, mask);
               return errno == 0;
           });
}

int rdma_create_qp_ex(rdma_cm_id* id, ibv_qp_init_attr_ex* qp_init_attr)
{
    return to_minus_one([&] {
        Id& ours = id_of(id);
        require(id->qp == nullptr, "the id has a QP");
        require(id->verbs != nullptr, "the id has no device yet");
        ibv_qp_init_attr_ex& wanted = required(qp_init_attr);
        if ((wanted.comp_mask & IBV_QP_INIT_ATTR_PD) == 0 || wanted.pd == nullptr)
            wanted.pd = id->pd;
        wanted.comp_mask |= IBV_QP_INIT_ATTR_PD;
        require(wanted.pd->context == id->verbs, "the protection domain is of another ibv_context");
        try {
            create_qp(ours, wanted);
        } catch (...) {
            rdma_destroy_qp(id);
            throw;
        }
    });
}

int rdma_create_qp(rdma_cm_id* id, ibv_pd* pd, ibv_qp_init_attr* qp_init_attr)
{
    return with_extended<ibv_qp_init_attr_ex>(qp_init_attr, [&](ibv_qp_init_attr_ex& wanted) {
        wanted.comp_mask = IBV_QP_INIT_ATTR_PD;
        wanted.pd = pd;
        return rdma_create_qp_ex(id, &wanted);
    });
}

void rdma_destroy_qp(rdma_cm_id* id)
{
    if (id->qp != nullptr) ibv_destroy_qp(std::exchange(id->qp, nullptr));
    destroy_cq(id->send_cq_channel, id->send_cq);
    destroy_cq(id->recv_cq_channel, id->recv_cq);
}

int rdma_create_srq_ex(rdma_cm_id* id, ibv_srq_init_attr_ex* attr)
{
    return to_minus_one([&] {
        required(attr);
        require(id_of(id).verbs != nullptr, "the id has no device yet");
        require((attr->comp_mask & IBV_SRQ_INIT_ATTR_TYPE) == 0 || attr->srq_type == IBV_SRQT_BASIC,
                "only basic shared queues are supported", EOPNOTSUPP);
        if ((attr->comp_mask & IBV_SRQ_INIT_ATTR_PD) == 0 || attr->pd == nullptr) attr->pd = id->pd;
        ibv_srq_init_attr granted{attr->srq_context, attr->attr};
        ibv_srq* const srq = ibv_create_srq(attr->pd, &granted);
        require_success(srq != nullptr);
        attr->attr = granted.attr;
        id->srq = srq;
        id->pd = attr->pd;
    });
}

int rdma_create_srq(rdma_cm_id* id, ibv_pd* pd, ibv_srq_init_attr* attr)
{
    return with_extended<ibv_srq_init_attr_ex>(attr, [&](ibv_srq_init_attr_ex& wanted) {
        wanted.comp_mask = IBV_SRQ_INIT_ATTR_PD;
        wanted.pd = pd;
        return rdma_create_srq_ex(id, &wanted);
    });
}

void rdma_destroy_srq(rdma_cm_id* id)
{
    if (id->srq != nullptr) ibv_destroy_srq(std::exchange(id->srq, nullptr));
}

int rdma_create_ep(rdma_cm_id** id, rdma_addrinfo* res, ibv_pd* pd, ibv_qp_init_attr* qp_init_attr)
{
    rdma_cm_id* made = nullptr;
    if (to_minus_one([&] {
            required(id);
            require(required(res).ai_qp_type == IBV_QPT_RC, "only RC is supported", EOPNOTSUPP);
            require_success(rdma_create_id(nullptr, &made, nullptr,
                                           static_cast<rdma_port_space>(res->ai_port_space)) == 0);
        }) != 0)
        return -1;

    if (qp_init_attr != nullptr) qp_init_attr->qp_type = IBV_QPT_RC;
    const int result = (res->ai_flags & RAI_PASSIVE) != 0
                           ? bind_for_requests(made, *res, pd, qp_init_attr)
                           : resolve_and_create_qp(made, *res, pd, qp_init_attr);
    if (result == 0) {
        *id = made;
        return 0;
    }
    const int error = errno;
    rdma_destroy_ep(made);
    errno = error;
    return -1;
}

void rdma_destroy_ep(rdma_cm_id* id)
{
    rdma_destroy_qp(id);
    rdma_destroy_srq(id);
    rdma_destroy_id(id);
}
