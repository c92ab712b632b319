// The Manager's incoming messages: whose they are, and whether they are new.
#include <cep/detail/manager_core.hpp>

#include <cep/detail/overloaded.hpp>

namespace ndcm::cep::detail {
namespace {

/// What an MRA asks for while the backlog is full: 4.3 s, which keeps Linux at its usual pace.
constexpr TimeoutCode queueing_time{20};

/// What makes a REQ unusable, whoever listens.
std::optional<RejectReason> fault_in(const wire::Req& req, const Path& path)
{
    const auto port = static_cast<std::uint16_t>(req.service_id);
    const bool header_agrees =
        req.ip.version == 0 && req.ip.ip_version == (path.local.ip.is_v4() ? 4 : 6) &&
        req.ip.source == path.remote.ip && req.ip.destination == path.local.ip;

    if (req.service_id != wire::service_id(port)) return RejectReason::invalid_service_id;
    if (req.local_gid != path.remote.ip || req.remote_gid != path.local.ip)
        return RejectReason::invalid_gid;
    if (req.alternate_lid != 0) return RejectReason::invalid_alternate_gid;
    // QPs 0 and 1 are the management queues.
    if (req.transport != 0 || req.terms.qp.qpn <= Qpn{1}) return RejectReason::invalid_transport;
    if (!header_agrees) return RejectReason::consumer;
    return std::nullopt;
}

/// The addresses that the applications see.
Path ends_of(const wire::Req& req, Path path)
{
    path.local.port = static_cast<std::uint16_t>(req.service_id);
    path.remote.port = req.ip.source_port;
    return path;
}

/// The REQ dictates the passive side's timing, but only within reason.
Timing timing_for(const wire::Req& req, Timing timing)
{
    timing.response_timeout =
        std::clamp(req.local_response_timeout, TimeoutCode{14}, TimeoutCode{20});
    timing.max_retries = req.max_cm_retries;
    return timing;
}

} // namespace

NDCM_CEP_FLAT CommId ManagerCore::receive(Time now, const Path& path, Bytes mad)
{
    ++counters_.received;
    last_refusal_.reset();
    const std::optional<wire::Packet> packet = wire::decode(mad);
    if (!packet) {
        const std::optional<wire::Mad> reply = wire::refuse_sidr(mad);
        if (reply) {
            if (wire::Mad* queued = enqueue(CommId{}, path)) *queued = *reply;
        } else {
            ++counters_.malformed;
        }
        return {};
    }

    Connection* connection = nullptr;
    if (std::holds_alternative<wire::Req>(packet->body)) {
        connection = on_req(now, path, *packet);
    } else if (connection = match(path, *packet); connection != nullptr) {
        on_message(now, *connection, path, *packet);
    } else {
        on_unmatched(path, *packet);
    }
    return connection == nullptr ? CommId{} : connection->id;
}

// Requests

NDCM_CEP_FLAT Connection* ManagerCore::on_req(Time now, const Path& path,
                                              const wire::Packet& packet)
{
    const auto& req = std::get<wire::Req>(packet.body);
    if (packet.local_id == CommId{}) {
        ++counters_.malformed;
    } else if (Connection* known = with_peer_id(peer_key(path, req.ca_guid, packet.local_id))) {
        if (known->side == Side::passive) on_duplicate(*known);
        return known;
    } else if (const auto fault = fault_in(req, path)) {
        refuse_req(path, packet, *fault);
    } else if (ends_stale_connection(now, peer_key(path, req.ca_guid, req.terms.qp.qpn))) {
        refuse_req(path, packet, RejectReason::stale_connection);
    } else {
        return admit(now, path, packet);
    }
    return nullptr;
}

Connection* ManagerCore::admit(Time now, const Path& path, const wire::Packet& packet)
{
    const auto& req = std::get<wire::Req>(packet.body);
    const Path ends = ends_of(req, path);
    Listener* const found = listener_for(ends.local);
    if (found == nullptr) {
        refuse_req(path, packet, RejectReason::invalid_service_id);
        return nullptr;
    }
    Listener& listener = *found;
    if (!has_room_for_events() ||
        (listener.waiting.size() >= listener.backlog && !displace(listener, path.remote))) {
        ++counters_.backlog_full;
        answer(path, packet, wire::Mra{wire::Subject::req, queueing_time});
        return nullptr;
    }
    Connection* connection =
        create(Side::passive, ends, path, listener.settings, timing_for(req, listener.timing));
    if (connection == nullptr) {
        refuse_req(path, packet, RejectReason::no_resources);
        return nullptr;
    }

    connection->tid = packet.tid;
    index_peer(*connection, packet.local_id, req.ca_guid, req.terms.qp.qpn);
    apply(now, *connection, req.terms);
    if (connection->endpoint.state() == State::req_rcvd) {
        listener.waiting.push(connection->slot);
        events_.push(RequestWaiting{*listener.address});
    } else {
        ++counters_.refused;
        last_refusal_ = {ends, RejectReason::invalid_mtu, req.terms.mtu};
    }
    return connection;
}

NDCM_CEP_RARE void ManagerCore::refuse_req(const Path& path, const wire::Packet& packet,
                                           RejectReason reason)
{
    const auto& req = std::get<wire::Req>(packet.body);
    last_refusal_ = {ends_of(req, path), reason, req.terms.mtu};
    refuse(path, packet, reason);
}

/// Makes room in a full backlog, at the cost of a peer that seems to hold much of it: two samples
/// are both its own. Its request is dropped as if it had never arrived, and may come again.
NDCM_CEP_RARE bool ManagerCore::displace(Listener& listener, const Address& newcomer)
{
    const std::span<const Slot> waiting = listener.waiting.items();
    if (waiting.size() < 2) return false;
    const std::size_t half = waiting.size() / 2;
    const auto pick = static_cast<std::size_t>(config_.random() % half);
    Connection& victim = connections_[waiting[half + pick]];
    const Address& peer = victim.path.remote;
    if (peer == newcomer || peer != connections_[waiting[pick]].path.remote) return false;

    ++counters_.backlog_full;
    on_closed(victim);
    forget(victim);
    return true;
}

/// A QP that is offered while we are still connected to it has lost that connection.
bool ManagerCore::ends_stale_connection(Time now, const PeerKey& qp)
{
    Connection* stale = with_peer_qp(qp);
    if (stale != nullptr && stale->endpoint.state() == State::established)
        apply(now, *stale, Disconnect{});
    return stale != nullptr;
}

// All other messages

Connection* ManagerCore::match(const Path& path, const wire::Packet& packet)
{
    // An initiator that gives up before the REP has never learnt our id.
    const auto* rej = std::get_if<wire::Rej>(&packet.body);
    if (rej != nullptr && packet.remote_id == CommId{})
        return with_peer_id(peer_key(path, rej->ca_guid, packet.local_id));

    Connection* connection = at(slot_of(packet.remote_id));
    if (connection == nullptr || connection->expired) return nullptr;

    if (connection->peer_id == CommId{}) {
        const bool is_rep = std::holds_alternative<wire::Rep>(packet.body);
        const bool answers_req = rej != nullptr || std::holds_alternative<wire::Mra>(packet.body) ||
                                 (is_rep && packet.local_id != CommId{});
        const bool same_hosts = path.remote.ip == connection->path.remote.ip &&
                                path.local.ip == connection->path.local.ip;
        return answers_req && same_hosts ? connection : nullptr;
    }
    const bool from_peer =
        packet.local_id == connection->peer_id && path.remote == connection->path.remote;
    return from_peer ? connection : nullptr;
}

NDCM_CEP_RARE void ManagerCore::on_unmatched(const Path& path, const wire::Packet& packet)
{
    // Either way the sender has a connection that we do not have, so it gets an answer at once.
    ++counters_.unmatched;
    if (std::holds_alternative<wire::Dreq>(packet.body)) answer(path, packet, wire::Drep{});
    if (std::holds_alternative<wire::Rep>(packet.body) ||
        std::holds_alternative<wire::Rtu>(packet.body))
        refuse(path, packet, RejectReason::invalid_comm_id);
}

void ManagerCore::on_message(Time now, Connection& connection, const Path& path,
                             const wire::Packet& packet)
{
    const State state = connection.endpoint.state();
    std::visit(Overloaded{
                   [](const wire::Req&) {}, // See on_req().
                   [&](const wire::Mra&) { on_mra(now, connection, packet); },
                   [&](const wire::Rej& rej) { on_rej(now, connection, rej.terms); },
                   [&](const wire::Rep&) {
                       if (state == State::req_sent) {
                           on_first_rep(now, connection, path, packet);
                       } else if (state == State::closed && !has_sent_rej_or_dreq(connection)) {
                           on_unmatched(path, packet);
                       } else if (connection.side == Side::active) {
                           on_duplicate(connection);
                       }
                   },
                   [&](wire::Rtu) {
                       if (state == State::closed && has_sent_rej_or_dreq(connection))
                           send_buffered(connection, exchange_of(connection));
                       // Our user may have supplied that REJ, and then the peer does not know of
                       // it.
                       if (connection.endpoint.ending() == Ending::peer_rejected)
                           on_unmatched(path, packet);
                       if (state == State::rep_sent) note_answer(now, connection);
                       apply(now, connection, Rtu{});
                   },
                   [&](wire::Dreq dreq) {
                       if (dreq.remote_qpn != connection.endpoint.local_qp().qpn) {
                           ++counters_.unmatched;
                           return;
                       }
                       connection.tid = packet.tid;
                       on_dreq_or_drep(now, connection, Dreq{});
                   },
                   [&](wire::Drep) { on_dreq_or_drep(now, connection, Drep{}); },
               },
               packet.body);
}

NDCM_CEP_RARE void ManagerCore::on_mra(Time now, Connection& connection, const wire::Packet& packet)
{
    const auto& mra = std::get<wire::Mra>(packet.body);
    const State state = connection.endpoint.state();
    const bool awaited = (state == State::req_sent && mra.subject == wire::Subject::req) ||
                         (state == State::rep_sent && mra.subject == wire::Subject::rep);
    if (!awaited) return;

    // The retries go on meanwhile: they notice a peer that died, or whose answer was lost.
    Exchange& exchange = exchange_of(connection);
    exchange.give_up = std::max(exchange.give_up, now + to_duration(mra.service_timeout));
    note_answer(now, connection);
    // An MRA without an id comes from a full backlog, where the next REQ would fare no better.
    if (packet.local_id != CommId{} && !exchange.waiting) leave_window(now, connection, exchange);
}

NDCM_CEP_RARE void ManagerCore::on_rej(Time now, Connection& connection, const Rej& rej)
{
    const State state = connection.endpoint.state();
    note_answer(now, connection);
    apply(now, connection, rej);
    if (connection.endpoint.state() != state) counters_.rejects_received.add(rej.reason);
}

/// A DREQ or a DREP. Either answers our own DREQ, even one that has outlived its endpoint.
void ManagerCore::on_dreq_or_drep(Time now, Connection& connection, const Input& message)
{
    const bool answered =
        has_sent_rej_or_dreq(connection) && exchanges_[connection.exchange].resending;
    const bool was_closed = connection.endpoint.state() == State::closed;
    if (answered) note_answer(now, connection);
    apply(now, connection, message);
    if (!answered) return;

    if (was_closed) enter_timewait(now, connection, exchange_of(connection));
    end_exchange(connection);
}

NDCM_CEP_FLAT void ManagerCore::on_first_rep(Time now, Connection& connection, const Path& path,
                                             const wire::Packet& packet)
{
    const auto& rep = std::get<wire::Rep>(packet.body);
    by_peer_id_.reserve_one();
    by_peer_qp_.reserve_one();
    note_answer(now, connection);
    if (ends_stale_connection(now, peer_key(path, rep.ca_guid, rep.terms.qp.qpn))) {
        refuse(path, packet, RejectReason::stale_connection);
        apply(now, connection, Rej{RejectReason::stale_connection});
        return;
    }
    connection.path.local.port = path.local.port;
    connection.path.remote = path.remote;
    index_peer(connection, packet.local_id, rep.ca_guid, rep.terms.qp.qpn);
    apply(now, connection, rep.terms);
}

/// The peer repeats its REQ or REP, so it lacks our answer.
NDCM_CEP_RARE void ManagerCore::on_duplicate(Connection& connection)
{
    ++counters_.duplicates;
    switch (connection.endpoint.state()) {
    case State::req_rcvd:
    case State::rep_pending:
    case State::rep_rcvd:
    case State::rtu_pending: send_mra(connection); break;
    case State::rep_sent:
        if (exchange_of(connection).was_sent) {
            send_buffered(connection, exchange_of(connection));
        } else {
            send_mra(connection);
        }
        break;
    case State::established:
    case State::dreq_sent:
    case State::dreq_rcvd:
        if (connection.side == Side::active) send_rtu(connection);
        break;
    case State::closed:
        if (has_sent_rej_or_dreq(connection)) send_buffered(connection, exchange_of(connection));
        break;
    case State::idle:
    case State::req_pending:
    case State::req_sent: break;
    }
}

} // namespace ndcm::cep::detail
