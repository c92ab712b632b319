#pragma once

#include <ndi/rdmacm/channel.hpp>
#include <ndi/rdmacm/device.hpp>
#include <ndi/verbs/queue.hpp>

namespace ndcm::ndi::rdmacm {

class Cq;

/// A Device on one execution context: a completion channel for its CQs, and the device's events.
class Context final : public verbs::Context {
public:
    /// `sentinel`, if any, is an id that is bound to the device, and so hears of its removal. An
    /// adapter's driver raises an asynchronous event as well.
    Context(os::Reactor& reactor, const std::shared_ptr<Device>& device, IdHandle sentinel);
    ~Context() override { device().leave(events_); }

    std::shared_ptr<verbs::Cq> create_cq(const verbs::CqSpec& spec) override;
    std::shared_ptr<verbs::Srq> create_srq(std::shared_ptr<verbs::Pd> pd, std::size_t depth,
                                           std::size_t max_buffers) override;
    bool progress(bool found_nothing) override;

    [[nodiscard]] Device& device() const { return static_cast<Device&>(verbs::Context::device()); }

    /// Takes the table lock. Throws once the device is removed.
    [[nodiscard]] std::shared_ptr<ibv_comp_channel> completion_channel();

    /// A bounce buffer has become idle. Needs no lock.
    void free_bounces_later();

    // These need the context lock.
    [[nodiscard]] bool is_watched_by(const rdma_cm_id* id) const { return sentinel_.get() == id; }

    /// The device has gone, or this is the child of a fork(). Fails and frees everything.
    void remove();

    /// Under the table lock. Each Cq adds and removes itself.
    std::unordered_map<const ibv_cq*, Cq*> cqs;

private:
    void on_completion_events();
    void on_device_events();
    void act_on(const ibv_async_event& event);

    IdHandle sentinel_;
    std::shared_ptr<ibv_comp_channel> channel_;
    std::optional<os::Watcher> completion_watcher_;
    std::optional<os::Watcher> event_watcher_;
    os::Timer events_call_{reactor(), [this] { on_device_events(); }};
    os::Timer bounce_timer_;
    ContextEvents events_{{}, events_call_};
};

/// One address on one port of a device.
struct Port {
    std::shared_ptr<Context> context;
    Address address;
    std::uint8_t number = 0;
    ibv_port_attr attributes{};
    std::string_view transport;
    ibv_gid gid{};
};

class SourceAddress final : public verbs::SourceAddress {
public:
    explicit SourceAddress(const Port& port)
        : verbs::SourceAddress{*port.context, port.address}, port_{port}
    {}

    [[nodiscard]] Fabric fabric() const override { return Fabric::rdmacm; }
    [[nodiscard]] AdapterInfo info() const override;
    [[nodiscard]] bool tells_closed_port() const override
    {
        return !device().has(Quirk::reset_may_be_closed_port);
    }
    std::shared_ptr<verbs::Qp> wrap_qp(ibv_qp& qp) override;

    [[nodiscard]] Context& context() const { return *port_.context; }
    [[nodiscard]] Device& device() const { return context().device(); }
    [[nodiscard]] std::uint8_t port_number() const { return port_.number; }
    [[nodiscard]] cep::Mtu mtu() const { return to_mtu(port_.attributes.active_mtu); }

private:
    std::shared_ptr<verbs::Qp> create_checked_qp(verbs::QpParts parts) override;
    [[nodiscard]] Gid preferred_gid() const;

    Port port_;
};

} // namespace ndcm::ndi::rdmacm
