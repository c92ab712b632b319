#pragma once

#include <cep/manager.hpp>
#include <ndi/cm/runtime.hpp>
#include <ndi/roce/context.hpp>
#include <ndi/roce/liveness.hpp>
#include <ndi/roce/peer.hpp>
#include <ndi/roce/relay.hpp>
#include <ndi/roce/wire.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

namespace ndcm::ndi::roce {

class Id;
class ListenId;

/// The MAD agent of one context. It runs one cep::Manager for all addresses: it feeds that the MADs
/// that arrive and the time, sends what it wants sent, and hands its events to the ids.
class Agent : Pinned {
public:
    Agent(cm::Runtime& runtime, Wire& wire, Inbox& inbox, Counters& counters);

    [[nodiscard]] cep::Time now() const { return runtime_.now(); }
    [[nodiscard]] Sockets& sockets() { return sockets_; }
    [[nodiscard]] Inbox& inbox() { return inbox_; }
    [[nodiscard]] Relays& relays() { return relays_; }

    /// After any call on it, pump(), which may replace it while there is no Id.
    [[nodiscard]] cep::Manager& manager() { return *manager_; }

    /// Carries out all that the Manager wants done. While a batch of datagrams is being taken in,
    /// the answers leave together at its end.
    void pump();
    void pump_soon() { timer_.set(now()); }

    /// If `likely` is the socket for `path`, that need not be looked up.
    void send(const cep::Path& path, const cep::wire::Mad& mad, std::uint8_t traffic_class,
              const Socket& likely = {});

    /// The probe for the connections on `path`, made now if need be. It keeps their `peer`.
    [[nodiscard]] Liveness& liveness(const cep::Path& path, const std::shared_ptr<Peer>& peer);

    /// Keeps `socket` open while the closed `endpoint` still repeats its DREQ.
    void linger(cep::CommId endpoint, Socket socket);

    /// A port for an initiator that chose none. It only tells connections apart: no socket has it.
    [[nodiscard]] std::uint16_t next_source_port();

    void add_counters_to(Counters& counters) const;

    void on_mad(const cep::Path& path, cep::Bytes mad, bool was_passed_on = false);
    void on_undelivered(const cep::Path& path, cep::Bytes quoted, int error);
    void on_batch_end();
    void on_idle();
    void on_fork();

    /// What its endpoints start from, before their Options.
    cep::Settings settings = device_settings;

    // Each object enters itself, and leaves when it goes.
    boost::unordered_flat_map<cep::CommId, Id*> ids;
    std::map<cep::Address, ListenId*> listen_ids;
    Peers peers;

private:
    /// It outlives its last connection by up to one interval, and so serves the next one too.
    struct Probe {
        Probe(std::shared_ptr<Peer> its_peer, os::Poller& poller, const auto& send,
              const auto& on_unused)
            : peer{std::move(its_peer)}, liveness{poller, send, on_unused}
        {}

        std::shared_ptr<Peer> peer;
        Liveness liveness;
    };

    [[nodiscard]] std::unique_ptr<cep::Manager> make_manager();
    void on_timer();
    void drain_manager();
    void dispatch(const cep::Event& event);
    void shrink();
    void receive(const cep::Path& path, cep::Bytes mad, bool was_passed_on);
    void trace(const cep::Path& path, cep::Bytes mad, cep::CommId endpoint, bool received);
    std::shared_ptr<Id> find(cep::CommId id);

    cm::Runtime& runtime_;
    Sockets& sockets_;
    Inbox& inbox_;
    Counters& counters_;
    os::Random random_{runtime_.machine()};
    cep::Guid guid_{random_()};
    std::unique_ptr<cep::Manager> manager_ = make_manager();
    std::size_t peak_endpoints_ = 0;
    os::Timer timer_{runtime_, [this] { on_timer(); }};
    boost::unordered_flat_map<cep::CommId, Socket> lingering_;
    std::map<std::pair<cep::Address, cep::Address>, Probe> probes_; // By our end and the peer's.
    Relays relays_{runtime_, [this](auto& path, auto& mad) { send(path, mad, 0); }};
    std::uint32_t mads_sent_ = 0;
    std::uint64_t source_ports_used_ = random_.bits24();
    bool is_pumping_ = false;
    bool is_receiving_ = false;
    GsoBatch batch_;
};

} // namespace ndcm::ndi::roce
