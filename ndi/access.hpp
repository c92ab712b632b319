#pragma once

#include <cstdint>

namespace ndcm::ndi {

/// What may be done with registered memory, and how. Join them with `|`. Sending and writing from
/// it is always allowed.
enum class Access : std::uint8_t {
    none = 0,
    local_write = 1U << 0U,  ///< Receives and reads may fill it.
    remote_read = 1U << 1U,  ///< The peer may read it.
    remote_write = 1U << 2U, ///< The peer may write it. Includes local_write.
    /// Reads may fill it on any adapter. Includes local_write, and on iWARP also remote_write,
    /// which its hardware demands for that.
    read_sink = 1U << 3U,
    bind_windows = 1U << 4U, ///< Windows may be bound to it; writable ones need local_write too.
    /// The device may store incoming bytes in any order, so only a completion shows that they are
    /// all there. It is passed on; a device that gains nothing from it ignores it.
    relaxed_ordering = 1U << 5U,
    /// Gives Errc::not_supported, because Linux's verbs have no such flag.
    no_snoop = 1U << 6U,
    /// The peer may use atomics on it, which also shows it the values. Includes local_write.
    remote_atomic = 1U << 7U,
};

/// Both.
constexpr Access operator|(Access a, Access b)
{
    return static_cast<Access>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

/// Whether `access` has any of `flags`.
constexpr bool has(Access access, Access flags)
{
    return (static_cast<unsigned>(access) & static_cast<unsigned>(flags)) != 0;
}

namespace detail {
/// The rights that change the memory.
inline constexpr Access filling =
    Access::local_write | Access::remote_write | Access::read_sink | Access::remote_atomic;

/// Not constexpr, so that a call to it is a compile error that shows its name.
inline void constant_memory_cannot_be_filled() {}
} // namespace detail

/// The rights that constant memory may have: any but local_write, remote_write, read_sink and
/// remote_atomic.
class ReadOnlyAccess {
public:
    /// Access::none.
    ReadOnlyAccess() = default;

    /// Does not compile unless `access` is a constant that lets nothing fill the memory. To choose
    /// rights at run time, or to pass them through emplace(), make them a ReadOnlyAccess first.
    consteval ReadOnlyAccess(Access access) : access_{access}
    {
        if (has(access, detail::filling)) detail::constant_memory_cannot_be_filled();
    }

    /// The same rights.
    [[nodiscard]] constexpr Access get() const { return access_; }

private:
    Access access_ = Access::none;
};

} // namespace ndcm::ndi
