// The Manager's tables and timers.
#include <cep/manager.hpp>

namespace ndcm::cep {
namespace {

constexpr std::uint8_t most_cm_retries = 15;

/// Removes `key` only if it leads to `id`: a closed endpoint's key may have a new holder.
void unindex(auto& index, const detail::PeerKey& key, CommId id)
{
    if (const auto found = index.find(key); found != index.end() && found->second == id)
        index.erase(found);
}

} // namespace

Manager::Manager(Config config)
    : config_{std::move(config)},
      connections_{config_.memory},
      by_peer_id_{0, detail::PeerKeyHash{config_.random()}, config_.memory},
      by_peer_qp_{0, detail::PeerKeyHash{config_.random()}, config_.memory},
      listeners_{config_.memory},
      timers_{config_.memory},
      timewait_{config_.memory},
      events_{config_.memory},
      datagrams_{config_.memory}
{}

// Listeners

std::error_code Manager::listen(const Address& address, std::size_t backlog,
                                const Settings& settings, const Timing& timing)
{
    for (const auto& [other, listener] : listeners_) {
        if (other.covers(address) || address.covers(other)) return Errc::address_in_use;
    }
    listeners_.emplace(address, detail::Listener{settings, timing, backlog,
                                                 std::pmr::deque<CommId>{config_.memory}});
    return {};
}

void Manager::stop_listening(Time now, const Address& address)
{
    const auto listener = listeners_.extract(address);
    if (!listener) return;
    for (const CommId id : listener.mapped().waiting) apply(now, *lookup(id), Destroy{});
}

std::optional<CommId> Manager::take_request(const Address& listener)
{
    const auto found = listeners_.find(listener);
    if (found == listeners_.end() || found->second.waiting.empty()) return std::nullopt;

    const CommId id = found->second.waiting.front();
    found->second.waiting.pop_front();
    lookup(id)->owned = true;
    return id;
}

Manager::Listeners::iterator Manager::listener_for(const Address& address)
{
    return std::ranges::find_if(listeners_,
                                [&](const auto& entry) { return entry.first.covers(address); });
}

// Endpoints

std::optional<CommId> Manager::open(const Path& ends, const Path& path, const Settings& settings,
                                    const Timing& timing)
{
    Connection* connection = create(Side::active, ends, path, settings, timing);
    if (connection == nullptr) return std::nullopt;
    connection->owned = true;
    connection->tid = config_.random();
    return connection->id;
}

std::error_code Manager::handle(Time now, CommId endpoint, const Input& input)
{
    Connection* connection = lookup(endpoint);
    if (connection == nullptr || !connection->owned) return Errc::unknown_endpoint;
    return apply(now, *connection, input);
}

void Manager::release(Time now, CommId endpoint)
{
    if (handle(now, endpoint, Destroy{})) return;
    Connection& connection = *lookup(endpoint);
    connection.owned = false;
    if (connection.expired) connections_.erase(endpoint);
}

std::optional<Manager::View> Manager::find(CommId endpoint) const
{
    const auto found = connections_.find(endpoint);
    if (found == connections_.end() || !found->second.owned) return std::nullopt;
    return View{found->second.endpoint, found->second.ends, found->second.path};
}

bool Manager::is_resending(CommId endpoint) const
{
    const auto found = connections_.find(endpoint);
    return found != connections_.end() && found->second.resending;
}

Manager::Connection* Manager::lookup(CommId id)
{
    const auto found = connections_.find(id);
    return found == connections_.end() ? nullptr : &found->second;
}

Manager::Connection* Manager::lookup(const PeerIndex& index, const detail::PeerKey& key)
{
    const auto found = index.find(key);
    return found == index.end() ? nullptr : lookup(found->second);
}

Manager::Connection* Manager::create(Side side, const Path& ends, const Path& path,
                                     const Settings& settings, const Timing& timing)
{
    while (size() >= config_.max_endpoints && !timewait_.empty()) end_oldest_timewait();
    if (size() >= config_.max_endpoints) return nullptr;

    // Counting on from a taken id ends even if the randomness is a test's constant.
    auto number = static_cast<std::uint32_t>(config_.random());
    while (number == 0 || connections_.contains(CommId{number})) ++number;

    Connection& connection = connections_[CommId{number}];
    connection.endpoint = Endpoint{settings};
    connection.side = side;
    connection.id = CommId{number};
    connection.ends = ends;
    connection.path = path;
    connection.timing = timing;
    connection.timing.max_retries = std::min(timing.max_retries, most_cm_retries);
    return &connection;
}

std::error_code Manager::apply(Time now, Connection& connection, const Input& input)
{
    const State from = connection.endpoint.state();
    const Actions actions = connection.endpoint.handle(input);
    const bool changed = connection.endpoint.state() != from;

    // A new state has its answer, or waits for it no more. But a DREQ outlives its endpoint's
    // destruction: nothing else would tell an idle peer.
    const bool orphaned_dreq = from == State::dreq_sent && std::holds_alternative<Destroy>(input);
    if (changed && !orphaned_dreq) connection.resending = false;

    if (actions.move_qp) events_.push(MoveQp{connection.id, *actions.move_qp});
    if (actions.send) send(now, connection, *actions.send, from);
    for (const Notice notice : actions.tell) {
        if (connection.owned) events_.push(Told{connection.id, notice});
        if (notice == Notice::closed) on_closed(connection);
    }
    if (changed && !connection.resending) retime(now, connection);
    return actions.error;
}

void Manager::on_closed(Connection& connection)
{
    const Qpn peer_qpn = connection.endpoint.qp_attributes().dest_qpn;
    unindex(by_peer_qp_, detail::peer_key(connection.path, connection.peer_guid, peer_qpn),
            connection.id);
    if (connection.owned) return;

    if (const auto listener = listener_for(connection.ends.local); listener != listeners_.end())
        std::erase(listener->second.waiting, connection.id);
}

// Time

void Manager::advance(Time now)
{
    while (!timers_.empty() && timers_.begin()->first <= now)
        on_timer(now, *lookup(timers_.begin()->second));
    while (!timewait_.empty() && timewait_.front().first <= now) end_oldest_timewait();
}

std::optional<Time> Manager::next_deadline() const
{
    if (timers_.empty() && timewait_.empty()) return std::nullopt;
    return std::min(timers_.empty() ? Time::max() : timers_.begin()->first,
                    timewait_.empty() ? Time::max() : timewait_.front().first);
}

/// Sets the timer for a state in which we owe the peer nothing by ourselves.
void Manager::retime(Time now, Connection& connection)
{
    const State state = connection.endpoint.state();
    if (state == State::closed) {
        enter_timewait(now, connection);
    } else if (state == State::established) {
        set_timer(connection, std::nullopt);
    } else {
        const Duration longest = Time::max() - now;
        set_timer(connection, now + std::min(connection.timing.answer_timeout, longest));
    }
}

void Manager::set_timer(Connection& connection, std::optional<Time> due)
{
    if (connection.due) timers_.erase({*connection.due, connection.id});
    connection.due = due;
    if (due) timers_.emplace(*due, connection.id);
}

void Manager::on_timer(Time now, Connection& connection)
{
    if (connection.resending && now < connection.give_up) {
        ++counters_.retries;
        send_last_word(connection);
        schedule_retry(now, connection);
    } else if (connection.endpoint.state() == State::closed) {
        enter_timewait(now, connection);
    } else {
        apply(now, connection, Timeout{});
    }
}

void Manager::enter_timewait(Time now, Connection& connection)
{
    connection.resending = false;
    set_timer(connection, std::nullopt);
    // Making room first means that `connection` itself always outlives this call.
    if (!timewait_.empty() && timewait_.size() >= config_.max_timewait) end_oldest_timewait();
    timewait_.emplace_back(now + config_.timewait, connection.id);
}

void Manager::end_oldest_timewait()
{
    const CommId id = timewait_.front().second;
    timewait_.pop_front();

    Connection& connection = *lookup(id);
    unindex(by_peer_id_,
            detail::peer_key(connection.path, connection.peer_guid, connection.peer_id), id);
    connection.expired = true;
    if (!connection.owned) connections_.erase(id);
}

} // namespace ndcm::cep
