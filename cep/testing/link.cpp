#include <cep/testing/link.hpp>

#include <ostream>

namespace ndcm::cep::testing {

std::ostream& operator<<(std::ostream& out, const Faults& faults)
{
    return out << "Faults {loss " << faults.loss << ", repeat " << faults.repeat << ", reorder "
               << faults.reorder << ", max_delay " << faults.max_delay.count() << " ns}";
}

std::ostream& operator<<(std::ostream& out, const Fate& fate)
{
    return out << "Fate {copies " << fate.copies << ", delay " << fate.delay.count() << " ns}";
}

Link::Link(std::uint64_t seed, const Faults& faults) : random_{seed}, faults_{faults} {}

/// The standard's distributions differ from library to library, and a seed must replay anywhere.
double Link::uniform()
{
    return static_cast<double>(random_() >> 11U) * 0x1p-53;
}

Fate Link::draw_fate()
{
    if (uniform() < faults_.loss) return {.copies = 0};

    Fate fate;
    if (uniform() < faults_.repeat) fate.copies = 2;
    if (uniform() < faults_.reorder)
        fate.delay = std::chrono::duration_cast<Duration>(faults_.max_delay * uniform());
    return fate;
}

void Link::send(Time now, Side from, Bytes bytes, Fate fate)
{
    for (unsigned copy = 1; copy <= fate.copies; ++copy) {
        in_flight_.emplace(now + copy * latency + fate.delay,
                           Arrival{opposite(from), {bytes.begin(), bytes.end()}});
    }
}

std::optional<Time> Link::next_arrival() const
{
    if (in_flight_.empty()) return std::nullopt;
    return in_flight_.begin()->first;
}

std::optional<Link::Arrival> Link::receive(Time now)
{
    if (in_flight_.empty() || in_flight_.begin()->first > now) return std::nullopt;
    return std::move(in_flight_.extract(in_flight_.begin()).mapped());
}

} // namespace ndcm::cep::testing
