#include <ndi/roce/liveness.hpp>

namespace ndcm::ndi::roce {
namespace {

/// Three chances within 10 s, since a probe or its answer may be lost.
constexpr cep::Duration probe_interval = std::chrono::seconds{3};

/// The upper half of a transaction id whose lower half is a digest: "ndcm".
constexpr std::uint64_t digest_mark = 0x6e64'636d;

/// Digests also differ while a handshake is under way, so a sweep is limited. One that finds a
/// stale connection goes on, and the next begins where the last one ended.
constexpr std::size_t most_in_a_sweep = 4096;

/// Nothing answers for a connection that is alive, so the clock paces a sweep.
constexpr std::size_t sweep_batch = 32;
constexpr cep::Duration sweep_pause = std::chrono::milliseconds{5};

} // namespace

void Liveness::add(Connection& connection, const cep::Path& path, cep::CommId id,
                   cep::CommId peer_id)
{
    Group& group = groups_.try_emplace({path.local, path.remote}, *this, path).first->second;
    connection.group_ = &group;
    connection.id_ = id;
    connection.peer_id_ = peer_id;
    connection.joined_at_ = os::now();
    group.connections.push_back(connection);
    group.digest ^= connection.digest();
    ++group.size;
}

void Liveness::on_port_unreachable(const Connection& sender, const cep::wire::Packet& packet)
{
    Group* const group = sender.group_;
    if (group == nullptr || packet.tid >> 32U != digest_mark) return;

    // A connection that is newer than the probe may lead to a successor on the same port.
    List<Connection, Connection> lost;
    for (auto next = group->connections.begin(); next != group->connections.end();) {
        const auto at = next++;
        if (at->joined_at_ <= group->probed_at) lost.splice(lost.end(), group->connections, at);
    }
    while (!lost.empty()) {
        Connection& connection = lost.front();
        connection.leave();
        connection.on_port_unreachable();
    }
}

// A connection

/// The same on both sides. The ids are random.
std::uint32_t Liveness::Connection::digest() const
{
    return static_cast<std::uint32_t>(id_) ^ static_cast<std::uint32_t>(peer_id_);
}

void Liveness::Connection::leave()
{
    if (group_ == nullptr) return;
    unlink();
    group_->digest ^= digest();
    --std::exchange(group_, nullptr)->size;
}

void Liveness::Connection::on_rtu(std::uint64_t tid) const
{
    if (group_ != nullptr && tid >> 32U == digest_mark &&
        static_cast<std::uint32_t>(tid) != group_->digest)
        group_->begin_sweep();
}

void Liveness::Connection::on_unknown_to_peer() const
{
    if (group_ != nullptr) group_->begin_sweep();
}

void Liveness::Connection::on_disconnected() const
{
    if (group_ != nullptr) group_->disconnected_at = os::now();
}

cep::Time Liveness::Connection::last_disconnect() const
{
    return group_ != nullptr ? group_->disconnected_at : cep::Time::min();
}

// The connections between two sockets

Liveness::Group::Group(Liveness& liveness, const cep::Path& its_path)
    : owner{liveness},
      path{its_path},
      interval_timer{liveness.poller_, [this] { on_interval(); }},
      sweep_timer{liveness.poller_, [this] { sweep(); }}
{
    interval_timer.set(os::now() + probe_interval);
}

void Liveness::Group::on_interval()
{
    if (size == 0) {
        owner.groups_.erase({path.local, path.remote});
        return;
    }
    probed_at = os::now();
    interval_timer.set(probed_at + probe_interval);
    probe(connections.front(), digest_mark << 32U | digest);
}

void Liveness::Group::begin_sweep()
{
    left_to_sweep = std::min(size, most_in_a_sweep);
    if (!sweep_timer.is_set()) sweep_timer.set(os::now() + sweep_pause);
}

void Liveness::Group::sweep()
{
    const std::size_t count = std::min({left_to_sweep, size, sweep_batch});
    left_to_sweep -= count;
    if (count != 0) sweep_timer.set(os::now() + sweep_pause);
    for (std::size_t i = 0; i < count; ++i) {
        connections.splice(connections.end(), connections, connections.begin());
        probe(connections.back(), 0);
    }
}

void Liveness::Group::probe(const Connection& connection, std::uint64_t tid) const
{
    owner.send_(path,
                cep::wire::encode({tid, connection.id_, connection.peer_id_, cep::wire::Rtu{}}));
}

} // namespace ndcm::ndi::roce
