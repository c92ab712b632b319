#pragma once

#include <ndi/rc/context.hpp>
#include <ndi/rc/packet.hpp>

namespace ndcm::ndi::rc {

/// The half of a QP that carries out its own requests, and goes back when packets are lost.
///
///     head_start_ <= acked_ <= next_ <= sent_
///
/// A read takes one PSN for each packet of its response. Nothing paces responses, so a long read is
/// asked for in parts that fit the window, and each part counts against init_depth. An atomic
/// is like a read of one packet.
class Requester {
public:
    explicit Requester(Context& context);

    /// Takes the QP's attributes anew. No request may have been posted.
    void start();

    /// The next packet, if at most `window` may be in flight.
    Encoded poll(cep::Time now, std::size_t window, PacketRoom buffer);
    void receive(cep::Time now, const Packet& response);
    void advance(cep::Time now);

    [[nodiscard]] std::optional<cep::Time> next_deadline() const;
    [[nodiscard]] std::size_t in_flight() const { return next_ - acked_; }
    [[nodiscard]] bool waits_for_window() const { return waits_for_window_; }
    [[nodiscard]] bool has_failed() const { return failed_; }

private:
    /// So many ACK timeouts in a row may be put down to congestion: a minute by default.
    static constexpr unsigned most_congested_timeouts = 100;

    // requester.cpp: sending
    [[nodiscard]] std::size_t packets_of(const Request& request) const;
    [[nodiscard]] bool expects_ack() const { return asked_until_ > acked_; }
    [[nodiscard]] bool asks_for_ack(const Request& request) const;
    bool begin(const Request& request);
    Status run_local(const Request& request);
    Encoded next_data(const Request& request, std::size_t window, PacketRoom buffer);
    Encoded next_read(const Request& request, std::size_t window, PacketRoom buffer);
    Encoded next_atomic(const Request& request, PacketRoom buffer);
    Encoded next_packet(const Request& request, std::size_t window, PacketRoom buffer);
    void on_sent(cep::Time now, Sequence from);
    void fail_in_turn(Status status);

    // requester_responses.cpp: completions, and going back
    void on_fetched(cep::Time now, Sequence psn, const Packet& response);
    void on_nak(cep::Time now, Sequence psn, Syndrome syndrome);
    bool acknowledge_before(cep::Time now, Sequence end);
    void on_progress(cep::Time now, Sequence acked);
    void on_answered(cep::Time now);
    void retire_finished();
    void on_gap(cep::Time now);
    void on_loss(cep::Time now);
    bool spend_retry();
    void go_back();
    void fail(Status status);

    // requester_timers.cpp
    void on_ack_timeout(cep::Time now);
    void start_ack_timeout(cep::Time now);
    void start_repeat_timer(cep::Time now);
    void on_not_ready(cep::Time now, cep::RnrTimer timer);

    Context* context_;

    Sequence head_start_ = 0;   // The first PSN of the oldest request.
    Sequence acked_ = 0;        // The oldest that is not acknowledged.
    Sequence next_ = 0;         // The next to send.
    Sequence sent_ = 0;         // The first that was never sent.
    Sequence asked_until_ = 0;  // The end of the last packet that asked for an answer.
    std::uint64_t cursor_ = 0;  // The request that next_ is in,
    Sequence cursor_start_ = 0; // and its first PSN.
    std::uint64_t begun_ = 0;   // The first request that has not been begun.
    Ring<Sequence> read_ends_;  // Of the parts that are not fully answered.

    unsigned retries_left_ = 0;
    unsigned rnr_retries_left_ = 0;
    unsigned congested_timeouts_left_ = most_congested_timeouts;
    unsigned repeats_ = 0;         // Since the last answer.
    bool went_back_ = false;       // Since the last progress. One loss shows as many gaps.
    bool has_loss_ = false;        // Since the last answer.
    bool one_at_a_time_ = false;   // One packet at a time, until the peer shows that it is there.
    bool bypasses_window_ = false; // That packet does not wait for the window.
    bool waits_for_window_ = false;
    bool failed_ = false;

    std::optional<std::pair<Sequence, cep::Time>> timed_; // Whose answer will give a round trip.
    cep::Time sent_at_ = cep::Time::min();
    cep::Duration repeat_interval_{};
    cep::Time repeat_at_;                      // While packets are in flight.
    std::optional<cep::Time> expires_at_;      // While any is unanswered, or waits for the window.
    std::optional<cep::Time> resume_at_;       // After "receiver not ready",
    std::optional<cep::Time> not_ready_since_; // and the first of those for this packet.
};

} // namespace ndcm::ndi::rc
