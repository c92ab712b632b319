// The simulation's machines and network.
#include "simulation.hpp"

#include "inspector.hpp"

#include <cep/describe.hpp>

#include <iostream>

namespace ndcm::check {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t machines = 16;
constexpr std::size_t most_ends = 2000;
constexpr std::uint64_t fault_free_connections = 500;
// In connections:
constexpr std::uint64_t between_restarts = 1900;
constexpr std::uint64_t between_partitions = 700;

} // namespace

Simulation::Simulation(const Config& config)
    : config_{config},
      random_{config.seed},
      fates_{random_(),
             {.loss = static_cast<double>(config.loss) / 100,
              .repeat = 0.05,
              .reorder = 0.1,
              .max_delay = 300ms}},
      hosts_(machines)
{
    for (std::size_t host = 0; host < machines; ++host) boot(host);
}

Simulation::Totals Simulation::run()
{
    run_phase(config_.connections);
    for (std::size_t host = 0; host < machines; ++host) tally(manager(host).counters());
    Totals totals = totals_;

    fault_free_ = true;
    fates_.set_faults({});
    cut_until_.clear();
    totals_.counts.clear();
    run_phase(fault_free_connections);
    require(totals_.counts["established"] == fault_free_connections &&
                totals_.counts["ends: disconnected"] == fault_free_connections &&
                totals_.counts["ends: peer_disconnected"] == fault_free_connections,
            "when faults stop, every connection is made and ends cleanly");
    return totals;
}

void Simulation::run_phase(std::uint64_t connections)
{
    const std::uint64_t goal = launched_ + connections;
    while (launched_ < goal || !agenda_.empty()) {
        // Without faults, few enough for the tightest limits.
        if (launched_ < goal && (fault_free_ ? agenda_.empty() : ends_.size() < most_ends)) {
            const std::size_t host = below(machines);
            const std::size_t peer = (host + 1 + below(machines - 1)) % machines;
            for (auto burst = 1 + below(fault_free_ ? 20 : 150); burst > 0 && launched_ < goal;
                 --burst) {
                disturb();
                connect(host, peer);
            }
            continue;
        }
        require(!agenda_.empty(), "every wait has a deadline");
        const auto due = agenda_.extract(agenda_.begin());
        now_ = due.key();
        const std::size_t host = due.mapped().first;
        std::visit([&](const auto& job) { perform(host, job); }, due.mapped().second);
        drain(host);
    }

    require(ends_.empty(), "every wait has a deadline");
    for (std::size_t host = 0; host < machines; ++host)
        detail::Inspector::check_at_rest(manager(host), 0, 0);
}

void Simulation::disturb()
{
    ++launched_;
    if (fault_free_) return;
    if (launched_ % between_restarts == 0) {
        ++totals_.counts["restarts"];
        boot(below(machines));
    }
    if (launched_ % between_partitions == 0) {
        ++totals_.counts["partitions"];
        const std::size_t host = below(machines);
        const Time until = now_ + up_to(40s);
        const bool both_ways = below(2) == 0;
        for (std::size_t other = below(4); other < machines; other += 4) {
            cut_until_[{host, other}] = until;
            if (both_ways) cut_until_[{other, host}] = until;
        }
    }
}

/// A machine keeps its GUID, and numbers its QPs afresh: its peers have stale connections.
void Simulation::boot(std::size_t host)
{
    Host& machine = hosts_[host];
    if (machine.manager) tally(machine.manager->counters());
    totals_.counts["ends: restarted"] +=
        std::erase_if(ends_, [&](const auto& entry) { return entry.second.host == host; });
    machine.ends.clear();
    machine.qps.assign(2, Serial{1});
    machine.limit.init_depth = static_cast<std::uint32_t>(below(17));
    machine.limit.resp_res = static_cast<std::uint32_t>(below(17));

    Manager::Config config{.ca_guid = Guid{host + 1}, .random = std::mt19937_64{random_()}};
    const bool tight = host % 4 == 0;
    if (tight) {
        config.max_timewait = 40;
        config.max_half_open = 40;
        config.max_in_flight = 8;
    }
    machine.manager.emplace(config).listen(address_of(host), tight ? 8 : 1024,
                                           {.max_depths = machine.limit}, {.answer_timeout = 30s});
}

void Simulation::plan(Duration delay, std::size_t host, const Job& job)
{
    agenda_.emplace(now_ + delay, std::pair{host, job});
}

void Simulation::carry(std::size_t from, std::size_t to, const Job& job)
{
    const auto cut = cut_until_.find({from, to});
    if (cut != cut_until_.end() && now_ < cut->second) return;

    const testing::Fate fate = fates_.draw_fate();
    for (unsigned copy = 1; copy <= fate.copies; ++copy) {
        // Now and then a datagram outlives timewait.
        const Duration delay = rarely() ? up_to(10s) : fate.delay;
        plan(copy * testing::Link::latency + delay, to, job);
    }
}

void Simulation::drain(std::size_t host)
{
    Host& machine = hosts_[host];
    while (const auto event = manager(host).poll_event())
        std::visit([&](const auto& which) { on_event(host, which); }, *event);
    while (const auto datagram = manager(host).poll_datagram()) {
        totals_.digest = totals_.digest * 31 + static_cast<std::uint64_t>(datagram->endpoint) +
                         static_cast<std::uint64_t>(now_.time_since_epoch().count());
        trace(host, datagram->endpoint, datagram->mad, true);
        carry(host, host_at(datagram->path.remote), Mad{host, datagram->mad});
    }
    if (const auto due = manager(host).next_deadline(); due && *due < machine.alarm) {
        machine.alarm = *due;
        plan(*due - now_, host, Alarm{});
    }
}

void Simulation::perform(std::size_t host, const Mad& mad)
{
    const Path path{address_of(host), address_of(mad.from)};
    trace(host, manager(host).receive(now_, path, mad.bytes), mad.bytes, false);
}

void Simulation::perform(std::size_t host, Alarm)
{
    if (now_ >= hosts_[host].alarm) hosts_[host].alarm = Time::max();
    manager(host).advance(now_);
}

// Reporting

void Simulation::tally(const Counters& counters)
{
    auto& counts = totals_.counts;
    counts["datagrams"] += counters.sent;
    counts["retries"] += counters.retries;
    counts["paced"] += counters.paced;
    counts["backlog full"] += counters.backlog_full;
    counts["half-open evicted"] += counters.half_open_evicted;
    counts["stale"] += counters.rejects_sent[RejectReason::stale_connection];
}

void Simulation::trace(std::size_t host, CommId id, const wire::Mad& mad, bool sent)
{
    if (config_.trace == 0 || id == CommId{}) return;
    const auto serial = hosts_[host].ends.find(id);
    if (serial == hosts_[host].ends.end() || serial->second != config_.trace) return;
    const Side side = ends_.at(serial->second).side;
    const std::string text = describe(wire::decode(mad).value_or(wire::Packet{}));
    std::cout << draw({Rung::Kind::message, sent ? side : opposite(side), text.substr(0, 32)},
                      now_.time_since_epoch())
              << '\n';
}

void Simulation::trace(const End& end, std::string_view text)
{
    latest_ = end.own.serial;
    if (latest_ != config_.trace) return;
    std::cout << draw({Rung::Kind::remark, end.side, std::string{text}}, now_.time_since_epoch())
              << '\n';
}

// Details

Duration Simulation::up_to(Duration limit)
{
    return Duration{static_cast<Duration::rep>(below(static_cast<std::uint64_t>(limit.count())))};
}

Manager& Simulation::manager(std::size_t host)
{
    return *hosts_[host].manager;
}

Address Simulation::address_of(std::size_t host)
{
    return {IpAddress::v4(198, 51, 100, static_cast<std::uint8_t>(host + 1)), 7471};
}

std::size_t Simulation::host_at(const Address& address)
{
    return address.ip.bytes.back() - 1U;
}

} // namespace ndcm::check
