#pragma once

#include <ndi/detail/fabric.hpp>
#include <ndi/rdmacm/hardware.hpp>

#include <map>

namespace ndcm::ndi::rdmacm {

class Device;
class Link;
class Port;

/// The rdmacm fabric on one Runtime: one event channel for all its connections, and its devices.
class Provider final : public detail::Provider {
public:
    explicit Provider(detail::Runtime& runtime);

    std::shared_ptr<detail::Device> open(const Address& local) override;
    std::unique_ptr<detail::Port> listen(const Address& local, const Options& options) override;
    void on_fork() override;

    [[nodiscard]] detail::Runtime& runtime() const { return runtime_; }

    /// The child of a fork() opens its own here, and so this may throw.
    const Channel& channel();

    /// The device that `id` is bound to, opened on first use.
    std::shared_ptr<Hardware> hardware_of(const Id& id);

    /// The same with its address. Throws if its port is down.
    std::shared_ptr<Device> device_of(const Id& id);

    /// The kernel has told an id so.
    void on_address_moved() { devices_.forget(); }

    /// Each Link enters itself, and leaves when its id goes.
    std::unordered_map<const rdma_cm_id*, Link*> links;
    /// And so does each Port.
    std::map<cep::Address, Port*> ports;

private:
    /// An address, and for a request the device and port that it came in on. Those need not be the
    /// ones that have the address.
    using Place = std::tuple<Address, const ibv_context*, std::uint8_t>;

    void on_events();
    std::shared_ptr<Device> recent_device(const Place& place,
                                          const std::function<std::shared_ptr<Device>()>& make);

    detail::Runtime& runtime_;
    Channel channel_;
    std::vector<std::shared_ptr<Hardware>> hardware_;
    detail::Recent<Place, std::shared_ptr<Device>> devices_;
    std::optional<detail::Watch> watch_;
};

/// One address on one port of a Hardware.
class Device final : public detail::Device {
public:
    /// The device and address that `id` is bound to. Throws if its port is down.
    Device(Provider& provider, const Id& id);

    [[nodiscard]] Fabric fabric() const override { return Fabric::rdmacm; }
    [[nodiscard]] AdapterInfo info() const override;
    [[nodiscard]] bool tells_closed_port() const override;
    std::unique_ptr<detail::MoveWatch> watch_moves(const std::function<void()>& on_moved) override;
    std::shared_ptr<detail::Qp> create_qp(detail::QpParts parts) override;
    std::shared_ptr<detail::Link> create_link(std::uint16_t source_port, const Address& peer,
                                              const Options& options) override;

    [[nodiscard]] Provider& provider() const { return provider_; }
    [[nodiscard]] Hardware& hardware() const { return hardware_; }
    [[nodiscard]] std::uint8_t port_number() const { return port_number_; }
    [[nodiscard]] cep::Mtu mtu() const { return to_mtu(port_.active_mtu); }

private:
    [[nodiscard]] Gid preferred_gid() const;

    Provider& provider_;
    Hardware& hardware_;
    std::uint8_t port_number_;
    ibv_port_attr port_;
    std::string transport_;
    ibv_gid source_gid_;
};

} // namespace ndcm::ndi::rdmacm
