// UDP drops what a socket's buffer cannot hold, and a peer's connections share one socket. So all
// our QPs to that socket share one window, and what they learn about the path.
#pragma once

#include <cep/types.hpp>

#include <optional>

namespace ndcm::ndi::roce::rc {

/// Estimates the round trip as TCP does, from packets that were sent only once.
class RoundTrip {
public:
    void sample(cep::Duration time);

    /// A packet went unanswered for `waited`. Until the next sample the timeout is twice that, or a
    /// path slower than the estimate would never give a sample.
    void back_off(cep::Duration waited);

    /// Zero until there is a sample.
    [[nodiscard]] cep::Duration smoothed() const { return smoothed_.value_or(cep::Duration{}); }

    /// How long an answer may take before its packet is taken for lost.
    [[nodiscard]] cep::Duration timeout() const;

private:
    std::optional<cep::Duration> smoothed_;
    cep::Duration variation_{};
    cep::Duration backed_off_{};
};

/// A congestion window, in bytes of socket buffer. Other senders fill the same buffer, and only
/// loss tells of them: a loss halves the window, and it grows back slowly.
class PeerWindow {
public:
    /// The most packets that one QP has in flight: four full batches, beyond which nothing is
    /// gained.
    static constexpr std::size_t most_packets = 60;

    /// `buffer` is the size of the peer's receive buffer, or 0 if that is unknown.
    explicit PeerWindow(std::size_t buffer = 0);

    /// What the kernel charges a socket for a full packet.
    static constexpr std::size_t cost_of(cep::Mtu mtu)
    {
        return 2 * std::max<std::size_t>(to_bytes(mtu), 1024) + 512;
    }

    /// How many more packets of that `cost` may be sent.
    [[nodiscard]] std::size_t room(std::size_t cost) const
    {
        return (size_ - std::min(used_, size_)) / cost;
    }

    /// A QP that had `before` bytes in flight now has `after`.
    void account(std::size_t before, std::size_t after) { used_ = used_ - before + after; }

    void on_acknowledged(std::size_t bytes);
    void on_loss(cep::Time now);

    RoundTrip round_trip;
    cep::Time heard_at = cep::Time::min();     // When any QP last had a packet from the peer.
    cep::Time recovered_at = cep::Time::min(); // When a packet that had been lost last got through.

private:
    std::size_t limit_;
    std::size_t size_;
    std::size_t used_ = 0;
    std::size_t acknowledged_ = 0; // Since it last grew.
    cep::Time next_cut_at_ = cep::Time::min();
};

} // namespace ndcm::ndi::roce::rc
