#include <ndi/roce/impairment.hpp>

namespace ndcm::ndi::roce {
namespace {

constexpr std::chrono::duration<double> longest_detour = std::chrono::milliseconds{20};
/// Like a router's queue, ours loses what it has no room for.
constexpr std::size_t most_held = 16'384;

/// From 0 to below 1. The library's distributions differ from one implementation to the next.
double uniform(std::mt19937_64& random)
{
    return static_cast<double>(random() >> 11U) * 0x1p-53;
}

} // namespace

Impairment::Impairment(detail::Runtime& runtime, const Faults& faults, Victim& victim)
    : faults_{faults},
      victim_{victim},
      leaving_{faults.seed},
      arriving_{~faults.seed},
      delivery_{runtime, [this] { deliver_due(); }},
      removal_{runtime, [this] { catch_up(); }}
{
    if (faults.removal) removal_due_ = start_ + faults.removal->start;
    removal_.set(removal_due_);
}

void Impairment::carry(std::shared_ptr<Socket> socket, const cep::Path& path, cep::Bytes bytes,
                       std::uint8_t traffic_class)
{
    // Always four draws, so that one packet's fate does not shift the next one's.
    std::mt19937_64& random = socket ? leaving_ : arriving_;
    const bool lost = uniform(random) < faults_.loss;
    const int copies = uniform(random) < faults_.repeat ? 2 : 1;
    const bool reordered = uniform(random) < faults_.reorder;
    const auto detour = std::chrono::duration_cast<cep::Duration>(uniform(random) * longest_detour);

    if (lost || is_within(faults_.partition) || is_device_absent() || held_.size() >= most_held)
        return victim_.on_loss();

    const cep::Duration delay = faults_.delay + (reordered ? detour : cep::Duration{});
    const Packet packet{std::move(socket), path, {bytes.begin(), bytes.end()}, traffic_class};
    for (int copy = 0; copy < copies; ++copy) {
        if (delay == cep::Duration{}) {
            deliver(packet);
        } else {
            held_.emplace(detail::now() + delay, packet);
            delivery_.set(held_.begin()->first);
        }
    }
}

void Impairment::deliver(const Packet& packet)
{
    if (!packet.socket) return victim_.on_arrival(packet.path, packet.bytes, packet.traffic_class);
    packet.socket->send(packet.path, packet.bytes, packet.traffic_class);
}

void Impairment::deliver_due()
{
    const cep::Time now = detail::now();
    while (!held_.empty() && held_.begin()->first <= now)
        deliver(held_.extract(held_.begin()).mapped());
    if (!held_.empty()) delivery_.set(held_.begin()->first);
}

void Impairment::flush()
{
    for (const auto& [due, packet] : std::exchange(held_, {})) {
        if (packet.socket) deliver(packet);
    }
}

void Impairment::catch_up()
{
    if (detail::now() < removal_due_.value_or(cep::Time::max())) return;
    removal_due_.reset();
    held_.clear();
    victim_.on_removal();
}

bool Impairment::is_within(const std::optional<Faults::Period>& period) const
{
    if (!period) return false;
    const cep::Duration since = detail::now() - start_ - period->start;
    return since >= cep::Duration{} && since < period->length.value_or(cep::Duration::max());
}

} // namespace ndcm::ndi::roce
