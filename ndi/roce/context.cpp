#include <ndi/roce/context.hpp>

#include <ndi/os/network.hpp>

namespace ndcm::ndi::roce {

Context::Context(os::Reactor& reactor, Wire& wire, std::shared_ptr<Statistics> statistics)
    : verbs::Context{reactor, shared_device(), std::move(statistics)}, wire_{wire}
{}

cep::LocalQp Context::add(Qp& qp)
{
    cep::LocalQp identity{.psn = cep::Psn{random_.bits24()}, .srq = qp.parts().srq != nullptr};
    do { // 0 and 1 are the management QPs, and 0xffffff is multicast.
        identity.qpn = cep::Qpn{2 + random_.bits24() % 0xff'fffdU};
    } while (!qps_.emplace(identity.qpn, &qp).second);
    return identity;
}

void Context::remove(cep::Qpn qpn)
{
    qps_.erase(qpn);
    constexpr std::size_t worth_freeing = 32;
    if (qps_.empty() && qps_.bucket_count() > worth_freeing) decltype(qps_){}.swap(qps_);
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
    if (!receiving_) ++dropped.no_connection;
    if (receiving_) receiving_.mutex()->on_packet(path, *packet);
}

void Context::acknowledge()
{
    if (const std::unique_lock<Qp> qp = std::move(receiving_)) qp.mutex()->send_due();
}

AdapterInfo SourceAddress::info() const
{
    const std::string interface = os::interface_of(address());
    return {.fabric = fabric(),
            .address = address(),
            .interface = interface,
            .transport = "RoCE",
            .mtu = os::mtu_of(interface),
            .max_depths = device_settings.max_depths,
            .max_private_data = device_settings.max_data,
            .can = context().capabilities(),
            .port_state = context().removal() != nullptr
                              ? "removed"
                              : (os::is_running(interface) ? "active" : "down"),
            .gid = {.type = gid_type},
            .driver = "ndcm"};
}

std::shared_ptr<verbs::Qp> SourceAddress::create_checked_qp(verbs::QpParts parts)
{
    return verbs::make_queue<Qp>(*this, std::move(parts));
}

} // namespace ndcm::ndi::roce
