// Requests that were handed to another execution context.
//
// That context answers from a socket of its own, and an ndcm initiator follows. Until then its MADs
// still come to the listener's socket. So do all packets of Linux and of adapters, which send only
// to the standard port. The listener's context passes those on.
#pragma once

#include <cep/manager.hpp>
#include <ndi/os/reactor.hpp>
#include <ndi/roce/sockets.hpp>

namespace ndcm::ndi::roce {

/// Packets for one context that arrived at another. Any thread may pass one.
class Inbox : Pinned {
public:
    struct Packet {
        cep::Path path;
        std::vector<std::byte> bytes;
        cep::CommId endpoint{}; // If so, `bytes` is a MAD for it. Otherwise it is an RC packet.
    };

    /// `on_packets` is called under the context lock.
    Inbox(os::Poller& poller, std::function<void(std::span<const Packet>)> on_packets);

    void pass(const cep::Path& path, cep::Bytes bytes, cep::CommId endpoint = {});

private:
    /// Like a socket, it loses what it has no room for.
    static constexpr std::size_t most_packets = 4096;

    os::Mutex mutex_{os::Rank::list};
    std::vector<Packet> packets_;
    os::Timer call_;
};

/// What the two contexts share for one request. Any thread may use it.
class Relay : Pinned {
public:
    explicit Relay(const cep::Path& path) : path_{path} {}

    /// The listener's socket.
    [[nodiscard]] const cep::Address& origin() const { return path_.local; }

    /// Whether the peer goes on sending to the listener's socket after the handshake.
    [[nodiscard]] bool lasts() const
    {
        return path_.local.port == standard_port && !is_same_host(path_);
    }

    /// Where the peer's MADs go from now on. Null while the request is moving.
    void lead_to(Inbox* inbox, cep::CommId endpoint = {});

    /// Nothing more is to be passed on. `rej` answers a repeated REQ. The first call counts.
    void end(const std::optional<cep::wire::Mad>& rej = {});

private:
    friend class Relays;

    cep::Path path_;
    os::Mutex mutex_{os::Rank::wire}; // For the rest.
    Inbox* inbox_ = nullptr;
    cep::CommId endpoint_{};
    os::Timer* on_end_ = nullptr;
    bool has_ended_ = false;
    std::optional<cep::wire::Mad> rej_;
};

/// The listener's side of the Relays of one context. It needs the context lock.
class Relays : Pinned {
public:
    using Send = std::function<void(const cep::Path&, const cep::wire::Mad&)>;

    Relays(os::Reactor& reactor, Send send) : reactor_{reactor}, send_{std::move(send)} {}

    /// Keeps `socket` open and the context running until the result ends.
    [[nodiscard]] std::shared_ptr<Relay> add(const cep::Manager::Request& request,
                                             const Socket& socket);

    /// False unless the MAD is for a request that was handed over.
    bool pass_on(const cep::Path& path, const cep::wire::Packet& packet, cep::Bytes mad);

    void clear() { entries_.clear(); }

private:
    using Key = std::pair<cep::IpAddress, cep::CommId>; // The peer, and its id.

    struct Entry : Pinned {
        Entry(Relays& relays, const cep::Manager::Request& request, Socket its_socket);
        ~Entry();

        cep::Guid peer_guid;
        std::shared_ptr<Relay> relay;
        Socket socket;
        std::optional<os::WorkGuard> work;
        os::Timer timer;
    };

    void on_timer(const Key& key);

    os::Reactor& reactor_;
    Send send_;
    std::map<Key, Entry> entries_;
};

} // namespace ndcm::ndi::roce
