// Sorts a capture's packets into connections.
#pragma once

#include <cli/explain/connection.hpp>

#include <deque>
#include <map>
#include <set>

namespace ndcm::cli::explain {

class Tracker {
public:
    /// Each takes 3 to 7 KB. The packets of further ones are only counted.
    static constexpr std::size_t most_connections = 1'000'000;

    struct Counts {
        std::uint64_t rdma = 0;       // All packets, those below included.
        std::uint64_t copies = 0;     // Of packets that were counted.
        std::uint64_t other = 0;      // Neither of the CM nor of a reliable connection.
        std::uint64_t too_short = 0;  // Cut off before they showed whose they are.
        std::uint64_t over_limit = 0; // Beyond `most_connections`.
    };

    /// UDP from or to `port` is RoCE too, unless that is 0.
    explicit Tracker(std::uint16_t port) : port_{port} {}

    void add(const Captured& captured);

    [[nodiscard]] std::vector<const Connection*> connections() const;
    [[nodiscard]] const Counts& counts() const { return counts_; }
    /// Whether the capture has any RDMA packet that goes this way.
    [[nodiscard]] bool has_direction(const Host& from, const Host& to) const
    {
        return directions_.contains({from, to});
    }

private:
    /// One packet, from its BTH on.
    struct Packet {
        const Captured& captured;
        Host from;
        Host to;
        cep::Bytes bytes;
        std::size_t size; // It is more if the bytes were cut short.
    };

    /// An End, with its connection. It is null if there is none.
    struct EndOf {
        Connection* connection = nullptr;
        cep::Side side{};

        explicit operator bool() const { return connection != nullptr; }
        End* operator->() const { return &(*connection)[side]; }
        [[nodiscard]] EndOf peer() const { return {connection, opposite(side)}; }
    };

    /// The owner's host, its peer's, and the owner's communication id, QP number or first PSN.
    using Key = std::tuple<Host, Host, std::uint32_t>;
    using Index = std::map<Key, EndOf>;

    [[nodiscard]] bool is_rdma(const cep::framing::Frame& frame);
    void add_packet(const Packet& packet);
    void add_icmp(const Packet& packet);
    void add_message(const Packet& packet, const Message& message);
    void add_data(const Packet& packet, const cep::transport::Headers& headers);

    // Each gives the end that sent the packet.
    [[nodiscard]] EndOf known_sender(const Packet& packet, const Message& message) const;
    EndOf sender_to(const Packet& packet, cep::Qpn qpn, std::optional<cep::Psn> response);
    EndOf open(const Packet& packet, std::optional<cep::Side> role);

    [[nodiscard]] EndOf requester_of(const Packet& packet, cep::Psn response) const;
    EndOf sole_unknown_qpn(const Packet& packet);
    void set_qpn(EndOf end, cep::Qpn qpn);
    void merge(EndOf extra, EndOf kept);

    std::uint16_t port_;
    Counts counts_;
    std::deque<Connection> connections_;
    std::set<const Connection*> merged_;
    std::set<std::pair<Host, Host>> directions_;
    std::set<cep::Address> sockets_; // Of the roce fabric, on other ports than the standard one.
    Index by_id_;
    Index by_qpn_;
    // These two hold the ends whose QP numbers are not known.
    std::multimap<Key, EndOf> unknown_qpn_by_psn_;
    std::multimap<Key, EndOf> unknown_qpn_by_hosts_;
};

} // namespace ndcm::cli::explain
