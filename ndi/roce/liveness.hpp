// Finds the idle connections that their peer no longer has: it was killed, it has restarted, or it
// ended them and its DREQs were lost.
//
// Each socket that we are connected to gets one probe every 3 s, however many connections lead
// there. The probe repeats the RTU of one of them. A connection manager that has the connection
// ignores that, so a peer that is merely stopped is left alone. ndcm rejects it if it has not, and
// a host answers for a closed socket with ICMP.
//
// The probe's transaction id holds a digest of all those connections. A side that finds another
// digest than its own, or whose probe is rejected, probes each of its connections in turn.
#pragma once

#include <cep/wire.hpp>
#include <ndi/os/poller.hpp>

#include <map>

namespace ndcm::ndi::roce {

class Liveness : Pinned {
    struct Group;

public:
    /// An established connection.
    class Connection : public TaggedHook<Connection> {
    public:
        /// ICMP says that its peer's socket is closed.
        virtual void on_port_unreachable() = 0;

        /// From add() until it leaves.
        [[nodiscard]] bool is_probed() const { return group_ != nullptr; }

    protected:
        ~Connection() { leave(); }

        void leave();

        /// Its peer has sent it an RTU with this `tid`, which may be a probe.
        void on_rtu(std::uint64_t tid) const;

        /// Its peer has answered that it has no such connection.
        void on_unknown_to_peer() const;

        /// Its peer has answered its DREQ.
        void on_disconnected() const;

        /// When the peer last did that for any connection.
        [[nodiscard]] cep::Time last_disconnect() const;

    private:
        friend Liveness;

        [[nodiscard]] std::uint32_t digest() const;

        Group* group_ = nullptr;
        cep::CommId id_{};
        cep::CommId peer_id_{};
        cep::Time joined_at_;
    };

    using Send = std::function<void(const cep::Path&, const cep::wire::Mad&)>;

    Liveness(os::Poller& poller, Send send) : poller_{poller}, send_{std::move(send)} {}

    void add(Connection& connection, const cep::Path& path, cep::CommId id, cep::CommId peer_id);

    /// ICMP says that `packet`, which `sender` sent, found no socket.
    static void on_port_unreachable(const Connection& sender, const cep::wire::Packet& packet);

private:
    using Key = std::pair<cep::Address, cep::Address>; // Our socket, and the peer's.

    /// The connections between two sockets.
    struct Group {
        Group(Liveness& liveness, const cep::Path& its_path);

        void on_interval();
        void begin_sweep();
        void sweep();
        void probe(const Connection& connection, std::uint64_t tid) const;

        Liveness& owner;
        cep::Path path;
        List<Connection, Connection> connections;
        std::size_t size = 0;
        std::uint32_t digest = 0;
        std::size_t left_to_sweep = 0;
        cep::Time probed_at;
        cep::Time disconnected_at = cep::Time::min();
        os::Timer interval_timer;
        os::Timer sweep_timer;
    };

    os::Poller& poller_;
    Send send_;
    std::map<Key, Group> groups_;
};

} // namespace ndcm::ndi::roce
