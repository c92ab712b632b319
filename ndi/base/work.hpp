// Posted requests, kept in the same form for both fabrics.
#pragma once

#include <ndi/access.hpp>
#include <ndi/completion.hpp>

#include <boost/container/static_vector.hpp>

#include <algorithm>
#include <memory>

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

template <class Byte>
Sge sge_of(const BasicBuffer<Byte>& buffer)
{
    return {writable(buffer.bytes).data(), buffer.bytes.size(), buffer.key};
}

/// A caller's buffers without the empty ones, which some adapters would read as 2 GiB.
struct SgeList {
    SgeList() = default;

    template <class Buffer>
    explicit SgeList(std::span<const Buffer> buffers)
    {
        for (const Buffer& buffer : buffers) add(sge_of(buffer));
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
    LocalKey region_key{}; // In place of `region`, where windows are named by key.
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
    bool is_plain = false;                // It was posted as a PlainRequest.
    bool is_unsignalled = false;          // The device reports it only if it fails.

    std::span<const Sge> buffers;
    std::size_t length = 0;

    /// Whether its completion must be collected although the application may never poll.
    [[nodiscard]] bool is_awaited() const { return done || internal; }

    /// Whether the application expects it in the completion queue, and so has made room for it.
    [[nodiscard]] bool is_signaled() const { return !is_awaited() && !options.silent; }

    /// Whether it is a send or a write whose success nobody hears of.
    [[nodiscard]] bool is_silent_transfer() const
    {
        return options.silent && opcode <= Opcode::write && !done;
    }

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

/// The common request, for which there is a short path: a send, a write or a read of one buffer
/// that has a key and some bytes, with no option but `silent`, and not awaited.
struct PlainRequest {
    Opcode opcode;
    bool silent;
    std::uint64_t context;
    Sge buffer;
    RemoteAddress remote;

    /// Whether a request that is not awaited is one.
    template <class Buffer>
    static bool fits(Opcode opcode, std::span<const Buffer> buffers, const PostOptions& options)
    {
        return opcode <= Opcode::read && buffers.size() == 1 && buffers[0].key != LocalKey::any &&
               buffers[0].bytes.data() != nullptr && !buffers[0].bytes.empty() &&
               !options.solicited && !options.fence && !options.inline_data && !options.immediate &&
               !options.invalidate;
    }
};

struct Receive {
    std::uint64_t context = 0;
    std::shared_ptr<Continuation<Completion>> done; // If it is asynchronous.

    std::span<const Sge> buffers;
    std::size_t length = 0;
};

} // namespace ndcm::ndi::inline base
