#include <cli/explain/tracker.hpp>

#include <cli/explain/batch.hpp>

namespace ndcm::cli::explain {
namespace {

namespace transport = cep::transport;
using cep::Side;
using cep::framing::Frame;
using cep::framing::Protocol;
using cep::framing::standard_port;

auto key_of(const Host& owner, const Host& peer, auto number)
{
    return std::tuple{owner, peer, static_cast<std::uint32_t>(number)};
}

auto look_up(const auto& index, const auto& key)
{
    const auto found = index.find(key);
    return found != index.end() ? found->second : decltype(found->second){};
}

Host host_of(const Frame& frame, const cep::Address& address, std::uint16_t lid)
{
    return frame.protocol == Protocol::infiniband ? Host{.lid = lid} : Host{address.ip};
}

/// Only a packet that is the whole of a RoCE frame can be checked.
bool has_bad_icrc(const Frame& frame, cep::Bytes packet)
{
    return frame.protocol != Protocol::infiniband && packet.size() == frame.size &&
           !is_intact(frame);
}

/// The side that alone can have sent `message`. The roce fabric probes with RTUs from both.
std::optional<Side> role_in(const Message& message)
{
    if (message.kind == Kind::req || message.subject == cep::wire::Subject::rep)
        return Side::active;
    if (message.kind == Kind::rep || message.subject == cep::wire::Subject::req)
        return Side::passive;
    return std::nullopt;
}

} // namespace

// Which packets are RDMA

void Tracker::add(const Captured& captured)
{
    const Frame& frame = captured.frame;
    if (!is_rdma(frame)) return;
    Packet packet{captured, host_of(frame, frame.route.source, frame.source_lid),
                  host_of(frame, frame.route.destination, frame.destination_lid), frame.packet,
                  frame.size};
    if (captured.icmp) return add_icmp(packet);

    ++counts_.rdma;
    if (captured.is_copy) {
        ++counts_.copies;
        return;
    }
    const std::size_t segment = segment_size(frame);
    if (segment == frame.size) return add_packet(packet);
    for (std::size_t offset = 0; offset < frame.size; offset += segment) {
        packet.size = std::min(segment, frame.size - offset);
        packet.bytes = frame.packet.subspan(offset, packet.size);
        add_packet(packet);
    }
}

/// A MAD is unmistakable on any port, and shows which sockets are the roce fabric's.
bool Tracker::is_rdma(const Frame& frame)
{
    const cep::Address& source = frame.route.source;
    const cep::Address& destination = frame.route.destination;
    if (frame.protocol != Protocol::roce_v2 || destination.port == standard_port) return true;
    if (transport::peek_mad(frame.packet)) {
        if (sockets_.size() < 2 * most_connections) sockets_.insert({source, destination});
        return true;
    }
    return (port_ != 0 && (source.port == port_ || destination.port == port_)) ||
           (sockets_.contains(source) && sockets_.contains(destination));
}

void Tracker::add_packet(const Packet& packet)
{
    if (const std::optional<cep::Bytes> mad = transport::peek_mad(packet.bytes)) {
        if (const std::optional<Message> message = read_message(*mad))
            return add_message(packet, *message);
        ++(mad->size() < shortest_message ? counts_.too_short : counts_.other);
    } else if (const auto headers = transport::peek(packet.bytes);
               headers && headers->overhead <= packet.size) {
        add_data(packet, *headers);
    } else if (const std::optional<cep::Qpn> qpn =
                   transport::peek_congestion_notice(packet.bytes)) {
        if (const EndOf sender = sender_to(packet, *qpn, std::nullopt))
            sender.connection->on_congestion_notice(packet.captured.place, sender.side);
    } else {
        constexpr std::size_t datagram_headers = transport::bth_size + 8;
        ++(packet.bytes.size() < std::min(packet.size, datagram_headers) ? counts_.too_short
                                                                         : counts_.other);
    }
}

// Whose they are

void Tracker::add_icmp(const Packet& packet)
{
    EndOf sender;
    if (const std::optional<cep::Bytes> mad = transport::peek_mad(packet.bytes)) {
        if (const auto message = read_message(*mad)) sender = known_sender(packet, *message);
    } else if (const auto headers = transport::peek(packet.bytes)) {
        sender = look_up(by_qpn_, key_of(packet.to, packet.from, headers->packet.dest_qpn)).peer();
    }
    if (sender)
        sender.connection->on_icmp(packet.captured.place, sender.side, *packet.captured.icmp);
}

Tracker::EndOf Tracker::known_sender(const Packet& packet, const Message& message) const
{
    // A simple device may give itself one id in all its connections, so the receiver's goes first.
    if (const EndOf receiver = look_up(by_id_, key_of(packet.to, packet.from, message.remote_id)))
        return receiver.peer();
    if (const EndOf sender = look_up(by_id_, key_of(packet.from, packet.to, message.local_id))) {
        // An id may be used again, but the repeats of one REQ have one transaction id.
        const std::optional<Message>& first = sender.connection->request;
        const bool is_repeat = first && first->tid == message.tid;
        return message.kind == Kind::rep || (message.kind == Kind::req && !is_repeat) ? EndOf{}
                                                                                      : sender;
    }
    return {};
}

void Tracker::add_message(const Packet& packet, const Message& message)
{
    EndOf sender = known_sender(packet, message);
    if (!sender) sender = open(packet, role_in(message));
    if (!sender) return;
    Connection& connection = *sender.connection;
    const bool had_reply = connection.reply || connection.was_established;
    connection.on_message(packet.captured.place, sender.side, message);
    directions_.emplace(packet.from, packet.to);
    if (has_bad_icrc(packet.captured.frame, packet.bytes)) ++sender->bad_icrcs;

    for (const auto& [end, id] :
         {std::pair{sender, message.local_id}, {sender.peer(), message.remote_id}}) {
        if (id != cep::CommId{}) by_id_[key_of(end->host, end.peer()->host, id)] = end;
    }
    if (message.qpn && message.kind == Kind::dreq) {
        merge(look_up(by_qpn_, key_of(packet.to, packet.from, *message.qpn)), sender.peer());
        set_qpn(sender.peer(), *message.qpn);
    }
    if (message.qpn && message.kind != Kind::dreq) sender->qpn = message.qpn;

    // Not sooner: a REQ may name a QP that is still connected, and be refused for it.
    if (had_reply || (!connection.reply && !connection.was_established)) return;
    for (const EndOf end : {sender, sender.peer()}) {
        if (end->qpn) {
            set_qpn(end, *end->qpn);
        } else if (connection.are_roles_known) {
            unknown_qpn_by_hosts_.emplace(key_of(end->host, end.peer()->host, 0), end);
        }
    }
}

void Tracker::add_data(const Packet& packet, const transport::Headers& headers)
{
    const transport::Packet& data = headers.packet;
    const EndOf sender = sender_to(packet, data.dest_qpn,
                                   data.is_response() ? std::optional{data.psn} : std::nullopt);
    if (!sender) return;

    const bool is_first_request = !data.is_response() && !sender->requests.first_psn();
    if ((is_first_request || !sender->last_heard) &&
        has_bad_icrc(packet.captured.frame, packet.bytes))
        ++sender->bad_icrcs;
    if (is_first_request && !sender->qpn)
        unknown_qpn_by_psn_.emplace(key_of(packet.from, packet.to, data.psn), sender);
    if (!sender->last_heard) directions_.emplace(packet.from, packet.to);

    const bool may_be_several =
        packet.bytes.size() < packet.size && may_be_batch(packet.captured.frame);
    sender.connection->on_data(
        sender.side, {packet.captured.place, data, packet.size - headers.overhead, may_be_several});
}

/// A packet names only its receiver's QP. Where no message has, the PSN of a response shows whose
/// request it answers.
Tracker::EndOf Tracker::sender_to(const Packet& packet, cep::Qpn qpn,
                                  std::optional<cep::Psn> response)
{
    EndOf receiver = look_up(by_qpn_, key_of(packet.to, packet.from, qpn));
    const bool is_unmatched = response && (!receiver || !receiver->requests.first_psn());
    const EndOf requester = is_unmatched ? requester_of(packet, *response) : EndOf{};
    if (receiver) {
        merge(requester, receiver);
        return receiver.peer();
    }

    receiver = requester ? requester : sole_unknown_qpn(packet);
    if (receiver && !requester) receiver->is_qpn_inferred = true;
    if (!receiver) receiver = open(packet, std::nullopt).peer();
    if (receiver) set_qpn(receiver, qpn);
    return receiver.peer();
}

/// The one end with no QP number that has sent a request with the PSN of this `response`.
Tracker::EndOf Tracker::requester_of(const Packet& packet, cep::Psn response) const
{
    constexpr int most_candidates = 8;
    const auto lowest = unknown_qpn_by_psn_.lower_bound(key_of(packet.to, packet.from, 0));
    auto candidate = unknown_qpn_by_psn_.upper_bound(key_of(packet.to, packet.from, response));
    EndOf found;
    for (int tried = 0; tried < most_candidates && candidate != lowest; ++tried) {
        const EndOf end = (--candidate)->second;
        if (end->qpn || merged_.contains(end.connection) || !end->requests.has_sent(response))
            continue;
        if (found) return {};
        found = end;
    }
    return found;
}

/// The packet's receiver, if just one open connection between its hosts lacks that end's QP number.
Tracker::EndOf Tracker::sole_unknown_qpn(const Packet& packet)
{
    auto [next, last] = unknown_qpn_by_hosts_.equal_range(key_of(packet.to, packet.from, 0));
    EndOf found;
    while (next != last) {
        const EndOf end = next->second;
        if (end->qpn || end.connection->is_disconnected() || end.connection->reject) {
            next = unknown_qpn_by_hosts_.erase(next);
            continue;
        }
        if (found && found.connection != end.connection) return {};
        found = end;
        ++next;
    }
    return found;
}

Tracker::EndOf Tracker::open(const Packet& packet, std::optional<Side> role)
{
    if (connections_.size() == most_connections) {
        ++counts_.over_limit;
        return {};
    }
    const Frame& frame = packet.captured.frame;
    Connection& connection = connections_.emplace_back();
    connection.protocol = frame.protocol;
    connection.start = packet.captured.place;
    connection.are_roles_known = role.has_value();

    const EndOf sender{&connection, role.value_or(Side::active)};
    sender->host = packet.from;
    sender->address.ip = packet.from.ip;
    sender.peer()->host = packet.to;
    sender.peer()->address.ip = packet.to.ip;
    // Between ndcm's own ends, a listener's UDP port is its port. A REQ corrects the other.
    if (frame.route.destination.port != standard_port) {
        sender->address.port = frame.route.source.port;
        sender.peer()->address.port = frame.route.destination.port;
    }
    return sender;
}

void Tracker::set_qpn(EndOf end, cep::Qpn qpn)
{
    end->qpn = qpn;
    by_qpn_[key_of(end->host, end.peer()->host, qpn)] = end;
}

/// Two ends, each of which began a connection of its own, have proved to be one.
void Tracker::merge(EndOf extra, EndOf kept)
{
    if (!extra || !kept.connection->can_absorb(*extra.connection, extra.side, kept.side)) return;
    kept.connection->absorb(*extra.connection, extra.side, kept.side);
    for (const EndOf end : {kept, kept.peer()}) {
        if (end->qpn) set_qpn(end, *end->qpn);
    }
    merged_.insert(extra.connection);
}

std::vector<const Connection*> Tracker::connections() const
{
    std::vector<const Connection*> all;
    for (const Connection& connection : connections_) {
        if (!merged_.contains(&connection)) all.push_back(&connection);
    }
    return all;
}

} // namespace ndcm::cli::explain
