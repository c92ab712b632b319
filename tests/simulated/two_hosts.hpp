// The test bench of the simulated suite.
#pragma once

#include "data_bench.hpp"

#include <ndi/testing/catch2.hpp>

#include <deque>

namespace ndcm::tests {

using testing::CatchNetwork;
using testing::Host;
using testing::Kind;
using testing::Network;

/// One way, on the default link.
inline constexpr cep::Duration hop = testing::Link{}.latency;

/// Whether `time` is `nominal` less up to a quarter, as the first pauses before a retry are.
inline bool is_pause(cep::Duration time, cep::Duration nominal)
{
    return time >= nominal * 3 / 4 && time <= nominal;
}

/// Two hosts with a listener on the passive one, and the ends of the connections between them.
struct TwoHosts {
    explicit TwoHosts(const Options& listener_options = {}, const Network::Config& config = {})
        : net{config}, listener{passive.executor(), address, listener_options}
    {}

    /// Runs until the operation has ended.
    template <class Value>
    error_code await(const Outcome<Value>& outcome)
    {
        REQUIRE(net.run_until([&] { return outcome.done(); }));
        return outcome.error();
    }

    /// Starts an operation by `start(handler)`, and runs until it ends.
    error_code await(const std::function<void(Outcome<>)>& start)
    {
        const Outcome<> outcome;
        start(outcome);
        return await(outcome);
    }

    /// Runs until the connection has ended.
    error_code await_end(Connector& connector)
    {
        return await([&](auto done) { connector.async_wait_disconnect(done); });
    }

    /// Adds a client, which connects.
    Outcome<> connect(const Options& options = {})
    {
        const Outcome<> connected;
        clients.emplace_back(active.executor(), options).async_connect(address, {}, connected);
        return connected;
    }

    /// Adds the listener's next request to the servers.
    Connector& next_request()
    {
        const Outcome<Connector> request;
        listener.async_get_request(request);
        REQUIRE(await(request) == error_code{});
        return servers.emplace_back(std::move(request.value()));
    }

    /// Makes `count` more connections, one after the other.
    void establish(std::size_t count = 1, const Options& options = {})
    {
        for (std::size_t i = 0; i < count; ++i) {
            const Outcome<> connected = connect(options);
            const Outcome<> accepted;
            next_request().async_accept({}, accepted);
            REQUIRE((await(connected) == error_code{} && await(accepted) == error_code{}));
        }
    }

    /// The time since the last call, or else since the beginning.
    cep::Duration lap() { return net.elapsed() - std::exchange(lap_start, net.elapsed()); }

    /// From now on, notes when each packet of that kind leaves.
    std::shared_ptr<std::vector<cep::Duration>> watch(Kind kind)
    {
        auto times = std::make_shared<std::vector<cep::Duration>>();
        net.set_filter([this, kind, times](const testing::Packet& packet) {
            if (packet.kind == kind) times->push_back(net.elapsed());
            return std::nullopt;
        });
        return times;
    }

    Connector& client() { return clients.back(); }
    Connector& server() { return servers.back(); }

    static Counters counters(Host& host)
    {
        return Adapter{host.executor(), host.address()}.counters();
    }

    CatchNetwork net;
    Host& active = net.add_host("active");
    Host& passive = net.add_host("passive");
    Address address = passive.address(7471);
    Listener listener;
    std::deque<Connector> clients;
    std::deque<Connector> servers;
    cep::Duration lap_start{};
};

inline std::ptrdiff_t connected_among(const std::deque<Connector>& connectors)
{
    return std::ranges::count_if(connectors, &Connector::is_connected);
}

} // namespace ndcm::tests

template <>
struct Catch::StringMaker<ndcm::cep::Duration> {
    static std::string convert(ndcm::cep::Duration time)
    {
        return std::to_string(time.count()) + " ns";
    }
};
