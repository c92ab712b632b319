#pragma once

#include <cep/describe.hpp>
#include <cep/ladder.hpp>
#include <cep/testing/host.hpp>
#include <cep/testing/link.hpp>

namespace ndcm::cep::testing {

/// Two machines, a link between them and a virtual clock: connection logic under test, with no
/// hardware, no socket and no sleeping. Nothing travels and no time passes until you run it.
///
/// The machines are called client and server, but either may listen or connect.
class Pair {
public:
    /// What the two machines and their link are like.
    struct Config {
        Host::Config client{.ip = IpAddress::v4(198, 51, 100, 1)};
        Host::Config server{.ip = IpAddress::v4(198, 51, 100, 2)};
        Faults faults{};
        std::uint64_t seed = 1; ///< Decides the faults, the ids and the jitter.
        /// Called with each new line of the ladder.
        std::function<void(const std::string&)> on_line{};
    };

    /// Two default machines on a faultless link.
    Pair() : Pair{Config{}} {}

    /// The machines and the link of `config`.
    explicit Pair(const Config& config);

    Pair(const Pair&) = delete;
    Pair& operator=(const Pair&) = delete;
    Pair(Pair&&) = delete;
    Pair& operator=(Pair&&) = delete;
    ~Pair() = default;

    /// The machine on the left of the ladder.
    [[nodiscard]] Host& client() { return client_; }
    /// The machine on the right.
    [[nodiscard]] Host& server() { return server_; }
    /// The link, to change its faults.
    [[nodiscard]] Link& link() { return link_; }
    /// The virtual time, which starts at Time{}.
    [[nodiscard]] Time now() const { return now_; }

    /// Loses the next `count` messages of a kind, such as wire::Rtu, whichever side sends them.
    template <class Kind>
    void lose_next(unsigned count = 1)
    {
        script(Kind{}, {.copies = 0}, count);
    }

    /// Delivers the next message of a kind twice.
    template <class Kind>
    void repeat_next()
    {
        script(Kind{}, {.copies = 2}, 1);
    }

    /// Holds the next message of a kind back, so that later ones overtake it.
    template <class Kind>
    void delay_next(Duration delay)
    {
        script(Kind{}, {.delay = delay}, 1);
    }

    /// Sends any bytes, as if the Manager on side `from` had.
    void inject(Side from, Bytes bytes) { carry(from, bytes); }

    /// Runs until nothing is in flight.
    void settle();

    /// Runs for exactly `duration`.
    void run_for(Duration duration);

    /// Runs until nothing is in flight and no timer is set: through every retry, timeout and
    /// timewait. Returns false if that takes longer than `limit`.
    bool run_until_quiet(Duration limit = std::chrono::hours{24});

    /// The messages so far: "> REQ" from the client, "< REP" from the server, and "> RTU (lost)",
    /// "(repeated)" or "(delayed)" where the link interfered.
    [[nodiscard]] const std::vector<std::string>& transcript() const { return transcript_; }

    /// The same as a drawing, with times, depths, private data, QP moves and notices.
    [[nodiscard]] const std::string& ladder() const { return ladder_; }

    /// Every datagram that was sent, in the order of transcript().
    [[nodiscard]] const std::vector<std::vector<std::byte>>& datagrams() const
    {
        return datagrams_;
    }

private:
    friend Host;

    struct Scripted {
        std::size_t kind = 0;
        Fate fate;
    };

    [[nodiscard]] Path path_from(Side side) const;
    void script(const wire::Body& kind, Fate fate, unsigned count);
    Fate fate_of(const std::optional<wire::Packet>& packet);
    void carry(Side from, Bytes bytes);
    void record(const Rung& rung);
    void write_line(const std::string& line);
    bool step(Time limit);

    Time now_;
    Link link_;
    Host client_;
    Host server_;
    std::vector<Scripted> script_;
    std::vector<std::string> transcript_;
    std::vector<std::vector<std::byte>> datagrams_;
    std::string ladder_;
    std::function<void(const std::string&)> on_line_;
};

} // namespace ndcm::cep::testing
