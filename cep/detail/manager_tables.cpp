// How the Manager finds, makes and forgets its endpoints.

#include <cep/detail/manager_core.hpp>

#include <cstring>

namespace ndcm::cep::detail {
namespace {

constexpr std::uint8_t most_cm_retries = 15;

PeerKey id_key(const Connection& connection)
{
    return peer_key(connection.path, connection.peer_guid, connection.peer_id);
}

PeerKey qp_key(const Connection& connection)
{
    return peer_key(connection.path, connection.peer_guid,
                    connection.endpoint.qp_attributes().dest_qpn);
}

} // namespace

/// Seeded, because peers choose the keys.
std::uint32_t ManagerCore::hash(const PeerKey& key) const
{
    std::array<std::uint64_t, 4> words{0, 0, static_cast<std::uint64_t>(key.guid), key.number};
    std::memcpy(words.data(), key.ip.bytes.data(), key.ip.bytes.size());
    std::uint64_t mixed = hash_seed_;
#pragma GCC unroll 4
    for (const std::uint64_t word : words) {
        mixed = (mixed ^ word) * 0x9e37'79b9'7f4a'7c15U;
        mixed ^= mixed >> 32U;
    }
    return static_cast<std::uint32_t>(mixed);
}

Connection* ManagerCore::with_peer_id(const PeerKey& key)
{
    return at(
        by_peer_id_.find(hash(key), [&](Slot slot) { return id_key(connections_[slot]) == key; }));
}

Connection* ManagerCore::with_peer_qp(const PeerKey& key)
{
    return at(
        by_peer_qp_.find(hash(key), [&](Slot slot) { return qp_key(connections_[slot]) == key; }));
}

NDCM_CEP_FLAT Connection* ManagerCore::create(Side side, const Path& ends, const Path& path,
                                              const Settings& settings, const Timing& timing)
{
    while (size() >= most_.endpoints && !timewait_.empty()) {
        ++counters_.timewait_evicted;
        end_oldest_timewait();
    }
    if (size() >= most_.endpoints) return nullptr;

    // Counting on from a taken id ends even if the randomness is a test's constant.
    auto number = static_cast<std::uint32_t>(config_.random());
    while (number == 0 || slot_of(CommId{number}) != no_slot) ++number;

    // These grow by doubling, so they are the likeliest to fail. Nothing has changed by then.
    by_id_.reserve_one();
    by_peer_id_.reserve_one();
    by_peer_qp_.reserve_one();

    const Slot slot = connections_.add(side, ends, path, settings, timing);
    by_id_.insert(number, slot);
    Connection& connection = connections_[slot];
    connection.slot = slot;
    connection.id = CommId{number};
    connection.timing.max_retries = std::min(timing.max_retries, most_cm_retries);
    return &connection;
}

/// The endpoint must take the message that names `qpn` next.
void ManagerCore::index_peer(Connection& connection, CommId id, Guid guid, Qpn qpn)
{
    connection.peer_id = id;
    connection.peer_guid = guid;
    const std::uint32_t id_hash = hash(id_key(connection));
    const std::uint32_t qp_hash = hash(peer_key(connection.path, guid, qpn));
    // A peer may put one id in all its REPs. The first holder keeps it.
    if (connection.side == Side::passive || with_peer_id(id_key(connection)) == nullptr)
        by_peer_id_.insert(id_hash, connection.slot);
    by_peer_qp_.insert(qp_hash, connection.slot);
}

void ManagerCore::unindex_peer_qp(const Connection& connection)
{
    by_peer_qp_.erase(hash(qp_key(connection)), connection.slot);
}

/// Stops matching the peer's messages to this endpoint. The user's id stays good until release().
void ManagerCore::forget(Connection& connection)
{
    by_peer_id_.erase(hash(id_key(connection)), connection.slot);
    end_exchange(connection);
    connection.expired = true;
    if (!connection.owned) erase(connection);
}

void ManagerCore::erase(const Connection& connection)
{
    by_id_.erase(static_cast<std::uint32_t>(connection.id), connection.slot);
    connections_.remove(connection.slot);
}

Exchange& ManagerCore::begin_exchange(Connection& connection)
{
    connection.exchange = exchanges_.add(connection.slot);
    return exchanges_[connection.exchange];
}

void ManagerCore::end_exchange(Connection& connection)
{
    if (connection.exchange == no_slot) return;
    timers_.cancel(connection.exchange);
    exchanges_.remove(std::exchange(connection.exchange, no_slot));
}

bool ManagerCore::has_sent_rej_or_dreq(const Connection& connection) const
{
    return connection.exchange != no_slot && exchanges_[connection.exchange].holds_rej_or_dreq();
}

} // namespace ndcm::cep::detail
