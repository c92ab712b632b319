#pragma once

#include <cep/address.hpp>
#include <ndi/detail/poller.hpp>
#include <ndi/roce/rc/peer_window.hpp>

#include <map>
#include <memory>

namespace ndcm::ndi::roce {

class Peer;

/// By the address of the peer's socket. Each enters itself, and leaves when it goes.
using Peers = std::map<cep::Address, Peer*>;

/// A QP, as far as its Peer knows it.
class Sender : public detail::TaggedHook<Sender> {
public:
    /// Sends what the window has room for, though others wait.
    virtual void take_turn() = 0;

protected:
    ~Sender() = default;
};

/// One socket of a peer: the window that our QPs to it share, and those that wait for room in it.
/// They are served in order, so each makes progress however many there are.
class Peer : public std::enable_shared_from_this<Peer>, detail::Pinned {
public:
    /// The one for `address`, made now if need be. `buffer` is as for a PeerWindow.
    static std::shared_ptr<Peer> at(Peers& peers, const cep::Address& address,
                                    detail::Poller& poller, std::size_t buffer);

    Peer(Peers& peers, const cep::Address& address, detail::Poller& poller, std::size_t buffer);
    ~Peer() { peers_.erase(entry_); }

    [[nodiscard]] rc::PeerWindow& window() { return window_; }
    [[nodiscard]] bool has_waiters() const { return !waiting_.empty(); }

    /// Gives `sender` the last place, unless it has one. It leaves by unlinking.
    void wait(Sender& sender);

    /// Lets the waiters use what room there is, after the call that made it has returned.
    void serve_soon();

private:
    [[nodiscard]] bool can_serve() const;
    void serve();

    rc::PeerWindow window_;
    detail::List<Sender, Sender> waiting_;
    detail::Timer timer_;
    Peers& peers_;
    Peers::iterator entry_;
};

} // namespace ndcm::ndi::roce
