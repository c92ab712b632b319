// The Manager's outgoing messages, and their retries.
#include <cep/detail/overloaded.hpp>
#include <cep/manager.hpp>

namespace ndcm::cep {
namespace {

wire::Req request(const Req& terms, const detail::Connection& connection, Guid ca_guid)
{
    const auto& [local, remote] = connection.ends;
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

wire::Rej rejection(const Rej& terms, const detail::Connection& connection, State from,
                    Guid ca_guid)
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

wire::Mad encode(const detail::Connection& connection, const wire::Body& body)
{
    return wire::encode({connection.tid, connection.id, connection.peer_id, body});
}

} // namespace

wire::Body Manager::to_wire(const Connection& connection, const Message& message, State from) const
{
    using wire::Body;
    const Guid guid = config_.ca_guid;
    return std::visit(
        detail::Overloaded{
            [&](const Req& req) -> Body { return request(req, connection, guid); },
            [&](const Rep& rep) -> Body { return wire::Rep{.terms = rep, .ca_guid = guid}; },
            [&](const Rej& rej) -> Body { return rejection(rej, connection, from, guid); },
            [&](Dreq) -> Body { return wire::Dreq{connection.endpoint.qp_attributes().dest_qpn}; },
            [](const Rtu&) -> Body { return wire::Rtu{}; },
            [](Drep) -> Body { return wire::Drep{}; },
        },
        message);
}

void Manager::send(Time now, Connection& connection, const Message& message, State from)
{
    const wire::Body body = to_wire(connection, message, from);
    if (std::holds_alternative<Rtu>(message) || std::holds_alternative<Drep>(message)) {
        send_once(connection, body);
        return;
    }

    const bool is_rej = std::holds_alternative<Rej>(message);
    connection.last_word = encode(connection, body);
    connection.said_goodbye = is_rej || std::holds_alternative<Dreq>(message);
    send_last_word(connection);
    if (is_rej) return; // Nothing answers it.

    const Timing& timing = connection.timing;
    connection.resending = true;
    connection.give_up = now + (timing.max_retries + 1) * to_duration(timing.response_timeout);
    connection.interval = std::max<Duration>(timing.first_retry, std::chrono::microseconds{1});
    schedule_retry(now, connection);
}

void Manager::schedule_retry(Time now, Connection& connection)
{
    Duration wait = to_duration(connection.timing.response_timeout);
    if (connection.interval < wait) {
        const auto jitter = static_cast<int>(config_.random() % 256);
        wait = connection.interval - connection.interval / 1024 * jitter;
        connection.interval *= 2;
    }
    set_timer(connection, std::min(now + wait, connection.give_up));
}

void Manager::send_once(const Connection& connection, const wire::Body& body)
{
    ++counters_.sent;
    datagrams_.push({connection.id, connection.path, encode(connection, body)});
}

void Manager::send_last_word(const Connection& connection)
{
    ++counters_.sent;
    datagrams_.push({connection.id, connection.path, connection.last_word});
}

/// Answers `packet` without keeping anything.
void Manager::answer(const Path& path, const wire::Packet& packet, const wire::Body& body)
{
    ++counters_.sent;
    datagrams_.push(
        {CommId{}, path, wire::encode({packet.tid, packet.remote_id, packet.local_id, body})});
}

void Manager::refuse(const Path& path, const wire::Packet& packet, RejectReason reason)
{
    const bool is_req = std::holds_alternative<wire::Req>(packet.body);
    ++counters_.refused;
    answer(
        path, packet,
        wire::Rej{.terms = {reason}, .subject = is_req ? wire::Subject::req : wire::Subject::rep});
}

} // namespace ndcm::cep
