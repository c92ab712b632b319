#include <ndi/roce/vigil.hpp>

#include <thread>

namespace ndcm::ndi::roce {
namespace {

using namespace std::chrono_literals;

/// So many turns go to the handlers that a message sets off, one after the other.
constexpr int busy_turns = 3;
/// Longer ones would leave the peer with nothing to do meanwhile.
constexpr int full_train = 16;
constexpr int looks_a_turn = 8;
constexpr cep::Duration longest_spin = 100us;

/// A yield that takes this long has met a program that never sleeps. Beside one, a sleeper gets
/// the core back sooner than a spinner does.
constexpr cep::Duration long_yield = 500us;
constexpr cep::Duration crowded_for = 100ms;

} // namespace

Vigil::Vigil(detail::Runtime& runtime, Train& train, std::function<void()> on_end)
    : runtime_{runtime},
      train_{train},
      on_end_{std::move(on_end)},
      errand_{runtime, [this] { on_turn(); }}
{}

void Vigil::on_message(cep::CommId endpoint, const std::shared_ptr<Socket>& socket)
{
    if (runtime_.is_shut_down()) return;
    errand_.post();
    if (!hold_) hold_.emplace(runtime_);
    heard_on_ = socket;
    quiet_turns_ = 0;

    // One at a time, each side gets two messages in a row for each connection.
    const bool overlap = endpoint != latest_[0] && latest_[0] != latest_[1];
    overlaps_ = std::clamp(overlaps_ + (overlap ? 1 : -1), 0, 2 * burst);
    latest_ = {endpoint, latest_[0]};
}

void Vigil::on_boarded(bool awaits_answer)
{
    if (!sees_burst()) return train_.depart();
    const bool may_wait = awaits_answer && (boarded_ == 0 || turns_to_wait_ != 0);
    turns_to_wait_ = ++boarded_ < full_train && may_wait ? busy_turns - 1 : 0;
    quiet_turns_ = 0;
}

void Vigil::on_turn()
{
    if (turns_to_wait_ == 0) {
        train_.depart();
        boarded_ = 0;
    } else {
        --turns_to_wait_;
    }
    try {
        if (!runtime_.is_shut_down() && spin()) return errand_.post();
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): then it ends.
    }
    end();
}

void Vigil::end()
{
    errand_.unlink();
    train_.depart();
    looking_ = false;
    boarded_ = turns_to_wait_ = 0;
    kept_.reset();
    hold_.reset();
    on_end_();
}

/// One turn of it. False if it is time to sleep.
bool Vigil::spin()
{
    if (++quiet_turns_ < busy_turns) return true;
    const cep::Time now = detail::now();
    if (quiet_turns_ == busy_turns) until_ = now + longest_spin;
    const std::shared_ptr<Socket> socket = heard_on_.lock();
    if (!socket || now >= until_ || now < crowded_until_) return false;

    std::this_thread::yield(); // The peer may be waiting for this very core.
    if (detail::now() - now > long_yield) crowded_until_ = now + crowded_for;

    // The context would find the message too, but three system calls later.
    looking_ = true;
    for (int look = 0; look < looks_a_turn && quiet_turns_ != 0; ++look) socket->receive();
    looking_ = false;
    return true;
}

} // namespace ndcm::ndi::roce
