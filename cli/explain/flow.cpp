#include <cli/explain/flow.hpp>

#include <cep/describe.hpp>

#include <fmt/format.h>

#include <utility>

namespace ndcm::cli::explain {
namespace {

using cep::Psn;
using cep::transport::Syndrome;
using PacketKind = cep::transport::Kind;

constexpr std::uint32_t psn_mask = 0xff'ffff;

/// How far `a` is ahead of `b`, which may be negative. PSNs wrap.
std::int32_t ahead(Psn a, Psn b)
{
    const std::uint32_t difference = static_cast<std::uint32_t>(a) - static_cast<std::uint32_t>(b);
    return static_cast<std::int32_t>(difference << 8U) >> 8U;
}

Psn advanced(Psn psn, std::size_t count)
{
    return static_cast<Psn>((static_cast<std::size_t>(psn) + count) & psn_mask);
}

} // namespace

std::string Flow::Request::text() const
{
    const std::string where = fmt::format("{:#x}, key {}", remote.address, describe(remote.key));
    if (kind == PacketKind::write) return fmt::format("write of {} bytes to {}", length, where);
    if (kind == PacketKind::read_request)
        return fmt::format("read of {} bytes at {}", length, where);
    if (cep::transport::is_atomic(kind)) return "atomic at " + where;
    return kind == PacketKind::send ? "send" : "request of an unusual kind";
}

bool Flow::has_sent(Psn psn) const
{
    // The capture may have missed a few, and a read's responses run ahead of it.
    constexpr std::int32_t slack = 1024;
    return first_ && ahead(psn, *first_) >= 0 && ahead(psn, next_) < slack;
}

std::string Flow::on_request(const DataPacket& packet, std::optional<cep::Mtu> mtu)
{
    const Psn psn = packet.headers.psn;
    check_size(packet, mtu);
    std::string line;
    if (!first_) {
        first_ = next_ = psn;
        line =
            fmt::format("first request: {}, PSN {}", cep::name(packet.headers.kind), describe(psn));
    }
    if (ahead(psn, next_) >= 0) {
        on_new_request(packet, mtu);
    } else {
        line = on_repeated_request(packet);
    }
    if (psn == missing_) missing_.reset();
    previous_ = psn;
    return line;
}

void Flow::on_new_request(const DataPacket& packet, std::optional<cep::Mtu> mtu)
{
    const cep::transport::Packet& request = packet.headers;
    const bool is_read = request.kind == PacketKind::read_request;
    if (is_next_known_) counts_.skipped += static_cast<std::uint64_t>(ahead(request.psn, next_));
    is_next_known_ = !packet.may_be_several && (!is_read || (mtu && request.message_length != 0));
    next_ = advanced(request.psn,
                     is_read && mtu ? cep::transport::packets_in(request.message_length, *mtu) : 1);
    if (stall_) stall_->has_moved_on = true;

    counts_.bytes += is_read ? request.message_length : packet.payload;
    if (packet.payload > largest_ && !packet.may_be_several) {
        largest_ = packet.payload;
        psn_of_largest_ = request.psn;
    }
    if (!request.first) return;
    latest_[messages_++ % latest_.size()] = {request.kind, request.psn, request.remote,
                                             request.message_length};
    if (request.kind == PacketKind::send) ++counts_.sends;
    if (request.kind == PacketKind::write) ++counts_.writes;
    if (is_read) ++counts_.reads;
    if (request.is_atomic()) ++counts_.atomics;
}

std::string Flow::on_repeated_request(const DataPacket& packet)
{
    const Psn psn = packet.headers.psn;
    const bool goes_back = ahead(psn, previous_) <= 0;
    if (goes_back) is_answering_rnr_ = not_ready_ && std::exchange(not_ready_->is_retry_due, false);
    if (is_answering_rnr_) return {};

    ++counts_.resent;
    if (goes_back) {
        ++counts_.retries;
        if (!stall_ || stall_->psn != psn) stall_ = {psn, packet.place};
        ++stall_->retries;
        stall_->last = packet.place;
        stall_->is_ack_lost = acknowledged_ && ahead(*acknowledged_, psn) >= 0;
        stall_->is_acknowledged = stall_->is_ack_lost;
        stall_->has_moved_on = false;
    }
    if (stall_ && !packet.may_be_several)
        stall_->largest_payload = std::max(stall_->largest_payload, packet.payload);
    return goes_back ? "retry from PSN " + describe(psn) : "";
}

std::string Flow::on_response(const DataPacket& packet, std::optional<cep::Mtu> mtu)
{
    const cep::transport::Packet& response = packet.headers;
    const Syndrome syndrome = kind_of(response.syndrome);
    check_size(packet, mtu);
    if (syndrome == Syndrome::ack) {
        on_arrived(response.psn);
        return {};
    }

    on_arrived(advanced(response.psn, psn_mask)); // A NAK acknowledges what came before.
    if (syndrome == Syndrome::receiver_not_ready) {
        ++counts_.rnr_naks;
        if (!not_ready_) not_ready_ = {response.psn};
        ++not_ready_->naks;
        not_ready_->is_retry_due = true;
        stall_.reset();
    } else if (syndrome == Syndrome::sequence_error) {
        if (not_ready_) return {}; // Soft-RoCE sends one for the packets after an RNR NAK.
        ++counts_.sequence_naks;
        missing_ = response.psn;
    } else if (!refusal_) {
        refusal_ = refusal_of(response);
    }
    return fmt::format("{} for PSN {}", cep::name(syndrome), describe(response.psn));
}

/// Everything up to `psn` has reached the responder.
void Flow::on_arrived(Psn psn)
{
    if (!acknowledged_ || ahead(psn, *acknowledged_) > 0) acknowledged_ = psn;
    if (stall_ && ahead(psn, stall_->psn) >= 0) stall_->is_acknowledged = true;
    if (missing_ && ahead(psn, *missing_) >= 0) missing_.reset();
    if (not_ready_ && ahead(psn, not_ready_->psn) >= 0) not_ready_.reset();
    if (ahead(psn, psn_of_largest_) >= 0) largest_delivered_ = largest_;
}

void Flow::check_size(const DataPacket& packet, std::optional<cep::Mtu> mtu)
{
    if (!mtu || packet.may_be_several || packet.headers.kind == PacketKind::unsupported_request)
        return;
    const bool fits =
        packet.headers.last ? packet.payload <= to_bytes(*mtu) : packet.payload == to_bytes(*mtu);
    if (!fits) wrong_size_ = packet.payload;
}

Flow::Refusal Flow::refusal_of(const cep::transport::Packet& nak) const
{
    for (std::size_t age = 1; age <= std::min(messages_, latest_.size()); ++age) {
        const Request& request = latest_[(messages_ - age) % latest_.size()];
        if (ahead(nak.psn, request.psn) >= 0)
            return {nak.syndrome, nak.psn, request.kind, request.text()};
    }
    return {nak.syndrome, nak.psn, std::nullopt, "request"};
}

} // namespace ndcm::cli::explain
