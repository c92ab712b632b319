// Many Managers that connect to each other and part, on a network that loses, repeats, reorders and
// splits. It reaches what ndi's soak cannot: tight limits, QP moves that are slow or fail, and QP
// numbers that are used again after a restart.
#pragma once

#include "invariant_checker.hpp"

#include <cep/ladder.hpp>
#include <cep/manager.hpp>
#include <cep/testing/link.hpp>

#include <unordered_map>

namespace ndcm::check {

class Simulation {
public:
    struct Config {
        std::uint64_t seed = 1;
        std::uint64_t connections = 100'000;
        std::uint64_t loss = 20; // Per cent.
        std::uint64_t trace = 0; // The end whose life is printed.
    };

    struct Totals {
        std::map<std::string_view, std::uint64_t> counts;
        std::uint64_t digest = 0; // Of every datagram and its time.

        friend bool operator==(const Totals&, const Totals&) = default;
    };

    explicit Simulation(const Config& config);

    /// Makes the connections under faults, and then some more without, which must all succeed.
    /// Throws a Violation.
    Totals run();

    /// The end that acted last.
    [[nodiscard]] std::uint32_t latest() const { return latest_; }

private:
    /// Numbers the ends from 1.
    using Serial = std::uint32_t;

    /// What an end says of itself in its private data.
    struct Identity {
        Serial serial = 0;
        Offer offer;
    };

    struct End {
        std::size_t host = 0;
        CommId id{};
        Side side{};
        Identity own;
        Identity peer;
        InvariantChecker checker;
        Time born;
    };

    struct Host {
        std::optional<Manager> manager;
        Depths limit;
        Time alarm = Time::max();
        std::unordered_map<CommId, Serial> ends;
        std::vector<Serial> qps; // By number. Zero if it is free.
    };

    // What can be due
    struct Mad {
        std::size_t from = 0;
        wire::Mad bytes;
    };
    struct Alarm {};
    struct Collect {};
    struct Task {
        enum class Kind : std::uint8_t { finish_move, answer, leave, give_up, release };
        Serial serial = 0;
        Kind kind{};
    };
    using Job = std::variant<Mad, Alarm, Collect, Task>;

    // simulation.cpp: the machines and the network
    void run_phase(std::uint64_t connections);
    void disturb();
    void boot(std::size_t host);
    void plan(Duration delay, std::size_t host, const Job& job);
    void carry(std::size_t from, std::size_t to, const Job& job);
    void drain(std::size_t host);
    void perform(std::size_t host, const Mad& mad);
    void perform(std::size_t host, Alarm alarm);
    void tally(const Counters& counters);
    void trace(std::size_t host, CommId id, const wire::Mad& mad, bool sent);
    void trace(const End& end, std::string_view text);
    std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
    Duration up_to(Duration limit);
    bool rarely() { return !fault_free_ && below(200) == 0; }
    Manager& manager(std::size_t host);
    static Address address_of(std::size_t host);
    static std::size_t host_at(const Address& address);

    // simulation_user.cpp: the applications
    void connect(std::size_t host, std::size_t peer);
    End& adopt(std::size_t host, CommId id, Side side);
    void read_card(End& end);
    void call(const End& end, const Input& input);
    void plan(Duration delay, const End& end, Task::Kind kind);
    void on_event(std::size_t host, const RequestWaiting& event);
    void on_event(std::size_t host, const MoveQp& event);
    void on_event(std::size_t host, const Told& event);
    void on_established(End& end);
    void perform(std::size_t host, Collect collect);
    void perform(std::size_t host, const Task& task);
    void answer(End& end);
    void leave(const End& end);
    void release(End& end);
    const EndpointState& endpoint(const End& end);

    Config config_;
    std::mt19937_64 random_;
    testing::Link fates_;
    Time now_;
    std::multimap<Time, std::pair<std::size_t, Job>> agenda_;
    std::vector<Host> hosts_;
    std::map<std::pair<std::size_t, std::size_t>, Time> cut_until_;
    std::unordered_map<Serial, End> ends_;
    std::vector<Serial> partners_{0}; // By initiator: whom it completed with.
    std::uint64_t launched_ = 0;
    Serial latest_ = 0;
    bool fault_free_ = false;
    Totals totals_;
};

} // namespace ndcm::check
