// What a Manager keeps.
#pragma once

#include <cep/endpoint.hpp>
#include <cep/timing.hpp>
#include <cep/wire.hpp>

#include <cstring>
#include <deque>
#include <memory_resource>
#include <vector>

namespace ndcm::cep::detail {

/// An Endpoint, and what it takes to run it over datagrams.
struct Connection {
    Endpoint endpoint;
    Side side = Side::active;
    CommId id{};
    CommId peer_id{}; // Unknown on the active side until the REP.
    Guid peer_guid{};
    std::uint64_t tid = 0;
    Path ends;
    Path path;
    Timing timing;

    wire::Mad last_word{};     // The latest REQ, REP, REJ or DREQ, for sending again.
    bool said_goodbye = false; // The last word is a REJ or a DREQ.
    bool resending = false;
    std::optional<Time> due;
    Time give_up;
    Duration interval{};

    bool owned = false;   // The user has the id, and has not released it.
    bool expired = false; // Timewait is over.
};

struct Listener {
    Settings settings;
    Timing timing;
    std::size_t backlog = 0;
    std::pmr::deque<CommId> waiting;
};

/// A peer's name for a connection or a QP. With the address in it, a stranger cannot claim one.
struct PeerKey {
    IpAddress ip;
    Guid guid{};
    std::uint32_t number = 0;

    friend bool operator==(const PeerKey&, const PeerKey&) = default;
};

/// The key for a CommId or a Qpn of the peer at the far end of `path`.
template <class Number>
PeerKey peer_key(const Path& path, Guid guid, Number number)
{
    return {path.remote.ip, guid, static_cast<std::uint32_t>(number)};
}

/// Seeded, because peers choose the keys.
struct PeerKeyHash {
    std::uint64_t seed = 0;

    std::size_t operator()(const PeerKey& key) const noexcept
    {
        std::array<std::uint64_t, 4> words{0, 0, static_cast<std::uint64_t>(key.guid), key.number};
        std::memcpy(words.data(), key.ip.bytes.data(), key.ip.bytes.size());
        std::uint64_t hash = seed;
        for (const std::uint64_t word : words) {
            hash = (hash ^ word) * 0x9e37'79b9'7f4a'7c15U;
            hash ^= hash >> 32U;
        }
        return static_cast<std::size_t>(hash);
    }
};

/// A queue that keeps its memory, so that a warm Manager does not allocate for its output.
template <class T>
class Outbox {
public:
    explicit Outbox(std::pmr::memory_resource* memory) : items_{memory} {}

    void push(const T& item) { items_.push_back(item); }

    std::optional<T> pop()
    {
        if (items_.empty()) return std::nullopt;
        std::optional<T> item = items_[next_++];
        if (next_ == items_.size()) {
            items_.clear();
            next_ = 0;
        }
        return item;
    }

private:
    std::pmr::vector<T> items_;
    std::size_t next_ = 0;
};

} // namespace ndcm::cep::detail
