// One QP's requests, and its peer's responses to them.
#pragma once

#include <cep/transport.hpp>
#include <cli/explain/capture.hpp>

#include <string>

namespace ndcm::cli::explain {

/// An RC packet in a capture.
struct DataPacket {
    Place place;
    cep::transport::Packet headers;
    std::size_t payload = 0;
    bool may_be_several = false; // It was cut short, and its sender may have batched packets.
};

/// It has a fixed size, however many packets it is given.
class Flow {
public:
    /// A NAK that ends the connection.
    struct Refusal {
        cep::transport::Syndrome syndrome{};
        cep::Psn psn{};
        std::optional<cep::transport::Kind> kind; // Of the request, if that is still known.
        std::string request;
    };

    /// The latest run of retries from one PSN.
    struct Stall {
        cep::Psn psn{};
        Place first;
        Place last{};
        std::uint64_t retries = 0;
        std::size_t largest_payload = 0; // Of the packets that were sent again.
        bool is_acknowledged = false;    // In the capture, which need not mean at the requester.
        bool is_ack_lost = false;        // The last retry came after that.
        bool has_moved_on = false;       // A new PSN has followed the last retry.
    };

    /// The responder said so many times that it had no receive for one PSN, and has not taken it.
    struct NotReady {
        cep::Psn psn{};
        std::uint64_t naks = 0;
        bool is_retry_due = false; // The latest of them has not drawn its retry yet.
    };

    struct Counts {
        std::uint64_t sends = 0, writes = 0, reads = 0, atomics = 0;
        std::uint64_t bytes = 0;   // Of those, each counted once.
        std::uint64_t retries = 0; // The times that the requester went back, but for an RNR NAK.
        std::uint64_t resent = 0;  // The packets in those.
        std::uint64_t skipped = 0; // PSNs that the capture jumps over.
        std::uint64_t sequence_naks = 0, rnr_naks = 0;
    };

    /// Each returns a line for the ladder, or nothing if the packet is routine.
    std::string on_request(const DataPacket& packet, std::optional<cep::Mtu> mtu);
    std::string on_response(const DataPacket& packet, std::optional<cep::Mtu> mtu);

    /// Whether it has had nothing but ACKs, which say nothing without their requests.
    [[nodiscard]] bool is_empty() const
    {
        return !first_ && !refusal_ && counts_.sequence_naks + counts_.rnr_naks == 0;
    }
    /// Of the first request.
    [[nodiscard]] std::optional<cep::Psn> first_psn() const { return first_; }
    /// Whether a response with this PSN may be for one of the requests.
    [[nodiscard]] bool has_sent(cep::Psn psn) const;

    [[nodiscard]] const Counts& counts() const { return counts_; }
    [[nodiscard]] const std::optional<Refusal>& refusal() const { return refusal_; }
    [[nodiscard]] const std::optional<Stall>& stall() const { return stall_; }
    [[nodiscard]] const std::optional<NotReady>& not_ready() const { return not_ready_; }
    /// A payload that the path MTU does not allow, if there was one.
    [[nodiscard]] std::optional<std::size_t> wrong_size() const { return wrong_size_; }
    /// The PSN that a sequence NAK asked for, until it is seen.
    [[nodiscard]] std::optional<cep::Psn> missing() const { return missing_; }
    /// The largest payload of a request.
    [[nodiscard]] std::size_t largest() const { return largest_; }
    /// The largest that is known to have arrived.
    [[nodiscard]] std::size_t largest_delivered() const { return largest_delivered_; }

private:
    struct Request {
        cep::transport::Kind kind{};
        cep::Psn psn{};
        cep::RemoteAddress remote;
        std::uint32_t length = 0; // A send's is not known from its first packet.

        [[nodiscard]] std::string text() const;
    };

    void on_new_request(const DataPacket& packet, std::optional<cep::Mtu> mtu);
    std::string on_repeated_request(const DataPacket& packet);
    void on_arrived(cep::Psn psn);
    void check_size(const DataPacket& packet, std::optional<cep::Mtu> mtu);
    [[nodiscard]] Refusal refusal_of(const cep::transport::Packet& nak) const;

    Counts counts_;
    std::optional<cep::Psn> first_;
    cep::Psn next_{};           // The first that has not been used.
    bool is_next_known_ = true; // Without the MTU, a read's responses cannot be counted.
    cep::Psn previous_{};
    bool is_answering_rnr_ = false;
    std::array<Request, 4> latest_{};
    std::size_t messages_ = 0;
    std::size_t largest_ = 0;
    cep::Psn psn_of_largest_{};
    std::size_t largest_delivered_ = 0;
    std::optional<std::size_t> wrong_size_;
    std::optional<cep::Psn> acknowledged_;
    std::optional<cep::Psn> missing_;
    std::optional<Refusal> refusal_;
    std::optional<Stall> stall_;
    std::optional<NotReady> not_ready_;
};

} // namespace ndcm::cli::explain
