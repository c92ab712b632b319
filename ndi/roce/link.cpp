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
    stack.pump();
    return error;
}

void Link::on_event(const cep::MoveQp& event)
{
    const bool is_rtr = event.attributes.state == cep::QpState::rtr;
    if (is_rtr && side() == cep::Side::passive && !check_way_back(event.attributes.path_mtu))
        return;

    if (static_cast<Qp&>(qp()).move(event.attributes, socket_, view_.path)) {
        on_moved(event.attributes.state);
    } else {
        handle(cep::QpFailed{});
    }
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
    if (event.notice == cep::Notice::closed) stack_.linger(id_, socket_);
    socket_ = event.notice == cep::Notice::closed ? nullptr : stack_.find_socket(view_.path.local);
    search_.reset();
    if (event.notice == cep::Notice::established) stack_.lookout().add(view_.path, *this);
    if (event.notice == cep::Notice::closed) Watched::unlink();
    tell(event.notice);
}

void Link::on_removed(const Failure& cause)
{
    abort(cause);
}

void Link::on_socket_gone()
{
    if (endpoint().state() != State::established) return;
    qp().stop(Status::retry_exceeded); // As it would have ended, only sooner.
    lose_peer("its socket is closed, so its process has ended without a disconnect");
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
        abort(detail::failure(Errc::peer_gave_up, Phase::accept, "{} has gone: its port is closed",
                              peer));
    } else if (state == State::dreq_sent && error == ECONNREFUSED) {
        handle(cep::Drep{}); // It holds no connection any more, which is all that we asked.
    }
}

// Finding the peer's kind

void Link::transmit(const cep::Datagram& datagram)
{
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
                                     "{} had the request, but went away before it answered",
                                     Address{ends().remote}));
    }
    if (!is_same_host(view_.path) && !search_->standard_socket) {
        Failure cause = detail::failure(
            Errc::no_listener, Phase::reply,
            "rejected by {}: {}; if it is a Linux or hardware RoCE peer, free this address's UDP "
            "port {}, which another program holds",
            Address{ends().remote}, describe(nobody_listens), standard_port);
        cause.reason = nobody_listens;
        set_cause(cause);
    }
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
