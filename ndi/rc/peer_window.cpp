#include <ndi/rc/peer_window.hpp>

#include <algorithm>

namespace ndcm::ndi::rc {
namespace {

/// The peer is a process, and may wait this long for a core.
constexpr cep::Duration scheduling_delay = std::chrono::milliseconds{20};
constexpr cep::Duration first_timeout = std::chrono::milliseconds{100};
constexpr cep::Duration longest_timeout = std::chrono::seconds{10};

constexpr std::size_t largest_cost = PeerWindow::cost_of(cep::Mtu::b4096);

/// A stock Linux lets a socket have 416 KiB. It must hold the peer's requests, the responses to its
/// own, and some acknowledgements and handshakes.
constexpr std::size_t stock_window = std::size_t{160} << 10U;

} // namespace

void RoundTrip::sample(cep::Duration time)
{
    const cep::Duration mean = smoothed_;
    const bool is_first = mean == cep::Duration{};
    variation_ = is_first ? time / 2 : (3 * variation_.load() + std::chrono::abs(mean - time)) / 4;
    smoothed_ = std::max(is_first ? time : (7 * mean + time) / 8, cep::Duration{1});
    backed_off_ = cep::Duration{};
}

void RoundTrip::back_off(cep::Duration waited)
{
    backed_off_ = std::clamp(2 * waited, backed_off_.load(), longest_timeout);
}

cep::Duration RoundTrip::timeout() const
{
    const cep::Duration mean = smoothed_;
    const cep::Duration margin = std::max(4 * variation_.load(), scheduling_delay);
    return std::max(mean == cep::Duration{} ? first_timeout : mean + margin, backed_off_.load());
}

PeerWindow::PeerWindow(std::size_t buffer)
    : limit_{std::clamp(buffer / 8, stock_window, most_packets * largest_cost)}, size_{limit_}
{}

void PeerWindow::on_acknowledged(std::size_t bytes)
{
    // A loss costs a timeout, which is hundreds of round trips, so a window gains a quarter packet.
    if (size_ == limit_ || (acknowledged_ += bytes) < size_) return;
    acknowledged_ = 0;
    size_ = std::min(size_ + largest_cost / 4, limit_);
}

void PeerWindow::on_loss(cep::Time now)
{
    // The losses of one round trip have one cause.
    if (now < next_cut_at_.load()) return;
    next_cut_at_ = now + round_trip.smoothed();
    size_ = std::max(size_ / 2, largest_cost);
}

} // namespace ndcm::ndi::rc
