// One simulated machine, and its connections. A Network makes them.
#pragma once

#include <cep/manager.hpp>

#include <list>
#include <map>
#include <string>

namespace ndcm::cep::testing {

class Host;
class Network;

/// A QP that only remembers how it was moved.
struct RecordingQp {
    LocalQp identity;                 ///< Its number and first PSN.
    std::vector<QpAttributes> moves;  ///< Every move that was asked of it, in order.
    std::optional<QpState> fails_at;  ///< Set this, and the move to that state fails.
    std::optional<QpState> stalls_at; ///< Set this, and that move waits for a QpMoved from you.

    /// The attributes of the latest move.
    [[nodiscard]] QpAttributes attributes() const
    {
        return moves.empty() ? QpAttributes{} : moves.back();
    }
};

/// One side of one connection. Its Host owns it, and it stays readable after destroy().
class Connection {
public:
    /// The calls of an Endpoint, with text for private data. They return its error.
    std::error_code connect(Depths depths = {}, std::string_view data = {});
    /// @copydoc connect
    std::error_code accept(Depths depths = {}, std::string_view data = {});
    /// @copydoc connect
    std::error_code reject(std::string_view data = {}) { return handle(Reject{bytes_of(data)}); }
    /// @copydoc connect
    std::error_code complete() { return handle(Complete{}); }
    /// @copydoc connect
    std::error_code disconnect() { return handle(Disconnect{}); }
    /// @copydoc connect
    std::error_code destroy() { return handle(Destroy{}); }

    /// Any other input, such as FirstData or QpFailed.
    std::error_code handle(const Input& input);

    /// The endpoint as it stands.
    [[nodiscard]] const EndpointState& endpoint() const;

    /// Short for endpoint().state().
    [[nodiscard]] State state() const { return endpoint().state(); }
    /// Short for endpoint().ending().
    [[nodiscard]] Ending ending() const { return endpoint().ending(); }
    /// The depths of Endpoint::peer_data_and_depths().
    [[nodiscard]] Depths depths() const { return endpoint().peer_data_and_depths().depths; }
    /// Its private data, as text.
    [[nodiscard]] std::string_view peer_text() const
    {
        return endpoint().peer_data_and_depths().data.text();
    }

    /// The addresses that the applications see.
    [[nodiscard]] const Path& ends() const { return ends_; }

    /// Every notice so far, in order.
    [[nodiscard]] const std::vector<Notice>& notices() const { return notices_; }

    /// Its QP, to read or to inject failures into.
    [[nodiscard]] RecordingQp& qp() { return qp_; }

private:
    friend Host;

    Connection(Host& host, CommId id, LocalQp identity);

    Host* host_;
    CommId id_;
    Path ends_;
    RecordingQp qp_;
    std::vector<Notice> notices_;
    EndpointState remains_; // What destroy() left of it.
};

/// A machine with one address and one Manager.
class Host {
public:
    /// What the machine is like.
    struct Config {
        IpAddress ip{};
        Settings settings{}; ///< Its device.
        Timing timing{};
        std::size_t max_endpoints = Manager::Config{}.max_endpoints;
        std::size_t max_half_open = Manager::Config{}.max_half_open;
    };

    /// The logic under test. It may make any call, but must not run the Network.
    using Handler = std::function<void(Connection&, Notice)>;

    /// Listens on `port` of this machine's address.
    std::error_code listen(std::uint16_t port, std::size_t backlog = 1024);

    /// Stops that, and rejects what waits in the backlog.
    void stop_listening(std::uint16_t port);

    /// The oldest request waiting on `port`, or null.
    [[nodiscard]] Connection* take_request(std::uint16_t port);

    /// An idle connection to `port` on `peer`, which may be this machine. If the table is full, its
    /// calls give Errc::unknown_endpoint.
    Connection& open(const Host& peer, std::uint16_t port);

    /// Likewise to the first of the other machines, as in a Pair.
    Connection& open(std::uint16_t port);

    /// Calls `handler` with every notice from now on. Requests are then collected as they come.
    void on_notice(Handler handler) { handler_ = std::move(handler); }

    /// What it was added under.
    [[nodiscard]] const std::string& name() const { return name_; }

    /// Its address.
    [[nodiscard]] const IpAddress& ip() const { return config_.ip; }

    /// The machine's Manager, for its counters and size.
    [[nodiscard]] const Manager& manager() const { return manager_; }

private:
    friend Connection;
    friend Network;

    Host(Network& network, std::size_t number, std::string name, const Config& config,
         std::uint64_t seed);

    [[nodiscard]] Path path_to(const Host& peer) const;
    Connection& adopt(CommId id);
    void drain();
    void on_event(const RequestWaiting& event);
    void on_event(const MoveQp& event);
    void on_event(const Told& event);

    Network* network_;
    std::size_t number_;
    std::string name_;
    Config config_;
    Manager manager_;
    Handler handler_;
    std::list<Connection> connections_;
    std::map<CommId, Connection*> by_id_;
    bool draining_ = false;
};

} // namespace ndcm::cep::testing
