#include <ndi/roce/id.hpp>

#include <cep/describe.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/roce/context.hpp>
#include <ndi/roce/fabric.hpp>
#include <ndi/roce/packet.hpp>

namespace ndcm::ndi::roce {

using cep::State;

namespace {

constexpr auto nobody_listens = cep::RejectReason::invalid_service_id;

} // namespace

std::shared_ptr<Id> Id::create(Agent& agent, verbs::SourceAddress& source, std::uint16_t port,
                               const Address& peer, const Options& options)
{
    source.context().check_present();
    const Address& local = source.address();
    cep::Settings settings = agent.settings;
    settings.mtu = cm::Runtime::of(source.context()).route_to(peer, local).mtu;

    // Whoever listens on the standard port answers to the standard port.
    const bool standard = peer.port == standard_port && !is_same_host({local, peer});
    const Socket socket = standard ? agent.sockets().at(local.with_port(standard_port))
                                   : agent.sockets().for_initiators(local);
    const auto id = agent.manager().open(
        {local.with_port(port != 0 ? port : agent.next_source_port()), peer},
        {socket->address(), peer}, cm::tuned(settings, options), cm::timing_of(options));
    return take(agent, source, cep::Side::active, id);
}

/// `id` is what the Manager has just made, if it had room.
std::shared_ptr<Id> Id::take(Agent& agent, verbs::SourceAddress& source, cep::Side side,
                             std::optional<cep::CommId> id)
{
    if (!id) {
        fail(Errc::too_many_connections, "this context has its limit of {} connections",
             cep::Manager::Config{}.max_endpoints);
    }
    try {
        return std::make_shared<Id>(agent, source, side, *id);
    } catch (const std::exception&) {
        agent.manager().release(agent.now(), *id);
        throw;
    }
}

cm::Id::Successor Id::hand_over(const Options&)
{
    const cep::Manager::Request request = *agent_.manager().request_of(own_id);
    if (!relay_) relay_ = agent_.relays().add(request, socket_);
    Successor successor = [request, relay = relay_](cm::Runtime& to) {
        try {
            const std::shared_ptr<Id> made = adopt(to, request, relay->origin());
            made->relay_ = relay;
            relay->lead_to(&made->agent_.inbox(), made->own_id);
            return made;
        } catch (const std::exception&) {
            const cep::wire::Rej rej{.terms = {cep::RejectReason::no_resources}};
            relay->end(cep::wire::encode({request.tid, cep::CommId{}, request.peer_id, rej}));
            throw;
        }
    };
    std::exchange(relay_, nullptr)->lead_to(nullptr);
    agent_.manager().hand_over(own_id);
    return successor;
}

std::shared_ptr<Id> Id::adopt(cm::Runtime& runtime, cep::Manager::Request request,
                              const cep::Address& origin)
{
    const auto source = runtime.open(request.ends.local, Fabric::roce);
    Agent& agent = agent_of(runtime);
    Socket socket = agent.sockets().find(origin); // If it has come back to its listener's context.
    if (!socket) socket = agent.sockets().for_initiators(origin);
    request.path.local.port = socket->address().port;
    agent.pump_soon();
    return take(agent, *source, cep::Side::passive, agent.manager().adopt(agent.now(), request));
}

Id::Id(Agent& agent, verbs::SourceAddress& source, cep::Side side, cep::CommId id)
    : cm::Id{source, side, side == cep::Side::active ? Phase::reply : Phase::accept},
      agent_{agent},
      view_{*agent.manager().find(id)},
      socket_{agent.sockets().find(view_.path.local)}
{
    if (side == cep::Side::active) search_ = PortSearch{};
    if (search_ && view_.path == standard_path())
        search_ = {.own_port_refused = true, .standard_socket = socket_};
    own_id = id;
    agent.ids[id] = this;
}

Id::~Id() // NOLINT(bugprone-exception-escape): pump() visits no valueless variant.
{
    agent_.ids.erase(own_id);
    if (relay_) relay_->end();
    agent_.manager().release(agent_.now(), own_id);
    agent_.pump();
    release_route();
}

std::error_code Id::handle(const cep::Input& input)
{
    Agent& agent = agent_; // A notice may be the end of this Id.
    const std::error_code error = agent.manager().handle(agent.now(), own_id, input);
    if (state() == State::dreq_sent) stop_receiving();
    agent.pump();
    return error;
}

void Id::on_event(const cep::MoveQp& event)
{
    const cep::QpAttributes& attributes = event.attributes;
    const bool is_rtr = attributes.state == cep::QpState::rtr;
    if (is_rtr && side() == cep::Side::passive && !check_return_route(attributes.path_mtu)) return;
    if (qp() == nullptr) return; // The owner moves it.

    bool moved = false;
    auto reason = cep::RejectReason::no_qp;
    try {
        if (is_rtr) {
            // On this machine the peer has asked for the same buffer, under the same limit.
            peer_ = Peer::at(agent_.peers, view_.path.remote,
                             is_same_host(view_.path) ? socket_->buffer_size() : 0);
        }
        const AddressVector route{socket_, view_.path, attributes.traffic_class};
        moved = locked(roce_qp())->modify(attributes, route, peer_.get());
    } catch (const std::bad_alloc&) {
        set_cause(os::out_of_memory(Phase::setup, "start the QP"));
        reason = cep::RejectReason::no_resources;
    }
    if (moved) return on_moved(attributes.state);
    handle(cep::QpFailed{reason});
}

/// The initiator chose the MTU by its own route. Ends the id unless ours can carry that too.
bool Id::check_return_route(cep::Mtu mtu)
{
    if (is_same_host(view_.path)) return true;
    try {
        const cep::Mtu ours = runtime().route_to(view_.path.remote, view_.path.local).mtu;
        if (mtu <= ours) return true;
        set_cause(failure(
            Errc::not_supported, Phase::accept,
            "{} asks for a path MTU of {}, and our route to it carries {}; lower its mtu option",
            Address{ends().remote}, to_bytes(mtu), to_bytes(ours)));
        handle(cep::QpFailed{cep::RejectReason::invalid_mtu});
    } catch (const Error& error) {
        abort(error.failure());
    }
    return false;
}

void Id::on_event(const cep::Told& event)
{
    if (!peer_) socket_ = agent_.sockets().find(view_.path.local); // The reply may have changed it.
    search_.reset();
    if (relay_ && (event.notice == cep::Notice::closed || !relay_->lasts())) relay_->end();
    if (event.notice == cep::Notice::closed) {
        agent_.linger(own_id, socket_);
        release_route();
    }
    notify(event.notice);
    if (event.notice == cep::Notice::established && state() == State::established) start_probing();
}

void Id::start_probing()
try {
    peer_id = agent_.manager().find(own_id)->peer_id;
    liveness_ = &agent_.liveness(view_.path, peer_);
    liveness_->add(*this);
} catch (const std::bad_alloc&) {
    abort(os::out_of_memory(Phase::connected, "watch the peer"));
}

/// A QP that has reached RTR uses the socket and the Peer until it stops.
void Id::release_route()
{
    if (peer_) locked(*qp())->stop();
    if (is_probed()) std::exchange(liveness_, nullptr)->remove(*this);
    peer_.reset();
    socket_.reset();
}

cep::Time Id::disconnect_waits_since() const
{
    // While the peer answers our other DREQs, this one is waiting behind them or was lost among
    // them. The Manager's retries bound that.
    return std::max(dreq_left_at_.value_or(cep::Time::min()),
                    is_probed() ? liveness_->disconnected_at : cep::Time::min());
}

void Id::on_received(const cep::wire::Packet& packet)
{
    has_heard_peer_ = true;
    if (!is_probed()) return;
    if (std::holds_alternative<cep::wire::Rtu>(packet.body)) liveness_->on_rtu(packet.tid);
    if (std::holds_alternative<cep::wire::Drep>(packet.body))
        liveness_->disconnected_at = agent_.now();

    const auto* rej = std::get_if<cep::wire::Rej>(&packet.body);
    if (rej == nullptr || rej->terms.reason != cep::RejectReason::invalid_comm_id) return;
    liveness_->begin_sweep();
    if (endpoint().ending() != cep::Ending::peer_rejected) return;
    replace_cause(lost_peer("it no longer has the connection: it has restarted, or gave up on us"));
    stop_qp_for_lost_peer();
}

/// As it would have ended, only sooner.
void Id::stop_qp_for_lost_peer()
{
    if (qp() == nullptr) return;
    const Locked ours{*qp()};
    ours->explain(*cause());
    ours->stop(Status::retry_exceeded);
}

void Id::stop_receiving()
{
    if (qp() != nullptr) locked(roce_qp())->stop_receiving();
}

void Id::on_port_unreachable()
{
    std::exchange(liveness_, nullptr)->remove(*this);
    if (state() != State::established) return;
    set_cause(lost_peer(
        fmt::format("UDP port {} is unreachable there: it has closed the socket or ended, "
                    "or a firewall rejects our packets",
                    view_.path.remote.port)));
    stop_qp_for_lost_peer();
    // A host sends few ICMP errors a second, and DREQs would use up those that other probes need.
    close_silently();
}

void Id::on_fork()
{
    set_cause(os::forked());
    close_silently();
}

/// Ends it without a message. The Endpoint answers no REJ, so it is given one. If it ignores that,
/// no REQ has left, and then a Destroy sends nothing either.
void Id::close_silently()
{
    const auto keep_alive = shared_from_this();
    handle(cep::Rej{});
    handle(cep::Destroy{});
}

void Id::on_undelivered(const cep::Path& path, const cep::wire::Packet& packet, int error)
{
    const Address peer = ends().remote;
    if (state() == State::req_sent && error == ECONNREFUSED) {
        on_request_refused(path, packet);
    } else if (state() == State::req_sent && path.remote == view_.path.remote) {
        abort(os::unreachable(Phase::route, peer, error));
    } else if (state() == State::rep_sent && error == ECONNREFUSED) {
        abort(failure(Errc::peer_gave_up, Phase::accept,
                      "the port of {} is unreachable: either its process has gone, or a "
                      "firewall rejects our packets",
                      peer));
    } else if (error == ECONNREFUSED && std::holds_alternative<cep::wire::Rtu>(packet.body)) {
        if (is_probed()) liveness_->on_port_unreachable(packet.tid);
    } else if (state() == State::dreq_sent && error == ECONNREFUSED) {
        handle(cep::Drep{}); // It holds no connection any more, which is all that we asked.
    }
}

// Finding the peer's UDP port

void Id::transmit(const cep::Datagram& datagram)
{
    if (state() == State::dreq_sent && !dreq_left_at_) {
        dreq_left_at_ = agent_.now();
        // The Manager disconnects by itself only from a stale connection.
        if (phase() != Phase::disconnect && !cause())
            set_cause(lost_peer("it offers the same QP for a new connection"));
        stop_receiving();
    }
    if (relay_ && state() == State::closed && !was_established()) relay_->end(datagram.mad);
    if (!search_ || !search_->own_port_refused)
        agent_.send(datagram.path, datagram.mad, traffic_class(), socket_);
    if (!search_) return;

    // The first retry would still bring an MRA from an ndcm listener that is merely slow.
    if (state() == State::req_sent && ++search_->requests_sent > 2) try_standard_port();
    if (search_->standard_socket) agent_.send(standard_path(), datagram.mad, traffic_class());
}

void Id::on_request_refused(const cep::Path& path, const cep::wire::Packet& request)
{
    const bool on_standard_path = search_->standard_socket && path.local.port == standard_port;
    if (path.remote != (on_standard_path ? standard_path() : view_.path).remote) return;
    if (on_standard_path != search_->own_port_refused) return; // The other path is still open.

    if (!on_standard_path && try_standard_port()) {
        search_->own_port_refused = true;
        agent_.send(standard_path(), cep::wire::encode(request), traffic_class());
        return;
    }
    if (has_heard_peer()) {
        return abort(failure(Errc::peer_gave_up, Phase::reply,
                             "{} had the request, but its port is now unreachable: it went "
                             "away before it answered, or a firewall rejects our packets",
                             Address{ends().remote}));
    }
    const bool could_not_try = !is_same_host(view_.path) && !search_->standard_socket;
    Failure cause =
        failure(Errc::no_listener, Phase::reply,
                "rejected by {}: {}, or a firewall rejects our packets; {}", Address{ends().remote},
                describe(nobody_listens),
                could_not_try
                    ? "if it is a Linux or hardware RoCE peer, free this address's UDP port 4791, "
                      "which another program holds"
                    : "check the port, and that the server runs on the roce fabric");
    cause.reason = nobody_listens;
    set_cause(std::move(cause));
    handle(cep::Rej{nobody_listens});
}

/// Another ndcm program may hold the peer's standard port, and says that nobody listens when the
/// listener is only slow. Believe that once it has had time to answer.
bool Id::disregards(const cep::Path& path, const cep::wire::Packet& packet)
{
    const auto* rej = std::get_if<cep::wire::Rej>(&packet.body);
    if (rej == nullptr || rej->terms.reason != nobody_listens) return false;
    if (!search_ || search_->own_port_refused || path != standard_path()) return false;
    return has_heard_peer() || ++search_->doubtful_rejects < 4;
}

bool Id::try_standard_port()
{
    if (!search_->standard_socket && !has_heard_peer() && !is_same_host(view_.path))
        search_->standard_socket = agent_.sockets().on_standard_port(view_.path.local);
    return search_->standard_socket != nullptr;
}

cep::Path Id::standard_path() const
{
    cep::Path path = view_.path;
    path.local.port = path.remote.port = standard_port;
    return path;
}

} // namespace ndcm::ndi::roce
