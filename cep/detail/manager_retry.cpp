// The Manager's retries, and its pacing: a socket's buffer holds a few hundred datagrams, so only a
// window of messages to one peer is unanswered at a time. A message stays in the window, through
// its retries, until the peer answers.
#include <cep/detail/manager_core.hpp>

namespace ndcm::cep::detail {
namespace {

Duration total_timeout(const Timing& timing)
{
    return (timing.max_retries + 1) * to_duration(timing.response_timeout);
}

PeerKey window_key(const Address& peer, MadKind kind)
{
    return {peer.ip, Guid{static_cast<std::uint8_t>(kind)}, peer.port};
}

} // namespace

void ManagerCore::start_resending(Time now, Connection& connection, Exchange& exchange)
{
    exchange.resending = true;
    exchange.give_up = now + total_timeout(connection.timing);
    exchange.interval =
        std::max<Duration>(connection.timing.first_retry, std::chrono::microseconds{1});
    enter_window(now, connection, exchange);
}

/// Handles the timer of an unanswered message. False if it is time to give up.
bool ManagerCore::retry(Time now, Connection& connection, Exchange& exchange)
{
    if (now >= (exchange.waiting ? extend_wait(connection, exchange) : exchange.give_up))
        return false;

    if (exchange.waiting) {
        timers_.set(connection.exchange, exchange.give_up);
        fill_window(now, windows_[exchange.window]);
    } else if (exchange.window == no_slot) {
        enter_window(now, connection, exchange);
    } else {
        transmit(now, connection, exchange);
    }
    return true;
}

void ManagerCore::enter_window(Time now, Connection& connection, Exchange& exchange)
{
    exchange.window = window_for(connection, exchange.kind);
    PeerWindow& window = windows_[exchange.window];
    if (window.in_flight < config_.max_in_flight) {
        ++window.in_flight;
        transmit(now, connection, exchange);
    } else {
        ++counters_.paced;
        exchange.waiting = true;
        window_links_.push_back(window.waiting, connection.exchange);
        timers_.set(connection.exchange, exchange.give_up);
    }
}

/// Sends the buffered message, and sets the timer for its next retry.
void ManagerCore::transmit(Time now, Connection& connection, Exchange& exchange)
{
    if (exchange.was_sent) ++counters_.retries;
    send_buffered(connection, exchange);

    Duration wait = to_duration(connection.timing.response_timeout);
    if (exchange.interval < wait) {
        const auto jitter = static_cast<int>(config_.random() % 256);
        wait = exchange.interval - exchange.interval / 1024 * jitter;
        exchange.interval *= 2;
    }
    timers_.set(connection.exchange, std::min(now + wait, exchange.give_up));
}

void ManagerCore::note_answer(Time now, const Connection& connection)
{
    if (connection.exchange == no_slot) return;
    if (const Slot window = exchanges_[connection.exchange].window; window != no_slot)
        windows_[window].last_answer = now;
}

/// Takes the message out of its window, or out of the list that waits for the window.
void ManagerCore::leave_window(Time now, Connection& connection, Exchange& exchange)
{
    const Slot slot = std::exchange(exchange.window, no_slot);
    if (slot == no_slot) return;

    PeerWindow& window = windows_[slot];
    if (std::exchange(exchange.waiting, false)) {
        window_links_.erase(window.waiting, connection.exchange);
    } else {
        --window.in_flight;
    }

    if (window.waiting.size != 0) fill_window(now, window);
    if (window.in_flight == 0 && window.waiting.size == 0) {
        windows_by_peer_.erase(window.hash, slot);
        windows_.remove(slot);
    }
}

NDCM_CEP_RARE void ManagerCore::fill_window(Time now, PeerWindow& window)
{
    while (window.waiting.size != 0 && window.in_flight < config_.max_in_flight) {
        Exchange& exchange = exchanges_[window.waiting.first];
        Connection& next = connections_[exchange.connection];
        if (extend_wait(next, exchange) <= now) break; // Its timer is about to bring us here again.
        window_links_.erase(window.waiting, next.exchange);
        exchange.waiting = false;
        ++window.in_flight;
        transmit(now, next, exchange);
    }
}

/// Makes the window if need be. REQs have one for each listener, so that a full backlog delays no
/// request to another listener.
Slot ManagerCore::window_for(const Connection& connection, MadKind kind)
{
    Address peer = connection.path.remote;
    if (kind == MadKind::req) peer.port = connection.remote_port;

    const std::uint32_t key = hash(window_key(peer, kind));
    Slot slot = windows_by_peer_.find(key, [&](Slot candidate) {
        return windows_[candidate].peer == peer && windows_[candidate].kind == kind;
    });
    if (slot == no_slot) {
        slot = windows_.add(peer, kind, key);
        windows_by_peer_.insert(key, slot);
    }
    return slot;
}

/// A message that waits for the window times out only if the peer answers nothing. Returns the time
/// at which it does.
Time ManagerCore::extend_wait(const Connection& connection, Exchange& exchange)
{
    exchange.give_up = std::max(exchange.give_up, windows_[exchange.window].last_answer +
                                                      total_timeout(connection.timing));
    return exchange.give_up;
}

} // namespace ndcm::cep::detail
