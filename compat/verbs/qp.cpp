// A QP's life and its events.
#include <compat/verbs/qp.hpp>

#include <compat/verbs/qp_attributes.hpp>

namespace ndcm::compat::verbs {
namespace {

/// No size is 0, and inline data may take the room of the elements, as it may in a driver.
ibv_qp_cap granted_sizes(const ibv_qp_init_attr_ex& init, const ndi::Capabilities& can)
{
    ibv_qp_cap cap = init.cap;
    if (init.srq != nullptr) cap.max_recv_wr = cap.max_recv_sge = 0;
    ndi::check_size("max_send_wr", cap.max_send_wr, 0, can.max_queue_depth);
    ndi::check_size("max_recv_wr", cap.max_recv_wr, 0, can.max_queue_depth);
    ndi::check_size("max_send_sge", cap.max_send_sge, 0, can.max_buffers);
    ndi::check_size("max_recv_sge", cap.max_recv_sge, 0, can.max_buffers);
    ndi::check_size("max_inline_data", cap.max_inline_data, 0, can.max_inline);

    cap.max_send_wr = std::max(cap.max_send_wr, 1U);
    cap.max_send_sge = std::max(cap.max_send_sge, 1U);
    cap.max_inline_data =
        std::max(cap.max_inline_data, cap.max_send_sge * std::uint32_t{sizeof(ibv_sge)});
    if (init.srq != nullptr) return cap;
    cap.max_recv_wr = std::max(cap.max_recv_wr, 1U);
    cap.max_recv_sge = std::max(cap.max_recv_sge, 1U);
    return cap;
}

void check_kind(const ibv_qp_init_attr_ex& init)
{
    constexpr unsigned known =
        IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    if (init.qp_type != IBV_QPT_RC) refuse(EOPNOTSUPP, "the device has only RC QPs");
    if ((init.comp_mask & ~known) != 0 ||
        ((init.comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) != 0 && init.create_flags != 0))
        refuse(EOPNOTSUPP, "the device has none of these options of a QP");
    if ((init.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0 &&
        (init.send_ops_flags & ~Batch::operations) != 0)
        refuse(EOPNOTSUPP, "the device lacks one of the operations {:#x}", init.send_ops_flags);
    if ((init.comp_mask & IBV_QP_INIT_ATTR_PD) == 0) refuse(EINVAL, "a QP needs a domain");
}

ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* init)
{
    return to_pointer([&] {
        Context& owner = Context::of(context);
        check_kind(required(init));
        owner.check_owns(required(init->pd).context);
        owner.check_owns(Cq::of(init->send_cq).context);
        owner.check_owns(Cq::of(init->recv_cq).context);
        if (init->srq != nullptr) owner.check_owns(init->srq->context);

        Qp* const qp = owner.make<Qp>(*init);
        init->cap = qp->sizes();
        return &qp->qp_base;
    });
}

} // namespace

Qp::Qp(Context& owner, const ibv_qp_init_attr_ex& init)
    : ibv_qp_ex{.qp_base = {.context = &owner.context,
                            .qp_context = init.qp_context,
                            .pd = init.pd,
                            .send_cq = init.send_cq,
                            .recv_cq = init.recv_cq,
                            .srq = init.srq,
                            .handle = owner.new_handle(),
                            .qp_type = IBV_QPT_RC}},
      stack_{Stack::get()},
      domain_{Pd::of(init.pd)},
      send_cq_{Cq::of(init.send_cq)},
      receive_cq_{Cq::of(init.recv_cq)},
      sizes_{granted_sizes(init, owner.limits())},
      signals_all_{init.sq_sig_all != 0},
      established_{event_of(owner, IBV_EVENT_COMM_EST)},
      fatal_{event_of(owner, IBV_EVENT_QP_FATAL)},
      invalid_request_{event_of(owner, IBV_EVENT_QP_REQ_ERR)},
      access_violation_{event_of(owner, IBV_EVENT_QP_ACCESS_ERR)},
      last_receive_{event_of(owner, IBV_EVENT_QP_LAST_WQE_REACHED)}
{
    if (init.srq != nullptr) srq_.emplace(Srq::of(init.srq));
    if ((init.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0) {
        batch.emplace(*this);
        add_extended_calls(*this);
    }

    const auto source = stack_.source();
    const std::lock_guard held{stack_.runtime()};
    QpNumber number = stack_.qp_numbers().take();
    qp_base.qp_num = static_cast<std::uint32_t>(number.qpn);
    core_ = std::static_pointer_cast<ndi::roce::Qp>(
        source->create_qp({.pd = domain_->core(),
                           .send_cq = send_cq_->core(),
                           .receive_cq = receive_cq_->core(),
                           .srq = srq_ ? (*srq_)->core() : nullptr,
                           .send_depth = sizes_.max_send_wr,
                           .receive_depth = sizes_.max_recv_wr,
                           .max_buffers = std::max(sizes_.max_send_sge, sizes_.max_recv_sge),
                           .max_inline = sizes_.max_inline_data,
                           .context = qp_base.qp_num,
                           .number = number.qpn,
                           .follows_verbs = true}));
    number_ = std::move(number);
}

Qp::~Qp()
{
    const std::lock_guard held{stack_.runtime()};
    close();
    core_.reset();
    number_ = {};
}

/// Ends its work without completions, and its events. It needs the context lock.
void Qp::close()
{
    locked(*core_)->reset();
    channel_.call.disable();
    route_ = {};
}

void Qp::settle()
{
    {
        const std::lock_guard held{stack_.runtime()};
        close();
    }
    for (Event* one :
         {&established_, &fatal_, &invalid_request_, &access_violation_, &last_receive_})
        one->settle();
}

void Qp::query(ibv_qp_attr& attr, ibv_qp_init_attr& init)
{
    const std::lock_guard held{core()};
    attr = attributes_;
    attr.cap = sizes_;
    attr.qp_state = attr.cur_qp_state = qp_base.state = state();
    init = {.qp_context = qp_base.qp_context,
            .send_cq = qp_base.send_cq,
            .recv_cq = qp_base.recv_cq,
            .srq = qp_base.srq,
            .cap = sizes_,
            .qp_type = IBV_QPT_RC,
            .sq_sig_all = signals_all_ ? 1 : 0};
}

// Moving

void Qp::modify(const ibv_qp_attr& attr, unsigned mask)
{
    check_not_inherited();
    const std::lock_guard context_held{stack_.runtime()};
    on_events(); // Those of the state that it leaves.
    ibv_qp_attr current = attributes_;
    {
        const std::lock_guard held{*core_};
        current.qp_state = state();
    }
    const ibv_qp_attr next = changed(current, attr, mask);
    const Route route =
        next.qp_state == IBV_QPS_RTR ? find_route(stack_, number_.socket, next) : route_;

    const std::lock_guard held{*core_};
    if (next.qp_state == IBV_QPS_ERR) {
        core_->stop();
        on_error();
    } else if (next.qp_state == IBV_QPS_RESET) {
        core_->reset();
        channel_.events = {};
        route_ = {};
    } else {
        move(next, route);
    }
    attributes_ = next;
    qp_base.state = next.qp_state;
}

/// To INIT, RTR or RTS.
void Qp::move(const ibv_qp_attr& next, const Route& route)
{
    if (!core_->modify(to_transport(next), route.vector, route.peer.get()))
        refuse(EINVAL, "the QP has gone into error");
    route_ = route;
    if (next.qp_state == IBV_QPS_RTR) std::ignore = core_->use(channel_, route.vector.path.remote);
}

// Events

Event Qp::event_of(Context& owner, ibv_event_type type)
{
    return {owner.async_events(), {{.qp = &qp_base}, type}};
}

Event& Qp::event(ibv_event_type type)
{
    switch (type) {
    case IBV_EVENT_COMM_EST: return established_;
    case IBV_EVENT_QP_REQ_ERR: return invalid_request_;
    case IBV_EVENT_QP_ACCESS_ERR: return access_violation_;
    case IBV_EVENT_QP_LAST_WQE_REACHED: return last_receive_;
    default: return fatal_;
    }
}

/// It needs the context lock.
void Qp::on_events()
{
    if (!channel_.has_events.exchange(false)) return;
    const std::lock_guard held{*core_};
    const ndi::verbs::QpEvents events = std::exchange(channel_.events, {});
    if (events.first_data && attributes_.qp_state == IBV_QPS_RTR) established_.raise();
    if (events.cause) {
        stack_.runtime().tracing().add(
            ndi::TraceCode::connection_failed, cep::Side::active, route_.vector.path,
            [&] { return events.cause->message; }, events.cause->code);
    }
    if (!events.stopped) return;

    // Any other fault shows in a completion.
    if (events.fault == ndi::Status::local_access) access_violation_.raise();
    if (events.fault == ndi::Status::remote_invalid_request) invalid_request_.raise();
    if (events.fault == ndi::Status::queue_overflow) fatal_.raise();
    on_error();
}

/// It has stopped. This needs both locks.
void Qp::on_error()
{
    route_ = {};
    if (std::exchange(attributes_.qp_state, IBV_QPS_ERR) != IBV_QPS_ERR && srq_)
        last_receive_.raise();
}

void add_qp_calls(verbs_context& table)
{
    table.create_qp_ex = create_qp_ex;
}

extern "C" {

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr)
{
    if (pd == nullptr || qp_init_attr == nullptr) return failed(EINVAL), nullptr;
    ibv_qp_init_attr_ex init{.qp_context = qp_init_attr->qp_context,
                             .send_cq = qp_init_attr->send_cq,
                             .recv_cq = qp_init_attr->recv_cq,
                             .srq = qp_init_attr->srq,
                             .cap = qp_init_attr->cap,
                             .qp_type = qp_init_attr->qp_type,
                             .sq_sig_all = qp_init_attr->sq_sig_all,
                             .comp_mask = IBV_QP_INIT_ATTR_PD,
                             .pd = pd};
    ibv_qp* const qp = create_qp_ex(pd->context, &init);
    qp_init_attr->cap = init.cap;
    return qp;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask)
{
    return to_errno([&] { Qp::of(qp).modify(required(attr), static_cast<unsigned>(attr_mask)); });
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*attr_mask*/, ibv_qp_init_attr* init_attr)
{
    return to_errno([&] { Qp::of(qp).query(required(attr), required(init_attr)); });
}

/// Only the last byte of a packet is sure to land after the others.
int ibv_query_qp_data_in_order(ibv_qp* /*qp*/, ibv_wr_opcode /*op*/, std::uint32_t /*flags*/)
{
    return 0;
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp)
{
    return to_pointer([&]() -> ibv_qp_ex* {
        if (!Qp::of(qp).batch) refuse(EINVAL, "the QP was made without send_ops_flags");
        return &Qp::of(qp);
    });
}

int ibv_destroy_qp(ibv_qp* qp)
{
    return destroy<Qp>(qp);
}

} // extern "C"

} // namespace ndcm::compat::verbs
