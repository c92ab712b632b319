// The real ndi on a simulated network. docs/testing.md shows how to use it.
#pragma once

#include <ndi/error.hpp>
#include <ndi/testing/host.hpp>
#include <ndi/testing/link.hpp>

#include <boost/asio/co_spawn.hpp>

#include <memory>
#include <optional>

namespace ndcm::ndi::testing {

namespace detail {
class World;
} // namespace detail

/// Hosts, the links between them, and a virtual clock. There is no socket, thread or sleep. Nothing
/// happens until you run it, and when every host waits, the clock jumps to the next deadline. The
/// same seed and the same calls give the same run.
///
/// One thread at a time may use it and the objects on its hosts, which must not outlive it. Any
/// call but a run may also be made from a handler or a script.
class Network {
public:
    /// How a Network begins.
    struct Config {
        /// Decides the faults, the order of the hosts, and every id, key and PSN.
        std::uint64_t seed = 1;
        /// Between any two hosts.
        Link link{};
        /// Whether the ladder also has the data packets that arrive, and the liveness probes.
        bool draws_data = false;
        /// Gets each new line of the ladder. It must not call ndcm. Without it, the ladder is
        /// printed on the standard error if an exception destroys the Network.
        std::function<void(const std::string&)> on_line{};
    };

    /// The default limit of a run that waits for something.
    static constexpr cep::Duration patience = std::chrono::hours{1};

    /// How many lines of the ladder a failure shows.
    static constexpr std::size_t ladder_lines = 100;

    /// One with no host and faultless links.
    Network() : Network{Config{}} {}

    /// One with no host. @throws Error as set_link() does.
    explicit Network(const Config& config);

    Network(const Network&) = delete;
    Network& operator=(const Network&) = delete;

    /// Ends every process.
    ~Network();

    /// A new host, which is up. `name` has letters, digits, hyphens and dots, in any case.
    /// @throws Error with Errc::bad_argument if the name or an address is unfit or taken.
    Host& add_host(std::string_view name, const HostConfig& config = {});

    /// @name Running
    /// These pass on an exception from a handler or a script, and can be called again after it.
    /// They throw an Error if a host has used a socket or timer of Asio's, which is real.
    /// @{

    /// Runs for exactly `time`.
    void run_for(cep::Duration time);

    /// Runs until `condition` holds. False if it does not within `limit`.
    [[nodiscard]] bool run_until(const std::function<bool()>& condition,
                                 cep::Duration limit = patience);

    /// Runs `task` on `host` to its end, and gives its result or throws its exception.
    /// @throws Error with Errc::timed_out after `limit`, or Errc::wrong_state if its process ends.
    template <class Result>
    Result run(Host& host, boost::asio::awaitable<Result> task, cep::Duration limit = patience)
    {
        check_can_run(host);
        const auto done = std::make_shared<std::optional<std::exception_ptr>>();
        const auto result = std::make_shared<
            std::optional<std::conditional_t<std::is_void_v<Result>, bool, Result>>>();
        boost::asio::co_spawn(host.executor(), keep(std::move(task), result),
                              [done](std::exception_ptr error) { *done = std::move(error); });
        await(host, [&] { return done->has_value(); }, limit);
        if (**done) std::rethrow_exception(**done);
        if constexpr (!std::is_void_v<Result>) return std::move(**result);
    }

    /// The same for a function that returns the task, such as a lambda.
    template <std::invocable Function>
    auto run(Host& host, Function function, cep::Duration limit = patience)
    {
        return run(host, call(std::move(function)), limit);
    }
    /// @}

    /// Has a later run call `action` when `time` has passed from now.
    void after(cep::Duration time, std::function<void()> action);

    /// @name Faults
    /// Packets that are already on their way are not affected.
    /// @{

    /// Sets the link between every two hosts that have none of their own.
    /// @throws Error with Errc::bad_argument for a chance outside 0 to 1, or a time outside 0 to a
    /// year.
    void set_link(const Link& link);

    /// Sets the link between two hosts, in both directions. @throws Error likewise.
    void set_link(const Host& a, const Host& b, const Link& link);

    /// Loses every packet between two hosts.
    void partition(const Host& a, const Host& b);

    /// The same in one direction.
    void partition_one_way(const Host& from, const Host& to);

    /// Partitions `host` from every other that there is.
    void isolate(const Host& host);

    /// Ends the partition between two hosts.
    void heal(const Host& a, const Host& b);

    /// Ends every partition.
    void heal();

    /// Gives the next `count` packets of a kind that `fate`, whoever sends them.
    /// @throws Error with Errc::bad_argument for over 100 copies, or a delay outside 0 to a year.
    void script_next(Kind kind, Fate fate, unsigned count = 1);

    /// Loses them.
    void lose_next(Kind kind, unsigned count = 1) { script_next(kind, {.copies = 0}, count); }

    /// Asks `filter` for the fate of each packet that is not scripted. If it gives none, the link
    /// decides. It must not throw, or call ndcm. An empty `filter` ends that.
    void set_filter(std::function<std::optional<Fate>(const Packet&)> filter);

    /// Has outages strike from now on, in place of any earlier Chaos.
    /// @throws Error with Errc::bad_argument unless both times are above 0 and at most a year.
    void start_chaos(const Chaos& chaos = {});

    /// Ends that, and mends its outages at once.
    void stop_chaos();
    /// @}

    /// The time, as ndi::now() gives it on every host.
    [[nodiscard]] cep::Time now() const;

    /// The time since the Network was made.
    [[nodiscard]] cep::Duration elapsed() const;

    /// The next number from the seed, for the test's or the application's own choices.
    [[nodiscard]] std::uint64_t random();

    /// Adds a line of your own to the ladder and the transcript.
    void note(std::string_view text);

    /// The seed, and the last `lines` of what happened: handshake messages, lost packets, outages,
    /// and each connection's beginning and end.
    [[nodiscard]] std::string ladder(std::size_t lines = ladder_lines) const;

    /// The same for every packet, with a checksum of its bytes: one line for each of the last
    /// million events. Two runs with equal transcripts have moved the same data at the same times.
    [[nodiscard]] std::vector<std::string> transcript() const;

private:
    template <class Result, class Slot>
    static boost::asio::awaitable<void> keep(boost::asio::awaitable<Result> task, Slot slot)
    {
        if constexpr (std::is_void_v<Result>) {
            co_await std::move(task);
        } else {
            slot->emplace(co_await std::move(task));
        }
    }

    /// The function lives in this frame, and so as long as the task that uses its captures.
    template <class Function>
    static std::invoke_result_t<Function&> call(Function function)
    {
        co_return co_await function();
    }

    [[nodiscard]] detail::HostState& state_of(const Host& host) const;
    void check_can_run(const Host& host) const;
    void await(Host& host, const std::function<bool()>& is_done, cep::Duration limit);

    std::unique_ptr<detail::World> world_;
    int exceptions_ = std::uncaught_exceptions();
};

} // namespace ndcm::ndi::testing
