// The protocol's small values, each with a type of its own.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ndcm::cep {

/// A view of bytes that someone else owns.
using Bytes = std::span<const std::byte>;

/// Views `text` as bytes, without a terminator.
inline Bytes bytes_of(std::string_view text)
{
    return std::as_bytes(std::span{text});
}

/// A moment, as the caller's clock tells it. cep never reads a clock, so any origin will do.
using Time = std::chrono::steady_clock::time_point;

/// The distance between two moments.
using Duration = Time::duration;

/// A queue pair's number: 24 bits.
enum class Qpn : std::uint32_t {};

/// A packet sequence number: 24 bits.
enum class Psn : std::uint32_t {};

/// Names a channel adapter. Peers tell connections apart by it, so no two may share one.
enum class Guid : std::uint64_t {};

/// One side's name for a connection: the protocol's communication id. Zero means "unknown".
enum class CommId : std::uint32_t {};

/// Lets the peer that holds it reach some memory. It is the verbs rkey, in host byte order.
enum class RemoteKey : std::uint32_t {};

/// A place in the peer's memory.
struct RemoteAddress {
    std::uint64_t address = 0;
    RemoteKey key{};

    /// The place `offset` bytes further on.
    [[nodiscard]] RemoteAddress operator+(std::uint64_t offset) const
    {
        return {address + offset, key};
    }

    friend constexpr bool operator==(const RemoteAddress&, const RemoteAddress&) = default;
};

/// The active side sends the REQ; the passive side listens.
enum class Side : std::uint8_t { active, passive };

/// The side that `side` talks to.
constexpr Side opposite(Side side)
{
    return side == Side::active ? Side::passive : Side::active;
}

/// The payload bytes in one packet, by the code that the wire and the verbs use.
enum class Mtu : std::uint8_t { b256 = 1, b512, b1024, b2048, b4096 };

/// `mtu` in bytes. It must be one of the five named values.
constexpr std::size_t to_bytes(Mtu mtu)
{
    return std::size_t{128} << static_cast<unsigned>(mtu);
}

/// A timeout as the wire carries it: 4.096 us * 2^code, for a code from 0 to 31.
enum class TimeoutCode : std::uint8_t {};

/// The time that `code` stands for.
constexpr std::chrono::nanoseconds to_duration(TimeoutCode code)
{
    return std::chrono::nanoseconds{std::int64_t{4096} << (static_cast<unsigned>(code) & 31U)};
}

/// The shortest timeout that is at least `duration`, or else the longest. Never code 0, which to a
/// QP means "none".
constexpr TimeoutCode timeout_code(Duration duration)
{
    std::uint8_t code = 1;
    while (code < 31 && to_duration(TimeoutCode{code}) < duration) ++code;
    return TimeoutCode{code};
}

/// How long a sender waits when no receive was posted: a code from 0 to 31.
enum class RnrTimer : std::uint8_t {};

/// The time that `timer` stands for: 0.01 ms for code 1, growing to 491.52 ms for 31. Code 0 is
/// the longest, 655.36 ms.
constexpr std::chrono::microseconds to_duration(RnrTimer timer)
{
    const unsigned code = ((static_cast<unsigned>(timer) - 1) & 31U) + 1;
    const std::int64_t first_of_its_kind = code % 2 == 0 ? 20 : 30;
    return std::chrono::microseconds{code == 1 ? 10 : first_of_its_kind << (code / 2 - 1)};
}

/// The shortest RNR timer that is at least `duration`, or else the longest.
constexpr RnrTimer rnr_timer(Duration duration)
{
    std::uint8_t code = 1;
    while (code < 32 && to_duration(RnrTimer{code}) < duration) ++code;
    return static_cast<RnrTimer>(code % 32);
}

} // namespace ndcm::cep
