// Finds the idle connections that their peer no longer has: it was killed, it has restarted, or it
// ended them and its DREQs were lost.
//
// Each socket that we are connected to gets one probe every 3 s, however many connections lead
// there. The probe repeats the RTU of one of them. A connection manager that has the connection
// ignores that, so a peer that is merely stopped is left alone. ndcm rejects it if it has not, and
// a host answers for a closed socket with ICMP.
//
// The probe's transaction id holds a digest of all those connections. A side that finds another
// digest than its own, or whose probe is rejected, probes each of its connections in turn.
#pragma once

#include <cep/wire.hpp>
#include <ndi/os/poller.hpp>

namespace ndcm::ndi::roce {

/// The liveness probe for the connections between one socket of ours and one of a peer's.
class Liveness : Pinned {
public:
    /// An established connection.
    struct Member : TaggedHook<Member> {
        /// ICMP says that its peer's socket is closed. It must leave.
        virtual void on_port_unreachable() = 0;

        cep::CommId own_id{};
        cep::CommId peer_id{};
        cep::Time joined_at;

    protected:
        ~Member() = default;
    };

    /// `on_unused` is called when a probe is due and there is no member. It may destroy this.
    Liveness(os::Poller& poller, std::function<void(const cep::wire::Mad&)> send,
             const std::function<void()>& on_unused)
        : poller_{poller},
          send_{std::move(send)},
          interval_timer_{poller, [this, on_unused] { size_ == 0 ? on_unused() : on_interval(); }},
          sweep_timer_{poller, [this] { sweep(); }}
    {
        interval_timer_.set_after(interval);
    }

    /// Whether an RTU with this `tid` is a probe of ours.
    static bool is_probe(std::uint64_t tid) { return tid == 0 || tid >> 32U == digest_mark; }

    void add(Member& member)
    {
        member.joined_at = poller_.now();
        members_.push_back(member);
        digest_ ^= digest_of(member);
        ++size_;
    }

    void remove(Member& member)
    {
        member.unlink();
        digest_ ^= digest_of(member);
        --size_;
    }

    /// The peer has sent a member an RTU with this `tid`, which may be a probe.
    void on_rtu(std::uint64_t tid)
    {
        if (tid >> 32U == digest_mark && static_cast<std::uint32_t>(tid) != digest_) begin_sweep();
    }

    /// Probes each member in turn.
    void begin_sweep()
    {
        left_to_sweep_ = std::min(size_, most_in_a_sweep);
        if (!sweep_timer_.is_set()) sweep_timer_.set_after(sweep_pause);
    }

    /// ICMP says that an RTU with this `tid` found no socket.
    void on_port_unreachable(std::uint64_t tid)
    {
        if (tid >> 32U != digest_mark) return;
        // A connection that is newer than the probe may lead to a successor on the same port.
        List<Member, Member> lost;
        for (auto next = members_.begin(); next != members_.end();) {
            const auto at = next++;
            if (at->joined_at <= probed_at_) lost.splice(lost.end(), members_, at);
        }
        while (!lost.empty()) lost.front().on_port_unreachable();
    }

    /// When the peer last answered a member's DREQ.
    cep::Time disconnected_at = cep::Time::min();

private:
    /// Three chances within 10 s, since a probe or its answer may be lost.
    static constexpr std::chrono::seconds interval{3};

    /// The upper half of a transaction id whose lower half is a digest: "ndcm".
    static constexpr std::uint64_t digest_mark = 0x6e64'636d;

    /// Digests also differ while a handshake is under way, so a sweep is limited. One that finds a
    /// stale connection goes on, and the next begins where the last one ended.
    static constexpr std::size_t most_in_a_sweep = 4096;

    /// Nothing answers for a connection that is alive, so the clock paces a sweep.
    static constexpr std::size_t sweep_batch = 32;
    static constexpr std::chrono::milliseconds sweep_pause{5};

    /// The same on both sides. The ids are random.
    static std::uint32_t digest_of(const Member& member)
    {
        return static_cast<std::uint32_t>(member.own_id) ^
               static_cast<std::uint32_t>(member.peer_id);
    }

    void on_interval()
    {
        probed_at_ = poller_.now();
        interval_timer_.set(probed_at_ + interval);
        probe(members_.front(), digest_mark << 32U | digest_);
    }

    void sweep()
    {
        const std::size_t count = std::min({left_to_sweep_, size_, sweep_batch});
        left_to_sweep_ -= count;
        if (count != 0) sweep_timer_.set_after(sweep_pause);
        for (std::size_t i = 0; i < count; ++i) {
            members_.splice(members_.end(), members_, members_.begin());
            probe(members_.back(), 0);
        }
    }

    void probe(const Member& member, std::uint64_t tid) const
    {
        send_(cep::wire::encode({tid, member.own_id, member.peer_id, cep::wire::Rtu{}}));
    }

    os::Poller& poller_;
    std::function<void(const cep::wire::Mad&)> send_;
    List<Member, Member> members_;
    std::size_t size_ = 0;
    std::uint32_t digest_ = 0;
    std::size_t left_to_sweep_ = 0;
    cep::Time probed_at_;
    os::Timer interval_timer_;
    os::Timer sweep_timer_;
};

} // namespace ndcm::ndi::roce
