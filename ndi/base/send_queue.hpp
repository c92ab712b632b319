#pragma once

#include <ndi/base/pinned.hpp>
#include <ndi/base/slots.hpp>
#include <ndi/base/work.hpp>

#include <new>
#include <utility>

namespace ndcm::ndi::inline base {

/// Requests by serial number, from the oldest that has not completed. It is a ring of slots, each a
/// Request followed by its elements and its inline data.
class SendQueue : Pinned {
public:
    SendQueue(std::size_t depth, std::size_t max_buffers, std::size_t max_inline,
              std::pmr::memory_resource& memory = *std::pmr::get_default_resource())
        : depth_{depth},
          max_buffers_{std::max<std::size_t>(max_buffers, 1)},
          slots_{depth, sizeof(Request) + max_buffers_ * sizeof(Sge) + max_inline, memory}
    {}

    ~SendQueue()
    {
        while (!empty()) pop();
    }

    [[nodiscard]] std::uint64_t first() const { return first_; }
    [[nodiscard]] std::uint64_t end() const { return end_; }
    [[nodiscard]] std::size_t size() const { return end_ - first_; }
    [[nodiscard]] bool empty() const { return first_ == end_; }
    [[nodiscard]] std::size_t depth() const { return depth_; }

    [[nodiscard]] Request& front() { return request_in(front_); }
    [[nodiscard]] Request& operator[](std::uint64_t serial) { return request_in(slot_of(serial)); }

    /// The request after `request`, which must not be the newest.
    [[nodiscard]] Request& after(Request& request)
    {
        return request_in(slot_after(reinterpret_cast<std::byte*>(&request)));
    }

    /// There must be room, and `buffers` must fit. Inline data is copied now.
    void push(Request&& request, const SgeList& buffers)
    {
        std::byte* const slot = add_slot();
        Request& kept = *new (slot) Request{std::move(request)};
        Sge* const elements = elements_in(slot);
        kept.length = buffers.length;
        kept.buffers = {elements, 1};

        if (kept.is_atomic() && buffers.length == 0) {
            kept.length = sizeof kept.atomic.original;
            *elements = {reinterpret_cast<std::byte*>(&kept.atomic.original), kept.length,
                         LocalKey::any};
        } else if (kept.options.inline_data && buffers.length != 0) {
            auto* out = reinterpret_cast<std::byte*>(elements + max_buffers_);
            *elements = {out, buffers.length, LocalKey::any};
            for (const Sge& sge : buffers.elements) out = std::copy_n(sge.data, sge.size, out);
        } else {
            Sge* out = elements;
            for (const Sge& sge : buffers.elements) *out++ = sge;
            kept.buffers = {elements, out};
        }
    }

    /// There must be room.
    void push(const PlainRequest& request)
    {
        std::byte* const slot = add_slot();
        *elements_in(slot) = request.buffer;
        Request& kept = *new (slot) Request;
        kept.opcode = request.opcode;
        kept.context = request.context;
        kept.options.silent = request.silent;
        kept.remote = request.remote;
        kept.is_plain = true;
        kept.buffers = {elements_in(slot), 1};
        kept.length = request.buffer.size;
    }

    void take_back()
    {
        back_ = slot_of(--end_);
        std::destroy_at(&request_in(back_));
    }

    void pop()
    {
        std::destroy_at(&front());
        front_ = slot_after(front_);
        // An empty ring starts over, so a queue touches only as many slots as it holds at once.
        if (++first_ == end_) front_ = back_ = slots_.begin();
    }

private:
    static Request& request_in(std::byte* slot)
    {
        return *std::launder(reinterpret_cast<Request*>(slot));
    }

    static Sge* elements_in(std::byte* slot)
    {
        return reinterpret_cast<Sge*>(slot + sizeof(Request));
    }

    [[nodiscard]] std::byte* slot_of(std::uint64_t serial) const
    {
        const std::size_t distance = (serial - first_) * slots_.stride();
        const auto to_limit = static_cast<std::size_t>(limit_ - front_);
        return distance < to_limit ? front_ + distance : slots_.begin() + (distance - to_limit);
    }

    [[nodiscard]] std::byte* slot_after(std::byte* slot) const
    {
        slot += slots_.stride();
        return slot == limit_ ? slots_.begin() : slot;
    }

    std::byte* add_slot()
    {
        ++end_;
        return std::exchange(back_, slot_after(back_));
    }

    std::size_t depth_;
    std::size_t max_buffers_;
    Slots slots_;
    std::byte* limit_ = slots_[depth_];
    std::byte* front_ = slots_.begin(); // The oldest request's slot,
    std::byte* back_ = slots_.begin();  // and the first that is free.
    std::uint64_t first_ = 0;
    std::uint64_t end_ = 0;
};

} // namespace ndcm::ndi::inline base
