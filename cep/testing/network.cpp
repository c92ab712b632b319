#include <cep/testing/network.hpp>

#include <algorithm>

namespace ndcm::cep::testing {
namespace {

std::string remark_on(Fate fate)
{
    if (fate.copies == 0) return " (lost)";
    if (fate.copies > 1) return " (repeated)";
    return fate.delay == Duration{} ? "" : " (delayed)";
}

} // namespace

Host& Network::add_host(std::string name, Host::Config config)
{
    for (unsigned n = 100 * 256 + 1; config.ip == IpAddress{}; ++n) {
        const auto ip = IpAddress::v4(198, 51, static_cast<std::uint8_t>(n >> 8U),
                                      static_cast<std::uint8_t>(n));
        if (std::ranges::find(hosts_, ip, &Host::ip) == hosts_.end()) config.ip = ip;
    }
    const std::size_t number = hosts_.size();
    return *hosts_.emplace_back(std::make_unique<Host>(
        Host{*this, number, std::move(name), config, 3 * config_.seed + number + 1}));
}

// The links

Link& Network::link(const Host& a, const Host& b)
{
    const auto [low, high] = std::minmax(a.number_, b.number_);
    // Each has faults of its own, and the first has the seed itself.
    const std::uint64_t seed =
        config_.seed + (std::uint64_t{low} << 48U) + ((std::uint64_t{high} - 1) << 32U);
    return links_.try_emplace({low, high}, seed, config_.faults).first->second;
}

void Network::script(const wire::Body& kind, Fate fate, unsigned count)
{
    script_.insert(script_.end(), count, {kind.index(), fate});
}

Fate Network::fate_of(const std::optional<wire::Packet>& packet, Link& link)
{
    const auto scripted =
        packet ? std::ranges::find(script_, packet->body.index(), &Scripted::kind) : script_.end();
    if (scripted == script_.end()) return link.draw_fate();

    const Fate fate = scripted->fate;
    script_.erase(scripted);
    return fate;
}

void Network::inject(const Host& from, const Host& to, Bytes bytes)
{
    Link& between = link(from, to);
    const std::optional<wire::Packet> packet = wire::decode(bytes);
    const Fate fate = fate_of(packet, between);
    between.send(now_, from.number_ < to.number_ ? Side::active : Side::passive, bytes, fate);

    const std::string kind{packet ? name(packet->body) : "garbage"};
    transcript_.push_back(label(from, &to) + kind + remark_on(fate));
    datagrams_.emplace_back(bytes.begin(), bytes.end());
    write_line(line(from, &to, (packet ? describe(*packet) : kind) + remark_on(fate)));
}

// The ladder

std::string Network::label(const Host& from, const Host* to) const
{
    return from.name() + (to != nullptr ? " > " + to->name() : "") + ": ";
}

std::string Network::line(const Host& from, const Host* to, const std::string& text) const
{
    const auto end = to != nullptr ? std::optional{to->number_} : std::nullopt;
    return draw_time(now_.time_since_epoch()) + ' ' + draw_rails(hosts_.size(), from.number_, end) +
           label(from, to) + text;
}

void Network::remark(const Host& host, const std::string& text)
{
    write_line(line(host, nullptr, text));
}

void Network::write_line(const std::string& line)
{
    ladder_ += line + '\n';
    if (config_.on_line) config_.on_line(line);
}

// The clock

Time Network::next_arrival() const
{
    Time next = Time::max();
    for (const auto& [ends, link] : links_)
        next = std::min(next, link.next_arrival().value_or(next));
    return next;
}

Time Network::next_event() const
{
    Time next = next_arrival();
    for (const auto& host : hosts_)
        next = std::min(next, host->manager_.next_deadline().value_or(next));
    return next;
}

/// Gives one datagram that has arrived to its host. False if there is none.
bool Network::deliver()
{
    for (auto& [ends, link] : links_) {
        const std::optional<Link::Arrival> arrival = link.receive(now_);
        if (!arrival) continue;
        auto [to, from] = ends;
        if (arrival->to == Side::passive) std::swap(to, from);
        Host& host = *hosts_[to];
        host.manager_.receive(now_, host.path_to(*hosts_[from]), arrival->bytes);
        host.drain();
        return true;
    }
    return false;
}

/// Jumps to the next thing that happens and does it. False if nothing happens by `limit`.
bool Network::step(Time limit)
{
    const Time next = next_event();
    if (next == Time::max() || next > limit) return false;
    now_ = std::max(now_, next);
    if (deliver()) return true;
    // NOLINTNEXTLINE(modernize-loop-convert): a handler may add a host.
    for (std::size_t number = 0; number < hosts_.size(); ++number) {
        hosts_[number]->manager_.advance(now_);
        hosts_[number]->drain();
    }
    return true;
}

void Network::settle()
{
    while (next_arrival() != Time::max()) step(Time::max());
}

void Network::run_for(Duration duration)
{
    const Time end = now_ + duration;
    while (step(end)) {
    }
    now_ = end;
}

bool Network::run_until_quiet(Duration limit)
{
    const Time end = now_ + limit;
    while (step(end)) {
    }
    return next_event() == Time::max();
}

} // namespace ndcm::cep::testing
