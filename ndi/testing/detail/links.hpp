#pragma once

#include <ndi/testing/detail/history.hpp>
#include <ndi/testing/detail/process.hpp>

#include <set>

namespace ndcm::ndi::testing::detail {

class World;

/// Throws unless `time` is from `least` to a year.
void check_time(std::string_view what, cep::Duration time, cep::Duration least = {});

/// From 0 to below 1. The library's distributions differ from one implementation to the next.
inline double uniform(std::mt19937_64& random)
{
    return static_cast<double>(random() >> 11U) * 0x1p-53;
}

/// From 0 to below `longest`.
inline cep::Duration uniform(std::mt19937_64& random, cep::Duration longest)
{
    return std::chrono::duration_cast<cep::Duration>(uniform(random) * longest);
}

/// Carries the datagrams of a World, and decides their fates. The setters are as Network's.
class Links : Pinned {
public:
    using Filter = std::function<std::optional<Fate>(const Packet&)>;

    Links(World& world, std::uint64_t seed) : world_{world}, random_{seed} {}

    void send(HostState& from, Datagram datagram);

    void set(const Link& link);
    void set(const HostState& from, const HostState& to, const Link& link);
    void script_next(Kind kind, Fate fate, unsigned count);
    void set_filter(Filter filter) { filter_ = std::move(filter); }

    /// In one direction. Chaos has its own, so that it neither ends nor extends the test's.
    enum class Cutter : std::uint8_t { test, chaos };
    void cut(const HostState& from, const HostState& to, Cutter by);
    void heal(const HostState& from, const HostState& to, Cutter by);
    void heal_all() { cuts_.clear(); }

private:
    using Direction = std::pair<std::size_t, std::size_t>;

    struct Scripted {
        Kind kind;
        Fate fate;
        unsigned count;
    };

    [[nodiscard]] bool is_cut(const HostState& from, const HostState& to) const;
    [[nodiscard]] const Link& link(const HostState& from, const HostState& to) const;
    [[nodiscard]] Fate fate_of(const Packet& packet, const Link& link);
    [[nodiscard]] Fate draw_fate(const Link& link);
    void arrive(HostState& from, HostState& to, Datagram datagram);

    World& world_;
    std::mt19937_64 random_;
    Link usual_;
    std::map<Direction, Link> links_;
    std::set<std::pair<Direction, Cutter>> cuts_;
    std::vector<Scripted> script_;
    Filter filter_;
};

} // namespace ndcm::ndi::testing::detail
