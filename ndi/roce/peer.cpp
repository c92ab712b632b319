#include <ndi/roce/peer.hpp>

namespace ndcm::ndi::roce {

std::shared_ptr<Peer> Peer::at(Peers& peers, const cep::Address& address, detail::Poller& poller,
                               std::size_t buffer)
{
    const auto found = peers.find(address);
    return found != peers.end() ? found->second->shared_from_this()
                                : std::make_shared<Peer>(peers, address, poller, buffer);
}

Peer::Peer(Peers& peers, const cep::Address& address, detail::Poller& poller, std::size_t buffer)
    : window_{buffer},
      timer_{poller, [this] { serve(); }},
      peers_{peers},
      entry_{peers.emplace(address, this).first}
{}

void Peer::wait(Sender& sender)
{
    if (!sender.is_linked()) waiting_.push_back(sender);
}

void Peer::serve_soon()
{
    if (can_serve() && !timer_.is_linked()) timer_.set(detail::now());
}

/// With room for a packet of any MTU, the first in line is sure to send.
bool Peer::can_serve() const
{
    return has_waiters() && window_.room(rc::PeerWindow::cost_of(cep::Mtu::b4096)) != 0;
}

void Peer::serve()
{
    const auto keep_alive = shared_from_this();
    while (can_serve()) {
        Sender& first = waiting_.front();
        waiting_.pop_front();
        first.take_turn();
    }
}

} // namespace ndcm::ndi::roce
