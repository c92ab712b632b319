#pragma once

#include <ndi/roce/rc/context.hpp>
#include <ndi/roce/rc/packet.hpp>

namespace ndcm::ndi::roce::rc {

/// The half of a QP that carries out its own requests, and goes back when packets are lost.
///
///     head_start_ <= acked_ <= next_ <= sent_
///
/// A read takes one PSN for each packet of its response. Nothing paces responses, so a long read is
/// asked for in parts that fit the window, and each part counts against init_depth.
class Requester {
public:
    explicit Requester(Context& context);

    /// The next packet, if at most `window` may be in flight.
    Frame poll(cep::Time now, std::size_t window, PacketRoom buffer);
    void receive(cep::Time now, const Packet& response);
    void advance(cep::Time now);

    [[nodiscard]] std::optional<cep::Time> next_deadline() const;
    [[nodiscard]] std::size_t in_flight() const { return next_ - acked_; }
    [[nodiscard]] bool has_failed() const { return failed_; }

private:
    using Request = detail::Request;

    // requester.cpp: sending
    [[nodiscard]] std::size_t packets_of(const Request& request) const;
    [[nodiscard]] bool expects_ack() const { return asked_until_ > acked_; }
    bool begin(const Request& request);
    Status run_local(const Request& request);
    Frame next_data(const Request& request, std::size_t window, PacketRoom buffer);
    Frame next_read(const Request& request, std::size_t window, PacketRoom buffer);
    void on_sent(cep::Time now);
    void fail_in_turn(Status status);

    // requester_responses.cpp: responses and timers
    void on_read_response(cep::Time now, Sequence psn, const Packet& response);
    void on_nak(cep::Time now, Sequence psn, Syndrome syndrome);
    void on_not_ready(cep::Time now, cep::RnrTimer timer);
    bool acknowledge_before(cep::Time now, Sequence end);
    void on_progress(cep::Time now);
    void retire_finished();
    void on_gap();
    bool spend_retry();
    void go_back();
    void restart_timers(cep::Time now);
    void fail(Status status);

    Context& context_;

    Sequence head_start_;   // The first PSN of the oldest request.
    Sequence acked_;        // The oldest that is not acknowledged.
    Sequence next_;         // The next to send.
    Sequence sent_;         // The first that was never sent.
    Sequence asked_until_;  // The end of the last packet that asked for an answer.
    std::uint64_t cursor_;  // The request that next_ is in,
    Sequence cursor_start_; // and its first PSN.
    std::uint64_t begun_;   // The first request that has not been begun.
    boost::circular_buffer<Sequence> read_ends_; // Of the parts that are not fully answered.

    unsigned retries_left_;
    unsigned rnr_retries_left_;
    bool went_back_ = false; // Since the last progress. One loss shows as many gaps.
    bool probing_ = false;   // One packet at a time, until the peer shows that it is there.
    std::optional<cep::Time> resume_at_; // After "receiver not ready".
    cep::Time expires_at_;
    cep::Time probe_at_;
    cep::Duration probe_interval_{};
    bool failed_ = false;
};

} // namespace ndcm::ndi::roce::rc
