// The Manager's retries, and its pacing: a socket's buffer holds a few hundred datagrams, so the
// messages for one peer take turns. A turn lasts, through retries, until the peer answers.
#include <cep/detail/manager_core.hpp>

namespace ndcm::cep::detail {
namespace {

Duration patience(const Timing& timing)
{
    return (timing.max_retries + 1) * to_duration(timing.response_timeout);
}

PeerKey lane_key(const Address& peer, Word word)
{
    return {peer.ip, Guid{static_cast<std::uint8_t>(word)}, peer.port};
}

} // namespace

void ManagerCore::start_resending(Time now, Connection& connection)
{
    Exchange& exchange = exchange_of(connection);
    exchange.resending = true;
    exchange.give_up = now + patience(connection.timing);
    exchange.interval =
        std::max<Duration>(connection.timing.first_retry, std::chrono::microseconds{1});
    take_turn(now, connection);
}

void ManagerCore::stop_resending(Time now, Connection& connection)
{
    exchange_of(connection).resending = false;
    leave_lane(now, connection);
}

/// The timer of a message that lacks its answer. False if it is time to give up.
bool ManagerCore::retry(Time now, Connection& connection)
{
    const Exchange& exchange = exchange_of(connection);
    if (now >= (exchange.waiting ? extend_wait(connection) : exchange.give_up)) return false;

    if (exchange.waiting) {
        timers_.set(connection.exchange, exchange.give_up);
        give_turns(now, lanes_[exchange.lane]);
    } else if (exchange.lane == no_slot) {
        take_turn(now, connection);
    } else {
        transmit(now, connection);
    }
    return true;
}

void ManagerCore::take_turn(Time now, Connection& connection)
{
    Exchange& exchange = exchange_of(connection);
    exchange.lane = lane_for(connection);
    Lane& lane = lanes_[exchange.lane];
    if (lane.in_flight < config_.max_in_flight) {
        ++lane.in_flight;
        transmit(now, connection);
    } else {
        ++counters_.paced;
        exchange.waiting = true;
        lane_lines_.join(lane.waiting, connection.exchange);
        timers_.set(connection.exchange, exchange.give_up);
    }
}

/// Sends the last word, and sets the timer for the next time.
void ManagerCore::transmit(Time now, Connection& connection)
{
    Exchange& exchange = exchange_of(connection);
    if (exchange.was_sent) ++counters_.retries;
    send_last_word(connection);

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
    if (const Slot lane = exchanges_[connection.exchange].lane; lane != no_slot)
        lanes_[lane].heard = now;
}

/// Gives up the turn, or the place in line.
void ManagerCore::leave_lane(Time now, Connection& connection)
{
    Exchange& exchange = exchange_of(connection);
    const Slot slot = std::exchange(exchange.lane, no_slot);
    if (slot == no_slot) return;

    Lane& lane = lanes_[slot];
    if (std::exchange(exchange.waiting, false)) {
        lane_lines_.leave(lane.waiting, connection.exchange);
    } else {
        --lane.in_flight;
    }

    give_turns(now, lane);
    if (lane.in_flight == 0 && lane.waiting.size == 0) {
        lanes_by_peer_.erase(hash(lane_key(lane.peer, lane.word)), slot);
        lanes_.remove(slot);
    }
}

void ManagerCore::give_turns(Time now, Lane& lane)
{
    while (lane.waiting.size != 0 && lane.in_flight < config_.max_in_flight) {
        Connection& next = connections_[exchanges_[lane.waiting.first].connection];
        if (extend_wait(next) <= now) break; // Its timer is about to bring us here again.
        lane_lines_.leave(lane.waiting, next.exchange);
        exchange_of(next).waiting = false;
        ++lane.in_flight;
        transmit(now, next);
    }
}

/// Makes one if need be. REQs go by listener, so that a full backlog holds up no other's.
Slot ManagerCore::lane_for(const Connection& connection)
{
    const Word word = exchanges_[connection.exchange].word;
    Address peer = connection.path.remote;
    if (word == Word::req) peer.port = connection.remote_port;

    const std::uint32_t key = hash(lane_key(peer, word));
    Slot slot = lanes_by_peer_.find(key, [&](Slot candidate) {
        return lanes_[candidate].peer == peer && lanes_[candidate].word == word;
    });
    if (slot == no_slot) {
        slot = lanes_.add(peer, word);
        lanes_by_peer_.insert(key, slot);
    }
    return slot;
}

/// Waiting for a turn uses up patience only while the peer is silent. Returns when that ends.
Time ManagerCore::extend_wait(Connection& connection)
{
    Exchange& exchange = exchange_of(connection);
    exchange.give_up =
        std::max(exchange.give_up, lanes_[exchange.lane].heard + patience(connection.timing));
    return exchange.give_up;
}

} // namespace ndcm::cep::detail
