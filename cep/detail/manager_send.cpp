// The Manager's outgoing messages.
#include <cep/detail/manager_core.hpp>

#include <cep/detail/endpoint_steps.hpp>
#include <cep/detail/mad_layout.hpp>
#include <cep/detail/overloaded.hpp>

namespace ndcm::cep::detail {
namespace {

/// What an MRA asks for while our user decides: 69 s, as Linux does.
constexpr TimeoutCode thinking_time{24};

wire::Req request(const Req& terms, const Connection& connection, Guid ca_guid)
{
    const auto [local, remote] = connection.ends();
    return {
        .terms = terms,
        .service_id = wire::service_id(remote.port),
        .ca_guid = ca_guid,
        .remote_response_timeout = connection.timing.response_timeout,
        .local_response_timeout = connection.timing.response_timeout,
        .max_cm_retries = connection.timing.max_retries,
        .local_gid = local.ip,
        .remote_gid = remote.ip,
        // As Linux forms it. A peer derives its UDP source port from this, to spread flows.
        .flow_label = (local.port * 31U + remote.port) & 0xf'ffffU,
        .ip = {.ip_version = static_cast<std::uint8_t>(local.ip.is_v4() ? 4 : 6),
               .source_port = local.port,
               .source = local.ip,
               .destination = remote.ip},
    };
}

wire::Rej rejection(const Rej& terms, const Connection& connection, State from, Guid ca_guid)
{
    wire::Rej rej{.terms = terms, .subject = wire::Subject::other};
    if (connection.side == Side::passive && from != State::rep_sent)
        rej.subject = wire::Subject::req;
    if (connection.side == Side::active && connection.peer_id != CommId{})
        rej.subject = wire::Subject::rep;
    if (terms.reason == RejectReason::timeout) {
        rej.info_length = sizeof ca_guid;
        rej.ca_guid = ca_guid;
    }
    return rej;
}

constexpr MadKind kind_of(const Message& message)
{
    using enum MadKind;
    if (std::holds_alternative<Req>(message)) return req;
    if (std::holds_alternative<Rep>(message)) return rep;
    if (std::holds_alternative<Rej>(message)) return rej;
    return std::holds_alternative<Dreq>(message) ? dreq : none;
}

Ids ids_of(const Connection& connection)
{
    return {connection.tid, connection.id, connection.peer_id};
}

} // namespace

void ManagerCore::encode(wire::Mad& mad, const Connection& connection, const auto& message,
                         State from) const
{
    const Guid guid = config_.ca_guid;
    const Overloaded to_wire{
        [&](const Req& req) { return request(req, connection, guid); },
        [&](const Rep& rep) { return wire::Rep{.terms = rep, .ca_guid = guid}; },
        [&](const Rej& rej) { return rejection(rej, connection, from, guid); },
        [&](Dreq) { return wire::Dreq{connection.endpoint.qp_attributes().dest_qpn}; },
        [](const Rtu&) { return wire::Rtu{}; },
        [](Drep) { return wire::Drep{}; },
    };
    write_mad(mad, ids_of(connection), to_wire(message));
}

/// Puts `message` in the retransmit buffer, and returns its kind. One that is never sent again goes
/// straight to the queue.
MadKind ManagerCore::stage(const Connection& connection, Exchange& exchange, const auto& message,
                           State from)
{
    const MadKind kind = kind_of(message);
    if (kind == MadKind::none) {
        if (wire::Mad* mad = enqueue(connection.id, connection.path))
            encode(*mad, connection, message, from);
        return kind;
    }

    // To the peer, a REQ or REP that was still waiting for the window never existed.
    if (from == State::req_sent && !exchange.was_sent) return MadKind::none;
    if (from == State::rep_sent && !exchange.was_sent) from = State::rep_pending;

    exchange.kind = kind;
    exchange.was_sent = false;
    encode(exchange.retransmit_buffer, connection, message, from);
    if constexpr (std::same_as<decltype(message), const Rej&>)
        counters_.rejects_sent.add(message.reason);
    return kind;
}

NDCM_CEP_FLAT void ManagerCore::send(Time now, Connection& connection, Exchange& exchange,
                                     Step step, State from)
{
    const MadKind kind = connection.endpoint.with_message(
        step, from, exchange.own_data.bytes(),
        [&](const auto& message) { return stage(connection, exchange, message, from); });
    if (kind == MadKind::rej) {
        send_buffered(connection, exchange); // Nothing answers it.
    } else if (kind != MadKind::none) {
        start_resending(now, connection, exchange);
    }
}

/// Adds a datagram, and returns its MAD for the caller to write. A full queue gives null: it loses
/// the datagram, as the network might have.
wire::Mad* ManagerCore::enqueue(CommId endpoint, Path path)
{
    if (datagrams_.full()) {
        ++counters_.queue_full;
        return nullptr;
    }
    ++counters_.sent;
    Datagram& datagram = datagrams_.push();
    datagram.endpoint = endpoint;
    datagram.path = path;
    return &datagram.mad;
}

void ManagerCore::send_buffered(const Connection& connection, Exchange& exchange)
{
    exchange.was_sent = true;
    if (wire::Mad* mad = enqueue(connection.id, connection.path)) *mad = exchange.retransmit_buffer;
}

void ManagerCore::send_rtu(const Connection& connection)
{
    if (wire::Mad* mad = enqueue(connection.id, connection.path))
        write_mad(*mad, ids_of(connection), wire::Rtu{});
}

NDCM_CEP_RARE void ManagerCore::send_drep(const Connection& connection)
{
    if (wire::Mad* mad = enqueue(connection.id, connection.path))
        write_mad(*mad, ids_of(connection), wire::Drep{});
}

NDCM_CEP_RARE void ManagerCore::send_mra(const Connection& connection)
{
    const auto subject = connection.side == Side::passive ? wire::Subject::req : wire::Subject::rep;
    if (wire::Mad* mad = enqueue(connection.id, connection.path))
        write_mad(*mad, ids_of(connection), wire::Mra{subject, thinking_time});
}

/// Answers `packet` without keeping anything.
NDCM_CEP_RARE void ManagerCore::answer(const Path& path, const wire::Packet& packet,
                                       const wire::Body& body)
{
    if (wire::Mad* mad = enqueue(CommId{}, path))
        *mad = wire::encode({packet.tid, packet.remote_id, packet.local_id, body});
}

NDCM_CEP_RARE void ManagerCore::refuse(const Path& path, const wire::Packet& packet,
                                       RejectReason reason)
{
    wire::Rej rej{.terms = {reason}, .subject = wire::Subject::other};
    if (std::holds_alternative<wire::Req>(packet.body)) rej.subject = wire::Subject::req;
    if (std::holds_alternative<wire::Rep>(packet.body)) rej.subject = wire::Subject::rep;
    ++counters_.refused;
    counters_.rejects_sent.add(reason);
    answer(path, packet, rej);
}

} // namespace ndcm::cep::detail
