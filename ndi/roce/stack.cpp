#include <ndi/roce/stack.hpp>

#include <cep/describe.hpp>
#include <cep/detail/overloaded.hpp>
#include <ndi/detail/failure.hpp>
#include <ndi/detail/network.hpp>
#include <ndi/roce/device.hpp>
#include <ndi/roce/icrc.hpp>
#include <ndi/roce/link.hpp>
#include <ndi/roce/packet.hpp>
#include <ndi/roce/qp.hpp>

namespace ndcm::ndi {

std::unique_ptr<detail::Provider> detail::start_roce(Runtime& runtime)
{
    return std::make_unique<roce::Stack>(runtime);
}

namespace roce {
namespace {

constexpr cep::Duration pause_after_shortage = std::chrono::milliseconds{10};

} // namespace

Capture& capture_of(detail::Runtime& runtime)
{
    return static_cast<Stack&>(runtime.provider(Fabric::roce)).capture();
}

Stack::Stack(detail::Runtime& runtime)
    : runtime_{runtime},
      nic_{std::make_shared<Nic>(*this)},
      guid_{random_()},
      manager_{make_manager()},
      timer_{runtime,
             [this] {
                 timer_.set(detail::now() + pause_after_shortage); // Unless all goes well.
                 manager_->advance(detail::now());
                 std::erase_if(lingering_, [&](const auto& entry) {
                     return !manager_->is_resending(entry.first);
                 });
                 pump();
             }},
      source_ports_used_{random_.bits24()}
{}

std::shared_ptr<detail::Device> Stack::open(const Address& local)
{
    check_usable(local);
    return std::make_shared<Device>(*this, local);
}

std::unique_ptr<detail::Port> Stack::listen(const Address& local, const Options& options)
{
    check_usable(local);
    return std::make_unique<Port>(*this, local, options);
}

void Stack::check_usable(const Address& address)
{
    if (impairment_) impairment_->catch_up();
    if (impairment_ && impairment_->is_device_absent())
        detail::fail(Errc::no_device, "no RDMA device: an injected fault has removed roce's");

    const Address key = address.with_port(0);
    if (address.ip.is_wildcard() || !sockets_[key].expired()) return;
    if (detail::is_group(key)) throw Error{detail::not_local(key)}; // Which would bind.
    detail::bind_socket(detail::udp_socket(key), key);
}

Counters Stack::all_counters() const
{
    Counters all = nic_->counters;
    const cep::Counters& more = manager_->counters();
    all.handshake_retries += more.retries;
    all.handshake_duplicates += more.duplicates;
    all.half_open_evicted += more.half_open_evicted;
    all.dropped.malformed += more.malformed;
    all.dropped.no_connection += more.unmatched;
    all.dropped.listener_full += more.backlog_full;
    for (std::size_t number = 0; number < more.rejects_sent.by_number.size(); ++number) {
        const auto reason = static_cast<cep::RejectReason>(number);
        if (const auto count = more.rejects_sent[reason]) all.rejects_sent[reason] += count;
        if (const auto count = more.rejects_received[reason]) all.rejects_received[reason] += count;
    }
    return all;
}

std::unique_ptr<cep::Manager> Stack::make_manager()
{
    auto manager = std::make_unique<cep::Manager>(cep::Manager::Config{
        .ca_guid = guid_, .random = std::ref(random_), .memory = &detail::heap_with_reserve()});
    for (const auto& [address, port] : ports) port->listen_on(*manager);
    return manager;
}

/// Tables keep what they have grown to. So once a burst is over, we start anew.
void Stack::shrink()
{
    constexpr std::size_t worth_it = 16;
    peak_endpoints_ = std::max(peak_endpoints_, manager_->size());
    if (peak_endpoints_ < worth_it || !links.empty()) return;
    // Without a socket timewait has nothing to guard, and may have no timer to end it.
    const auto is_open = [](const auto& entry) { return !entry.second.expired(); };
    if (manager_->size() != 0 && std::ranges::any_of(sockets_, is_open)) return;

    Counters so_far = all_counters();
    manager_ = make_manager();
    counters() = std::move(so_far);
    peak_endpoints_ = 0;
    links.rehash(0);
    qps.rehash(0);
    lingering_.rehash(0);
}

void Stack::on_idle()
{
    if (impairment_) impairment_->flush();
    lingering_.clear();
}

void Stack::on_fork()
{
    for (const auto& [address, weak] : sockets_) {
        if (const auto socket = weak.lock()) socket->set_inherited(true);
    }
    // New connections get a socket of their own, and ids and keys that the parent will not draw.
    std::erase_if(sockets_, [](const auto& entry) { return entry.first.port == 0; });
    random_ = {};
    capture_ = {};
    lingering_.clear();

    for (const auto& [id, unused] : std::unordered_map{links}) {
        if (const auto inherited = link(id)) inherited->on_fork();
    }
    for (const auto& [address, port] : ports) port->on_fork();
}

// Faults

void Stack::set_faults(const Faults& faults)
{
    if (impairment_) impairment_->flush();
    impairment_.reset();
    if (!faults.any()) return;
    impairment_ =
        std::make_unique<Impairment>(runtime_, faults, static_cast<Impairment::Victim&>(*this));
    impairment_->catch_up();
}

void Stack::on_removal()
{
    const std::shared_ptr<Nic> removed = std::exchange(nic_, std::make_shared<Nic>(*this));
    nic_->counters = removed->counters;
    removed->remove();
}

// Sockets

std::shared_ptr<Socket> Stack::find_socket(const cep::Address& address)
{
    const cep::Address any{address.ip.is_v4() ? cep::IpAddress::v4(0, 0, 0, 0) : cep::IpAddress{},
                           address.port};
    for (const cep::Address& key : {address, any, cep::Address{.port = address.port}}) {
        const auto found = sockets_.find(key);
        if (auto socket = found == sockets_.end() ? nullptr : found->second.lock()) return socket;
    }
    return nullptr;
}

std::shared_ptr<Socket> Stack::socket_at(const Address& address)
{
    if (auto socket = address.port == 0 ? nullptr : find_socket(address)) {
        if (socket->is_inherited()) throw Error{detail::port_in_use(address)}; // By the parent.
        return socket;
    }

    std::erase_if(sockets_, [](const auto& entry) { return entry.second.expired(); });
    auto socket =
        std::make_shared<Socket>(runtime_, address, static_cast<Socket::Receiver&>(*this));
    sockets_[socket->address()] = socket;
    return socket;
}

std::shared_ptr<Socket> Stack::standard_socket(const Address& address)
{
    try {
        return socket_at(address.with_port(standard_port));
    } catch (const Error&) {
        return nullptr;
    }
}

std::shared_ptr<Socket> Stack::initiator_socket(const Address& address)
{
    const Address key = address.with_port(0);
    auto socket = sockets_[key].lock();
    if (!socket) socket = socket_at(key);
    sockets_[key] = socket;
    return socket;
}

void Stack::linger(cep::CommId endpoint, std::shared_ptr<Socket> socket)
try {
    if (manager_->is_resending(endpoint)) lingering_[endpoint] = std::move(socket);
} catch (const std::bad_alloc&) {
    detail::release_reserve(); // If its first DREQ is lost, the peer's probe finds out.
}

std::uint16_t Stack::next_source_port()
{
    return static_cast<std::uint16_t>(0x8000 + source_ports_used_++ % 0x8000);
}

// Out

bool Stack::send(const Way& way, std::span<std::byte> packet)
{
    const auto& [socket, path, traffic_class] = way;
    seal(path.local, path.remote, packet);
    if (capture_.is_open()) capture_.write(path.local, path.remote, packet, traffic_class);
    ++counters().packets_sent;

    if (!impairment_ && !path.remote.ip.is_loopback())
        return socket->send(path, packet, traffic_class);
    impairment_ ? impairment_->carry(socket, path, packet, traffic_class) : train_.add(way, packet);
    return true;
}

void Stack::send_mad(const cep::Path& path, const cep::wire::Mad& mad, std::uint8_t traffic_class)
{
    CmPacket packet = cm_packet(mad, cep::Psn{mads_sent_++});
    // A closed connection has let go of its socket. ICMP then answers for it.
    if (auto socket = find_socket(path.local))
        send({std::move(socket), path, traffic_class}, packet);
    if (!pumping_ && !receiving_) train_.depart();
}

void Stack::pump()
{
    if (std::exchange(pumping_, true)) return;
    try {
        drain_manager();
        shrink();
        timer_.set(manager_->next_deadline());
    } catch (const std::bad_alloc&) {
        detail::release_reserve();
        timer_.set(detail::now() + pause_after_shortage); // For the rest.
    }
    pumping_ = false;
    if (!receiving_) train_.depart();
}

void Stack::drain_manager()
{
    for (;;) {
        // Datagrams first: the event that closes a link may close the socket for its last message.
        while (const auto datagram = manager_->poll_datagram()) {
            trace(datagram->path, datagram->mad, datagram->endpoint, false);
            const auto sender = link(datagram->endpoint);
            sender ? sender->transmit(*datagram) : send_mad(datagram->path, datagram->mad, 0);
        }
        const std::optional<cep::Event> event = manager_->poll_event();
        if (!event) break;
        dispatch(*event);
    }
}

void Stack::dispatch(const cep::Event& event)
{
    std::visit(cep::detail::Overloaded{
                   [&](const cep::RequestWaiting& waiting) {
                       if (const auto port = ports.find(waiting.listener); port != ports.end())
                           port->second->on_request();
                   },
                   [&](const auto& for_link) {
                       if (const auto target = link(for_link.endpoint)) target->on_event(for_link);
                   },
               },
               event);
}

// In

void Stack::on_datagram(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class)
{
    // A packet of our own has had its faults, and is in the capture already.
    if (impairment_ && !is_from_ourselves(path))
        return impairment_->carry(nullptr, path, bytes, traffic_class);
    take_in(path, bytes, traffic_class);
}

void Stack::on_arrival(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class)
{
    take_in(path, bytes, traffic_class);
    on_pause();
}

void Stack::on_pause()
{
    receiving_ = false;
    answer();
    train_.depart();
}

void Stack::answer()
{
    const auto number = std::exchange(yet_to_answer_, std::nullopt);
    if (const auto qp = number ? qps.find(*number) : qps.end(); qp != qps.end())
        qp->second->send_due();
}

bool Stack::is_from_ourselves(const cep::Path& path)
{
    return is_same_host(path) && find_socket(path.remote);
}

void Stack::take_in(const cep::Path& path, cep::Bytes bytes, std::uint8_t traffic_class)
try {
    receiving_ = true;
    ++counters().packets_received;
    if (!is_intact(path.remote, path.local, bytes)) {
        ++counters().dropped.bad_icrc;
        return;
    }
    if (capture_.is_open() && !is_from_ourselves(path))
        capture_.write(path.remote, path.local, bytes, traffic_class);

    // To Linux and to adapters the source port only spreads flows. They listen on the standard one.
    cep::Path way_back = path;
    if (path.local.port == standard_port && !is_same_host(path))
        way_back.remote.port = standard_port;

    if (const auto mad = mad_in(bytes)) {
        answer(); // What came before a DREQ is acknowledged.
        return on_mad(way_back, *mad);
    }
    if (is_congestion_notice(bytes)) {
        ++counters().congestion_notices;
        return;
    }
    const std::optional<rc::Packet> packet = rc::decode(bytes);
    if (packet && packet->dest_qpn != yet_to_answer_) answer();
    if (const auto qp = packet ? qps.find(packet->dest_qpn) : qps.end(); qp != qps.end()) {
        yet_to_answer_ = packet->dest_qpn;
        return qp->second->on_packet(way_back, *packet);
    }
    ++(packet ? counters().dropped.no_connection : counters().dropped.malformed);
} catch (const std::bad_alloc&) {
    detail::release_reserve();
    ++counters().dropped.no_memory;
    pump_soon();
}

void Stack::on_mad(const cep::Path& path, cep::Bytes mad)
{
    const auto packet = cep::wire::decode(mad);
    if (packet && path.local.port == standard_port) {
        const auto asker = link(packet->remote_id);
        if (asker && asker->disregards(path, *packet)) return;
    }
    const cep::CommId endpoint = manager_->receive(detail::now(), path, mad);
    const auto target = link(endpoint);
    const bool is_probe =
        target && target->is_established() && std::holds_alternative<cep::wire::Rtu>(packet->body);
    if (!is_probe) trace(path, mad, endpoint, true);
    if (target) target->on_received(*packet);
    report_refusal();
    pump();
    if (!manager_->is_resending(endpoint)) lingering_.erase(endpoint);
}

void Stack::report_refusal()
{
    const auto& refusal = manager_->last_refusal();
    if (!refusal) return;
    for (const auto& [address, port] : ports) {
        if (address.covers(refusal->ends.local)) return port->on_refused(*refusal);
    }
}

void Stack::on_undelivered(const cep::Path& path, cep::Bytes quoted, int error)
{
    // The quote shows that the report is about a message of ours, which a stranger has not seen.
    const auto mad = mad_in(quoted.first(std::min(quoted.size(), sizeof(CmPacket))));
    const auto packet = mad ? cep::wire::decode(*mad) : std::nullopt;
    if (!packet) return;
    lingering_.erase(packet->local_id);
    if (const auto sender = link(packet->local_id)) sender->on_undelivered(path, *packet, error);
}

std::shared_ptr<Link> Stack::link(cep::CommId id)
{
    const auto found = links.find(id);
    if (found == links.end()) return nullptr;
    return std::static_pointer_cast<Link>(found->second->shared_from_this());
}

void Stack::trace(const cep::Path& path, cep::Bytes mad, cep::CommId endpoint, bool received)
{
    const auto packet = runtime_.tracer() ? cep::wire::decode(mad) : std::nullopt;
    if (!packet) return;

    // Only the passive side has endpoints that nobody has collected, or answers without one.
    const auto owner = link(endpoint);
    const cep::Side ours = owner ? owner->side() : cep::Side::passive;
    const cep::Path ends = owner ? owner->ends() : path;
    runtime_.tracer()(
        {{cep::Rung::Kind::message, received ? opposite(ours) : ours, cep::describe(*packet)},
         received,
         ends.local,
         ends.remote});
}

} // namespace roce
} // namespace ndcm::ndi
