// testing/ is os/ again, simulated. Each run of a host's process is an os::Machine, and the roce
// fabric runs on that unchanged.
//
//     Network -> World -> Thread -> Process -> Links -> History
//
// Threading: one thread at a time uses all of it. Links and History are called under ndi's locks.
#pragma once

#include <ndi/testing/detail/links.hpp>
#include <ndi/testing/network.hpp>

#include <list>

namespace ndcm::ndi::testing::detail {

/// What is behind a Host.
struct HostState : Pinned {
    HostState(World& its_world, std::size_t its_number, std::string_view its_name,
              HostConfig its_config)
        : world{its_world}, number{its_number}, name{its_name}, config{std::move(its_config)}
    {}

    void remark(std::string text) const;
    void boot();
    void end_process();
    void spawn(const Host::Program& program);

    World& world;
    std::size_t number;
    std::string name;
    HostConfig config;
    std::vector<Host::Program> programs;
    std::shared_ptr<Process> process;       // Null while it is down.
    std::map<std::size_t, Thread*> threads; // Of that process, by the test's numbers.
    std::size_t boots = 0;
    bool has_power = true;
    bool is_paused = false;
    Host handle{*this};
};

/// Strikes the outages of a Chaos, and mends them.
class Outages : Pinned {
public:
    Outages(World& world, std::uint64_t seed) : world_{world}, random_{seed} {}

    /// As Network's. `hosts` are those of `chaos`.
    void start(const Chaos& chaos, std::vector<HostState*> hosts);
    void stop();

private:
    void schedule();
    void strike();
    [[nodiscard]] std::function<void()> partition(HostState& host);

    World& world_;
    std::mt19937_64 random_;
    Chaos chaos_;
    std::vector<HostState*> hosts_;
    std::map<std::size_t, std::function<void()>> mends_; // By the host that is struck.
    std::uint64_t stops_ = 0;                            // A stop voids what was scheduled.
};

/// What is behind a Network: the clock, the hosts, and the loop that runs them.
class World : Pinned {
public:
    explicit World(const Network::Config& config);
    ~World();

    [[nodiscard]] std::uint64_t seed() const { return seed_; }
    [[nodiscard]] cep::Time now() const { return now_; }
    [[nodiscard]] cep::Duration elapsed() const { return now_ - start; }
    [[nodiscard]] History& history() { return history_; }
    [[nodiscard]] Links& links() { return links_; }
    [[nodiscard]] Outages& outages() { return outages_; }
    [[nodiscard]] std::deque<HostState>& hosts() { return hosts_; }

    /// For the seeds of processes, and for the test. Each has its own, so that one's draws do not
    /// shift the other's.
    [[nodiscard]] std::uint64_t new_seed() { return seeds_(); }
    [[nodiscard]] std::uint64_t random() { return for_test_(); }

    HostState& add_host(std::string_view name, HostConfig config);

    /// Null if there is none.
    [[nodiscard]] HostState* find_host(std::string_view name) const;
    [[nodiscard]] HostState* find_host(const cep::IpAddress& ip) const;

    Thread& add_thread(std::shared_ptr<Process> process);

    /// Shuts down the threads of processes that have ended, once no handler is running.
    void reap();

    void after(cep::Duration time, std::function<void()> action);

    void check_not_running() const;

    /// As Network::run_until(). `condition` may be empty.
    bool run(const std::function<bool()>& condition, cep::Duration limit);

private:
    /// Like a real steady clock, it does not start at zero.
    static constexpr cep::Time start{std::chrono::hours{24}};

    [[nodiscard]] cep::Time from_now(cep::Duration time) const;
    bool step(cep::Time limit);
    std::size_t run_threads(cep::Time& next);
    void note_real_io(Thread& thread);
    void check_no_real_io();

    std::uint64_t seed_;
    cep::Time now_ = start;
    std::mt19937_64 seeds_{seed_};
    std::mt19937_64 for_test_{seeds_()};
    std::mt19937_64 order_{seeds_()};
    History history_;
    Links links_{*this, seeds_()};
    Outages outages_{*this, seeds_()};
    std::deque<HostState> hosts_;
    std::map<std::string, HostState*> by_name_; // In lower case.
    std::map<cep::IpAddress, HostState*> by_address_;
    std::list<Thread> threads_;
    std::vector<Thread*> live_;
    std::multimap<cep::Time, std::function<void()>> events_;
    std::size_t steps_now_ = 0; // Since the clock last moved.
    const HostState* with_real_io_ = nullptr;
    bool is_running_ = false;
    bool is_in_handler_ = false;
};

} // namespace ndcm::ndi::testing::detail
