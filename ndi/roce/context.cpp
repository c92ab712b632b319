#include <ndi/roce/context.hpp>

namespace ndcm::ndi::roce {

Context::Context(os::Reactor& reactor, Wire& wire, Inbox& inbox,
                 std::shared_ptr<Statistics> statistics)
    : verbs::Context{reactor, Device::of(reactor.shared_machine()), std::move(statistics)},
      wire_{wire},
      inbox_{inbox}
{}

cep::LocalQp Context::add(Qp& qp)
{
    cep::LocalQp identity{.psn = cep::Psn{random_.bits24()}, .srq = qp.parts().srq != nullptr};
    identity.qpn = roce_device().add_qp(inbox_, qp.parts().number);
    try {
        qps_.emplace(identity.qpn, &qp);
    } catch (const std::bad_alloc&) {
        roce_device().remove_qp(identity.qpn);
        throw;
    }
    return identity;
}

void Context::remove(cep::Qpn qpn)
{
    erase_qp(qps_, qpn);
    roce_device().remove_qp(qpn);
}

void Context::on_packet(const cep::Path& path, cep::Bytes bytes)
{
    Counters::Drops& dropped = statistics().counters.dropped;
    const std::optional<rc::Packet> packet = rc::decode(bytes);
    if (!packet) {
        ++dropped.malformed;
        return;
    }
    if (receiving_ && receiving_.mutex()->identity().qpn != packet->dest_qpn) acknowledge();
    if (!receiving_) {
        const auto table = lock_table();
        const auto found = qps_.find(packet->dest_qpn);
        if (found != qps_.end()) receiving_ = std::unique_lock{*found->second};
    }
    if (receiving_) return receiving_.mutex()->on_packet(path, *packet);

    // Its connection may have been handed to another context. See relay.hpp.
    if (path.local.port != standard_port || !roce_device().pass_on(packet->dest_qpn, path, bytes))
        ++dropped.no_connection;
}

void Context::acknowledge()
{
    if (const std::unique_lock<Qp> qp = std::move(receiving_)) qp.mutex()->send_due();
}

AdapterInfo SourceAddress::info() const
{
    const os::Machine& machine = context().reactor().machine();
    const std::string interface = machine.interface_of(address());
    return {.fabric = fabric(),
            .address = address(),
            .interface = interface,
            .transport = "RoCE",
            .mtu = machine.mtu_of(interface),
            .max_depths = device_settings.max_depths,
            .max_private_data = device_settings.max_data,
            .can = context().capabilities(),
            .port_state = context().removal() != nullptr
                              ? "removed"
                              : (machine.is_running(interface) ? "active" : "down"),
            .gid = {.type = gid_type},
            .driver = "ndcm"};
}

std::shared_ptr<verbs::Qp> SourceAddress::create_checked_qp(verbs::QpParts parts)
{
    return verbs::make_queue<Qp>(*this, std::move(parts));
}

} // namespace ndcm::ndi::roce
