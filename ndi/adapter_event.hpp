#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct ibv_async_event;

namespace ndcm::ndi {

/// Something that has happened to an adapter. An AdapterMonitor reports it.
struct AdapterEvent {
    /// What it was.
    enum class Kind : std::uint8_t {
        port_up,   ///< The adapter's port is active again.
        port_down, ///< It is not active. On roce, its interface is down or has no carrier.
        /// The adapter's address has gone, has come back, or has moved to another interface or
        /// port.
        address_changed,
        removed, ///< The device has gone. No event follows.
        native,  ///< Any other event of the verbs that is not of an object of ndcm's.
    };

    Kind kind = Kind::native; ///< See Kind.
    std::string message;      ///< One line of printable text.

    /// For Kind::native, the event as libibverbs gave it. ndcm has acknowledged it, so an object
    /// that it names may have been destroyed since: compare the pointer before you follow it.
    std::shared_ptr<const ibv_async_event> native{};

    /// How many events just before this one were dropped, because the monitor was full.
    std::size_t missed = 0;
};

} // namespace ndcm::ndi
