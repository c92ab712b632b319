// What a capture shows of one connection.
#pragma once

#include <cli/explain/flow.hpp>
#include <cli/explain/ladder.hpp>
#include <cli/explain/message.hpp>

namespace ndcm::cli::explain {

/// What a frame's headers call its sender or its receiver.
struct Host {
    cep::IpAddress ip; // Or its GID. On InfiniBand the LID stands instead.
    std::uint16_t lid = 0;

    friend auto operator<=>(const Host&, const Host&) = default;
};

/// The messages of one kind from one side.
struct Tally {
    std::uint64_t count = 0;
    Place first;
    Place last;

    explicit operator bool() const { return count != 0; }
};

/// One side of a connection.
struct End {
    Host host;
    cep::Address address; // As its application sees it, as far as that is known.
    std::optional<cep::Qpn> qpn;
    bool is_qpn_inferred = false;

    std::optional<Place> last_heard;
    std::array<Tally, kinds> tallies;
    Flow requests;
    std::uint64_t congestion_notices = 0; // That it was sent.
    std::uint64_t bad_icrcs = 0;
    std::optional<Icmp> icmp; // About a packet to it, since it was last heard.

    [[nodiscard]] const Tally& sent(Kind kind) const
    {
        return tallies[static_cast<std::size_t>(kind)];
    }

    /// "192.0.2.2:7471", or with no port known "192.0.2.2 QP 0x000012".
    [[nodiscard]] std::string name() const;
};

struct Connection {
    cep::framing::Protocol protocol{};

    Place start;
    /// Without them, the side that was seen first stands as the active one.
    bool are_roles_known = false;
    std::array<End, 2> ends;
    Ladder ladder;

    // The first of each
    std::optional<Message> request;
    std::optional<Message> reply;
    std::optional<Message> reject;
    cep::Side rejecter{};

    bool is_backlog_full = false; // The latest MRA said so.
    bool is_cut_short = false;    // One of its messages was.
    bool may_have_cut_batches = false;
    bool was_rtu_lost = false;
    bool was_reply_lost = false;
    bool was_established = false; // Before any reject.

    [[nodiscard]] End& operator[](cep::Side side) { return ends[static_cast<std::size_t>(side)]; }
    [[nodiscard]] const End& operator[](cep::Side side) const
    {
        return ends[static_cast<std::size_t>(side)];
    }

    /// The REQ's, if that is an MTU at all.
    [[nodiscard]] std::optional<cep::Mtu> mtu() const;
    /// Whether either side has sent a DREQ or a DREP.
    [[nodiscard]] bool is_disconnected() const;

    void on_message(Place place, cep::Side from, const Message& message);
    void on_data(cep::Side from, const DataPacket& packet);
    void on_congestion_notice(Place place, cep::Side from);
    void on_icmp(Place place, cep::Side from, Icmp icmp);

    /// Whether `other`, in which our `side` is `its_side`, has only data, and none that we have.
    [[nodiscard]] bool can_absorb(const Connection& other, cep::Side its_side,
                                  cep::Side side) const;
    /// Takes that data over.
    void absorb(const Connection& other, cep::Side its_side, cep::Side side);

private:
    void hear(Place place, cep::Side from);
    void take_request(const Message& message);
};

} // namespace ndcm::cli::explain
