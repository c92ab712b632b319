#include <ndi/roce/agent.hpp>

#include <cep/describe.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/roce/id.hpp>
#include <ndi/roce/listen_id.hpp>
#include <ndi/roce/packet.hpp>

namespace ndcm::ndi::roce {
namespace {

constexpr cep::Duration pause_after_shortage = std::chrono::milliseconds{10};

} // namespace

Agent::Agent(cm::Runtime& runtime, Wire& wire, Inbox& inbox, Counters& counters)
    : runtime_{runtime}, sockets_{wire.sockets()}, inbox_{inbox}, counters_{counters}, batch_{wire}
{}

std::unique_ptr<cep::Manager> Agent::make_manager()
{
    auto manager = std::make_unique<cep::Manager>(cep::Manager::Config{
        .ca_guid = guid_, .random = std::ref(random_), .memory = &os::heap_with_reserve()});
    for (const auto& [address, listener] : listen_ids) listener->listen_on(*manager);
    return manager;
}

/// The Manager's tables keep what they have grown to, so it is replaced once a burst is over.
void Agent::shrink()
{
    constexpr std::size_t worth_it = 16;
    if (peak_endpoints_ < worth_it) return;
    // Without a socket timewait has nothing to guard, and may have no timer to end it.
    if (manager_->size() != 0 && sockets_.any_open()) return;

    Counters so_far = counters_;
    add_counters_to(so_far);
    manager_ = make_manager();
    counters_ = std::move(so_far);
    peak_endpoints_ = 0;
    ids = decltype(ids){};
    lingering_.rehash(0);
}

void Agent::add_counters_to(Counters& counters) const
{
    const cep::Counters& more = manager_->counters();
    counters.handshake_retries += more.retries;
    counters.handshake_duplicates += more.duplicates;
    counters.half_open_evicted += more.half_open_evicted;
    counters.dropped.malformed += more.malformed;
    counters.dropped.no_connection += more.unmatched;
    counters.dropped.listener_full += more.backlog_full;
    for (std::size_t number = 0; number < more.rejects_sent.by_number.size(); ++number) {
        const auto reason = static_cast<cep::RejectReason>(number);
        if (const auto count = more.rejects_sent[reason]) counters.rejects_sent[reason] += count;
        if (const auto count = more.rejects_received[reason])
            counters.rejects_received[reason] += count;
    }
}

void Agent::on_idle()
{
    lingering_.clear();
    relays_.clear();
    sockets_.release_kept();
    if (ids.empty()) pump(); // With the last socket gone, it may shrink.
}

void Agent::on_fork()
{
    lingering_.clear();
    relays_.clear();
    for (const auto& [id, unused] : decltype(ids){ids}) {
        if (const auto inherited = find(id)) inherited->on_fork();
    }
    for (const auto& [address, listener] : listen_ids) listener->on_fork();
}

Liveness& Agent::liveness(const cep::Path& path, const std::shared_ptr<Peer>& peer)
{
    const std::pair key{path.local, path.remote};
    if (const auto found = probes_.find(key); found != probes_.end()) return found->second.liveness;
    const auto send_mad = [this, path](const cep::wire::Mad& mad) { send(path, mad, 0); };
    return probes_.try_emplace(key, peer, runtime_, send_mad, [this, key] { probes_.erase(key); })
        .first->second.liveness;
}

void Agent::linger(cep::CommId endpoint, Socket socket)
try {
    if (manager_->is_resending(endpoint)) lingering_[endpoint] = std::move(socket);
} catch (const std::bad_alloc&) {
    os::release_reserve(); // If its first DREQ is lost, the peer's probe finds out.
}

std::uint16_t Agent::next_source_port()
{
    return static_cast<std::uint16_t>(0x8000 + source_ports_used_++ % 0x8000);
}

std::shared_ptr<Id> Agent::find(cep::CommId id)
{
    const auto found = ids.find(id);
    if (found == ids.end()) return nullptr;
    return {found->second->shared_from_this(), found->second};
}

// Out

void Agent::send(const cep::Path& path, const cep::wire::Mad& mad, std::uint8_t traffic_class,
                 const Socket& likely)
{
    cep::transport::CmPacket packet = cep::transport::cm_packet(mad, cep::Psn{mads_sent_++});
    // A closed connection has let go of its socket. ICMP then answers for it.
    if (Socket socket =
            likely && likely->address() == path.local ? likely : sockets_.find(path.local))
        batch_.add({std::move(socket), path, traffic_class}, packet);
    if (!is_pumping_ && !is_receiving_) batch_.flush();
}

void Agent::on_timer()
try {
    manager_->advance(now());
    erase_if(lingering_, [&](const auto& entry) { return !manager_->is_resending(entry.first); });
    pump();
} catch (const std::bad_alloc&) {
    timer_.set(now() + pause_after_shortage);
    throw;
}

void Agent::pump()
{
    if (std::exchange(is_pumping_, true)) return;
    try {
        drain_manager();
        peak_endpoints_ = std::max(peak_endpoints_, manager_->size());
        if (ids.empty()) shrink();
        // Most deadlines are met, and waking for nothing costs less than moving the timer for each.
        timer_.set_at_latest(manager_->next_deadline().value_or(cep::Time::max()));
    } catch (const std::bad_alloc&) {
        os::release_reserve();
        timer_.set(now() + pause_after_shortage); // For the rest.
    }
    is_pumping_ = false;
    if (!is_receiving_) batch_.flush();
}

void Agent::drain_manager()
{
    for (;;) {
        // Datagrams first: the event that closes an id may close the socket for its last message.
        while (const auto datagram = manager_->poll_datagram()) {
            trace(datagram->path, datagram->mad, datagram->endpoint, false);
            const auto sender = ids.find(datagram->endpoint);
            sender != ids.end() ? sender->second->transmit(*datagram)
                                : send(datagram->path, datagram->mad, 0);
        }
        const std::optional<cep::Event> event = manager_->poll_event();
        if (!event) break;
        dispatch(*event);
    }
}

void Agent::dispatch(const cep::Event& event)
{
    std::visit(cm::Overloaded{
                   [&](const cep::RequestWaiting& waiting) {
                       const auto found = listen_ids.find(waiting.listener);
                       if (found != listen_ids.end()) found->second->on_request();
                   },
                   [&](const auto& for_id) {
                       if (const auto target = find(for_id.endpoint)) target->on_event(for_id);
                   },
               },
               event);
}

// In

void Agent::on_mad(const cep::Path& path, cep::Bytes mad, bool was_passed_on)
try {
    is_receiving_ = true;
    receive(path, mad, was_passed_on);
} catch (const std::bad_alloc&) {
    pump_soon();
    throw;
}

void Agent::on_batch_end()
{
    is_receiving_ = false;
    batch_.flush();
}

void Agent::receive(const cep::Path& path, cep::Bytes mad, bool was_passed_on)
{
    const auto packet = cep::wire::decode(mad);
    const auto addressee = packet ? find(packet->remote_id) : nullptr;
    if (addressee) {
        if (addressee->disregards(path, *packet)) return;
        addressee->read_qp_events(); // The data that came before this MAD may stand for an RTU.
    } else if (packet && !was_passed_on && relays_.pass_on(path, *packet, mad)) {
        return;
    }
    const cep::CommId endpoint = manager_->receive(now(), path, mad);
    const auto target = addressee && endpoint == packet->remote_id ? addressee : find(endpoint);
    const bool is_probe =
        target && target->is_probed() && std::holds_alternative<cep::wire::Rtu>(packet->body);
    if (!is_probe) trace(path, mad, endpoint, true);
    if (target) target->on_received(*packet);
    if (const auto& refusal = manager_->last_refusal()) {
        const auto listener = std::ranges::find_if(
            listen_ids, [&](const auto& entry) { return entry.first.covers(refusal->ends.local); });
        if (listener != listen_ids.end()) listener->second->on_refused(*refusal);
    }
    pump();
    if (!lingering_.empty() && !manager_->is_resending(endpoint)) lingering_.erase(endpoint);
}

void Agent::on_undelivered(const cep::Path& path, cep::Bytes quoted, int error)
{
    // The quote shows that the report is about a message of ours, which a stranger has not seen.
    const auto mad = cep::transport::mad_in(
        quoted.first(std::min(quoted.size(), sizeof(cep::transport::CmPacket))));
    const auto packet = mad ? cep::wire::decode(*mad) : std::nullopt;
    if (!packet) return;
    lingering_.erase(packet->local_id);
    if (const auto sender = find(packet->local_id)) sender->on_undelivered(path, *packet, error);
}

void Agent::trace(const cep::Path& path, cep::Bytes mad, cep::CommId endpoint, bool received)
{
    const TraceCode code = received ? TraceCode::message_received : TraceCode::message_sent;
    const auto packet = runtime_.tracing().wants(code) ? cep::wire::decode(mad) : std::nullopt;
    if (!packet) return;

    // Only the passive side has endpoints that nobody has collected, or answers without one.
    const auto owner = find(endpoint);
    const cep::Side ours = owner ? owner->side() : cep::Side::passive;
    const cep::Path ends = owner ? owner->ends() : path;
    runtime_.tracing().add(code, ours, ends, [&] { return cep::describe(*packet); });
}

} // namespace ndcm::ndi::roce
