#pragma once

#include <ndi/rc/context.hpp>
#include <ndi/rc/packet.hpp>

namespace ndcm::ndi::rc {

/// The half of a QP that carries out the peer's requests: each once, and in order.
class Responder {
public:
    explicit Responder(Context& context);

    void receive(const Packet& request);

    /// The next response. They leave in PSN order, so an acknowledgement waits behind read data.
    Encoded poll(PacketRoom buffer);

    /// Whether the next response is an ACK, and the last.
    [[nodiscard]] bool has_only_ack() const
    {
        return replies_.empty() && answer_ && answer_->syndrome == Syndrome::ack;
    }

    /// Whether a request has come in sequence, which shows that the peer's QP is connected.
    [[nodiscard]] bool has_heard_peer() const { return heard_; }

    /// True once the NAK that says why has been polled.
    [[nodiscard]] bool has_failed() const { return has_refused() && !answer_ && replies_.empty(); }

    /// Why it has refused a request, or Status::success.
    [[nodiscard]] Status fault() const { return fault_; }

    /// Takes no new request any more, and still answers for those that it has.
    void stop_receiving() { receiving_ = false; }

    /// Ends the receive that is being filled, if any.
    void abandon_receive(Status status);

private:
    /// What is left of a read, or the answer to an atomic.
    struct Read {
        Sequence psn = 0;
        RemoteAddress from;
        std::size_t length = 0;
        std::uint32_t msn = 0;
        bool is_repeat = false;
        bool begun = false;
        std::optional<std::uint64_t> original{}; // Of an atomic.
    };

    /// The send or write whose packets are arriving.
    struct Message {
        Kind kind = Kind::send;
        RemoteAddress to;
        std::size_t length = 0; // Of a write.
        std::size_t received = 0;
    };

    struct Answer {
        Sequence psn = 0;
        Syndrome syndrome = Syndrome::ack;
    };

    [[nodiscard]] bool has_refused() const { return fault_ != Status::success; }
    [[nodiscard]] bool is_well_formed(const Packet& request) const;
    [[nodiscard]] Sequence end_of(const Read& read) const;
    void on_duplicate(Sequence psn, const Packet& request);
    void answer_again(const Read& atomic);
    [[nodiscard]] std::optional<Read> repeat_of(Sequence psn, const Packet& request) const;
    void on_read_or_atomic(const Packet& request);
    [[nodiscard]] std::optional<std::uint64_t> execute(const Packet& atomic) const;
    void on_data(const Packet& request);
    bool place_send(const Packet& request);
    bool place_write(const Packet& request);
    void finish_message(const Packet& request);
    void refuse(Syndrome syndrome, Status receive_status);
    Encoded next_reply(PacketRoom buffer);

    Context& context_;
    Sequence expected_;
    std::optional<Sequence> newest_data_; // The last packet of a send or write that was taken.
    std::uint32_t msn_ = 0;
    std::optional<Message> message_;
    std::optional<ReceiveQueue::Slot> receive_;
    Ring<Read> remembered_; // Only these may be asked for again.
    Ring<Read> replies_;
    std::optional<Answer> answer_;
    bool gap_reported_ = false;
    bool heard_ = false;
    bool receiving_ = true;
    Status fault_ = Status::success;
};

} // namespace ndcm::ndi::rc
