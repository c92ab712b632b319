// Posted requests, kept in the same form for both fabrics. All memory is set aside beforehand.
#pragma once

#include <ndi/access.hpp>
#include <ndi/completion.hpp>

#include <boost/circular_buffer.hpp>
#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace ndcm::ndi::verbs {
class Mr;
class Mw;
} // namespace ndcm::ndi::verbs

namespace ndcm::ndi::inline base {

template <class... Results>
class Continuation;

/// No adapter of ours takes more buffers in one request.
inline constexpr std::size_t most_buffers = 32;

/// Constness ends at the public calls. Below them, the opcode and the keys decide what is written.
inline std::span<std::byte> writable(std::span<const std::byte> bytes)
{
    return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

inline bool contains(std::span<const std::byte> whole, std::span<const std::byte> part)
{
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(part.data()) -
                                  reinterpret_cast<std::uintptr_t>(whole.data());
    return part.size() <= whole.size() && offset <= whole.size() - part.size();
}

/// A scatter/gather element, never empty. Trivial, so that unused ones cost no resident memory.
struct Sge {
    std::byte* data;
    std::size_t size;
    LocalKey key;
};

/// A caller's buffers without the empty ones, which some adapters would read as 2 GiB.
struct SgeList {
    SgeList() = default;

    template <class Buffer>
    explicit SgeList(std::span<const Buffer> buffers)
    {
        for (const Buffer& buffer : buffers)
            add({writable(buffer.bytes).data(), buffer.bytes.size(), buffer.key});
    }

    boost::container::static_vector<Sge, most_buffers> elements;
    std::size_t length = 0;
    std::size_t unregistered = 0; // Of that length.
    error_code error;

private:
    void add(const Sge& sge)
    {
        // The largest that a length on the wire or in a verbs element may be.
        constexpr std::size_t longest = std::size_t{1} << 31U;
        if (sge.size == 0) return;

        if (sge.data == nullptr) {
            error = Errc::bad_argument;
        } else if (sge.size > longest - length) {
            error = Errc::message_too_long;
        } else if (elements.size() == elements.capacity()) {
            error = Errc::too_many_buffers;
        } else {
            elements.push_back(sge);
            length += sge.size;
            if (sge.key == LocalKey::any) unregistered += sge.size;
        }
    }
};

/// What a bind or an invalidate works on.
struct Binding {
    // These are valid only during the post. Later, the QP finds the window by its key.
    verbs::Mw* window = nullptr;
    verbs::Mr* region = nullptr;
    std::span<std::byte> memory;
    Access access = Access::none;
};

/// The numbers of an atomic.
struct Atomic {
    std::uint64_t swap_or_add = 0;
    std::uint64_t compare = 0;
    std::uint64_t original = 0; // The request's buffer, if it was posted with none.
};

/// Anything but a receive.
struct Request {
    Opcode opcode = Opcode::send;
    std::uint64_t context = 0;
    PostOptions options;
    RemoteAddress remote; // For a bind or an invalidate, the window's.
    Binding binding;
    Atomic atomic;
    std::shared_ptr<Continuation<>> done; // If it is asynchronous.
    bool internal = false;                // Posted by ndcm, and never reported.

    std::span<const Sge> buffers;
    std::size_t length = 0;

    /// Whether its completion must be collected although the application may never poll.
    [[nodiscard]] bool is_awaited() const { return done || internal; }

    /// Whether the application expects it in the completion queue, and so has made room for it.
    [[nodiscard]] bool is_signaled() const { return !is_awaited() && !options.silent; }

    [[nodiscard]] bool is_atomic() const
    {
        return opcode == Opcode::fetch_add || opcode == Opcode::compare_swap;
    }

    /// Whether the peer's answer fills its buffers. These requests count against the depths.
    [[nodiscard]] bool is_read_or_atomic() const { return opcode == Opcode::read || is_atomic(); }

    /// Whether it sends no packet.
    [[nodiscard]] bool is_local() const
    {
        return opcode == Opcode::bind || opcode == Opcode::invalidate;
    }
};

struct Receive {
    std::uint64_t context = 0;
    std::shared_ptr<Continuation<Completion>> done; // If it is asynchronous.

    std::span<const Sge> buffers;
    std::size_t length = 0;
};

/// Requests by serial number, from the oldest that has not completed.
class SendQueue {
public:
    SendQueue(std::size_t depth, std::size_t max_buffers, std::size_t max_inline)
        : requests_{depth},
          max_buffers_{max_buffers},
          max_inline_{max_inline},
          elements_{std::make_unique_for_overwrite<Sge[]>(depth * max_buffers)},
          inline_data_{std::make_unique_for_overwrite<std::byte[]>(depth * max_inline)}
    {}

    [[nodiscard]] std::uint64_t first() const { return first_; }
    [[nodiscard]] std::uint64_t end() const { return first_ + requests_.size(); }
    [[nodiscard]] std::size_t size() const { return requests_.size(); }
    [[nodiscard]] bool empty() const { return requests_.empty(); }
    [[nodiscard]] std::size_t depth() const { return requests_.capacity(); }
    [[nodiscard]] const Request& operator[](std::uint64_t serial) const
    {
        return requests_[serial - first_];
    }

    /// There must be room, and `buffers` must fit. Inline data is copied now.
    void push(Request request, const SgeList& buffers)
    {
        const std::size_t slot = end() % depth();
        Sge* const elements = &elements_[slot * max_buffers_];
        request.length = buffers.length;

        if (request.options.inline_data && buffers.length != 0) {
            *elements = {&inline_data_[slot * max_inline_], buffers.length, LocalKey::any};
            std::byte* out = elements->data;
            for (const Sge& sge : buffers.elements) out = std::copy_n(sge.data, sge.size, out);
            request.buffers = {elements, 1};
        } else {
            request.buffers = {elements, std::ranges::copy(buffers.elements, elements).out};
        }
        requests_.push_back(std::move(request));

        if (Request& kept = requests_.back(); kept.is_atomic() && kept.buffers.empty()) {
            kept.length = sizeof kept.atomic.original;
            *elements = {reinterpret_cast<std::byte*>(&kept.atomic.original), kept.length,
                         LocalKey::any};
            kept.buffers = {elements, 1};
        }
    }

    void take_back() { requests_.pop_back(); }

    Request pop()
    {
        Request request = std::move(requests_.front());
        requests_.pop_front();
        ++first_;
        return request;
    }

private:
    boost::circular_buffer<Request> requests_;
    std::uint64_t first_ = 0;
    std::size_t max_buffers_;
    std::size_t max_inline_;
    std::unique_ptr<Sge[]> elements_;
    std::unique_ptr<std::byte[]> inline_data_;
};

/// Receives by slot. They are taken in the order of posting, but when several QPs share them they
/// finish in any order.
class ReceiveQueue {
public:
    using Slot = std::uint32_t;

    ReceiveQueue(std::size_t depth, std::size_t max_buffers)
        : waiting_{depth},
          max_buffers_{max_buffers},
          elements_{std::make_unique_for_overwrite<Sge[]>(depth * max_buffers)}
    {
        slots_.reserve(depth);
        free_.reserve(depth);
    }

    [[nodiscard]] std::size_t depth() const { return waiting_.capacity(); }
    [[nodiscard]] std::size_t size() const { return slots_.size() - free_.size(); }
    [[nodiscard]] const Receive& operator[](Slot slot) const { return slots_[slot]; }

    /// `depth` must be at least size(). Slots keep their numbers.
    void resize(std::size_t depth)
    {
        const std::size_t room = std::max(depth, slots_.size());
        auto elements = std::make_unique_for_overwrite<Sge[]>(room * max_buffers_);
        slots_.reserve(room);
        free_.reserve(room);
        waiting_.set_capacity(depth);

        Sge* place = elements.get();
        for (Receive& receive : slots_) {
            receive.buffers = {place, std::ranges::copy(receive.buffers, place).out};
            place += max_buffers_;
        }
        elements_ = std::move(elements);
    }

    /// Why `buffers` cannot be pushed, if so.
    [[nodiscard]] error_code check(const SgeList& buffers) const
    {
        if (buffers.error) return buffers.error;
        if (buffers.elements.size() > max_buffers_) return Errc::too_many_buffers;
        return size() == depth() ? Errc::queue_full : error_code{};
    }

    Slot push(Receive receive, const SgeList& buffers)
    {
        if (free_.empty()) {
            free_.push_back(static_cast<Slot>(slots_.size()));
            slots_.emplace_back();
        }
        const Slot slot = free_.back();
        free_.pop_back();

        Sge* const elements = &elements_[slot * max_buffers_];
        receive.buffers = {elements, std::ranges::copy(buffers.elements, elements).out};
        receive.length = buffers.length;
        slots_[slot] = std::move(receive);
        waiting_.push_back(slot);
        return slot;
    }

    void take_back()
    {
        finish(waiting_.back());
        waiting_.pop_back();
    }

    /// The one that was pushed last. No message may have claimed it.
    [[nodiscard]] Slot newest() const { return waiting_.back(); }

    /// Whether no message has claimed it yet.
    [[nodiscard]] bool is_waiting(Slot slot) const
    {
        return std::ranges::count(waiting_, slot) != 0;
    }

    /// Gives it other `buffers`, of the same number and sizes.
    void move_buffers(Slot slot, std::span<const Sge> buffers)
    {
        std::ranges::copy(buffers, &elements_[slot * max_buffers_]);
    }

    /// The oldest that no message has claimed yet.
    std::optional<Slot> take()
    {
        if (waiting_.empty()) return std::nullopt;
        const Slot slot = waiting_.front();
        waiting_.pop_front();
        return slot;
    }

    /// Frees a slot that was taken.
    Receive finish(Slot slot)
    {
        free_.push_back(slot);
        return std::move(slots_[slot]);
    }

private:
    std::vector<Receive> slots_;
    std::vector<Slot> free_;
    boost::circular_buffer<Slot> waiting_;
    std::size_t max_buffers_;
    std::unique_ptr<Sge[]> elements_;
};

} // namespace ndcm::ndi::inline base
