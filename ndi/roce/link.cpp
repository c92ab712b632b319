#include <ndi/roce/link.hpp>

#include <cep/describe.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/roce/packet.hpp>
#include <ndi/roce/qp.hpp>

namespace ndcm::ndi::roce {

using cep::State;

namespace {

constexpr auto nobody_listens = cep::RejectReason::invalid_service_id;

} // namespace

Link::Link(Stack& stack, std::shared_ptr<detail::Device> device, cep::Side side, cep::CommId id)
    : detail::Link{std::move(device), side},
      stack_{stack},
      id_{id},
      view_{*stack.manager().find(id)},
      socket_{stack.find_socket(view_.path.local)}
{
    if (side == cep::Side::active) search_ = Search{};
    if (search_ && view_.path == standard_path())
        search_ = {.own_port_refused = true, .standard_socket = socket_};
    stack.links[id] = this;
    this->device()->nic()->add_connection(*this);
}

Link::~Link() // NOLINT(bugprone-exception-escape): pump() visits no valueless variant.
{
    stack_.links.erase(id_);
    stack_.manager().release(detail::now(), id_);
    stack_.pump();
}

std::error_code Link::handle(const cep::Input& input)
{
    Stack& stack = stack_; // A notice may be the end of this Link.
    const std::error_code error = stack.manager().handle(detail::now(), id_, input);
    if (endpoint().state() == State::dreq_sent) on_disconnecting();
    stack.pump();
    return error;
}

void Link::on_event(const cep::MoveQp& event)
{
    const bool is_rtr = event.attributes.state == cep::QpState::rtr;
    if (is_rtr && side() == cep::Side::passive && !check_way_back(event.attributes.path_mtu))
        return;

    bool moved = false;
    auto reason = cep::RejectReason::no_qp;
    try {
        moved = static_cast<Qp&>(qp()).move(event.attributes, socket_, view_.path);
    } catch (const std::bad_alloc&) {
        set_cause(detail::out_of_memory(Phase::setup, "start the QP"));
        reason = cep::RejectReason::no_resources;
    }
    if (moved) return on_moved(event.attributes.state);
    handle(cep::QpFailed{reason});
}

/// The initiator chose the MTU by its own route. Ends the link unless ours can carry that too.
bool Link::check_way_back(cep::Mtu mtu)
{
    if (is_same_host(view_.path)) return true;
    try {
        const cep::Mtu ours = runtime().route_to(view_.path.remote, view_.path.local).mtu;
        if (mtu <= ours) return true;
        set_cause(detail::failure(
            Errc::not_supported, Phase::accept,
            "{} asks for a path MTU of {}, and our route to it carries {}; lower its mtu option",
            Address{ends().remote}, to_bytes(mtu), to_bytes(ours)));
        handle(cep::QpFailed{cep::RejectReason::invalid_mtu});
    } catch (const Error& error) {
        abort(error.failure());
    }
    return false;
}

void Link::on_event(const cep::Told& event)
{
    const bool closed = event.notice == cep::Notice::closed;
    if (closed) stack_.linger(id_, socket_);
    socket_ = closed ? nullptr : stack_.find_socket(view_.path.local);
    search_.reset();
    is_established_ = event.notice == cep::Notice::established;
    if (closed) leave();
    tell(event.notice);
    if (is_established_ && endpoint().state() == State::established) on_established();
}

void Link::on_established()
try {
    stack_.liveness().add(*this, view_.path, id_, stack_.manager().find(id_)->peer_id);
} catch (const std::bad_alloc&) {
    abort(detail::out_of_memory(Phase::connected, "watch the peer"));
}

void Link::on_disconnecting()
{
    is_disconnecting_ = true;
    static_cast<Qp&>(qp()).stop_receiving();
}

cep::Time Link::disconnect_waits_since() const
{
    // While the peer answers our other DREQs, this one is waiting behind them or was lost among
    // them. The Manager's retries bound that.
    return std::max(dreq_left_at_.value_or(cep::Time::min()), last_disconnect());
}

void Link::on_received(const cep::wire::Packet& packet)
{
    on_heard();
    if (!is_established_) return;
    if (std::holds_alternative<cep::wire::Rtu>(packet.body)) on_rtu(packet.tid);
    if (std::holds_alternative<cep::wire::Drep>(packet.body)) on_disconnected();

    const auto* rej = std::get_if<cep::wire::Rej>(&packet.body);
    if (rej == nullptr || rej->terms.reason != cep::RejectReason::invalid_comm_id) return;
    on_unknown_to_peer();
    if (endpoint().ending() != cep::Ending::peer_rejected) return;
    overrule(lost_peer("it no longer has the connection: it has restarted, or gave up on us"));
    qp().stop(Status::retry_exceeded); // As it would have ended, only sooner.
}

void Link::on_removed(const Failure& cause)
{
    abort(cause);
}

void Link::on_port_unreachable()
{
    if (endpoint().state() != State::established) return;
    set_cause(lost_peer(
        fmt::format("UDP port {} is unreachable there: it has closed the socket or ended, "
                    "or a firewall rejects our packets",
                    view_.path.remote.port)));
    qp().stop(Status::retry_exceeded);
    // A host sends few ICMP errors a second, and DREQs would use up those that other probes need.
    close_silently();
}

void Link::on_fork()
{
    set_cause(detail::forked());
    close_silently();
}

/// Nothing answers a REJ, and before a REQ has left a Destroy sends nothing either.
void Link::close_silently()
{
    const auto keep_alive = shared_from_this();
    handle(cep::Rej{});
    handle(cep::Destroy{});
}

std::string Link::why_silent() const
{
    const cep::Mtu mtu = endpoint().qp_attributes().path_mtu;
    // Ethernet's usual 1500 bytes carry 1024.
    if (mtu <= cep::Mtu::b1024 || is_same_host(view_.path)) return detail::Link::why_silent();
    return fmt::format("{}, or the path may drop packets of MTU {}", detail::Link::why_silent(),
                       to_bytes(mtu));
}

std::uint8_t Link::traffic_class() const
{
    return endpoint().qp_attributes().traffic_class;
}

void Link::on_undelivered(const cep::Path& path, const cep::wire::Packet& packet, int error)
{
    const State state = endpoint().state();
    const Address peer = ends().remote;
    if (state == State::req_sent && error == ECONNREFUSED) {
        on_request_refused(path, packet);
    } else if (state == State::req_sent && path.remote == view_.path.remote) {
        abort(detail::unreachable(Phase::route, peer, error));
    } else if (state == State::rep_sent && error == ECONNREFUSED) {
        abort(detail::failure(Errc::peer_gave_up, Phase::accept,
                              "the port of {} is unreachable: either its process has gone, or a "
                              "firewall rejects our packets",
                              peer));
    } else if (error == ECONNREFUSED && std::holds_alternative<cep::wire::Rtu>(packet.body)) {
        Liveness::on_port_unreachable(*this, packet);
    } else if (state == State::dreq_sent && error == ECONNREFUSED) {
        handle(cep::Drep{}); // It holds no connection any more, which is all that we asked.
    }
}

// Finding the peer's kind

void Link::transmit(const cep::Datagram& datagram)
{
    if (endpoint().state() == State::dreq_sent && !dreq_left_at_) {
        dreq_left_at_ = detail::now();
        // The Manager disconnects by itself only from a stale connection.
        if (!is_disconnecting_) set_cause(lost_peer("it offers the same QP for a new connection"));
        on_disconnecting();
    }
    if (!search_ || !search_->own_port_refused)
        stack_.send_mad(datagram.path, datagram.mad, traffic_class());
    if (!search_) return;

    // The first retry would still bring an MRA from an ndcm listener that is merely slow.
    if (endpoint().state() == State::req_sent && ++search_->requests_sent > 2) try_standard_port();
    if (search_->standard_socket) stack_.send_mad(standard_path(), datagram.mad, traffic_class());
}

void Link::on_request_refused(const cep::Path& path, const cep::wire::Packet& request)
{
    const bool on_standard_path = search_->standard_socket && path.local.port == standard_port;
    if (path.remote != (on_standard_path ? standard_path() : view_.path).remote) return;
    if (on_standard_path != search_->own_port_refused) return; // The other path is still open.

    if (!on_standard_path && try_standard_port()) {
        search_->own_port_refused = true;
        stack_.send_mad(standard_path(), cep::wire::encode(request), traffic_class());
        return;
    }
    if (has_heard_peer()) {
        return abort(detail::failure(Errc::peer_gave_up, Phase::reply,
                                     "{} had the request, but its port is now unreachable: it went "
                                     "away before it answered, or a firewall rejects our packets",
                                     Address{ends().remote}));
    }
    const bool could_not_try = !is_same_host(view_.path) && !search_->standard_socket;
    Failure cause = detail::failure(
        Errc::no_listener, Phase::reply,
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
bool Link::disregards(const cep::Path& path, const cep::wire::Packet& packet)
{
    const auto* rej = std::get_if<cep::wire::Rej>(&packet.body);
    if (rej == nullptr || rej->terms.reason != nobody_listens) return false;
    if (!search_ || search_->own_port_refused || path != standard_path()) return false;
    return has_heard_peer() || ++search_->doubtful_rejects < 4;
}

bool Link::try_standard_port()
{
    if (!search_->standard_socket && !has_heard_peer() && !is_same_host(view_.path))
        search_->standard_socket = stack_.standard_socket(view_.path.local);
    return search_->standard_socket != nullptr;
}

cep::Path Link::standard_path() const
{
    cep::Path path = view_.path;
    path.local.port = path.remote.port = standard_port;
    return path;
}

} // namespace ndcm::ndi::roce
