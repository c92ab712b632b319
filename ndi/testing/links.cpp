#include <ndi/testing/detail/links.hpp>

#include <ndi/base/failure.hpp>
#include <ndi/testing/detail/world.hpp>

namespace ndcm::ndi::testing::detail {
namespace {

constexpr unsigned most_copies = 100;

Link checked(const Link& link)
{
    for (const double chance : {link.loss, link.repeat, link.reorder}) {
        const bool is_chance = chance >= 0 && chance <= 1;
        if (!is_chance)
            fail(Errc::bad_argument, "a link's chances must be from 0 to 1, not {}", chance);
    }
    check_time("a link's latency", link.latency);
    check_time("a link's max_delay", link.max_delay);
    return link;
}

std::string_view outcome_of(Fate fate)
{
    if (fate.copies != 1) return fate.copies == 0 ? "lost" : "repeated";
    return fate.delay > cep::Duration{} ? "delayed" : "";
}

} // namespace

void check_time(std::string_view what, cep::Duration time, cep::Duration least)
{
    if (time < least || time > std::chrono::years{1})
        fail(Errc::bad_argument, "{} must be {} and at most a year", what,
             least == cep::Duration{} ? "0 or more" : "above 0");
}

void Links::set(const Link& link)
{
    usual_ = checked(link);
}

void Links::set(const HostState& from, const HostState& to, const Link& link)
{
    links_[{from.number, to.number}] = checked(link);
}

void Links::script_next(Kind kind, Fate fate, unsigned count)
{
    check_size("a packet's copies", fate.copies, 0, most_copies);
    check_time("a packet's delay", fate.delay);
    if (count != 0) script_.push_back({kind, fate, count});
}

void Links::cut(const HostState& from, const HostState& to, Cutter by)
{
    cuts_.insert({{from.number, to.number}, by});
}

void Links::heal(const HostState& from, const HostState& to, Cutter by)
{
    cuts_.erase({{from.number, to.number}, by});
}

bool Links::is_cut(const HostState& from, const HostState& to) const
{
    const Direction direction{from.number, to.number};
    return !cuts_.empty() && (cuts_.contains({direction, Cutter::test}) ||
                              cuts_.contains({direction, Cutter::chaos}));
}

const Link& Links::link(const HostState& from, const HostState& to) const
{
    static constexpr Link loopback{.latency = std::chrono::microseconds{1}};
    const auto own = links_.find({from.number, to.number});
    if (own != links_.end()) return own->second;
    return &from == &to ? loopback : usual_;
}

void Links::send(HostState& from, Datagram datagram)
{
    const cep::IpAddress& ip = datagram.path.remote.ip;
    HostState* const to = ip.is_loopback() ? &from : world_.find_host(ip);
    Summary summary{datagram.bytes};
    const auto record = [&](std::string_view outcome) {
        world_.history().add_packet(world_.elapsed(), from.number,
                                    to != nullptr ? to->number : History::nobody,
                                    std::move(summary), outcome);
    };
    if (to == nullptr) return record("no host has the address");
    if (is_cut(from, *to)) return record("partitioned");

    const cep::Bytes payload = summary.headers ? summary.headers->payload : cep::Bytes{};
    const Link& way = link(from, *to);
    const Fate fate = fate_of({from.handle, to->handle, summary.kind, payload}, way);
    record(to->has_power ? outcome_of(fate) : "the host is down");

    const auto arrival = [this, &from, to](Datagram copy) {
        return [this, &from, to, copy = std::move(copy)]() mutable {
            arrive(from, *to, std::move(copy));
        };
    };
    const cep::Duration time = way.latency + fate.delay;
    for (unsigned copy = 1; copy < fate.copies; ++copy) world_.after(time, arrival(datagram));
    if (fate.copies != 0) world_.after(time, arrival(std::move(datagram)));
}

Fate Links::fate_of(const Packet& packet, const Link& link)
{
    const auto scripted = std::ranges::find(script_, packet.kind, &Scripted::kind);
    if (scripted != script_.end()) {
        const Fate fate = scripted->fate;
        if (--scripted->count == 0) script_.erase(scripted);
        return fate;
    }
    const std::optional<Fate> chosen = filter_ ? filter_(packet) : std::nullopt;
    if (!chosen) return draw_fate(link);
    return {std::min(chosen->copies, most_copies),
            std::clamp<cep::Duration>(chosen->delay, {}, std::chrono::years{1})};
}

Fate Links::draw_fate(const Link& link)
{
    const auto happens = [&](double chance) { return chance != 0 && uniform(random_) < chance; };
    if (happens(link.loss)) return {.copies = 0};
    return {.copies = happens(link.repeat) ? 2U : 1U,
            .delay = happens(link.reorder) ? uniform(random_, link.max_delay) : cep::Duration{}};
}

void Links::arrive(HostState& from, HostState& to, Datagram datagram)
{
    if (!to.has_power || (to.process && to.process->receive(datagram))) return;

    // ICMP says that the port is unreachable, by the same way back as any packet.
    const Link& back = link(to, from);
    if (is_cut(to, from) || draw_fate(back).copies == 0) return;
    to.remark(
        fmt::format("ICMP to {}: port {} is unreachable", from.name, datagram.path.remote.port));
    datagram.was_refused = true;
    world_.after(back.latency, [&from, datagram = std::move(datagram)]() mutable {
        if (from.process) from.process->receive(datagram);
    });
}

} // namespace ndcm::ndi::testing::detail
