// Idle connections that their peer no longer has.
#include "two_contexts.hpp"

#include <ndi/context.hpp>

namespace ndcm::tests {
namespace {

std::ptrdiff_t still_connected(const std::deque<Connector>& connectors)
{
    return std::ranges::count_if(connectors, &Connector::is_connected);
}

/// Closes the passive side without sending a DREQ, as when its process is killed.
void kill_passive_side(TwoContexts& net)
{
    set_faults(net.passive.get_executor(), {.loss = 1});
    net.servers.clear();
    net.listener.close();
    set_faults(net.passive.get_executor(), {});
}

TEST_CASE_METHOD(TwoContexts, "connections whose DREQs were all lost end, and the others stay")
{
    establish(100, {.disconnect_timeout = 20ms});
    set_faults(active.get_executor(), {.loss = 1});
    std::size_t given_up = 0;
    for (std::size_t i = 1; i < 100; ++i)
        clients[i].async_disconnect([&](error_code error) { given_up += error ? 1U : 0U; });
    REQUIRE(run_until([&] { return given_up == 99; }));
    set_faults(active.get_executor(), {});

    CHECK(run_until([&] { return still_connected(servers) == 1; }));
    CHECK((clients.front().is_connected() && servers.front().is_connected()));
}

TEST_CASE_METHOD(TwoContexts, "a restarted peer is not the old one")
{
    establish(100);
    const Address address = listener.local_address();
    kill_passive_side(*this);
    asio::io_context restarted;
    Listener successor{restarted.get_executor(), address};

    Connector fresh{active.get_executor()};
    Connector taken;
    successor.async_get_request([&](error_code, Connector request) {
        taken = std::move(request);
        taken.async_accept({}, Outcome<>{});
    });
    fresh.async_connect(address, {}, Outcome<>{});
    const Outcome<> ended;
    clients.back().async_wait_disconnect(ended);

    CHECK(run_until([&] { return restarted.poll(), still_connected(clients) == 0; }));
    CHECK(ended.error() == Status::retry_exceeded);
    CHECK_THAT(clients.back().failure().message, mentions("it has restarted, or gave up on us"));
    CHECK((fresh.is_connected() && taken.is_connected()));
}

TEST_CASE_METHOD(TwoContexts,
                 "a closed socket gets one probe, and no DREQs to use up its ICMP rate")
{
    establish(40);
    const Listener keeps_the_context_running{active.get_executor(), test_address()};
    const Adapter adapter = clients.front().adapter();
    const std::uint64_t before = adapter.counters().packets_sent;
    kill_passive_side(*this);

    REQUIRE(run_until([&] { return still_connected(clients) == 0; }));
    CHECK(adapter.counters().packets_sent - before == 1);
    CHECK(adapter.counters().peers_lost == 40);
}

} // namespace
} // namespace ndcm::tests
