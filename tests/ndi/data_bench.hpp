// The bench for moving data: a connection whose QPs are `a` and `b`.
#pragma once

#include "bench.hpp"

#include <cstring>

namespace ndcm::tests {

using Data = std::vector<std::byte>;

/// Bytes that differ from place to place, and from seed to seed.
Data pattern(std::size_t size, std::uint64_t seed = 1);

/// Bytes that nothing should touch.
inline Data untouched(std::size_t size)
{
    return Data(size, std::byte{0xee}); // Braces would make a list of two.
}

/// Compares without having Catch2 print megabytes.
inline bool same(cep::Bytes a, cep::Bytes b)
{
    return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

/// Memory with its region.
struct Registered {
    Registered(const QueuePair& qp, Data content, Access access = Access::read_sink)
        : bytes{std::move(content)}, region{qp.domain(), bytes, access}
    {}

    [[nodiscard]] MutableBuffer part(std::size_t offset, std::size_t size)
    {
        return {std::span{bytes}.subspan(offset, size), region.key()};
    }
    [[nodiscard]] MutableBuffer all() { return part(0, bytes.size()); }

    Data bytes;
    MemoryRegion region;
};

inline constexpr Access everything = Access::remote_read | Access::remote_write | Access::read_sink;

class DataBench : public Bench {
public:
    /// Connects `a` and `b`, which may have been replaced or posted to.
    void connect(Depths depths = {});

    /// The next completion in a queue, or in a QP's.
    Completion next(CompletionQueue queue);
    Completion next(const QueuePair& qp) { return next(qp.completions()); }

    /// Requires the next completion to be this one's success.
    Completion succeeds(const QueuePair& qp, std::uint64_t context, Opcode opcode);

    /// Checks that a's next request has failed at the peer with `status`, and ended the connection.
    void check_refused(Status status);

    /// Runs until both sides have seen the connection end.
    void await_end();

    /// Soft-RoCE, whose statuses depart from an adapter's in places.
    [[nodiscard]] bool is_rxe() const { return info.device.starts_with("rxe"); }

    const Capabilities& can = info.can;
    const std::size_t mtu = to_bytes(adapter.mtu_to(address));
    QueuePair a{adapter};
    QueuePair b{adapter};
};

/// Requires a post to have succeeded.
inline void posted(error_code error)
{
    REQUIRE(error == error_code{});
}

} // namespace ndcm::tests
