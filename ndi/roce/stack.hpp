#pragma once

#include <cep/manager.hpp>
#include <ndi/detail/fabric.hpp>
#include <ndi/roce/capture.hpp>
#include <ndi/roce/impairment.hpp>
#include <ndi/roce/liveness.hpp>
#include <ndi/roce/nic.hpp>
#include <ndi/roce/peer.hpp>
#include <ndi/roce/random.hpp>
#include <ndi/roce/train.hpp>

namespace ndcm::ndi::roce {

class Link;
class Port;
class Qp;

/// What every roce adapter can do.
inline constexpr cep::Settings device_settings{.max_depths = {128, 128}};
inline constexpr const char* gid_type = "RoCE v2";

/// The roce fabric on one Runtime: one Manager for all its addresses, and the sockets below that.
class Stack final : public detail::Provider, Socket::Receiver, Impairment::Victim {
public:
    explicit Stack(detail::Runtime& runtime);

    std::shared_ptr<detail::Device> open(const Address& local) override;
    std::unique_ptr<detail::Port> listen(const Address& local, const Options& options) override;
    void on_idle() override;
    void on_fork() override;
    void set_faults(const Faults& faults) override;

    [[nodiscard]] detail::Runtime& runtime() const { return runtime_; }
    [[nodiscard]] const std::shared_ptr<Nic>& nic() const { return nic_; }
    [[nodiscard]] Random& random() { return random_; }
    [[nodiscard]] Capture& capture() { return capture_; }
    [[nodiscard]] Liveness& liveness() { return liveness_; }
    [[nodiscard]] Train& train() { return train_; }

    /// Without the Manager's.
    [[nodiscard]] Counters& counters() { return nic_->counters; }
    [[nodiscard]] Counters all_counters() const;

    /// After any call on it, pump(), which may replace it while there is no Link.
    [[nodiscard]] cep::Manager& manager() { return *manager_; }

    /// Carries out all that the Manager wants done. While a batch of datagrams is being taken in,
    /// the answers leave together at its end.
    void pump();
    void pump_soon() { timer_.set(detail::now()); }

    /// The socket that serves `address`, or null.
    [[nodiscard]] std::shared_ptr<Socket> find_socket(const cep::Address& address);

    /// Whether the other end of `path` is one of our own sockets.
    [[nodiscard]] bool is_from_ourselves(const cep::Path& path);

    /// The socket that serves `address`, bound now if need be. Port 0 gets a new socket. Throws.
    [[nodiscard]] std::shared_ptr<Socket> socket_at(const Address& address);

    /// The socket on the standard port of `address`, or null if another program has that.
    [[nodiscard]] std::shared_ptr<Socket> standard_socket(const Address& address);

    /// The socket that all connections from `address` start from. Throws.
    [[nodiscard]] std::shared_ptr<Socket> initiator_socket(const Address& address);

    /// Keeps `socket` open while the closed `endpoint` still repeats its DREQ.
    void linger(cep::CommId endpoint, std::shared_ptr<Socket> socket);

    /// A port for an initiator that chose none. It only tells connections apart: no socket has it.
    [[nodiscard]] std::uint16_t next_source_port();

    /// Adds the ICRC to `packet`, and sends it. It may wait in the train() until that departs.
    /// False if it is too large for the route.
    bool send(const Way& way, std::span<std::byte> packet);
    void send_mad(const cep::Path& path, const cep::wire::Mad& mad, std::uint8_t traffic_class);

    // Each object enters itself, and leaves when it goes.
    std::unordered_map<cep::CommId, Link*> links;
    std::map<cep::Address, Port*> ports;
    std::unordered_map<cep::Qpn, Qp*> qps;
    Peers peers;

private:
    void on_datagram(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class) override;
    void on_undelivered(const cep::Path& path, cep::Bytes quoted, int error) override;
    void on_arrival(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class) override;
    void on_pause() override;
    void on_loss() override { ++counters().dropped.injected; }
    void on_removal() override;
    void take_in(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class);
    void answer();
    void check_usable(const Address& address);

    void drain_manager();
    [[nodiscard]] std::unique_ptr<cep::Manager> make_manager();
    void shrink();
    void on_mad(const cep::Path& path, cep::Bytes mad);
    void report_refusal();
    void dispatch(const cep::Event& event);
    void trace(const cep::Path& path, cep::Bytes mad, cep::CommId endpoint, bool received);
    std::shared_ptr<Link> link(cep::CommId id);

    detail::Runtime& runtime_;
    Random random_;
    Capture capture_;
    std::shared_ptr<Nic> nic_;
    cep::Guid guid_;
    std::unique_ptr<cep::Manager> manager_;
    std::size_t peak_endpoints_ = 0;
    detail::Timer timer_;
    std::map<cep::Address, std::weak_ptr<Socket>> sockets_; // Port 0 stands for the initiators'.
    std::unordered_map<cep::CommId, std::shared_ptr<Socket>> lingering_;
    Liveness liveness_{*this};
    std::unique_ptr<Impairment> impairment_; // Null unless there are faults.
    Train train_;
    std::optional<cep::Qpn> yet_to_answer_; // So that one ACK serves a run of packets.
    std::uint32_t mads_sent_ = 0;
    std::uint64_t source_ports_used_;
    bool pumping_ = false;
    bool receiving_ = false;
};

} // namespace ndcm::ndi::roce
