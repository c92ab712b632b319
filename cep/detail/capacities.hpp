// The most that each of a Manager's tables holds, which is what bounds its memory.
#pragma once

#include <cep/detail/tables.hpp>
#include <cep/manager.hpp>

namespace ndcm::cep::detail {

struct Capacities {
    /// More would overflow a Slot, or the sums below on 32 bits.
    static constexpr std::size_t most_endpoints = std::size_t{1} << 28U;
    /// In all its life: four QP moves, and three of a request, a reply, established and closed.
    static constexpr std::size_t events_of_one = 7;

    std::size_t endpoints = 0;

    /// One advance() may send twice for each endpoint.
    [[nodiscard]] constexpr std::size_t datagrams() const { return 2 * endpoints + 2; }

    /// With this many events untaken no request is admitted, or peers could add them without end.
    [[nodiscard]] constexpr std::size_t untaken_events() const { return 3 * endpoints + 1; }
    [[nodiscard]] constexpr std::size_t events() const
    {
        return untaken_events() + events_of_one * endpoints;
    }

    /// For a Queue that may hold every endpoint, and must stay quick while it does.
    [[nodiscard]] constexpr std::size_t roomy_queue() const { return 2 * endpoints; }

    /// All that the tables ever ask for, without padding.
    [[nodiscard]] constexpr std::size_t bytes(std::size_t listeners) const
    {
        const std::size_t slabs = Connections::most_bytes(endpoints) +
                                  Slab<Exchange>::most_bytes(endpoints) +
                                  Slab<PeerWindow>::most_bytes(endpoints);
        const std::size_t lookups = 4 * Index::most_bytes(endpoints) +
                                    2 * SlotLinks::most_bytes(endpoints) +
                                    Timers::most_bytes(endpoints);
        const std::size_t queues = most_bytes<Datagram>(datagrams()) + most_bytes<Event>(events()) +
                                   most_bytes<Timers::Timer>(roomy_queue());
        const std::size_t listener = // In a node of a list.
            2 * sizeof(std::uint64_t) + sizeof(Listener) + most_bytes<Slot>(roomy_queue());
        return slabs + lookups + queues + listeners * listener;
    }
};

} // namespace ndcm::cep::detail
