#pragma once

#include <ndi/os/network.hpp>
#include <ndi/os/udp_socket.hpp>
#include <ndi/trace.hpp>

namespace ndcm::ndi::os {

/// What an execution context runs on: a clock, randomness, addresses and UDP. That is the real
/// system, or one process of a simulated host. Code that both may run asks its Poller's Machine.
class Machine : Pinned {
public:
    virtual ~Machine() = default;

    static std::shared_ptr<Machine> real();

    /// For calls that are given no executor: the Machine whose handler this thread is running.
    static const Machine& current();

    /// Makes `machine` the current one while it lives.
    class Scope : Pinned {
    public:
        explicit Scope(const Machine& machine);
        ~Scope();

    private:
        const Machine* outer_;
    };

    /// If so, its contexts have no descriptor and no thread: the simulation polls them.
    [[nodiscard]] virtual bool is_simulated() const = 0;

    [[nodiscard]] virtual cep::Time now() const = 0;

    /// The time since 1970, for captures.
    [[nodiscard]] virtual std::chrono::microseconds wall_clock() const = 0;

    /// Up to 32 numbers. Throws.
    virtual void draw_random(std::span<std::uint64_t> numbers) = 0;

    /// The address by which peers are to name `memory`. A simulation makes one up, with the same
    /// remainder by 8, since pointers differ from run to run.
    [[nodiscard]] virtual std::uint64_t remote_address_of(cep::Bytes memory) = 0;

    /// Takes the trace entries from TraceLevel::info up, under the context lock, if is_simulated().
    virtual void record(const TraceEvent& /*event*/) {}

    // As in network.hpp
    [[nodiscard]] virtual std::vector<Interface> interfaces() const = 0;
    [[nodiscard]] virtual cep::Mtu mtu_of(const std::string& interface) const = 0;
    [[nodiscard]] virtual bool is_running(const std::string& interface) const = 0;
    [[nodiscard]] virtual bool has_ipv6() const = 0;
    [[nodiscard]] virtual Route route_to(const Address& peer,
                                         const std::optional<Address>& source) const = 0;
    [[nodiscard]] virtual std::vector<Address> look_up(const std::string& host) const = 0;

    /// Throws unless `address`, whose port is 0, is one of this machine's.
    virtual void check_local(const Address& address) const = 0;

    /// Binds `address`, or throws. `::` takes IPv4 too.
    [[nodiscard]] virtual std::shared_ptr<UdpSocket>
    open_udp(Poller& poller, const Address& address, UdpSocket::Receiver& receiver) = 0;

    /// The name of the interface that has `address`, or nothing.
    [[nodiscard]] std::string interface_of(const Address& address) const;

    /// What Address::parse() gives, or nothing where the host is a name. Throws if `text` is
    /// neither.
    [[nodiscard]] std::optional<Address> parse_unless_named(std::string_view text) const;

    /// As ndi::resolve().
    [[nodiscard]] std::vector<Address> resolve(std::string_view text) const;

protected:
    Machine() = default;
};

/// A Machine's randomness, fetched in batches. RoCE has no authentication, so only ids, QP numbers,
/// PSNs and keys that cannot be guessed stop a blind sender. One thread at a time may use it. The
/// child of a fork() draws other numbers than its parent.
class Random {
public:
    explicit Random(Machine& machine) : machine_{machine} {}

    std::uint64_t operator()();
    std::uint32_t bits24() { return (*this)() & 0xff'ffffU; }

private:
    Machine& machine_;
    std::array<std::uint64_t, 32> batch_{};
    std::size_t left_ = 0;
    std::uint64_t forks_ = 0;
};

} // namespace ndcm::ndi::os
