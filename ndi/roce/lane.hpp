// UDP drops what a socket's buffer cannot hold, and a peer's connections share one socket. So all
// our QPs that lead to it share one budget for what they have in flight.
#pragma once

#include <cep/address.hpp>
#include <cep/types.hpp>

#include <algorithm>
#include <map>

namespace ndcm::ndi::roce {

struct Lane {
    std::size_t qps = 0;
    std::size_t busy_qps = 0;
    std::size_t used = 0;
};

/// By the address of the peer's socket.
using Lanes = std::map<cep::Address, Lane>;

/// One QP's part of a Lane.
class LaneShare {
public:
    /// `room` is the size of the peer's receive buffer, or 0 if that is unknown.
    LaneShare(Lanes& lanes, const cep::Address& peer, cep::Mtu mtu, std::size_t room = 0)
        : lanes_{lanes},
          entry_{lanes.try_emplace(peer).first},
          cost_{2 * std::max<std::size_t>(to_bytes(mtu), 1024) + 512},
          budget_{std::clamp(room / 8, least_budget, most_packets * largest_cost)}
    {
        ++lane().qps;
    }

    LaneShare(const LaneShare&) = delete;
    LaneShare& operator=(const LaneShare&) = delete;

    ~LaneShare()
    {
        set_in_flight(0);
        if (--lane().qps == 0) lanes_.erase(entry_);
    }

    /// How many packets the QP may have in flight. Always one, so that none waits for another.
    [[nodiscard]] std::size_t window() const
    {
        const std::size_t fair = budget_ / (lane().busy_qps + (used_ == 0 ? 1 : 0));
        const std::size_t free = budget_ - std::min(lane().used - used_, budget_);
        return std::clamp<std::size_t>(std::min(fair, free) / cost_, 1, most_packets);
    }

    void set_in_flight(std::size_t packets)
    {
        lane().busy_qps = lane().busy_qps - (used_ != 0 ? 1 : 0) + (packets != 0 ? 1 : 0);
        lane().used = lane().used - used_ + packets * cost_;
        used_ = packets * cost_;
    }

private:
    /// A stock Linux lets a socket have 416 KiB. It must hold the peer's requests, the responses to
    /// its own, and some acknowledgements and handshakes.
    static constexpr std::size_t least_budget = std::size_t{160} << 10U;
    /// Four full Trains, beyond which nothing is gained.
    static constexpr std::size_t most_packets = 60;
    static constexpr std::size_t largest_cost = 2 * 4096 + 512;

    [[nodiscard]] Lane& lane() const { return entry_->second; }

    Lanes& lanes_;
    Lanes::iterator entry_;
    std::size_t cost_; // What the kernel charges for a full datagram.
    std::size_t budget_;
    std::size_t used_ = 0;
};

} // namespace ndcm::ndi::roce
