#pragma once

#include <ndi/os/reactor.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <map>
#include <random>

namespace ndcm::ndi::testing::detail {

struct HostState;

/// A datagram on its way, or the ICMP error that it caused. `path` is in its sender's view.
struct Datagram {
    cep::Path path;
    std::vector<std::byte> bytes;
    std::uint8_t traffic_class = 0;
    bool was_refused = false; // And is on its way back.
};

/// One run of a simulated host's process: the Machine of its execution contexts.
class Process final : public os::Machine, public std::enable_shared_from_this<Process> {
public:
    Process(HostState& host, std::uint64_t seed) : host_{host}, random_{seed} {}

    [[nodiscard]] HostState& host() const { return host_; }

    /// Once it has ended, nothing that it sends leaves.
    [[nodiscard]] bool has_ended() const;

    /// Puts `datagram` in its socket. False, and it is unchanged, if there is none.
    bool receive(Datagram& datagram);

    [[nodiscard]] bool is_simulated() const override { return true; }
    [[nodiscard]] cep::Time now() const override;
    [[nodiscard]] std::chrono::microseconds wall_clock() const override;
    void draw_random(std::span<std::uint64_t> numbers) override;
    [[nodiscard]] std::uint64_t remote_address_of(cep::Bytes memory) override;
    void record(const TraceEvent& event) override;
    [[nodiscard]] std::vector<os::Interface> interfaces() const override;
    [[nodiscard]] cep::Mtu mtu_of(const std::string& interface) const override;
    [[nodiscard]] bool is_running(const std::string&) const override { return true; }
    [[nodiscard]] bool has_ipv6() const override { return true; }
    [[nodiscard]] os::Route route_to(const Address& peer,
                                     const std::optional<Address>& source) const override;
    [[nodiscard]] std::vector<Address> look_up(const std::string& name) const override;
    void check_local(const Address& address) const override;
    [[nodiscard]] std::shared_ptr<os::UdpSocket>
    open_udp(os::Poller& poller, const Address& address,
             os::UdpSocket::Receiver& receiver) override;

private:
    class Socket;

    [[nodiscard]] bool is_taken(const Address& address) const;
    [[nodiscard]] Address with_free_port(const Address& address);

    HostState& host_;
    std::mt19937_64 random_;
    std::multimap<std::uint16_t, Socket*> sockets_; // By port. Each enters itself, and leaves.
    std::uint64_t next_remote_address_ = std::uint64_t{1} << 62U; // Above every pointer.
};

/// One execution context of a Process, which the simulation runs in place of a thread.
class Thread : Pinned {
public:
    explicit Thread(std::shared_ptr<Process> process);

    [[nodiscard]] boost::asio::any_io_executor executor() { return io_.get_executor(); }
    [[nodiscard]] Process& process() const { return *process_; }

    /// Does some of what is ready by `now`, and returns how many steps. If none, it lowers `next`
    /// to its next deadline.
    std::size_t run(cep::Time now, cep::Time& next);

    /// Whether the application has made a socket or a timer of Asio's on it.
    [[nodiscard]] bool has_real_io();

    /// Destroys its handlers. The context itself stays, since the test may hold its executor.
    void shut_down();

private:
    struct Context : boost::asio::io_context {
        using execution_context::shutdown;
    };

    std::shared_ptr<Process> process_;
    Context io_;
    boost::asio::executor_work_guard<Context::executor_type> work_{io_.get_executor()};
    os::Reactor* reactor_ = nullptr;
};

} // namespace ndcm::ndi::testing::detail
