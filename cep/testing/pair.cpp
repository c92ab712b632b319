#include <cep/testing/pair.hpp>

namespace ndcm::cep::testing {
namespace {

constexpr std::uint16_t roce_port = 4791;

std::string remark_on(Fate fate)
{
    if (fate.copies == 0) return " (lost)";
    if (fate.copies > 1) return " (repeated)";
    return fate.delay == Duration{} ? "" : " (delayed)";
}

} // namespace

Pair::Pair(const Config& config)
    : link_{config.seed, config.faults},
      client_{*this, Side::active, config.client, 3 * config.seed + 1},
      server_{*this, Side::passive, config.server, 3 * config.seed + 2},
      on_line_{config.on_line}
{
    write_line(draw_ladder_head());
}

Path Pair::path_from(Side side) const
{
    const Address client{client_.config_.ip, roce_port};
    const Address server{server_.config_.ip, roce_port};
    return side == Side::active ? Path{client, server} : Path{server, client};
}

// The link

void Pair::script(const wire::Body& kind, Fate fate, unsigned count)
{
    script_.insert(script_.end(), count, {kind.index(), fate});
}

Fate Pair::fate_of(const std::optional<wire::Packet>& packet)
{
    const auto scripted =
        packet ? std::ranges::find(script_, packet->body.index(), &Scripted::kind) : script_.end();
    if (scripted == script_.end()) return link_.draw_fate();

    const Fate fate = scripted->fate;
    script_.erase(scripted);
    return fate;
}

void Pair::carry(Side from, Bytes bytes)
{
    const std::optional<wire::Packet> packet = wire::decode(bytes);
    const Fate fate = fate_of(packet);
    link_.send(now_, from, bytes, fate);

    const std::string kind{packet ? name(packet->body) : "garbage"};
    transcript_.push_back((from == Side::active ? "> " : "< ") + kind + remark_on(fate));
    datagrams_.emplace_back(bytes.begin(), bytes.end());
    record({Rung::Kind::message, from, (packet ? describe(*packet) : kind) + remark_on(fate)});
}

void Pair::record(const Rung& rung)
{
    write_line(draw(rung, now_.time_since_epoch()));
}

void Pair::write_line(const std::string& line)
{
    ladder_ += line + '\n';
    if (on_line_) on_line_(line);
}

// The clock

/// Jumps to the next thing that happens and does it. False if nothing happens by `limit`.
bool Pair::step(Time limit)
{
    const Time next = std::min({link_.next_arrival().value_or(Time::max()),
                                client_.manager_.next_deadline().value_or(Time::max()),
                                server_.manager_.next_deadline().value_or(Time::max())});
    if (next == Time::max() || next > limit) return false;
    now_ = std::max(now_, next);

    if (const auto arrival = link_.receive(now_)) {
        Host& host = arrival->to == Side::active ? client_ : server_;
        host.manager_.receive(now_, path_from(arrival->to), arrival->bytes);
        host.drain();
        return true;
    }
    for (Host* host : {&client_, &server_}) {
        host->manager_.advance(now_);
        host->drain();
    }
    return true;
}

void Pair::settle()
{
    while (link_.next_arrival()) step(Time::max());
}

void Pair::run_for(Duration duration)
{
    const Time end = now_ + duration;
    while (step(end)) {
    }
    now_ = end;
}

bool Pair::run_until_quiet(Duration limit)
{
    const Time end = now_ + limit;
    while (step(end)) {
    }
    return !link_.next_arrival() && !client_.manager_.next_deadline() &&
           !server_.manager_.next_deadline();
}

} // namespace ndcm::cep::testing
