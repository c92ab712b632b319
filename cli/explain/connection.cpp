#include <cli/explain/connection.hpp>

#include <cep/describe.hpp>

#include <fmt/format.h>

namespace ndcm::cli::explain {

using cep::Side;

std::string End::name() const
{
    const bool has_ip = address.ip != cep::IpAddress{};
    if (has_ip && address.port != 0) return describe(address);
    const std::string place = has_ip ? describe(address.ip) : fmt::format("LID {}", host.lid);
    if (address.port != 0) return fmt::format("{} port {}", place, address.port);
    return qpn ? place + " QP " + describe(*qpn) : place;
}

std::optional<cep::Mtu> Connection::mtu() const
{
    if (!request || request->mtu < cep::Mtu::b256 || request->mtu > cep::Mtu::b4096)
        return std::nullopt;
    return request->mtu;
}

bool Connection::is_disconnected() const
{
    return std::ranges::any_of(
        ends, [](const End& end) { return end.sent(Kind::dreq) || end.sent(Kind::drep); });
}

void Connection::hear(Place place, Side from)
{
    (*this)[from].last_heard = place;
    (*this)[from].icmp.reset();
}

void Connection::take_request(const Message& message)
{
    request = message;
    cep::Address& active = (*this)[Side::active].address;
    cep::Address& passive = (*this)[Side::passive].address;
    passive.port = message.port().value_or(passive.port);
    if (!message.ip) return;
    active.port = message.ip->source_port;
    // On RoCE v2 the packets' own addresses count, which NAT may have changed.
    if (protocol == cep::framing::Protocol::roce_v2) return;
    active.ip = message.ip->source;
    passive.ip = message.ip->destination;
}

void Connection::on_message(Place place, Side from, const Message& message)
{
    hear(place, from);
    Tally& tally = (*this)[from].tallies[static_cast<std::size_t>(message.kind)];
    if (!tally) tally.first = place;
    tally.last = place;
    const bool is_repeat = ++tally.count > 1;
    ladder.add(
        {place, from,
         is_repeat ? message.text.substr(0, message.text.find(' ')) + " again" : message.text});
    is_cut_short = is_cut_short || !message.is_whole;

    switch (message.kind) {
    case Kind::req:
        if (!request) take_request(message);
        was_reply_lost = was_reply_lost || (reply && !was_established);
        break;
    case Kind::rep:
        if (!reply) reply = message;
        // A repeated REQ draws a repeated REP, which says nothing of the RTU.
        was_rtu_lost = was_rtu_lost || (is_repeat && was_established && !was_reply_lost);
        break;
    case Kind::mra: is_backlog_full = message.local_id == cep::CommId{}; break;
    case Kind::rej:
        if (reject) break;
        reject = message;
        rejecter = from;
        break;
    case Kind::rtu: was_established = was_established || !reject; break;
    case Kind::dreq:
    case Kind::drep: break;
    }
}

void Connection::on_data(Side from, const DataPacket& packet)
{
    hear(packet.place, from);
    may_have_cut_batches = may_have_cut_batches || packet.may_be_several;
    // The passive side may send as soon as it has replied, and so proves nothing.
    was_established = was_established || (!reject && (from == Side::active || !reply));
    const std::string line = packet.headers.is_response()
                                 ? (*this)[opposite(from)].requests.on_response(packet, mtu())
                                 : (*this)[from].requests.on_request(packet, mtu());
    if (!line.empty()) ladder.add({packet.place, from, line});
}

void Connection::on_congestion_notice(Place place, Side from)
{
    hear(place, from);
    if (++(*this)[opposite(from)].congestion_notices == 1)
        ladder.add({place, from, "first congestion notice (CNP)"});
}

/// `from` sent the packet that the message is about.
void Connection::on_icmp(Place place, Side from, Icmp icmp)
{
    (*this)[opposite(from)].icmp = icmp;
    ladder.add({place, opposite(from),
                icmp == Icmp::too_big            ? "ICMP packet too big"
                : icmp == Icmp::port_unreachable ? "ICMP port unreachable"
                                                 : "ICMP destination unreachable"});
}

bool Connection::can_absorb(const Connection& other, Side its_side, Side side) const
{
    const auto fits = [](const End& ours, const End& theirs) {
        return std::ranges::none_of(theirs.tallies, &Tally::count) &&
               (ours.requests.is_empty() || theirs.requests.is_empty()) &&
               (!ours.qpn || !theirs.qpn || ours.qpn == theirs.qpn);
    };
    return this != &other && fits((*this)[side], other[its_side]) &&
           fits((*this)[opposite(side)], other[opposite(its_side)]);
}

void Connection::absorb(const Connection& other, Side its_side, Side side)
{
    const auto take = [](End& ours, const End& theirs) {
        if (ours.requests.is_empty()) ours.requests = theirs.requests;
        if (!ours.qpn) ours.qpn = theirs.qpn;
        if (!ours.last_heard) ours.last_heard = theirs.last_heard;
        ours.congestion_notices += theirs.congestion_notices;
        ours.bad_icrcs += theirs.bad_icrcs;
    };
    take((*this)[side], other[its_side]);
    take((*this)[opposite(side)], other[opposite(its_side)]);
    was_established = was_established || other.was_established;
    ladder.merge(other.ladder, its_side != side);
    if (other.start.packet < start.packet) start = other.start;
}

} // namespace ndcm::cli::explain
