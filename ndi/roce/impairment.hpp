#pragma once

#include <ndi/faults.hpp>
#include <ndi/roce/sockets.hpp>

#include <random>

namespace ndcm::ndi::roce {

/// How a packet leaves.
struct AddressVector {
    Socket socket;
    cep::Path path;
    std::uint8_t traffic_class = 0;

    friend bool operator==(const AddressVector&, const AddressVector&) = default;
};

/// Decides what Faults do to each packet, and holds those that they delay. It does no I/O.
class Impairment {
public:
    /// Without a socket, it is arriving.
    struct Packet {
        AddressVector route;
        std::vector<std::byte> bytes;
    };

    Impairment(const Faults& faults, cep::Time now)
        : faults_{faults}, start_{now}, leaving_{faults.seed}, arriving_{~faults.seed}
    {}

    /// How many copies of the packet pass at once. 0 if it is held, and empty if it is lost.
    std::optional<int> admit(cep::Time now, const AddressVector& route, cep::Bytes bytes)
    {
        // Always four draws, so that one packet's fate does not shift the next one's.
        std::mt19937_64& random = route.socket ? leaving_ : arriving_;
        const bool lost = uniform(random) < faults_.loss;
        const int copies = uniform(random) < faults_.repeat ? 2 : 1;
        const bool reordered = uniform(random) < faults_.reorder;
        const auto extra =
            std::chrono::duration_cast<cep::Duration>(uniform(random) * longest_reordering);

        if (lost || is_within(faults_.partition, now) || is_device_absent(now) ||
            held_.size() >= most_held)
            return std::nullopt;

        const cep::Duration delay = faults_.delay + (reordered ? extra : cep::Duration{});
        if (delay == cep::Duration{}) return copies;
        for (int copy = 0; copy < copies; ++copy)
            held_.emplace(now + delay, Packet{route, {bytes.begin(), bytes.end()}});
        return 0;
    }

    /// The next held packet that is due by `time`.
    std::optional<Packet> release(cep::Time time)
    {
        if (held_.empty() || held_.begin()->first > time) return std::nullopt;
        return std::move(held_.extract(held_.begin()).mapped());
    }

    [[nodiscard]] std::optional<cep::Time> next_due() const
    {
        return held_.empty() ? std::nullopt : std::optional{held_.begin()->first};
    }

    [[nodiscard]] bool is_device_absent(cep::Time now) const
    {
        return is_within(faults_.removal, now);
    }

private:
    static constexpr std::chrono::duration<double> longest_reordering =
        std::chrono::milliseconds{20};
    /// Like a router's queue, ours loses what it has no room for.
    static constexpr std::size_t most_held = 16'384;

    /// From 0 to below 1. The library's distributions differ from one implementation to the next.
    static double uniform(std::mt19937_64& random)
    {
        return static_cast<double>(random() >> 11U) * 0x1p-53;
    }

    [[nodiscard]] bool is_within(const std::optional<Faults::Period>& period, cep::Time now) const
    {
        if (!period) return false;
        const cep::Duration since = now - start_ - period->start;
        return since >= cep::Duration{} && since < period->length.value_or(cep::Duration::max());
    }

    Faults faults_;
    cep::Time start_;
    std::mt19937_64 leaving_;
    std::mt19937_64 arriving_;
    std::multimap<cep::Time, Packet> held_;
};

} // namespace ndcm::ndi::roce
