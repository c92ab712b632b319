// The Manager's calls and timers, and how an input reaches an endpoint.
#include <cep/detail/manager_core.hpp>

#include <cep/detail/endpoint_steps.hpp>

namespace ndcm::cep::detail {
namespace {

/// In a burst, the peer gets an MRA if our user takes longer than this, which frees its window.
constexpr Duration mra_delay = std::chrono::milliseconds{5};
/// So many handshakes at once make a burst.
constexpr std::size_t burst = 32;

Time later(Time now, Duration duration)
{
    return now + std::min(duration, Time::max() - std::max(now, Time{}));
}

} // namespace

ManagerCore::ManagerCore(Config config)
    : config_{std::move(config)},
      most_{std::min(config_.max_endpoints, Capacities::most_endpoints)},
      hash_seed_{config_.random()},
      connections_{config_.memory, most_.endpoints},
      by_id_{config_.memory},
      by_peer_id_{config_.memory},
      by_peer_qp_{config_.memory},
      listeners_{config_.memory},
      timewait_{config_.memory, most_.roomy_queue()},
      exchanges_{config_.memory, most_.endpoints},
      timers_{config_.memory, most_.endpoints},
      windows_{config_.memory, most_.endpoints},
      windows_by_peer_{config_.memory},
      window_links_{config_.memory, most_.endpoints},
      half_open_links_{config_.memory, most_.endpoints},
      events_{config_.memory, most_.events()},
      datagrams_{config_.memory, most_.datagrams()}
{
    config_.max_half_open = std::max<std::size_t>(config_.max_half_open, 1);
    config_.max_in_flight = std::max<std::size_t>(config_.max_in_flight, 1);
}

// Listeners

std::optional<Errc> ManagerCore::listen(const Address& address, std::size_t backlog,
                                        const Settings& settings, const Timing& timing)
{
    if (is_in_use(address)) return Errc::address_in_use;
    Listener* listener = listener_at(std::nullopt);
    if (listener == nullptr)
        listener =
            &listeners_.emplace_front(Listener{.waiting{config_.memory, most_.roomy_queue()}});
    listener->address = address;
    listener->settings = settings;
    listener->timing = timing;
    listener->backlog = backlog;
    return std::nullopt;
}

void ManagerCore::stop_listening(Time now, const Address& address)
{
    Listener* listener = listener_at(address);
    if (listener == nullptr) return;
    listener->address.reset();
    while (const auto slot = listener->waiting.pop()) apply(now, connections_[*slot], Destroy{});
}

NDCM_CEP_FLAT std::optional<CommId> ManagerCore::take_request(const Address& listener)
{
    Listener* found = listener_at(listener);
    const auto slot = found == nullptr ? std::nullopt : found->waiting.pop();
    if (!slot) return std::nullopt;
    connections_[*slot].owned = true;
    return connections_[*slot].id;
}

bool ManagerCore::is_in_use(const Address& address) const
{
    return std::ranges::any_of(listeners_, [&](const Listener& other) {
        return other.address && (other.address->covers(address) || address.covers(*other.address));
    });
}

std::size_t ManagerCore::listener_count() const
{
    return static_cast<std::size_t>(std::ranges::count_if(
        listeners_, [](const Listener& listener) { return listener.address.has_value(); }));
}

Listener* ManagerCore::listener_at(const std::optional<Address>& address)
{
    const auto found = std::ranges::find(listeners_, address, &Listener::address);
    return found == listeners_.end() ? nullptr : &*found;
}

Listener* ManagerCore::listener_for(const Address& address)
{
    const auto found = std::ranges::find_if(listeners_, [&](const Listener& listener) {
        return listener.address && listener.address->covers(address);
    });
    return found == listeners_.end() ? nullptr : &*found;
}

// Handing a request to another Manager

std::optional<Manager::Request> ManagerCore::request_of(CommId endpoint) const
{
    const std::optional<View> view = find(endpoint);
    if (!view || view->endpoint.state() != State::req_rcvd) return std::nullopt;
    const Connection& connection = connections_[slot_of(endpoint)];
    return Manager::Request{view->endpoint, connection.timing,    view->ends,    view->path,
                            view->peer_id,  connection.peer_guid, connection.tid};
}

void ManagerCore::hand_over(CommId endpoint)
{
    if (!request_of(endpoint)) return;
    Connection& connection = connections_[slot_of(endpoint)];
    unindex_peer_qp(connection);
    connection.owned = false;
    forget(connection);
}

std::optional<CommId> ManagerCore::adopt(Time now, const Manager::Request& request)
{
    Connection* connection = create(Side::passive, request.ends, request.path,
                                    request.endpoint.settings(), request.timing);
    if (connection == nullptr) return std::nullopt;
    static_cast<EndpointState&>(connection->endpoint) = request.endpoint;
    connection->owned = true;
    connection->tid = request.tid;
    index_peer(*connection, request.peer_id, request.peer_guid,
               request.endpoint.qp_attributes().dest_qpn);
    retime(now, *connection, exchange_of(*connection));
    return connection->id;
}

// Endpoints

std::optional<CommId> ManagerCore::open(const Path& ends, const Path& path,
                                        const Settings& settings, const Timing& timing)
{
    Connection* connection = create(Side::active, ends, path, settings, timing);
    if (connection == nullptr) return std::nullopt;
    connection->owned = true;
    connection->tid = config_.random();
    return connection->id;
}

void ManagerCore::release(Time now, CommId endpoint)
{
    Connection* connection = at(slot_of(endpoint));
    if (connection == nullptr || !connection->owned) return;
    if (connection->endpoint.state() != State::closed) apply(now, *connection, Destroy{});
    connection->owned = false;
    if (connection->expired) erase(*connection);
}

std::optional<ManagerCore::View> ManagerCore::find(CommId endpoint) const
{
    const Slot slot = slot_of(endpoint);
    if (slot == no_slot || !connections_[slot].owned) return std::nullopt;
    const Connection& connection = connections_[slot];
    return View{connection.endpoint, connection.ends(), connection.path, connection.peer_id};
}

bool ManagerCore::is_resending(CommId endpoint) const
{
    const Slot slot = slot_of(endpoint);
    const Slot exchange = slot == no_slot ? no_slot : connections_[slot].exchange;
    return exchange != no_slot && exchanges_[exchange].resending;
}

Step ManagerCore::take(Connection& connection, const auto& input)
{
    const Step step = connection.endpoint.step(input);
    if constexpr (HasOwnData<std::remove_cvref_t<decltype(input)>>) {
        if (!step.error()) exchange_of(connection).own_data.assign(input.data);
    }
    return step;
}

NDCM_CEP_FLAT Step ManagerCore::apply(Time now, Connection& connection, const Input& input)
{
    const State from = connection.endpoint.state();
    const Step step = visit_inline([&](const auto& one) { return take(connection, one); }, input);
    if (step.moves_qp()) events_.push(MoveQp{connection.id, connection.endpoint.qp_attributes()});
    if (connection.endpoint.state() != from) {
        change_state(now, connection, input, step, from);
    } else if (step.sends()) {
        send_drep(connection);
    }
    return step;
}

void ManagerCore::change_state(Time now, Connection& connection, const Input& input, Step step,
                               State from)
{
    Exchange& exchange = exchange_of(connection);
    const State to = connection.endpoint.state();

    // A change of state ends the retries of the buffered message. But a DREQ outlives its
    // endpoint's destruction: nothing else would tell an idle peer.
    const bool orphaned_dreq = from == State::dreq_sent && std::holds_alternative<Destroy>(input);
    if (!orphaned_dreq) stop_resending(now, connection, exchange);

    if (step.sends()) send(now, connection, exchange, step, from);
    if (step.tells()) tell(connection, step);

    // A DREQ that still waits for the window is sent at the close, as the user may then exit.
    if (to == State::closed && !exchange.was_sent && exchange.holds_rej_or_dreq() &&
        (exchange.resending || std::holds_alternative<Timeout>(input)))
        send_buffered(connection, exchange);
    if (from == State::rep_sent) half_open_links_.erase(half_open_, connection.exchange);
    if (!exchange.resending) retime(now, connection, exchange);
    if (to == State::rep_sent) enter_half_open(now, connection);
}

void ManagerCore::tell(Connection& connection, Step step)
{
    const auto push = [&](Notice notice) { events_.push(Told{connection.id, notice}); };
    if (connection.owned) {
        if (step.effects.has(Effect::tell_request)) push(Notice::request);
        if (step.effects.has(Effect::tell_reply)) push(Notice::reply);
        if (step.effects.has(Effect::tell_established)) push(Notice::established);
        if (step.effects.has(Effect::tell_closed)) push(Notice::closed);
        if (step.effects.has(Effect::tell_disconnect)) push(Notice::disconnect);
    }
    if (step.effects.has(Effect::tell_closed)) on_closed(connection);
}

NDCM_CEP_RARE void ManagerCore::enter_half_open(Time now, const Connection& connection)
{
    half_open_links_.push_back(half_open_, connection.exchange);
    if (half_open_.size <= config_.max_half_open) return;
    ++counters_.half_open_evicted;
    apply(now, connections_[exchanges_[half_open_.first].connection], Timeout{});
}

NDCM_CEP_FLAT void ManagerCore::on_closed(Connection& connection)
{
    unindex_peer_qp(connection);
    if (connection.owned) return;

    if (Listener* listener = listener_for(connection.ends().local))
        listener->waiting.erase(connection.slot);
}

// Time

void ManagerCore::advance(Time now)
{
    while (timers_.size() != 0 && timers_.next().due <= now)
        on_timer(now, connections_[exchanges_[timers_.next().slot].connection]);
    while (!timewait_.empty() && timewait_.items().front().due <= now) end_oldest_timewait();
}

std::optional<Time> ManagerCore::next_deadline() const
{
    if (timers_.size() == 0 && timewait_.empty()) return std::nullopt;
    return std::min(timers_.next().due,
                    timewait_.empty() ? Time::max() : timewait_.items().front().due);
}

/// Sets the timer for a state in which no message of ours is being retried.
void ManagerCore::retime(Time now, Connection& connection, Exchange& exchange)
{
    const State state = connection.endpoint.state();
    if (state == State::closed) return enter_timewait(now, connection, exchange);
    if (state == State::established) return end_exchange(connection);

    const Time give_up = later(now, connection.timing.answer_timeout);
    const bool is_in_peers_window =
        timers_.size() >= burst && state != State::req_pending && state != State::dreq_rcvd;
    exchange.give_up = give_up;
    timers_.set(connection.exchange,
                is_in_peers_window ? std::min(now + mra_delay, give_up) : give_up);
}

void ManagerCore::on_timer(Time now, Connection& connection)
{
    Exchange& exchange = exchange_of(connection);
    if (exchange.resending && retry(now, connection, exchange)) return;

    if (now < exchange.give_up) {
        // A request in the backlog gets no MRA. It stays in its sender's window, so that the
        // backlog does not overflow.
        if (connection.owned) send_mra(connection);
        timers_.set(connection.exchange, exchange.give_up);
    } else if (connection.endpoint.state() == State::closed) {
        enter_timewait(now, connection, exchange);
    } else {
        ++counters_.timeouts;
        apply(now, connection, Timeout{});
    }
}

NDCM_CEP_FLAT void ManagerCore::enter_timewait(Time now, Connection& connection, Exchange& exchange)
{
    stop_resending(now, connection, exchange);
    exchange.holds_rej_or_dreq() ? timers_.cancel(connection.exchange) : end_exchange(connection);

    // Making room first means that `connection` itself always outlives this call.
    if (!timewait_.empty() && timewait_.size() >= config_.max_timewait) {
        ++counters_.timewait_evicted;
        end_oldest_timewait();
    }
    timewait_.push(Timers::Timer{later(now, config_.timewait), connection.slot});
}

void ManagerCore::end_oldest_timewait()
{
    if (const auto oldest = timewait_.pop()) forget(connections_[oldest->slot]);
}

} // namespace ndcm::cep::detail
