#include <ndi/roce/qp.hpp>

#include <ndi/detail/failure.hpp>
#include <ndi/roce/packet.hpp>

namespace ndcm::ndi::roce {
namespace {

/// More than any window. It cuts only the response to another implementation's long read, so that
/// the rest of the executor gets its turn.
constexpr int burst = 96;

} // namespace

Qp::Running::Running(Stack& stack, Way its_way, Qp& qp)
    : way{std::move(its_way)},
      // On this machine the peer has asked for the same buffer, under the same limit.
      peer{Peer::at(stack.peers, way.path.remote, stack.runtime(),
                    is_same_host(way.path) ? way.socket->room() : 0)},
      transport{{qp.attributes_, qp.sends(), qp.receives(),
                 qp.domain().protection_for(qp.identity_.qpn), peer->window(), qp}}
{}

Qp::Qp(Stack& stack, std::shared_ptr<detail::Device> device, detail::QpParts parts)
    : detail::Qp{std::move(device), std::move(parts)},
      stack_{stack},
      identity_{.psn = cep::Psn{stack.random().bits24()}, .srq = this->parts().srq != nullptr},
      timer_{stack.runtime(), [this] { on_timer(); }}
{
    // 0 and 1 are the management QPs, and 0xffffff is multicast.
    do {
        identity_.qpn = cep::Qpn{2 + stack.random().bits24() % 0xff'fffdU};
    } while (!stack.qps.emplace(identity_.qpn, this).second);
    this->device()->nic()->add_resource(*this);
}

Qp::~Qp()
{
    stop();
    stack_.qps.erase(identity_.qpn);
}

bool Qp::move(const cep::QpAttributes& attributes, std::shared_ptr<Socket> socket,
              const cep::Path& path)
{
    if (attributes.state == cep::QpState::error) {
        leave();
        return true;
    }
    if (is_stopped()) return false;

    attributes_ = attributes;
    // RTS follows RTR at once, so no packet can come between them.
    if (attributes.state == cep::QpState::rts) {
        running_ = std::make_unique<Running>(
            stack_, Way{std::move(socket), path, attributes.traffic_class}, *this);
    }
    return true;
}

void Qp::halt()
{
    attributes_.state = cep::QpState::error;
    timer_.stop();
    if (!running_) return;
    running_->transport.stop();
    Sender::unlink();
    charge(0);
    running_->peer->serve_soon();
    running_.reset();
}

void Qp::stop_receiving()
{
    if (running_) running_->transport.stop_receiving();
}

bool Qp::bind(const detail::Request& request)
{
    return domain().bind(request, identity_.qpn);
}

void Qp::on_packet(const cep::Path& path, const rc::Packet& packet)
{
    if (!running_ || path != running_->way.path) {
        Counters::Drops& dropped = stack_.counters().dropped;
        ++(running_ ? dropped.wrong_sender : dropped.no_connection);
        return;
    }
    running_->transport.receive(detail::now(), packet);
    if (running_->transport.has_heard_peer()) report_data();
    // A later packet may revoke the memory that a read asks for.
    if (running_ && (running_->transport.has_failed() || packet.kind == rc::Kind::read_request))
        send_due();
}

void Qp::count(const rc::Tally& tally)
{
    Counters& counters = stack_.counters();
    counters.data_retries += tally.retries;
    counters.data_duplicates += tally.duplicates;
    counters.dropped.out_of_sequence += tally.out_of_sequence;
    counters.receiver_not_ready += tally.not_ready;
}

void Qp::on_timer()
{
    running_->transport.advance(detail::now());
    send_due();
}

void Qp::advance()
{
    send_due();
}

/// While other QPs wait for the window, this one sends requests only when it `has_turn`.
void Qp::send(bool has_turn)
{
    if (!running_) return;
    auto& [way, peer, charged, transport] = *running_;
    const cep::Time now = detail::now();

    charge(transport.in_flight());
    const std::size_t room =
        has_turn || !peer->has_waiters()
            ? peer->window().room(rc::PeerWindow::cost_of(attributes_.path_mtu))
            : 0;
    const std::size_t window = std::min(transport.in_flight() + room, rc::PeerWindow::most_packets);

    Train& train = stack_.train();
    int sent = 0;
    for (; sent < burst; ++sent) {
        const std::span<std::byte> packet = transport.poll(now, window, train.room());
        if (packet.empty()) break;
        if (!stack_.send(way, packet)) return fail_for_mtu();
    }
    train.depart();
    count(transport.take_tally());
    if (transport.has_failed()) {
        const Status fault = transport.responder_fault();
        return fault != Status::success ? fail(fault) : fail();
    }

    charge(transport.in_flight());
    transport.waits_for_window() ? peer->wait(*this) : Sender::unlink();
    if (!has_turn) peer->serve_soon();
    timer_.set(sent == burst ? detail::now() : transport.next_deadline());
}

/// A router that drops a packet for its size says so by ICMP, and the kernel then refuses the next.
void Qp::fail_for_mtu()
try {
    const cep::Path path = running_->way.path;
    fail(fmt::format("the path MTU is {}, and the route turns out to carry only {}; connect again, "
                     "or lower the mtu option",
                     to_bytes(attributes_.path_mtu),
                     to_bytes(detail::route_to(path.remote, path.local).mtu)));
} catch (const std::exception&) {
    fail("the route turns out to carry less than the path MTU; connect again");
}

void Qp::charge(std::size_t packets)
{
    const std::size_t cost = packets * rc::PeerWindow::cost_of(attributes_.path_mtu);
    running_->peer->window().account(std::exchange(running_->charged, cost), cost);
}

} // namespace ndcm::ndi::roce
