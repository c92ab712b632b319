#pragma once

#include <ndi/adapter_info.hpp>
#include <ndi/async.hpp>
#include <ndi/counters.hpp>

#include <memory>

namespace ndcm::ndi {

namespace verbs {
class SourceAddress;
} // namespace verbs

namespace detail {
struct Handles;
} // namespace detail

/// One local address on one fabric. Copies share the adapter, and any thread may use them.
class Adapter {
public:
    /// Opens the adapter for `local`, whose port is ignored. By default `fabric` is that of the
    /// context's default Options.
    /// @throws Error with Errc::address_not_local, Errc::no_device, or Errc::device_unusable:
    /// hardware that is present but cannot be used is never passed over for roce.
    Adapter(const Executor& executor, const Address& local, std::optional<Fabric> fabric = {});

    /// The adapter from which the route to `peer` leaves. Nothing is sent.
    /// @throws Error as the constructor does, or with Errc::unreachable.
    [[nodiscard]] static Adapter reaching(const Executor& executor, const Address& peer,
                                          std::optional<Fabric> fabric = {});

    /// The fabric that it is on. Never Fabric::automatic.
    [[nodiscard]] Fabric fabric() const;

    /// What it is and can do.
    [[nodiscard]] AdapterInfo info() const;

    /// The path MTU that a connection from here to `peer` would have. Nothing is sent.
    /// @throws Error with Errc::unreachable.
    [[nodiscard]] cep::Mtu mtu_to(const Address& peer) const;

    /// What its context has seen on its device. The roce fabric is one device, whatever the
    /// address.
    [[nodiscard]] Counters counters() const;

    /// The executor that it, and all that is made from it, completes on.
    [[nodiscard]] const Executor& get_executor() const { return executor_; }

private:
    friend detail::Handles;
    Adapter(Executor executor, std::shared_ptr<verbs::SourceAddress> source)
        : executor_{std::move(executor)}, core_{std::move(source)}
    {}

    Executor executor_;
    std::shared_ptr<verbs::SourceAddress> core_;
};

/// Holds a port for Connector::bind(), so that it is still there at the connect. On roce an
/// initiator's port is only a number in its request, and nothing can take it. Destroy it before the
/// adapter's execution context.
class PortReservation {
public:
    /// Who else may have the port already. A listener of another context never may.
    enum class Sharing : std::uint8_t { none, with_initiators };

    /// @throws Error with Errc::address_in_use.
    PortReservation(const Adapter& adapter, std::uint16_t port, Sharing sharing);

private:
    std::shared_ptr<void> held_;
};

/// The addresses of this machine's interfaces that are up, with loopback last.
[[nodiscard]] std::vector<Address> local_addresses();

/// The names of the kernel's RDMA devices.
/// @throws Error that says what is missing, if there is none or they cannot be used.
[[nodiscard]] std::vector<std::string> rdma_devices();

} // namespace ndcm::ndi
