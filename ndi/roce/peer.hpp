#pragma once

#include <cep/address.hpp>
#include <ndi/os/poller.hpp>
#include <ndi/rc/peer_window.hpp>

#include <map>
#include <memory>

namespace ndcm::ndi::roce {

class Peer;

/// By the address of the peer's socket. Each enters itself, and leaves when it goes.
using Peers = std::map<cep::Address, Peer*>;

/// One socket of a peer: the window that our QPs to it share, and those that wait for room in it.
/// They are served in order, so each makes progress however many there are.
///
/// It is made and destroyed under the context lock. Its QPs may use it on any thread, and take its
/// lock only while one waits.
class Peer : public std::enable_shared_from_this<Peer>, Pinned {
public:
    /// A QP's place among those that wait.
    struct Waiter : ListHook {
        os::Timer& timer; // Deferred when its turn has come.
    };

    /// The one for `address`, made now if need be. `buffer` is as for a PeerWindow.
    static std::shared_ptr<Peer> at(Peers& peers, const cep::Address& address, std::size_t buffer)
    {
        const auto found = peers.find(address);
        return found != peers.end() ? found->second->shared_from_this()
                                    : std::make_shared<Peer>(peers, address, buffer);
    }

    Peer(Peers& peers, const cep::Address& address, std::size_t buffer)
        : window{buffer}, peers_{peers}, entry_{peers.emplace(address, this).first}
    {}
    ~Peer() { peers_.erase(entry_); }

    /// Whether no other QP has waited longer.
    [[nodiscard]] bool is_next(const Waiter& qp)
    {
        if (!has_waiters_) return true;
        const std::lock_guard held{mutex_};
        return waiting_.empty() || &waiting_.front() == &qp;
    }

    /// Says whether `qp` waits now, and wakes the first that does if there is room.
    void update(Waiter& qp, bool waits)
    {
        if (!waits && !has_waiters_) return;
        const std::lock_guard held{mutex_};
        if (waits != qp.is_linked()) waits ? waiting_.push_back(qp) : qp.unlink();
        has_waiters_ = !waiting_.empty();
        // With room for a packet of any MTU, the first is sure to send.
        if (has_waiters_ && window.room(rc::PeerWindow::largest_cost()) != 0)
            waiting_.front().timer.defer();
    }

    rc::PeerWindow window;

private:
    Peers& peers_;
    os::Mutex mutex_{os::Rank::list};
    List<Waiter> waiting_;
    std::atomic<bool> has_waiters_ = false;
    Peers::iterator entry_;
};

} // namespace ndcm::ndi::roce
