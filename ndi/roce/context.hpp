#pragma once

#include <cep/endpoint.hpp>
#include <ndi/roce/device.hpp>
#include <ndi/roce/qp.hpp>

#include <boost/unordered/unordered_flat_map.hpp>

namespace ndcm::ndi::roce {

/// What every roce adapter can do.
inline constexpr cep::Settings device_settings{.max_depths = {128, 128}};

/// The data path on one execution context: it hands each RC packet to its QP.
class Context final : public verbs::Context {
public:
    Context(os::Reactor& reactor, Wire& wire, Inbox& inbox, std::shared_ptr<Statistics> statistics);

    bool progress(bool) override
    {
        reactor().try_poll();
        return true;
    }

    [[nodiscard]] Wire& wire() const { return wire_; }

    /// These need the table lock. add() gives the QP its number and a random PSN.
    cep::LocalQp add(Qp& qp);
    void remove(cep::Qpn qpn);

    // These need the context lock.

    /// One ACK answers a run of packets for one QP. That QP stays locked until acknowledge(), so
    /// the ACK leaves before the application can see the message, and perhaps exit.
    void on_packet(const cep::Path& path, cep::Bytes bytes);
    void acknowledge();

    /// Fails all that was made on it.
    void remove()
    {
        announce_removal(verbs::device_removed("the roce device (an injected fault)"));
    }

private:
    [[nodiscard]] Device& roce_device() const { return static_cast<Device&>(device()); }

    Wire& wire_;
    Inbox& inbox_;
    os::Random random_{reactor().machine()};
    boost::unordered_flat_map<cep::Qpn, Qp*> qps_;
    std::unique_lock<Qp> receiving_;
};

class SourceAddress final : public verbs::SourceAddress {
public:
    SourceAddress(verbs::Context& context, const Address& address)
        : verbs::SourceAddress{context, address}
    {}

    [[nodiscard]] Fabric fabric() const override { return Fabric::roce; }
    [[nodiscard]] AdapterInfo info() const override;

private:
    std::shared_ptr<verbs::Qp> create_checked_qp(verbs::QpParts parts) override;
};

} // namespace ndcm::ndi::roce
