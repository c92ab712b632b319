#pragma once

#include <cep/qp.hpp>
#include <ndi/base/send_queue.hpp>
#include <ndi/verbs/srq.hpp>

namespace ndcm::ndi::verbs {

/// As QueuePairOptions.
struct QpParts {
    std::shared_ptr<Pd> pd;
    std::shared_ptr<Cq> send_cq;
    std::shared_ptr<Cq> receive_cq;
    std::shared_ptr<Srq> srq;
    std::size_t send_depth = default_queue_depth;
    std::size_t receive_depth = default_queue_depth;
    std::size_t max_buffers = default_max_buffers;
    std::size_t max_inline = default_max_inline;
    std::uint64_t context = 0;
    bool outlives_refusal = false;
    bool owns_cq = false; // Its send_cq was made for it.

    // For compat/verbs/, on roce only.
    std::optional<cep::Qpn> number{}; // In place of a random one.
    /// Windows are named by key, and a bad bind or a misaligned atomic fails in its completion.
    bool follows_verbs = false;

    [[nodiscard]] std::array<const Queue*, 3> queues() const
    {
        return {send_cq.get(), receive_cq.get(), srq.get()};
    }
};

/// What has happened to a QP, like the asynchronous events of the verbs.
struct QpEvents {
    bool first_data = false;        ///< The peer's QP is sending.
    bool drained = false;           ///< The peer has all that was sent. See Qp::drain_sends().
    bool stopped = false;           ///< It has gone into error by itself.
    std::optional<Failure> cause;   ///< Why. This may come a moment before `stopped`.
    Status fault = Status::flushed; ///< With `stopped`: what Qp::fail() was given.
};

/// Where a QP leaves its events, for whoever moves it.
struct QpEventChannel {
    QpEventChannel(os::Poller& poller, std::function<void()> on_events)
        : call{poller, std::move(on_events)}
    {}

    /// Follows each change of `events`.
    void announce()
    {
        has_events = true;
        call.defer();
    }

    os::Timer call;
    QpEvents events;                      // Under the QP's lock.
    std::atomic<bool> has_events = false; // So that a reader need not take that to find none.
};

/// A reliable-connected QP. It is made in INIT, and moved from there by its fabric's modify(). It
/// serves the peer from RTR, and takes requests from RTS.
///
/// This class checks, keeps and completes requests. A fabric's derived class carries them out, and
/// calls stop() first in its destructor. A wrapped ibv_qp has no domain, and takes no requests.
class Qp : public Queue {
public:
    // These three need no lock.
    [[nodiscard]] const std::shared_ptr<SourceAddress>& source() const { return source_; }
    [[nodiscard]] const QpParts& parts() const { return parts_; }
    [[nodiscard]] const cep::LocalQp& identity() const { return identity_; }

    /// Read back from the device.
    [[nodiscard]] virtual cep::QpAttributes query() const = 0;
    [[nodiscard]] virtual Gid gid() const = 0;
    [[nodiscard]] virtual ibv_qp* native() const { return nullptr; }

    [[nodiscard]] error_code post(Request&& request, const SgeList& buffers);

    /// The two halves of that, for a list. Call the second before the QP is unlocked.
    [[nodiscard]] error_code enqueue(Request&& request, const SgeList& buffers);
    void start_enqueued()
    {
        if (!stopped_) advance();
    }

    /// For a list that goes whole or not at all: why enqueue() would refuse a request whatever the
    /// room, and how many more the send queue holds.
    [[nodiscard]] error_code check(const Request& request, const SgeList& buffers) const;
    [[nodiscard]] std::size_t room_to_send() const { return parts_.send_depth - send_places_; }

    /// The short path beside enqueue(). It does nothing and gives false unless the request is sure
    /// to be taken; enqueue() then makes room, or names the error.
    [[nodiscard]] bool try_enqueue(const PlainRequest& request)
    {
        const bool is_taken = request.buffer.size <= longest_plain_ &&
                              (request.opcode != Opcode::read || init_depth_ != 0U) &&
                              has_room_to_send() && parts_.send_cq->surely_takes(!request.silent);
        if (!is_taken) return false;
        sends_.push(request);
        ++send_places_;
        parts_.send_cq->add_request(!request.silent);
        return true;
    }

    /// `receive` is not awaited.
    [[nodiscard]] error_code post(Receive&& receive, const SgeList& buffers);

    // As QueuePair's async_receive() and async_drain()
    [[nodiscard]] error_code receive(const SgeList& buffers, const Pending<Completion>& done);
    void drain(const Pending<>& done);

    [[nodiscard]] const QpCounters& counters() const { return counters_; }
    void publish_counters() override;

    void set_context(std::uint64_t context) { parts_.context = context; }

    /// Reports to `channel` from now on, and names `peer` in its failures. False if it has been
    /// used: a QP serves one connection, not counting those that it outlives by reset_or_stop().
    [[nodiscard]] bool use(QpEventChannel& channel, const Address& peer);
    [[nodiscard]] bool was_used() const { return peer_.has_value(); }
    void stop_reporting_to(const QpEventChannel& channel);

    /// Lets it take requests. A move to RTS does this, but on iWARP the driver makes that move.
    void start_sending(std::uint32_t init_depth);
    [[nodiscard]] bool is_sending() const { return init_depth_.has_value(); }
    [[nodiscard]] bool is_stopped() const { return stopped_; }
    [[nodiscard]] bool has_seen_data() const { return has_seen_data_; }

    /// Posts an empty write of our own, unless a request has completed since the last call.
    void keep_alive();

    /// On iWARP, finds out that the peer has all that was sent. False if there is nothing to find
    /// out or no way to; otherwise QpEvents::drained follows, unless the QP stops.
    [[nodiscard]] virtual bool drain_sends() { return false; }

    /// Gives the message for awaited requests that fail from now on, unless it has one.
    void explain(const Failure& cause) noexcept;

    /// Moves to the error state for good, and flushes. The oldest request gets that status.
    void stop(Status oldest = Status::flushed);

    /// The same, unless it outlives refusals and has not reached RTS: then it can be used again.
    void reset_or_stop();

    /// As QueuePair's.
    void hold_flushed(bool hold);

    /// Stops, and reports that. `cause` is for a fault that no completion shows, such as
    /// Status::local_access for a peer's read or write with a bad key.
    void fail(Status cause = Status::flushed);

    /// The same for a cause that no Status names.
    void fail(std::string_view why);

    void on_removed(const Failure&) override;

protected:
    Qp(SourceAddress& source, QpParts parts);

    void on_open() override;
    void on_close() override;

    /// Stops, drops its requests, its receives and its entries in the CQs, and is unused again.
    void start_over();

    /// Before it is entered in any table.
    void set_identity(const cep::LocalQp& identity) { identity_ = identity; }

    [[nodiscard]] bool has_cause() const { return cause_.has_value(); }
    [[nodiscard]] Address peer() const { return peer_.value_or(Address{}); }
    [[nodiscard]] SendQueue& sends() { return sends_; }
    [[nodiscard]] ReceiveQueue& receives()
    {
        return parts_.srq ? parts_.srq->queue() : own_receives_;
    }

    /// The window that a bind with this `key` has opened or will open, unless that was revoked.
    /// Needs the device lock.
    [[nodiscard]] Mw* find_window(RemoteKey key);

    /// Completes the oldest request.
    void retire(Status status, std::uint32_t vendor_error = 0);

    /// The same as retire(Status::success), by the short path if it can.
    void retire_succeeded()
    {
        const Request& request = sends_.front();
        if (!request.is_plain || is_armed_for_drains_) return retire(Status::success);

        was_answered_ = true;
        count(Status::success,
              request.opcode == Opcode::read ? counters_.bytes_received : counters_.bytes_sent,
              request.length);
        --send_places_;
        parts_.send_cq->drop_request(!request.options.silent);
        const auto completion = [&] {
            return Completion{.context = request.context,
                              .qp_context = parts_.context,
                              .opcode = request.opcode,
                              .length = request.length};
        };
        if (!request.options.silent) parts_.send_cq->push_made(completion, false);
        sends_.pop();
    }

    /// Completes a receive that was taken. `completion` lacks only the contexts.
    void retire(ReceiveQueue::Slot slot, Completion completion, bool solicited);

    void report_first_data();
    void report(bool QpEvents::* event);

    /// Reports `make()` as the cause of its failure, unless it has one.
    void report_cause(const std::function<Failure()>& make) noexcept;

    /// What is known of why the peer's QP has stopped acknowledging.
    [[nodiscard]] virtual std::string why_silent() const;

    /// Readies the newest request or receive. After an error it is taken back.
    virtual error_code prepare(std::uint64_t /*serial*/) { return {}; }
    virtual error_code submit(ReceiveQueue::Slot /*slot*/) { return {}; }

    /// There are new requests.
    virtual void advance() = 0;

    /// When this returns, the device touches no buffer any more, and all that it had finished is
    /// retired.
    virtual void halt() = 0;

private:
    class HeldReceive;
    using HeldReceives = std::list<std::shared_ptr<HeldReceive>>;

    /// Who gets a receive's completion: an operation, or else the CQ.
    struct Receiver {
        std::uint64_t context = 0;
        Pending<Completion> done{};
    };

    [[nodiscard]] bool has_room_to_send() const
    {
        return send_places_ < parts_.send_depth && has_room_to_complete();
    }

    /// With a CQ that was made for this QP, a request keeps its place until its completion is
    /// polled. So that CQ cannot overflow.
    [[nodiscard]] bool has_room_to_complete() const
    {
        if (!parts_.owns_cq) return true;
        const Cq& cq = *parts_.send_cq;
        const std::size_t expected = parts_.srq ? parts_.srq->queue().depth() : receive_places_;
        const std::size_t receives = parts_.receive_cq == parts_.send_cq ? expected : 0;
        return cq.size() + send_places_ + receives < cq.capacity();
    }

    void count(Status status, std::uint64_t& bytes, std::size_t length)
    {
        if (status == Status::success) bytes += length;
        ++(status == Status::success   ? counters_.successful_completions
           : status == Status::flushed ? counters_.flushed_completions
                                       : counters_.failed_completions);
    }

    // qp_receive.cpp
    [[nodiscard]] bool has_cancelled_receive() const { return cancelled_ && !cancelled_->empty(); }
    [[nodiscard]] error_code resume_receive(Receiver receiver, const SgeList& buffers);
    void free_cancelled_buffers() noexcept;

    // qp_post.cpp
    [[nodiscard]] error_code post_new(Receive&& receive, const SgeList& buffers);
    [[nodiscard]] error_code check_window(Request& request) const;
    void add_window(const Request& bind);

    // qp.cpp
    void on_window_closed(RemoteKey key);
    void flush();
    [[nodiscard]] bool holds_back(const Completion& completion, std::vector<Completion>& held);
    void complete(const Request& request, Status status, std::uint32_t vendor_error);
    void finish_drains();
    void note_fault(Status status, std::uint32_t vendor_error, bool of_own_request);
    [[nodiscard]] Failure cause_or_none() const noexcept;
    [[nodiscard]] Failure failed(std::string_view why) const;

    std::shared_ptr<SourceAddress> source_;
    QpParts parts_;
    cep::LocalQp identity_;
    SendQueue sends_;
    ReceiveQueue own_receives_;
    WindowList<&Mw::qp_hook> windows_;
    QpEventChannel* channel_ = nullptr;
    std::optional<Address> peer_;
    std::optional<std::uint32_t> init_depth_; // Empty until it may send.
    std::size_t longest_plain_ = 0;           // 0 unless it takes requests, and has not stopped.
    std::size_t internal_requests_ = 0;
    std::size_t send_places_ = 0;    // The application's requests, here or held as flushed,
    std::size_t receive_places_ = 0; // and likewise its receives, unless those are shared.
    std::optional<Failure> cause_;
    std::shared_ptr<HeldReceives> cancelled_; // Oldest first. Null until a receive is cancellable.
    std::uint64_t cancellable_receives_ = 0;
    WaitList<std::uint64_t> drains_;        // Each for the requests before a serial number.
    std::vector<Completion> flushed_sends_; // These two wait for hold_flushed(false).
    std::vector<Completion> flushed_receives_;
    QpCounters counters_;
    QpCounters published_;
    Status first_failure_ = Status::success; // Of a request other than a receive.
    bool is_armed_for_drains_ = false;
    bool holds_flushed_ = false;
    bool is_on_srq_ = false;
    bool has_bound_windows_ = false;
    bool was_answered_ = false;
    bool stopped_ = false;
    bool has_seen_data_ = false;
};

} // namespace ndcm::ndi::verbs
