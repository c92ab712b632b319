#include <ndi/testing/detail/world.hpp>

namespace ndcm::ndi::testing::detail {

void Outages::start(const Chaos& chaos, std::vector<HostState*> hosts)
{
    check_time("the mean interval of outages", chaos.mean_interval, cep::Duration{1});
    check_time("the longest outage", chaos.longest, cep::Duration{1});
    stop();
    chaos_ = chaos;
    hosts_ = std::move(hosts);
    schedule();
}

void Outages::stop()
{
    ++stops_;
    for (const auto& [number, mend] : std::exchange(mends_, {})) mend();
}

void Outages::schedule()
{
    world_.after(uniform(random_, 2 * chaos_.mean_interval), [this, stops = stops_] {
        if (stops != stops_) return;
        schedule();
        strike();
    });
}

void Outages::strike()
{
    enum class Outage : std::uint8_t { crash, partition, pause };
    std::vector<Outage> choices;
    if (chaos_.crashes) choices.push_back(Outage::crash);
    if (chaos_.partitions && world_.hosts().size() > 1) choices.push_back(Outage::partition);
    if (chaos_.pauses) choices.push_back(Outage::pause);
    if (choices.empty() || world_.hosts().empty()) return;

    HostState& host = hosts_.empty() ? world_.hosts()[random_() % world_.hosts().size()]
                                     : *hosts_[random_() % hosts_.size()];
    if (mends_.contains(host.number) || !host.process || host.is_paused) return;

    Host& handle = host.handle;
    switch (choices[random_() % choices.size()]) {
    case Outage::crash:
        random_() % 2 == 0 ? handle.crash() : handle.kill();
        mends_[host.number] = [&handle] {
            if (!handle.is_up()) handle.restart();
        };
        break;
    case Outage::partition: mends_[host.number] = partition(host); break;
    case Outage::pause:
        handle.pause();
        mends_[host.number] = [&handle] { handle.resume(); };
        break;
    }
    world_.after(uniform(random_, chaos_.longest), [this, &host, stops = stops_] {
        if (stops == stops_) mends_.extract(host.number).mapped()();
    });
}

/// Returns what heals it.
std::function<void()> Outages::partition(HostState& host)
{
    auto& all = world_.hosts();
    const HostState& other = all[(host.number + 1 + random_() % (all.size() - 1)) % all.size()];
    const std::uint64_t way = random_() % 4; // Half of them are in both directions.
    constexpr auto by = Links::Cutter::chaos;
    if (way != 0) world_.links().cut(host, other, by);
    if (way != 1) world_.links().cut(other, host, by);
    host.remark((way == 0   ? "cannot hear "
                 : way == 1 ? "cannot reach "
                            : "partitioned from ") +
                other.name);

    return [this, &host, &other] {
        world_.links().heal(host, other, by);
        world_.links().heal(other, host, by);
        host.remark("healed with " + other.name);
    };
}

} // namespace ndcm::ndi::testing::detail
