#include <ndi/roce/peer.hpp>

namespace ndcm::ndi::roce {

std::shared_ptr<Peer> Peer::at(Peers& peers, const cep::Address& address, std::size_t buffer)
{
    const auto found = peers.find(address);
    return found != peers.end() ? found->second->shared_from_this()
                                : std::make_shared<Peer>(peers, address, buffer);
}

bool Peer::is_next(const Waiter& qp)
{
    if (!has_waiters_) return true;
    const std::lock_guard held{mutex_};
    return waiting_.empty() || &waiting_.front() == &qp;
}

void Peer::update(Waiter& qp, bool waits)
{
    if (!waits && !has_waiters_) return;
    const std::lock_guard held{mutex_};
    if (waits != qp.is_linked()) waits ? waiting_.push_back(qp) : qp.unlink();
    has_waiters_ = !waiting_.empty();
    // With room for a packet of any MTU, the first is sure to send.
    if (has_waiters_ && window.room(rc::PeerWindow::cost_of(cep::Mtu::b4096)) != 0)
        waiting_.front().timer.defer();
}

} // namespace ndcm::ndi::roce
