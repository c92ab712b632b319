// rc/ is the reliable-connected transport. Like cep it does no I/O and reads no clock.
//
// Threading: one thread at a time may use a Transport. Transports on different threads may share a
// KeyTable, a PeerWindow and Statistics.
#pragma once

#include <ndi/base/pinned.hpp>
#include <ndi/rc/requester.hpp>
#include <ndi/rc/responder.hpp>

namespace ndcm::ndi::rc {

/// The reliable connection of one QP. Packets and the time go in, and packets are polled out, as
/// many at a time as the caller likes.
///
/// After a post, receive() or advance(), poll() until it gives nothing. If it has failed by then,
/// the request at fault has its status, and the rest is the owner's to flush.
class Transport : Pinned {
public:
    /// For a QP in RTR, which only responds, or in RTS.
    explicit Transport(const Context& context) : context_{context} {}

    /// The QP has moved from RTR to RTS. No request was posted before.
    void start_sending(const cep::QpAttributes& attributes)
    {
        context_.qp = attributes;
        requester_.start();
    }

    /// A move from RTS to RTS, which may change the rights and the RNR timer.
    void change(const cep::QpAttributes& attributes) { context_.qp = attributes; }

    /// `packet` must be intact, and from the peer to this QP.
    void receive(cep::Time now, const Packet& packet)
    {
        if (requester_.has_failed()) return;
        context_.peer.heard_at = now;
        packet.is_response() ? requester_.receive(now, packet) : responder_.receive(packet);
    }

    /// The next packet, with room for its ICRC, or nothing. Up to `window` packets of our own
    /// requests, or of the responses to them, may be in flight.
    [[nodiscard]] std::span<std::byte> poll(cep::Time now, std::size_t window, PacketRoom buffer)
    {
        // A lone ACK comes last, since only the last packet of a GSO batch may be short.
        if (!responder_.has_only_ack()) {
            const Encoded response = responder_.poll(buffer);
            if (!response.whole.empty() || responder_.has_failed()) return response.whole;
        }
        const Encoded request = requester_.poll(now, window, buffer);
        return request.whole.empty() ? responder_.poll(buffer).whole : request.whole;
    }

    void advance(cep::Time now) { requester_.advance(now); }
    [[nodiscard]] std::optional<cep::Time> next_deadline() const
    {
        return requester_.next_deadline();
    }

    [[nodiscard]] std::size_t in_flight() const { return requester_.in_flight(); }

    /// Whether the last poll() had a packet to send, with none in flight and a window of 0.
    [[nodiscard]] bool waits_for_window() const { return requester_.waits_for_window(); }

    /// Our DREQ is leaving, and the peer will flush what we have not acknowledged by then. So from
    /// now on its requests are ignored, and both sides count the same.
    void stop_receiving() { responder_.stop_receiving(); }

    /// Why the responder has failed, or Status::success.
    [[nodiscard]] Status responder_fault() const { return responder_.fault(); }

    [[nodiscard]] bool has_heard_peer() const { return responder_.has_heard_peer(); }
    [[nodiscard]] bool has_failed() const
    {
        return requester_.has_failed() || responder_.has_failed();
    }

    /// Flushes the receive that is being filled, which the owner no longer has in its queue.
    void stop() { responder_.abandon_receive(Status::flushed); }

private:
    Context context_;
    Requester requester_{context_};
    Responder responder_{context_};
};

} // namespace ndcm::ndi::rc
