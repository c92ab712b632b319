// UDP drops what a socket's buffer cannot hold, and a peer's connections share one socket. So all
// our QPs to that socket share one window, and what they learn about the path.
//
// Those QPs may run on several threads, and share it without a lock. The bytes in flight are exact.
// The rest are estimates, where it does no harm if one of two updates is lost.
#pragma once

#include <cep/types.hpp>

#include <algorithm>
#include <atomic>

namespace ndcm::ndi::rc {

/// Estimates the round trip as TCP does, from packets that were sent only once.
class RoundTrip {
public:
    void sample(cep::Duration time)
    {
        const cep::Duration mean = smoothed_;
        const bool is_first = mean == cep::Duration{};
        variation_ =
            is_first ? time / 2 : (3 * variation_.load() + std::chrono::abs(mean - time)) / 4;
        smoothed_ = std::max(is_first ? time : (7 * mean + time) / 8, cep::Duration{1});
        backed_off_ = cep::Duration{};
    }

    /// A packet went unanswered for `waited`. Until the next sample the timeout is twice that, or a
    /// path slower than the estimate would never give a sample.
    void back_off(cep::Duration waited)
    {
        backed_off_ = std::clamp(2 * waited, backed_off_.load(), longest_timeout);
    }

    /// Zero until there is a sample.
    [[nodiscard]] cep::Duration smoothed() const { return smoothed_; }

    /// How long an answer may take before its packet is taken for lost.
    [[nodiscard]] cep::Duration timeout() const
    {
        const cep::Duration mean = smoothed_;
        const cep::Duration margin = std::max(4 * variation_.load(), scheduling_delay);
        return std::max(mean == cep::Duration{} ? first_timeout : mean + margin,
                        backed_off_.load());
    }

private:
    /// The peer is a process, and may wait this long for a core.
    static constexpr cep::Duration scheduling_delay = std::chrono::milliseconds{20};
    static constexpr cep::Duration first_timeout = std::chrono::milliseconds{100};
    static constexpr cep::Duration longest_timeout = std::chrono::seconds{10};

    std::atomic<cep::Duration> smoothed_{};
    std::atomic<cep::Duration> variation_{};
    std::atomic<cep::Duration> backed_off_{};
};

/// A congestion window, in bytes of socket buffer. Other senders fill the same buffer, and only
/// loss tells of them: a loss halves the window, and it grows back slowly.
class PeerWindow {
public:
    /// The most packets that one QP has in flight: four full batches, beyond which nothing is
    /// gained.
    static constexpr std::size_t most_packets = 60;

    /// `buffer` is the size of the peer's receive buffer, or 0 if that is unknown.
    explicit PeerWindow(std::size_t buffer = 0)
        : limit_{std::clamp(buffer / 8, stock_window, most_packets * largest_cost())}, size_{limit_}
    {}

    /// What the kernel charges a socket for a full packet.
    static constexpr std::size_t cost_of(cep::Mtu mtu)
    {
        return 2 * std::max<std::size_t>(to_bytes(mtu), 1024) + 512;
    }

    /// The same at the largest MTU.
    static constexpr std::size_t largest_cost() { return cost_of(cep::Mtu::b4096); }

    /// How many more packets of that `cost` may be sent.
    [[nodiscard]] std::size_t room(std::size_t cost) const
    {
        const std::size_t size = size_;
        return (size - std::min<std::size_t>(used_, size)) / cost;
    }

    /// A QP that had `before` bytes in flight now has `after`.
    void account(std::size_t before, std::size_t after)
    {
        if (before != after) used_ += after - before;
    }

    void on_acknowledged(std::size_t bytes)
    {
        // A loss costs a timeout of hundreds of round trips, so a window gains a quarter packet.
        if (size_ == limit_) return;
        acknowledged_ += bytes;
        if (acknowledged_ < size_) return;
        acknowledged_ = 0;
        size_ = std::min(size_ + largest_cost() / 4, limit_);
    }

    void on_loss(cep::Time now)
    {
        // The losses of one round trip have one cause.
        if (now < next_cut_at_.load()) return;
        next_cut_at_ = now + round_trip.smoothed();
        size_ = std::max(size_ / 2, largest_cost());
    }

    RoundTrip round_trip;
    /// When any QP last had a packet from the peer, and when a lost packet last got through.
    std::atomic<cep::Time> heard_at = cep::Time::min();
    std::atomic<cep::Time> recovered_at = cep::Time::min();

private:
    /// A stock Linux lets a socket have 416 KiB. It must hold the peer's requests, the responses to
    /// its own, and some acknowledgements and handshakes.
    static constexpr std::size_t stock_window = std::size_t{160} << 10U;

    std::size_t limit_;
    std::atomic<std::size_t> size_;
    std::atomic<std::size_t> used_ = 0;
    std::atomic<std::size_t> acknowledged_ = 0; // Since it last grew.
    std::atomic<cep::Time> next_cut_at_ = cep::Time::min();
};

} // namespace ndcm::ndi::rc
