// Awaited receives that can be cancelled. A device cannot give a receive back, so a cancelled one
// stays posted, and the application's next receive resumes it.
#include <ndi/verbs/qp.hpp>

#include <ndi/os/errors.hpp>

#include <cstring>

namespace ndcm::ndi::verbs {
namespace {

bool is_unregistered(const Sge& sge)
{
    return sge.key == LocalKey::any;
}

/// Both lists have at least `length` bytes.
void copy_bytes(std::span<const Sge> from, std::span<const Sge> to, std::size_t length)
{
    for (std::size_t read = 0, written = 0; length != 0;) {
        const std::size_t size = std::min({length, from[0].size - read, to[0].size - written});
        std::byte* const source = from[0].data + read;
        if (source != to[0].data + written) std::memmove(to[0].data + written, source, size);
        length -= size;
        read = (read + size) % from[0].size;
        written = (written + size) % to[0].size;
        if (read == 0) from = from.subspan(1);
        if (written == 0) to = to.subspan(1);
    }
}

/// Whether copy_bytes() might overwrite bytes of `from` before it has read them.
bool is_in_the_way(std::span<const Sge> from, std::span<const Sge> to)
{
    const auto is_same = [](const Sge& a, const Sge& b) {
        return a.data == b.data && a.size == b.size;
    };
    const auto overlaps_from = [&](const Sge& b) {
        return std::ranges::any_of(from, [&](const Sge& a) {
            return std::less{}(a.data, b.data + b.size) && std::less{}(b.data, a.data + a.size);
        });
    };
    return !std::ranges::equal(from, to, is_same) && std::ranges::any_of(to, overlaps_from);
}

} // namespace

/// A receive that outlives its operation. It has a Receiver, or else waits in the QP's list.
class Qp::HeldReceive final : public Continuation<Completion>,
                              public std::enable_shared_from_this<HeldReceive> {
public:
    HeldReceive(Qp& qp, const SgeList& buffers)
        : qp_{qp},
          cancelled_{qp.cancelled_},
          order_{qp.cancellable_receives_++},
          posted_{buffers.elements},
          length_{buffers.length}
    {}
    virtual ~HeldReceive() = default;

    /// The least that a Receiver's buffers must hold.
    [[nodiscard]] std::size_t needed() const
    {
        if (!completion_) return length_;
        return completion_->opcode == Opcode::receive ? completion_->length : 0;
    }

    [[nodiscard]] bool has_completed() const { return completion_.has_value(); }
    void set_slot(ReceiveQueue::Slot slot) { slot_ = slot; }

    /// Delivers the message to `receiver`, now or when it comes.
    void give_to(Receiver receiver, const SgeList& buffers)
    {
        wanted_ = buffers.elements;
        if (buffers.length > length_ && too_long_.message.empty()) {
            too_long_ = failure(Status::local_length, Phase::connected,
                                "the message is longer than the cancelled receive of {} bytes, "
                                "which this one resumes; make that one larger",
                                length_);
        }
        spare_ = is_in_the_way(view(posted_), view(wanted_)) ? allocate(needed()) : nullptr;
        if (receiver.done) {
            const auto self = shared_from_this();
            receiver.done->on_cancel(Cancel::terminal, [self] { self->cancel(); });
            receiver.done->on_late_cancel([self](Completion&) { return self->take_back(); });
        }
        receiver_ = std::move(receiver);
        if (completion_) deliver();
    }

    /// It was not posted after all.
    void drop() { receiver_.reset(); }

    /// The QP has stopped, so the caller may free even registered buffers.
    void on_stopped() noexcept
    try {
        if (completion_) move_message(view(posted_), allocate(needed()));
    } catch (const std::bad_alloc&) {
        os::release_reserve();
        completion_ = {.qp_context = completion_->qp_context,
                       .opcode = Opcode::receive,
                       .status = Status::flushed};
    }

    void explain(const Failure& failure) noexcept override { failure_ = copy_of(failure); }

    void finish(error_code, Completion completion) noexcept override
    {
        completion_ = completion;
        if (receiver_) deliver();
    }

private:
    using Elements = decltype(SgeList::elements);
    using Memory = std::unique_ptr<std::byte[]>;

    static std::span<const Sge> view(const Elements& list) { return {list.data(), list.size()}; }
    static Memory allocate(std::size_t size)
    {
        return std::make_unique_for_overwrite<std::byte[]>(size);
    }

    /// Copies the message, which has arrived, to memory of our own.
    void move_message(std::span<const Sge> from, Memory to)
    {
        const Sge kept{to.get(), needed(), LocalKey::any};
        copy_bytes(from, {&kept, 1}, kept.size);
        own_memory_ = std::move(to);
        posted_.assign(1, kept);
    }

    void deliver()
    {
        const Receiver receiver = *std::exchange(receiver_, std::nullopt);
        if (spare_) move_message(view(posted_), std::move(spare_));
        copy_bytes(view(posted_), view(wanted_), needed());
        completion_->context = receiver.context;
        if (!receiver.done) return qp_.parts_.receive_cq->push(*completion_, true);
        const bool is_too_long = too_long_.code && completion_->status == Status::local_length;
        receiver.done->explain(is_too_long ? too_long_ : failure_);
        receiver.done->finish(completion_->status, *completion_);
    }

    void cancel()
    {
        try {
            if (free_buffers()) {
                enter_list();
                return std::exchange(receiver_, std::nullopt)->done->finish(aborted(), {});
            }
        } catch (const std::bad_alloc&) {
            os::release_reserve();
        }
        qp_.fail("we cancelled a receive on it, whose buffers the device would not give back");
    }

    /// Moves the posted receive from the caller's unregistered memory to our own.
    bool free_buffers()
    {
        std::size_t size = 0;
        for (const Sge& sge : posted_) size += is_unregistered(sge) ? sge.size : 0;
        if (own_memory_ || size == 0) return true;
        if (qp_.context().capabilities().unregistered == Unregistered::on_demand) return false;

        own_memory_ = allocate(size);
        const bool is_filling = !qp_.own_receives_.is_waiting(slot_);
        std::byte* next = own_memory_.get();
        for (Sge& sge : posted_ | std::views::filter(is_unregistered)) {
            if (is_filling) std::memcpy(next, sge.data, sge.size);
            sge.data = std::exchange(next, next + sge.size);
        }
        qp_.own_receives_.move_buffers(slot_, view(posted_));
        return true;
    }

    /// The message is in the caller's buffers, but the caller will not look. The QP may be gone.
    bool take_back()
    try {
        move_message(view(wanted_), allocate(needed()));
        enter_list();
        return true;
    } catch (const std::bad_alloc&) {
        os::release_reserve();
        return false;
    }

    void enter_list()
    {
        const std::shared_ptr<HeldReceives> list = cancelled_.lock();
        if (!list) return;
        const auto is_later = [&](const auto& other) { return other->order_ > order_; };
        list->insert(std::ranges::find_if(*list, is_later), shared_from_this());
    }

    Qp& qp_;
    std::weak_ptr<HeldReceives> cancelled_;
    std::uint64_t order_;
    ReceiveQueue::Slot slot_ = 0;
    Elements posted_; // Where the message lands,
    Elements wanted_; // and where the Receiver wants it.
    std::size_t length_;
    Memory own_memory_;
    Memory spare_; // For the way from posted_ to wanted_, if those overlap.
    std::optional<Receiver> receiver_;
    std::optional<Completion> completion_;
    Failure failure_;
    Failure too_long_; // Once a larger receive has resumed it. Making it later could fail.
};

error_code Qp::receive(const SgeList& buffers, const Pending<Completion>& done)
{
    if (has_cancelled_receive()) return resume_receive({.done = done}, buffers);
    if (!done->is_cancellable()) return post_new({.done = done}, buffers);

    if (!cancelled_) cancelled_ = std::make_shared<HeldReceives>();
    const auto held = std::make_shared<HeldReceive>(*this, buffers);
    held->give_to({.done = done}, buffers);
    const error_code error = post_new({.done = held}, buffers);
    if (error) held->drop();
    if (!error && !held->has_completed()) held->set_slot(own_receives_.newest());
    return error;
}

error_code Qp::resume_receive(Receiver receiver, const SgeList& buffers)
{
    HeldReceive& held = *cancelled_->front();
    if (buffers.error) return buffers.error;
    if (buffers.length < held.needed()) return Errc::receive_too_small;
    const bool needs_room =
        held.has_completed() && !receiver.done && parts_.receive_cq == parts_.send_cq;
    if (needs_room && !has_room_to_complete()) return Errc::queue_full;

    try {
        held.give_to(std::move(receiver), buffers);
    } catch (const std::bad_alloc&) {
        os::release_reserve();
        return make_error_code(boost::system::errc::not_enough_memory);
    }
    cancelled_->pop_front();
    return {};
}

void Qp::free_cancelled_buffers() noexcept
{
    if (!cancelled_) return;
    for (const auto& held : *cancelled_) held->on_stopped();
}

} // namespace ndcm::ndi::verbs
