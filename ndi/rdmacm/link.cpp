#include <ndi/rdmacm/link.hpp>

#include <cep/describe.hpp>
#include <cep/detail/negotiation.hpp>
#include <cep/detail/overloaded.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/settings.hpp>
#include <ndi/detail/workers.hpp>
#include <ndi/rdmacm/qp_base.hpp>

namespace ndcm::ndi::rdmacm {

using cep::State;
using detail::failure;

namespace {

/// For a neighbour or the subnet manager to answer. The caller's deadline may be shorter.
constexpr int resolve_timeout_ms = 10'000;

int errno_of(int result)
{
    return result == 0 ? 0 : errno;
}

/// The parameters of a Req or a Rep.
rdma_conn_param param_of(const auto& message)
{
    return {.private_data = message.data.data(),
            .private_data_len = static_cast<std::uint8_t>(message.data.size()),
            .responder_resources = static_cast<std::uint8_t>(message.depths.resp_res),
            .initiator_depth = static_cast<std::uint8_t>(message.depths.init_depth),
            .flow_control = 1,
            .rnr_retry_count = message.rnr_retry,
            .srq = message.qp.srq,
            .qp_num = static_cast<std::uint32_t>(message.qp.qpn)};
}

/// The depths as the peer sent them, which the kernel has turned into our view.
cep::Depths peer_depths(const Event& event)
{
    const cep::Depths turned{event.param.initiator_depth, event.param.responder_resources};
    // It does not turn them for iWARP's "established".
    return event.type == RDMA_CM_EVENT_ESTABLISHED ? turned : cep::detail::mirrored(turned);
}

/// The PSNs stay with the kernel, which gives them to the QP moves.
cep::LocalQp peer_qp(const Event& event)
{
    return {.qpn = cep::Qpn{event.param.qp_num}, .srq = event.param.srq != 0};
}

cep::Rep reply_in(const Event& event)
{
    return {.qp = peer_qp(event),
            .depths = peer_depths(event),
            .rnr_retry = event.param.rnr_retry_count,
            .data = event.data.bytes()};
}

} // namespace

Link::Link(const std::shared_ptr<Device>& device, cep::Side side, Id id, const Address& peer,
           const Options& options)
    : detail::Link{device, side},
      provider_{device->provider()},
      hardware_{device->hardware()},
      id_{std::move(id)},
      ends_{local_address(id_), peer},
      endpoint_{detail::tuned(hardware_.settings(), options)},
      phase_{side == cep::Side::active ? Phase::address : Phase::accept}
{
    provider_.links[id_.get()] = this;
    hardware_.add_connection(*this);
}

Link::~Link()
{
    release_id();
}

std::error_code Link::handle(const cep::Input& input)
{
    const auto keep_alive = shared_from_this();
    if (std::holds_alternative<cep::Timeout>(input) && endpoint_.state() == State::req_pending) {
        set_cause(failure(Errc::timed_out, phase_,
                          "timed out finding the way to {}: check that it is up",
                          Address{ends_.remote}));
    }
    // The kernel would go on repeating its REP, and then give up.
    if (std::holds_alternative<cep::FirstData>(input) && endpoint_.state() == State::rep_sent) {
        if (hardware_.is_iwarp()) return {}; // Its event is on the way, and has the depths.
        rdma_notify(id_.get(), IBV_EVENT_COMM_EST);
    }

    const cep::Actions actions = endpoint_.handle(input);
    if (actions.move_qp) move_qp(*actions.move_qp);
    if (const int error = actions.send ? send(*actions.send) : 0; error != 0) {
        on_call_failed("go on with the handshake", error);
        return {};
    }
    // On iWARP the driver has moved the QP by now.
    const bool driver_is_done =
        endpoint_.state() == State::rep_sent || endpoint_.state() == State::established;
    if (hardware_.is_iwarp() && driver_is_done) start_qp();
    if (endpoint_.state() == State::closed) release_id();
    for (const cep::Notice notice : actions.tell) tell(notice);
    return actions.error;
}

// From the kernel

void Link::on_event(const Event& event)
{
    const auto keep_alive = shared_from_this();
    switch (event.type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
        phase_ = Phase::route;
        if (rdma_resolve_route(id_.get(), resolve_timeout_ms) != 0)
            abort(detail::unreachable(phase_, ends_.remote, errno));
        break;
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
    case RDMA_CM_EVENT_CONNECT_ERROR:
        abort(detail::unreachable(phase_, ends_.remote, -event.status));
        break;
    case RDMA_CM_EVENT_ROUTE_RESOLVED: on_route_resolved(); break;
    case RDMA_CM_EVENT_CONNECT_REQUEST: on_request(event); break;
    case RDMA_CM_EVENT_CONNECT_RESPONSE: receive(reply_in(event)); break;
    case RDMA_CM_EVENT_ESTABLISHED: on_established(event); break;
    case RDMA_CM_EVENT_REJECTED: on_rejected(event); break;
    case RDMA_CM_EVENT_UNREACHABLE: handle(cep::Timeout{}); break;
    case RDMA_CM_EVENT_DISCONNECTED: on_disconnected(event); break;
    case RDMA_CM_EVENT_DEVICE_REMOVAL: hardware_.remove(); break;
    case RDMA_CM_EVENT_MULTICAST_JOIN:
    case RDMA_CM_EVENT_MULTICAST_ERROR:
    case RDMA_CM_EVENT_ADDR_CHANGE:
    case RDMA_CM_EVENT_TIMEWAIT_EXIT: break;
    }
}

void Link::on_route_resolved()
{
    const cep::Mtu limit = endpoint_.settings().mtu;
    if (path_mtu() <= limit) return move_qp(endpoint_.qp_attributes());

    abort(failure(Errc::not_supported, phase_,
                  "the path MTU is {}, and the kernel will not lower it to {}; lower the "
                  "interface's MTU instead",
                  to_bytes(path_mtu()), to_bytes(limit)));
}

void Link::on_request(const Event& event)
{
    receive(cep::Req{.qp = peer_qp(event),
                     .depths = peer_depths(event),
                     .mtu = path_mtu(),
                     .retry_count = event.param.retry_count,
                     .rnr_retry = event.param.rnr_retry_count,
                     .data = event.data.bytes()});
}

void Link::on_established(const Event& event)
{
    if (side() == cep::Side::active) return receive(reply_in(event)); // Only on iWARP.
    receive(hardware_.is_iwarp() ? cep::Rtu{peer_depths(event)} : cep::Rtu{});
}

void Link::on_rejected(const Event& event)
{
    // iWARP has no reasons, and gives an errno.
    const auto reason = event.status > 0 ? static_cast<cep::RejectReason>(event.status)
                                         : cep::RejectReason::consumer;
    receive(cep::Rej{reason, event.data.bytes()});
}

void Link::on_disconnected(const Event& event)
{
    if (endpoint_.state() != State::dreq_sent) return receive(cep::Dreq{});
    if (event.status != -ETIMEDOUT) return receive(cep::Drep{});
    handle(cep::Timeout{});
}

void Link::on_removed(const Failure& cause)
{
    Failure ours = cause;
    ours.phase = phase_;
    abort(std::move(ours));
}

void Link::receive(const cep::Message& message)
{
    if (const auto* rej = std::get_if<cep::Rej>(&message))
        ++hardware_.counters.rejects_received[rej->reason];
    if (runtime().tracer())
        trace({cep::Rung::Kind::message, opposite(side()), describe(message)}, true);
    std::visit([this](const auto& input) { handle(input); }, message);
}

cep::Mtu Link::path_mtu() const
{
    const ibv_sa_path_rec* path = id_->route.path_rec;
    // iWARP has no path record, and leaves segments to TCP.
    return path != nullptr ? static_cast<cep::Mtu>(path->mtu) : endpoint_.settings().mtu;
}

// To the kernel

void Link::move_qp(const cep::QpAttributes& attributes)
{
    if (attributes.state == cep::QpState::error) {
        hardware_.is_iwarp() ? qp().stop() : qp().leave();
        return on_moved(attributes.state);
    }
    // The active side's INIT needs the path, and waits until that is found.
    if (phase_ == Phase::address) return resolve_address();
    if (phase_ != Phase::accept)
        phase_ = attributes.state == cep::QpState::init ? Phase::reply : Phase::complete;

    ibv_qp_attr path{.qp_state = to_verbs(attributes.state)};
    int mask = 0;
    if (rdma_init_qp_attr(id_.get(), &path, &mask) != 0)
        return on_call_failed("get the path", errno);

    if (const int error = static_cast<QpBase&>(qp()).move(attributes, path, mask); error != 0) {
        set_cause(failure(Errc::qp_failed, phase_, "cannot move the QP to {}: {}; was it flushed?",
                          name(attributes.state), std::generic_category().message(error)));
        handle(cep::QpFailed{});
        return;
    }
    on_moved(attributes.state);
}

void Link::resolve_address()
{
    sockaddr_storage peer = Address{ends_.remote}.to_sockaddr();
    if (rdma_resolve_addr(id_.get(), nullptr, reinterpret_cast<sockaddr*>(&peer),
                          resolve_timeout_ms) != 0)
        abort(detail::unreachable(phase_, ends_.remote, errno));
}

/// Returns an errno if the handshake cannot go on. Of a message that ends it, the id's destruction
/// sends whatever is still owed.
int Link::send(const cep::Message& message)
{
    if (!id_ || hardware_.was_removed()) return 0;
    if (runtime().tracer()) trace({cep::Rung::Kind::message, side(), describe(message)}, false);

    return std::visit(cep::detail::Overloaded{
                          [&](const cep::Req& req) { return send_request(req); },
                          [&](const cep::Rep& rep) {
                              rdma_conn_param param = param_of(rep);
                              return errno_of(rdma_accept(id_.get(), &param));
                          },
                          [&](const cep::Rtu&) { return errno_of(rdma_establish(id_.get())); },
                          [&](const cep::Rej& rej) { return send_reject(rej); },
                          [&](cep::Dreq) { return send_disconnect(); },
                          [&](cep::Drep) { return send_disconnect(); },
                      },
                      message);
}

int Link::send_request(const cep::Req& req)
{
    rdma_conn_param param = param_of(req);
    param.retry_count = req.retry_count;
    if (!hardware_.is_iwarp()) return errno_of(rdma_connect(id_.get(), &param));

    // An iWARP driver may make its TCP connection inside the call.
    runtime().offload([id = id_, qp = static_cast<QpBase&>(qp()).handle(), param,
                       data = cep::PrivateData{req.data}, weak = weak_from_this()]() mutable {
        param.private_data = data.bytes().data();
        const int error = errno_of(rdma_connect(id.get(), &param));
        return [weak, error] {
            const auto self = std::static_pointer_cast<Link>(weak.lock());
            if (!self || error == 0) return;
            if (error == ECONNREFUSED)
                return self->receive(cep::Rej{cep::RejectReason::invalid_service_id});
            self->abort(detail::unreachable(Phase::reply, self->ends_.remote, error));
        };
    });
    return 0;
}

int Link::send_reject(const cep::Rej& rej)
{
    const bool too_late =
        endpoint_.ending() == cep::Ending::rejected &&
        rdma_reject(id_.get(), rej.data.data(), static_cast<std::uint8_t>(rej.data.size())) != 0;
    if (too_late) {
        overrule(gave_up());
    } else {
        // The kernel has two reasons: that we gave up waiting, and "consumer" for all else.
        const bool gives_up = rej.reason == cep::RejectReason::timeout;
        ++hardware_.counters.rejects_sent[gives_up ? rej.reason : cep::RejectReason::consumer];
    }
    return 0;
}

int Link::send_disconnect()
{
    // If this fails the peer has gone first, and its event is on the way.
    if (hardware_.is_iwarp()) {
        detail::run_elsewhere([id = id_] { rdma_disconnect(id.get()); });
    } else {
        rdma_disconnect(id_.get());
    }
    return 0;
}

void Link::on_call_failed(std::string_view action, int error)
{
    // The kernel tells a passive id nothing before its accept, and refuses the next call instead.
    if (error == EINVAL || error == ECONNRESET) {
        abort(gave_up());
    } else {
        abort(detail::system_failure(phase_, action, error));
    }
}

Failure Link::gave_up() const
{
    return failure(Errc::peer_gave_up, phase_, "{} gave up before we answered",
                   Address{ends_.remote});
}

void Link::release_id()
{
    if (!id_) return;
    provider_.links.erase(id_.get());
    // While an iWARP connect pends, destroying its id blocks, and so does destroying its QP.
    if (hardware_.is_iwarp()) {
        const auto qp_handle = has_qp() ? static_cast<QpBase&>(qp()).handle() : nullptr;
        detail::run_elsewhere([qp_handle, id = std::move(id_)]() mutable { id.reset(); });
    }
    id_.reset();
}

} // namespace ndcm::ndi::rdmacm
