// One round of the soak: five hosts that connect to each other, move data and part, first under
// faults and then without. docs/assurance.md lists the invariants.
#pragma once

#include <ndi/listener.hpp>
#include <ndi/testing/network.hpp>

#include <deque>
#include <map>
#include <random>

namespace ndcm::soak {

using namespace ndi;
using namespace std::chrono_literals;
using Data = std::vector<std::byte>;
using Counts = std::map<std::string, std::uint64_t>;

/// What a peer may read, write and add to.
struct Memory {
    std::uint64_t word = 0;
    std::array<std::byte, 12'288> bytes{};

    friend bool operator==(const Memory&, const Memory&) = default;
};

/// What is known of one end of a connection. It outlives the end and its process.
struct Record {
    std::uint32_t serial = 0; // From 1.
    std::uint32_t peer = 0;   // Once it is established.
    bool is_initiator = false;
    bool has_crashed = false;
    Depths most{}; // Its wish, lowered to its limit.
    std::optional<cep::Qpn> qpn{};
    cep::Qpn dest_qpn{};
    std::uint32_t sends_posted = 0;
    std::uint32_t sends_succeeded = 0;
    std::uint32_t received = 0;
    std::unique_ptr<Memory> memory = std::make_unique<Memory>();
};

/// A host, and the options of its present process.
struct Node {
    testing::Host& host;
    Options options{};
};

class Round {
public:
    static constexpr std::uint16_t port = 7471;
    static constexpr std::size_t threads = 3;

    /// It adds what happens to `counts`.
    Round(std::uint64_t seed, double loss, Counts& counts);

    /// Throws if an invariant is broken.
    void run(std::uint64_t connections);

    [[nodiscard]] const testing::Network& network() const { return net_; }

    // For the ends

    Record& add_record();
    [[nodiscard]] Record& record(std::uint32_t serial);
    void count(const std::string& what) { ++counts_[what]; }
    void on_end_made() { ++open_ends_; }
    void on_end_destroyed(bool had_pending_operations);

    /// Whether the faults have stopped.
    [[nodiscard]] bool is_calm() const { return is_calm_; }

    std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
    bool one_in(std::size_t count) { return below(count) == 0; }

    /// Never, once the faults have stopped.
    bool misbehaves(std::size_t count) { return !is_calm_ && one_in(count); }

    /// Up to `longest`. Each order of magnitude is about as likely, so that steps race.
    cep::Duration up_to(cep::Duration longest);

private:
    boost::asio::awaitable<void> serve(Node& node);
    void launch(std::uint64_t connections);
    void come_to_rest();
    void check_records();

    std::mt19937_64 random_;
    double loss_;
    Counts& counts_;
    std::deque<Record> records_;
    std::deque<Node> nodes_;
    std::size_t open_ends_ = 0;
    std::uint64_t packets_ = 0;
    bool has_dropped_handler_ = false;
    bool is_calm_ = false;
    testing::Network net_; // Last, since its handlers use the rest when they are destroyed.
};

/// Throws unless the invariant holds. `serial` names the end, if there is one.
void require(bool holds, std::string_view invariant, std::uint32_t serial = 0);

} // namespace ndcm::soak
