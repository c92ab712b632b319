#include <ndi/roce/rc/peer_window.hpp>

#include <algorithm>

namespace ndcm::ndi::roce::rc {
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
    variation_ = smoothed_ ? (3 * variation_ + std::chrono::abs(*smoothed_ - time)) / 4 : time / 2;
    smoothed_ = smoothed_ ? (7 * *smoothed_ + time) / 8 : time;
    backed_off_ = {};
}

void RoundTrip::back_off(cep::Duration waited)
{
    backed_off_ = std::clamp(2 * waited, backed_off_, longest_timeout);
}

cep::Duration RoundTrip::timeout() const
{
    const cep::Duration measured =
        smoothed_ ? *smoothed_ + std::max(4 * variation_, scheduling_delay) : first_timeout;
    return std::max(measured, backed_off_);
}

PeerWindow::PeerWindow(std::size_t buffer)
    : limit_{std::clamp(buffer / 8, stock_window, most_packets * largest_cost)}, size_{limit_}
{}

void PeerWindow::on_acknowledged(std::size_t bytes)
{
    // A loss costs a timeout, which is hundreds of round trips, so a window gains a quarter packet.
    acknowledged_ += bytes;
    if (acknowledged_ < size_) return;
    acknowledged_ = 0;
    size_ = std::min(size_ + largest_cost / 4, limit_);
}

void PeerWindow::on_loss(cep::Time now)
{
    // The losses of one round trip have one cause.
    if (now < next_cut_at_) return;
    next_cut_at_ = now + round_trip.smoothed();
    size_ = std::max(size_ / 2, largest_cost);
}

} // namespace ndcm::ndi::roce::rc
