// A process that is killed sends no DREQ, but its host answers for its closed socket with ICMP.
// So each socket that we are connected to is sent a datagram now and then: one for all its
// connections, and one that wants no answer, so that a peer which is merely stopped is left alone.
#pragma once

#include <cep/wire.hpp>
#include <ndi/detail/runtime.hpp>

#include <map>

namespace ndcm::ndi::roce {

class Stack;

/// An established connection. It leaves the Lookout by unlinking, or by being destroyed.
class Watched
    : public boost::intrusive::list_base_hook<detail::AutoUnlink, boost::intrusive::tag<Watched>> {
public:
    virtual void on_socket_gone() = 0;

protected:
    ~Watched() = default;
};

class Lookout : detail::Pinned {
public:
    explicit Lookout(Stack& stack) : stack_{stack} {}

    void add(const cep::Path& path, Watched& connection);

    /// The probe is an RTU for id 0, which no connection manager has, and so each one drops it.
    [[nodiscard]] static bool is_probe(const cep::wire::Packet& packet);

    /// ICMP says that `probe` found no socket at `peer`.
    void on_refused(const cep::Address& peer, const cep::wire::Packet& probe);

private:
    using Key = std::pair<cep::Address, cep::Address>; // The peer's socket, and ours.
    using Connections =
        boost::intrusive::list<Watched, boost::intrusive::base_hook<Watched::list_base_hook>,
                               boost::intrusive::constant_time_size<false>>;

    struct Peer {
        Peer(Lookout& lookout, const Key& key);

        Connections probed;
        Connections newer; // Than the last probe, which may have found their peer's predecessor.
        std::uint64_t secret = 0; // In the last probe, so that a stranger cannot forge its refusal.
        detail::Timer timer;
    };

    void probe(Key key);

    Stack& stack_;
    std::map<Key, Peer> peers_;
};

} // namespace ndcm::ndi::roce
