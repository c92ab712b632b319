#pragma once

#include <ndi/base/pinned.hpp>
#include <ndi/base/slots.hpp>
#include <ndi/base/work.hpp>

#include <new>

namespace ndcm::ndi::inline base {

/// Receives by slot. They are taken in the order of posting, but when several QPs share them they
/// finish in any order.
class ReceiveQueue : Pinned {
public:
    using Slot = std::uint32_t;

    ReceiveQueue(std::size_t depth, std::size_t max_buffers,
                 std::pmr::memory_resource& memory = *std::pmr::get_default_resource())
        : depth_{depth},
          max_buffers_{max_buffers},
          slots_{depth, sizeof(Entry) + max_buffers * sizeof(Sge), memory}
    {}

    ~ReceiveQueue()
    {
        for (Slot slot = 0; slot < used_; ++slot) std::destroy_at(&entry(slot));
    }

    [[nodiscard]] std::size_t depth() const { return depth_; }
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] const Receive& operator[](Slot slot) const { return entry(slot).receive; }

    /// `depth` must be at least size(). Slots keep their numbers.
    void resize(std::size_t depth)
    {
        Slots resized{std::max<std::size_t>(depth, used_), slots_.stride(), slots_.memory()};
        for (Slot slot = 0; slot < used_; ++slot) {
            Entry& old = entry(slot);
            Entry& moved = *new (resized[slot]) Entry{slot};
            moved.receive = std::move(old.receive);
            moved.keep(moved.receive.buffers);
            moved.swap_nodes(old);
            std::destroy_at(&old);
        }
        slots_ = std::move(resized);
        depth_ = depth;
    }

    /// Why `buffers` cannot be pushed, if so.
    [[nodiscard]] error_code check(const SgeList& buffers) const
    {
        if (buffers.error) return buffers.error;
        if (buffers.elements.size() > max_buffers_) return Errc::too_many_buffers;
        return size_ == depth_ ? Errc::queue_full : error_code{};
    }

    Slot push(Receive&& receive, const SgeList& buffers)
    {
        if (free_.empty()) {
            free_.push_front(*new (slots_[used_]) Entry{used_});
            ++used_;
        }
        Entry& taken = free_.front();
        free_.pop_front();
        taken.receive.context = receive.context;
        taken.receive.done = std::move(receive.done);
        taken.receive.length = buffers.length;
        taken.keep({buffers.elements.data(), buffers.elements.size()});
        waiting_.push_back(taken);
        ++size_;
        return taken.slot;
    }

    /// The one that was pushed last. No message may have claimed it.
    [[nodiscard]] Slot newest() const { return waiting_.back().slot; }

    /// Whether no message has claimed it yet.
    [[nodiscard]] bool is_waiting(Slot slot) const { return entry(slot).is_linked(); }

    /// Gives it other `buffers`, of the same number and sizes.
    void move_buffers(Slot slot, std::span<const Sge> buffers) { entry(slot).keep(buffers); }

    /// The oldest that no message has claimed yet.
    std::optional<Slot> take()
    {
        if (waiting_.empty()) return std::nullopt;
        const Slot slot = waiting_.front().slot;
        waiting_.pop_front();
        return slot;
    }

    /// Frees a slot, whether or not it was taken. Its buffers are valid until the next push().
    Receive finish(Slot slot)
    {
        Entry& finished = entry(slot);
        finished.unlink();
        free_.push_front(finished); // The next to be used, so that few slots are ever touched.
        --size_;
        return std::move(finished.receive);
    }

private:
    /// The head of a slot. Its elements follow it.
    struct Entry : ListHook {
        explicit Entry(Slot its_slot) : slot{its_slot} {}

        void keep(std::span<const Sge> buffers)
        {
            Sge* const elements = reinterpret_cast<Sge*>(this + 1);
            Sge* out = elements;
            for (const Sge& sge : buffers) *out++ = sge;
            receive.buffers = {elements, out};
        }

        Slot slot;
        Receive receive;
    };

    [[nodiscard]] Entry& entry(Slot slot) const
    {
        return *std::launder(reinterpret_cast<Entry*>(slots_[slot]));
    }

    std::size_t depth_;
    std::size_t max_buffers_;
    Slots slots_;
    Slot used_ = 0; // So many slots have an Entry.
    std::size_t size_ = 0;
    List<Entry> waiting_;
    List<Entry> free_;
};

} // namespace ndcm::ndi::inline base
