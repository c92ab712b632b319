#pragma once

#include <cep/types.hpp>

#include <iosfwd>
#include <map>
#include <optional>
#include <random>
#include <vector>

namespace ndcm::cep::testing {

/// How often a Link misbehaves: the chance, from 0 to 1, for each datagram.
struct Faults {
    double loss = 0;    ///< It never arrives.
    double repeat = 0;  ///< It arrives twice.
    double reorder = 0; ///< It is held back for up to `max_delay`, and others overtake it.
    Duration max_delay = std::chrono::milliseconds{20};
};

/// What happens to one datagram.
struct Fate {
    unsigned copies = 1; ///< 0 if it is lost, 2 if it is repeated.
    Duration delay{};    ///< On top of the link's latency.
};

/// These print for test frameworks.
std::ostream& operator<<(std::ostream& out, const Faults& faults);
/// @copydoc operator<<(std::ostream&, const Faults&)
std::ostream& operator<<(std::ostream& out, const Fate& fate);

/// A two-way link for datagrams of any kind, in virtual time. One seed gives one run, with any
/// compiler.
class Link {
public:
    /// How long an undisturbed datagram travels.
    static constexpr Duration latency = std::chrono::microseconds{10};

    /// A datagram that has arrived.
    struct Arrival {
        Side to = Side::active;
        std::vector<std::byte> bytes;
    };

    /// An empty link.
    explicit Link(std::uint64_t seed = 1, const Faults& faults = {});

    /// Changes the chances from now on. `{.loss = 1}` cuts the link, and `{}` mends it.
    void set_faults(const Faults& faults) { faults_ = faults; }

    /// Draws the next datagram's fate from the chances.
    [[nodiscard]] Fate draw_fate();

    /// Puts a copy of `bytes` on its way from `from` to the other side.
    void send(Time now, Side from, Bytes bytes, Fate fate);

    /// When the next datagram arrives, if any is in flight.
    [[nodiscard]] std::optional<Time> next_arrival() const;

    /// The next datagram that has arrived by `now`.
    [[nodiscard]] std::optional<Arrival> receive(Time now);

private:
    double uniform();

    std::mt19937_64 random_;
    Faults faults_;
    std::multimap<Time, Arrival> in_flight_;
};

} // namespace ndcm::cep::testing
