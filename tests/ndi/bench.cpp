#include "bench.hpp"

#include <filesystem>
#include <fstream>

namespace ndcm::tests {
namespace {

/// Only a hang takes this long, even in an emulator.
constexpr auto patience = 30s;

} // namespace

Address test_address()
{
    const char* text = std::getenv("NDCM_TEST_ADDRESS");
    return Address::parse(text != nullptr ? text : "127.0.0.1").with_port(0);
}

Bench::Bench(const Options& listener_options) : listener{executor, test_address(), listener_options}
{}

void Bench::run_until(const std::function<bool()>& condition)
{
    const auto limit = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > limit) FAIL("still waiting after half a minute");
        io.restart();
        io.run_one_for(1ms);
    }
}

error_code Bench::await(const std::function<void(Outcome<>)>& start)
{
    const Outcome<> outcome;
    start(outcome);
    if (outcome.done()) FAIL("the handler ran inside the call");
    return await(outcome);
}

bool Bench::runs_out_of_work()
{
    io.restart();
    io.run_for(patience);
    return io.stopped();
}

bool Bench::is_iwarp() const
{
    // The device of `ndcm run` is the roce fabric too, and sysfs does not have it.
    if (info.fabric == Fabric::roce || info.device == "ndcm0") return false;
    std::string type;
    std::getline(std::ifstream{"/sys/class/infiniband/" + info.device + "/node_type"}, type);
    REQUIRE(!type.empty());
    return type.ends_with("RNIC");
}

bool Bench::has_rtu() const
{
    const bool expected = !is_iwarp();
    CHECK(info.has_rtu == expected);
    return info.has_rtu;
}

bool Bench::is_acknowledged() const
{
    const bool expected = !is_iwarp();
    CHECK(info.can.acknowledged == expected);
    return info.can.acknowledged;
}

Connector Bench::next_request()
{
    const Outcome<Connector> request;
    listener.async_get_request(request);
    REQUIRE(!await(request));
    return std::move(request.value());
}

void Bench::send_request(const Offer& offer)
{
    requested = {};
    client.async_request(address, offer, requested);
    server = next_request();
}

void Bench::send_reply(const Offer& offer)
{
    accepted = {};
    server.async_accept(offer, accepted);
    REQUIRE(await(requested) == error_code{});
}

void Bench::complete()
{
    REQUIRE(await([&](auto done) { client.async_complete(done); }) == error_code{});
    REQUIRE(await(accepted) == error_code{});
}

void Bench::establish(const Offer& request, const Offer& reply)
{
    send_request(request);
    send_reply(reply);
    complete();
}

Options with(const std::function<void(Options&)>& change)
{
    Options options = Options::from_environment();
    change(options);
    return options;
}

Failure thrown_by(const std::function<void()>& action)
{
    try {
        action();
    } catch (const Error& error) {
        return error.failure();
    }
    return {.message = "nothing was thrown"};
}

std::ptrdiff_t open_descriptors()
{
    return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
}

} // namespace ndcm::tests
