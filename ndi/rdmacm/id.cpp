#include <ndi/rdmacm/id.hpp>

#include <cep/describe.hpp>
#include <ndi/cm/explain.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/rdmacm/causes.hpp>
#include <ndi/rdmacm/qp_base.hpp>

namespace ndcm::ndi::rdmacm {

using cep::State;

namespace {

/// For a neighbour or the subnet manager to answer. The caller's deadline may be shorter.
constexpr int resolve_timeout_ms = 10'000;

/// Linux's rdma_resolve_ip() asks the neighbour before it queues the request, and misses an answer
/// that comes in between. It looks again only when its time is over, so the tries start short.
constexpr int first_try_ms = 10;
constexpr int longest_try_ms = 500;

/// The PSNs stay with the kernel, which gives them to the QP moves.
cep::LocalQp peer_qp(const Event& event)
{
    return {.qpn = cep::Qpn{event.param.qp_num}, .srq = event.param.srq != 0};
}

/// The kernel passes on a request whatever its MTU, and packets that are too large would be lost.
cep::Settings settings_for(const SourceAddress& source, cep::Side side, const Options& options)
{
    cep::Settings settings = cm::tuned(source.device().settings(), options);
    if (side == cep::Side::passive && !source.device().has(Quirk::runs_over_tcp))
        settings.mtu = std::min(settings.mtu, source.mtu());
    return settings;
}

} // namespace

Id::Id(Provider& provider, SourceAddress& source, cep::Side side, IdHandle id, const Address& peer,
       const Options& options)
    : cm::Id{source, side, side == cep::Side::active ? Phase::address : Phase::accept},
      provider_{provider},
      source_{source},
      id_{std::move(id)},
      ends_{local_address(id_), peer},
      endpoint_{settings_for(source, side, options)}
{
    provider_.ids[id_.get()] = this;
}

std::error_code Id::handle(const cep::Input& input)
{
    const auto keep_alive = shared_from_this();
    if (std::holds_alternative<cep::Timeout>(input) && state() == State::req_pending) {
        set_cause(failure(Errc::timed_out, phase(),
                          "timed out finding the way to {}: check that it is up",
                          Address{ends_.remote}));
    }
    // The kernel would go on repeating its REP, and then give up.
    if (std::holds_alternative<cep::FirstData>(input) && state() == State::rep_sent) {
        if (has(Quirk::moves_qp_itself)) return {}; // Its event is on the way, and has the depths.
        rdma_notify(id_.get(), IBV_EVENT_COMM_EST);
    }

    const State from = state();
    const cep::Actions actions = endpoint_.handle(input);
    if (actions.move_qp) move_qp(*actions.move_qp);
    if (const int error = actions.send ? send(*actions.send, from) : 0; error != 0) {
        abort(why_failed("go on with the handshake", error));
        return {};
    }
    if (state() != State::req_rcvd) listeners_.clear();
    const bool driver_is_done = state() == State::rep_sent || state() == State::established;
    if (has(Quirk::moves_qp_itself) && driver_is_done) start_sending();
    if (state() == State::closed) release_id();
    for (const cep::Notice notice : actions.tell) notify(notice);
    return actions.error;
}

/// Before the accept the kernel tells the id nothing, so no event is lost while no Id has it.
cm::Id::Successor Id::hand_over(const Options& options)
{
    Successor successor = [id = id_, endpoint = endpoint_, listeners = listeners_, ends = ends_,
                           options](cm::Runtime& to) {
        try {
            auto& provider =
                static_cast<Provider&>(to.provider(to.choose(ends.local, Fabric::rdmacm)));
            const auto made =
                std::make_shared<Id>(provider, *provider.source_of(id), cep::Side::passive,
                                     migrate_id(id, provider.channel()), ends.remote, options);
            made->endpoint_ = endpoint;
            made->hold_listeners(listeners);
            return made;
        } catch (const std::exception&) {
            reject(id, cm::state_reason(cep::RejectReason::no_resources).bytes());
            throw;
        }
    };
    provider_.ids.erase(id_.get());
    id_.reset();
    return successor;
}

Refusal Id::refusal() const
{
    return {ends_.remote, cep::RejectReason::invalid_mtu,
            fmt::format("it asks for a path MTU of {}, and ours is at most {}; lower the MTU of "
                        "its interface, or raise ours",
                        to_bytes(requested_mtu_), to_bytes(endpoint_.settings().mtu))};
}

// From the kernel

void Id::on_event(const Event& event)
{
    const auto keep_alive = shared_from_this();
    read_qp_events(); // Data that came before this event may stand for an RTU.
    if (!id_) return;
    switch (event.type) {
    case RDMA_CM_EVENT_ADDR_RESOLVED: resolve_route(); break;
    case RDMA_CM_EVENT_ADDR_ERROR: on_address_error(-event.status); break;
    case RDMA_CM_EVENT_ROUTE_ERROR:
        abort_on_path(why_unresolved(phase(), ends_.remote, -event.status));
        break;
    case RDMA_CM_EVENT_CONNECT_ERROR: // With a QP that librdmacm does not know, only on iWARP.
        abort_on_path(why_no_iwarp_reply(ends_.remote, -event.status));
        break;
    case RDMA_CM_EVENT_ROUTE_RESOLVED: on_route_resolved(); break;
    case RDMA_CM_EVENT_CONNECT_REQUEST: on_request(event); break;
    case RDMA_CM_EVENT_CONNECT_RESPONSE: receive(reply_in(event)); break;
    case RDMA_CM_EVENT_ESTABLISHED: on_established(event); break;
    case RDMA_CM_EVENT_REJECTED: on_rejected(event); break;
    case RDMA_CM_EVENT_UNREACHABLE: on_unreachable(); break;
    case RDMA_CM_EVENT_DISCONNECTED: on_disconnected(event); break;
    case RDMA_CM_EVENT_ADDR_CHANGE: abort(address_moved(phase(), ends_.local)); break;
    case RDMA_CM_EVENT_DEVICE_REMOVAL: source_.context().remove(); break;
    default: break; // The enum is rdma-core's, and grows.
    }
}

void Id::on_address_error(int error)
{
    if (error == ETIMEDOUT && resolving_ms_ < resolve_timeout_ms) return resolve_address();
    abort_on_path(why_unresolved(phase(), ends_.remote, error));
}

void Id::resolve_route()
{
    enter(Phase::route);
    const auto resolve = [id = id_] {
        return errno_of(rdma_resolve_route(id.get(), resolve_timeout_ms));
    };
    const auto on_error = [](Id& self, int error) {
        self.abort_on_path(why_unresolved(Phase::route, self.ends_.remote, error));
    };
    if (has(Quirk::route_blocks)) return offload(resolve, on_error);
    if (const int error = resolve(); error != 0) on_error(*this, error);
}

/// Makes a `call` that blocks, and returns an errno, on another thread.
void Id::offload(std::function<int()> call, void (*on_error)(Id& self, int error))
{
    const auto error = std::make_shared<int>();
    runtime().offload([call = std::move(call), error] { *error = call(); },
                      [weak = weak_from_this(), on_error, error] {
                          const auto self = std::static_pointer_cast<Id>(weak.lock());
                          if (self && *error != 0) on_error(*self, *error);
                      });
}

void Id::on_route_resolved()
{
    const cep::Mtu limit = endpoint_.settings().mtu;
    if (path_mtu() <= limit) return move_qp(endpoint_.qp_attributes());

    abort(failure(Errc::not_supported, phase(),
                  "the path MTU is {}, and the kernel will not lower it to {}; lower the "
                  "interface's MTU instead",
                  to_bytes(path_mtu()), to_bytes(limit)));
}

void Id::on_request(const Event& event)
{
    requested_mtu_ = path_mtu();
    receive(cep::Req{.qp = peer_qp(event),
                     .depths = peer_depths(event),
                     .mtu = requested_mtu_,
                     .retry_count = event.param.retry_count,
                     .rnr_retry = event.param.rnr_retry_count,
                     .data = event.data.bytes()});
}

void Id::on_established(const Event& event)
{
    if (side() == cep::Side::active) return receive(reply_in(event)); // Only on iWARP.
    receive(has(Quirk::moves_qp_itself) ? cep::Rtu{peer_depths(event)} : cep::Rtu{});
}

void Id::on_rejected(const Event& event)
{
    // iWARP has no reasons, and gives an errno. Only private data shows that a program refused.
    const bool has_reason = event.status > 0;
    if (event.status == -ECONNRESET && has(Quirk::reset_means_closed_port)) {
        set_cause(reset_by(ends_.remote));
        return receive(cep::Rej{cep::RejectReason::invalid_service_id}); // Any data is our own.
    }
    if (!has_reason && event.data.bytes().empty()) {
        set_cause(has(Quirk::reset_may_be_closed_port) && event.status == -ECONNRESET
                      ? reset_or_rejected_by(ends_.remote)
                      : why_no_iwarp_reply(ends_.remote, -event.status));
    }
    receive(cep::Rej{has_reason ? static_cast<cep::RejectReason>(event.status)
                                : cep::RejectReason::consumer,
                     event.data.bytes()});
}

/// On RoCE, cma_netevent_callback() also raises this event, in any state, when the peer's link
/// address changes. Then the kernel goes on with the handshake, and still gives its attributes.
void Id::on_unreachable()
{
    if (has(Quirk::runs_over_tcp)) {
        set_cause(why_no_iwarp_reply(ends_.remote, ETIMEDOUT));
    } else {
        const bool awaits_answer = state() == State::req_sent || state() == State::rep_sent;
        ibv_qp_attr attributes{.qp_state = IBV_QPS_INIT};
        int mask = 0;
        if (!awaits_answer || rdma_init_qp_attr(id_.get(), &attributes, &mask) == 0) return;
    }
    if (device_.is_port_down(source_.port_number()))
        set_cause(port_is_down(phase(), device_.name(), source_.port_number()));
    handle(cep::Timeout{});
}

void Id::on_disconnected(const Event& event)
{
    // The peer may be leaving because our QP has refused a request.
    if (state() == State::established) {
        locked(verbs_qp())->look_for_failure();
        read_qp_events();
    }
    if (state() != State::dreq_sent) return receive(cep::Dreq{});
    if (event.status != -ETIMEDOUT) return receive(cep::Drep{});
    handle(cep::Timeout{});
}

void Id::receive(const cep::Message& message)
{
    if (const auto* rej = std::get_if<cep::Rej>(&message))
        ++counters().rejects_received[rej->reason];
    trace(TraceCode::message_received, [&] { return describe(message); });
    std::visit([this](const auto& input) { handle(input); }, message);
}

/// The depths as the peer sent them, which the kernel has turned into our view.
cep::Depths Id::peer_depths(const Event& event) const
{
    const cep::Depths most = device_.settings().max_depths;
    const cep::Depths given{event.param.initiator_depth, event.param.responder_resources};
    if (event.type == RDMA_CM_EVENT_CONNECT_REQUEST && has(Quirk::hides_peer_depths))
        return mirrored(most);
    if (event.type != RDMA_CM_EVENT_ESTABLISHED) return mirrored(given);

    // This is iWARP's "established", whose depths the kernel does not turn.
    if (has(Quirk::exchanges_no_depths))
        return cep::mirrored({endpoint_.peer_data_and_depths().depths.init_depth, most.resp_res});
    return has(Quirk::swaps_settled_depths) ? mirrored(given) : given;
}

cep::Rep Id::reply_in(const Event& event) const
{
    return {.qp = peer_qp(event),
            .depths = peer_depths(event),
            .rnr_retry = event.param.rnr_retry_count,
            .data = event.data.bytes()};
}

/// The parameters of a Req or a Rep.
rdma_conn_param Id::param_of(const auto& message) const
{
    // A peer that cannot learn how many reads we serve may send as many as a device can.
    const cep::Depths served =
        has(Quirk::exchanges_no_depths) ? device_.settings().max_depths : message.depths;
    return {.private_data = message.data.data(),
            .private_data_len = static_cast<std::uint8_t>(message.data.size()),
            .responder_resources = static_cast<std::uint8_t>(served.resp_res),
            .initiator_depth = static_cast<std::uint8_t>(message.depths.init_depth),
            .flow_control = 1,
            .rnr_retry_count = message.rnr_retry,
            .srq = message.qp.srq,
            .qp_num = static_cast<std::uint32_t>(message.qp.qpn)};
}

cep::Mtu Id::path_mtu() const
{
    const ibv_sa_path_rec* path = id_->route.path_rec;
    // iWARP has no path record, and leaves segments to TCP.
    return path != nullptr ? to_mtu(path->mtu) : endpoint_.settings().mtu;
}

/// A reply that was too greedy has closed the id without a notice of it.
bool Id::has_reply() const
{
    return phase() >= Phase::complete || endpoint_.ending() == cep::Ending::reply_too_greedy;
}

QpBase& Id::verbs_qp() const
{
    return static_cast<QpBase&>(*qp());
}

// To the kernel

void Id::move_qp(const cep::QpAttributes& attributes)
{
    if (attributes.state == cep::QpState::error) {
        has(Quirk::moves_qp_itself) ? locked(*qp())->stop() : locked(*qp())->reset_or_stop();
        return on_moved(attributes.state);
    }
    // The active side's INIT needs the path, and waits until that is found.
    if (phase() == Phase::address) return resolve_address();
    if (phase() == Phase::route) enter(Phase::reply);

    ibv_qp_attr path{.qp_state = static_cast<ibv_qp_state>(attributes.state)};
    int mask = 0;
    if (rdma_init_qp_attr(id_.get(), &path, &mask) != 0)
        return abort(why_failed("get the path", errno));

    const int error = verbs_qp().modify(attributes, path, mask);
    if (error == 0) return on_moved(attributes.state);
    const bool was_in_error = locked(verbs_qp())->is_in_error();
    set_cause(was_in_error ? failure(Errc::qp_failed, phase(),
                                     "cannot move the QP to {}: it has been flushed or has failed; "
                                     "make a new one",
                                     name(attributes.state))
                           : why_not_moved(phase(), ends_.remote, name(attributes.state), error));
    handle(cep::QpFailed{});
}

void Id::resolve_address()
{
    sockaddr_storage peer = Address{ends_.remote}.to_sockaddr();
    const int try_ms = std::clamp(resolving_ms_, first_try_ms, longest_try_ms);
    resolving_ms_ += try_ms;
    if (rdma_resolve_addr(id_.get(), nullptr, reinterpret_cast<sockaddr*>(&peer), try_ms) != 0)
        abort_on_path(why_unresolved(phase(), ends_.remote, errno));
}

/// Returns an errno if the handshake cannot go on. Of a message that ends it, the id's destruction
/// sends whatever is still owed.
int Id::send(const cep::Message& message, State from)
{
    if (!id_ || device_.is_gone()) return 0;
    trace(TraceCode::message_sent, [&] { return describe(message); });

    return std::visit(cm::Overloaded{
                          [&](const cep::Req& req) { return send_request(req); },
                          [&](const cep::Rep& rep) {
                              rdma_conn_param param = param_of(rep);
                              return errno_of(rdma_accept(id_.get(), &param));
                          },
                          [&](const cep::Rtu&) { return errno_of(rdma_establish(id_.get())); },
                          [&](const cep::Rej& rej) { return send_reject(rej, from); },
                          [&](cep::Dreq) { return send_disconnect(); },
                          [&](cep::Drep) { return send_disconnect(); },
                      },
                      message);
}

int Id::send_request(const cep::Req& req)
{
    rdma_conn_param param = param_of(req);
    param.retry_count = req.retry_count;
    if (!has(Quirk::connect_blocks)) return errno_of(rdma_connect(id_.get(), &param));

    // An iWARP driver may make its TCP connection inside the call.
    const std::shared_ptr<ibv_qp> held_qp = locked(verbs_qp())->handle();
    offload(
        [id = id_, qp = held_qp, param, data = cep::PrivateData{req.data}]() mutable {
            param.private_data = data.bytes().data();
            return errno_of(rdma_connect(id.get(), &param));
        },
        [](Id& self, int error) {
            if (error == ECONNREFUSED)
                return self.receive(cep::Rej{cep::RejectReason::invalid_service_id});
            self.abort_on_path(why_no_iwarp_reply(self.ends_.remote, error));
        });
    return 0;
}

int Id::send_reject(const cep::Rej& rej, State from)
{
    // Before the reply, only the id's destruction sends a reject that the peer can match.
    if (side() == cep::Side::active && !has_reply()) {
        ++counters().rejects_sent[cep::RejectReason::timeout];
        return 0;
    }
    if (endpoint_.ending() != cep::Ending::rejected) {
        // After our reply, Linux's cm_send_rej_locked() leaves that pending, and destroying the id
        // would block until its retries are over.
        if (rej.reason != cep::RejectReason::consumer && from != State::rep_sent)
            reject(id_, cm::state_reason(rej.reason).bytes());
    } else if (const int error = reject(id_, rej.data); error != 0) {
        replace_cause(why_failed("reject", error));
        return 0;
    }
    ++counters().rejects_sent[cep::RejectReason::consumer];
    return 0;
}

int Id::send_disconnect()
{
    // If this fails the peer has gone first, and its event is on the way.
    if (!has(Quirk::runs_over_tcp)) {
        rdma_disconnect(id_.get());
        return 0;
    }
    // Requests complete once TCP has them. A closed socket drops what it has yet to deliver as soon
    // as anything arrives, so an orderly disconnect waits for the delivery.
    const bool is_draining = state() == State::dreq_sent && locked(*qp())->drain_sends();
    if (!is_draining) on_drained();
    return 0;
}

void Id::on_drained()
{
    if (id_) os::run_in_background([id = id_] { rdma_disconnect(id.get()); });
}

Failure Id::why_failed(std::string_view action, int error) const
{
    // The kernel tells a passive id nothing before its accept, and refuses the next call instead.
    const bool is_answer = side() == cep::Side::passive || has_reply();
    if (!is_answer || (error != EINVAL && error != ECONNRESET && error != EPIPE))
        return why_call_failed(phase(), action, error);
    return failure(Errc::peer_gave_up, phase(), "{} gave up before we answered",
                   Address{ends_.remote});
}

/// Whatever the kernel says of the way to the peer, a port that is down is the cause.
void Id::abort_on_path(Failure cause)
{
    const bool is_down = device_.is_port_down(source_.port_number());
    abort(is_down ? port_is_down(phase(), device_.name(), source_.port_number())
                  : std::move(cause));
}

void Id::release_id()
{
    if (!id_) return;
    provider_.ids.erase(id_.get());
    if (has(Quirk::connect_blocks) && !device_.is_inherited()) {
        const auto qp_handle = qp() != nullptr ? locked(verbs_qp())->handle() : nullptr;
        os::run_in_background([qp_handle, id = std::move(id_)]() mutable { id.reset(); });
    }
    id_.reset();
}

} // namespace ndcm::ndi::rdmacm
