#pragma once

#include <cep/describe.hpp>
#include <cep/ladder.hpp>
#include <cep/testing/host.hpp>
#include <cep/testing/link.hpp>

namespace ndcm::cep::testing {

/// Any number of machines, a link between each two, and a virtual clock: connection logic under
/// test, with no hardware, no socket and no sleeping. Nothing travels and no time passes until you
/// run it.
class Network {
public:
    /// What the links are like.
    struct Config {
        Faults faults{};        ///< Of each link, until you change that link's.
        std::uint64_t seed = 1; ///< Decides the faults, the ids and the jitter.
        /// Called with each new line of the ladder.
        std::function<void(const std::string&)> on_line{};
    };

    /// One with no machine yet, and faultless links.
    Network() : Network{Config{}} {}

    /// Likewise, with the links of `config`.
    explicit Network(Config config) : config_{std::move(config)} {}

    Network(const Network&) = delete;
    Network& operator=(const Network&) = delete;
    Network(Network&&) = delete;
    Network& operator=(Network&&) = delete;
    virtual ~Network() = default;

    /// A new machine, which lives as long as the Network. There may be 65,536. If `config` has no
    /// address, it gets the first free one from 198.51.100.1 on.
    Host& add_host(std::string name, Host::Config config = {});

    /// The link between two machines. `link(a, b).set_faults({.loss = 1})` cuts it.
    [[nodiscard]] Link& link(const Host& a, const Host& b);

    /// The virtual time, which starts at Time{}.
    [[nodiscard]] Time now() const { return now_; }

    /// Loses the next `count` messages of a kind, such as wire::Rtu, whoever sends them.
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

    /// Sends any bytes, as if the Manager of `from` had.
    void inject(const Host& from, const Host& to, Bytes bytes);

    /// Runs until nothing is in flight.
    void settle();

    /// Runs for exactly `duration`.
    void run_for(Duration duration);

    /// Runs until nothing is in flight and no timer is set: through every retry, timeout and
    /// timewait. Returns false if that takes longer than `limit`.
    bool run_until_quiet(Duration limit = std::chrono::hours{24});

    /// The messages so far, as "laptop > server: REQ". Where a link interfered, "(lost)",
    /// "(repeated)" or "(delayed)" follows.
    [[nodiscard]] const std::vector<std::string>& transcript() const { return transcript_; }

    /// The same as a drawing, with times, depths, private data, QP moves and notices.
    [[nodiscard]] const std::string& ladder() const { return ladder_; }

    /// Every datagram that was sent, in the order of transcript().
    [[nodiscard]] const std::vector<std::vector<std::byte>>& datagrams() const
    {
        return datagrams_;
    }

protected:
    /// Adds a line to the ladder.
    void write_line(const std::string& line);

private:
    friend Host;

    struct Scripted {
        std::size_t kind = 0;
        Fate fate;
    };

    /// Of a message in the transcript, or without `to` of a remark.
    [[nodiscard]] virtual std::string label(const Host& from, const Host* to) const;
    /// Of the ladder.
    [[nodiscard]] virtual std::string line(const Host& from, const Host* to,
                                           const std::string& text) const;

    void script(const wire::Body& kind, Fate fate, unsigned count);
    Fate fate_of(const std::optional<wire::Packet>& packet, Link& link);
    void remark(const Host& host, const std::string& text);
    [[nodiscard]] Time next_arrival() const;
    [[nodiscard]] Time next_event() const;
    bool deliver();
    bool step(Time limit);

    Config config_;
    Time now_;
    std::vector<std::unique_ptr<Host>> hosts_;
    /// By the hosts' numbers. The first is the lower, and is the link's Side::active.
    std::map<std::pair<std::size_t, std::size_t>, Link> links_;
    std::uint32_t next_qpn_ = 0x10; // No two are alike, so that a test notices a mix-up.
    std::vector<Scripted> script_;
    std::vector<std::string> transcript_;
    std::vector<std::vector<std::byte>> datagrams_;
    std::string ladder_;
};

} // namespace ndcm::cep::testing
