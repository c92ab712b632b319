// Requests that ndcm refuses for a listener. Both sides learn why, also where the wire cannot say.
#include "bench.hpp"

#include <sys/resource.h>

namespace ndcm::tests {
namespace {

/// A wildcard listener on a context of its own, which opens no device until a request comes.
class Refuser {
public:
    Refuser(const Bench& net, Options options)
    {
        options.fabric = net.info.fabric;
        const Address wildcard = Address::parse(net.address.ip.is_v4() ? "0.0.0.0" : "::");
        listener.emplace(io.get_executor(), wildcard, options);
        listener->on_refusal([this](const Refusal& refusal) { refusals.push_back(refusal); });
        listener->async_get_request(request);
        address = net.address.with_port(listener->local_address().port);
    }

    /// Connects `net`'s client, with `serve()` in place of this context's thread.
    Failure refuse(Bench& net, const std::function<void()>& serve)
    {
        const Outcome<> connected;
        net.client.async_connect(address, {}, connected);
        net.run_until([&] {
            serve();
            return connected.done();
        });
        CHECK(connected.error() == Errc::rejected);
        CHECK(!request.done());
        REQUIRE(refusals.size() == 1);
        CHECK(refusals.front().peer.ip == net.address.ip);
        CHECK(refusals.front().reason == net.client.failure().reason);
        return net.client.failure();
    }

    asio::io_context io;
    std::vector<Refusal> refusals;
    Outcome<Connector> request;
    std::optional<Listener> listener;
    Address address;
};

TEST_CASE("both sides learn that a request was refused for its MTU", "[scenario-28]")
{
    Bench net;
    if (!net.has_rtu()) return; // iWARP has no path MTU.
    Refuser server{net, {.mtu = cep::Mtu::b256}};
    const Failure failure = server.refuse(net, [&] { server.io.poll(); });
    CHECK(failure.reason == cep::RejectReason::invalid_mtu);
    CHECK_THAT(failure.message, mentions("MTU"));
    CHECK_THAT(
        server.refusals.front().message,
        mentions("path MTU of " + std::to_string(to_bytes(net.adapter.mtu_to(net.address)))));
}

TEST_CASE("both sides learn that the listener had no descriptor for its device",
          "[rdmacm][scenario-28]")
{
    Bench net;
    REQUIRE(net.info.fabric == Fabric::rdmacm); // roce needs none.
    Refuser server{net, {}};
    const Failure failure = server.refuse(net, [&] {
        rlimit old{};
        getrlimit(RLIMIT_NOFILE, &old);
        const rlimit none{0, old.rlim_max};
        setrlimit(RLIMIT_NOFILE, &none);
        server.io.poll();
        setrlimit(RLIMIT_NOFILE, &old);
    });
    CHECK(failure.reason == cep::RejectReason::no_resources);
    CHECK_THAT(server.refusals.front().message, mentions("RLIMIT_NOFILE"));
}

} // namespace
} // namespace ndcm::tests
