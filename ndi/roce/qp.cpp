#include <ndi/roce/qp.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/roce/context.hpp>
#include <ndi/roce/packet.hpp>

namespace ndcm::ndi::roce {
namespace {

/// More than any window. It cuts only the response to another implementation's long read, so that
/// the rest of the executor gets its turn.
constexpr int burst = 96;

} // namespace

Qp::Connected::Connected(Qp& qp, AddressVector its_route, Peer& its_peer)
    : route{std::move(its_route)},
      peer{its_peer},
      transport{{qp.attributes_, qp.sends(), qp.receives(), qp.protection(), peer.window, qp,
                 qp.context().statistics(), qp.context().queue_memory()}}
{}

Qp::Qp(verbs::SourceAddress& source, verbs::QpParts parts)
    : verbs::Qp{source, std::move(parts)}, context_{static_cast<Context&>(context())}
{}

Qp::~Qp()
{
    locked(*this)->stop();
    close();
}

void Qp::on_open()
{
    set_identity(context_.add(*this));
    verbs::Qp::on_open();
}

void Qp::on_close()
{
    verbs::Qp::on_close();
    context_.remove(identity().qpn);
}

bool Qp::modify(const cep::QpAttributes& attributes, const AddressVector& route, Peer* peer)
{
    if (attributes.state == cep::QpState::error) {
        connected_ ? stop() : reset_or_stop();
        return true;
    }
    if (is_stopped()) return false;

    attributes_ = attributes;
    if (attributes.state == cep::QpState::rtr) connected_.emplace(*this, route, *peer);
    if (attributes.state == cep::QpState::rts && is_sending()) {
        connected_->transport.change(attributes);
    } else if (attributes.state == cep::QpState::rts) {
        connected_->transport.start_sending(attributes);
        start_sending(attributes.max_rd_atomic);
    }
    return true;
}

void Qp::reset()
{
    start_over();
    if (!is_stopped()) attributes_ = {.state = cep::QpState::init};
    static_cast<Pd&>(*parts().pd).windows.close_those_of(identity().qpn);
}

void Qp::halt()
{
    attributes_.state = cep::QpState::error;
    if (!connected_) return;
    connected_->transport.stop();
    charge(0);
    connected_->peer.update(waiter_, false);
    timer().stop();
    connected_.reset();
}

rc::Protection Qp::protection() const
{
    return {static_cast<Pd&>(*parts().pd).keys, identity().qpn};
}

bool Qp::bind(const Request& request)
try {
    if (parts().follows_verbs)
        return static_cast<Pd&>(*parts().pd).windows.bind(request, identity().qpn);
    const std::lock_guard held{context().device().mutex()};
    return find_window(request.remote.key) != nullptr &&
           protection().bind(request.remote, request.binding.memory, request.binding.access);
} catch (const std::bad_alloc&) {
    os::release_reserve();
    return false;
}

void Qp::on_packet(const cep::Path& path, const rc::Packet& packet)
{
    if (!connected_ || path != connected_->route.path) {
        Counters::Drops& dropped = context().statistics().counters.dropped;
        ++(connected_ ? dropped.wrong_sender : dropped.no_connection);
        return;
    }
    rc::Transport& transport = connected_->transport;
    transport.receive(context().reactor().now(), packet);
    if (transport.has_heard_peer()) report_first_data();
    // A read is answered at once, since a later packet may revoke the memory that it asks for.
    if (transport.has_failed() || packet.kind == rc::Kind::read_request) send_due();
}

void Qp::on_timer()
{
    if (connected_) connected_->transport.advance(context().reactor().now());
    send_due();
}

void Qp::send_due()
{
    if (!connected_) return;
    auto& [route, peer, charged, transport] = *connected_;
    const cep::Time now = context().reactor().now();

    charge(transport.in_flight());
    const std::size_t room =
        peer.is_next(waiter_) ? peer.window.room(rc::PeerWindow::cost_of(attributes_.path_mtu)) : 0;
    const std::size_t window = std::min(transport.in_flight() + room, rc::PeerWindow::most_packets);

    GsoBatch batch{context_.wire()};
    int sent = 0;
    for (; sent < burst; ++sent) {
        const std::span<std::byte> packet = transport.poll(now, window, batch.room());
        if (packet.empty()) break;
        if (!batch.add(route, packet)) return fail_for_mtu();
    }
    batch.flush();
    if (transport.has_failed()) {
        const Status fault = transport.responder_fault();
        return fault != Status::success ? fail(fault) : fail();
    }

    charge(transport.in_flight());
    peer.update(waiter_, transport.waits_for_window());
    // The timer is never put off or stopped, so most calls take no lock. It may fire for nothing.
    timer().set_at_latest(sent == burst ? now
                                        : transport.next_deadline().value_or(cep::Time::max()));
}

void Qp::charge(std::size_t packets)
{
    const std::size_t cost = packets * rc::PeerWindow::cost_of(attributes_.path_mtu);
    connected_->peer.window.account(std::exchange(connected_->charged, cost), cost);
}

/// A router that drops a packet for its size says so by ICMP, and the kernel then refuses the next.
void Qp::fail_for_mtu()
try {
    const cep::Path path = connected_->route.path;
    fail(
        fmt::format("the path MTU is {}, and the route turns out to carry only {}; connect again, "
                    "or lower the mtu option",
                    to_bytes(attributes_.path_mtu),
                    to_bytes(context().reactor().machine().route_to(path.remote, path.local).mtu)));
} catch (const std::exception&) {
    fail("the route turns out to carry less than the path MTU; connect again");
}

std::string Qp::why_silent() const
{
    // Ethernet's usual 1500 bytes carry 1024.
    if (attributes_.path_mtu <= cep::Mtu::b1024 || !connected_ ||
        is_same_host(connected_->route.path))
        return verbs::Qp::why_silent();
    return fmt::format("{}, or the path may drop packets of MTU {}", verbs::Qp::why_silent(),
                       to_bytes(attributes_.path_mtu));
}

} // namespace ndcm::ndi::roce
