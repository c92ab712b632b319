// Injected faults, and the counters that show them.
#include "bench.hpp"
#include "raw_peer.hpp"

#include <ndi/context.hpp>

#include <cmath>

namespace ndcm::tests {
namespace {

TEST_CASE("faults are read as people type them", "[roce]")
{
    const Faults faults = Faults::parse(
        " Loss = 50 %, repeat=0.25,reorder=1, delay=5MS,partition=2+500ms,removal=1min,seed=0x10,");
    CHECK(faults == Faults{0.5, 0.25, 1, 5ms, Faults::Period{2s, 500ms}, Faults::Period{60s}, 16});
    for (const char* none : {"None", " off", "0"}) CHECK(!Faults::parse(none).any());
    CHECK(!Faults::parse("seed=3").any());
}

TEST_CASE("a bad fault is refused with what would be right", "[roce]")
{
    for (const auto& [text, part] : {std::pair{"los=1%", "\"los=1%\" is not a fault; write loss="},
                                     {"loss", "is not a fault"},
                                     {"loss=1,LOSS=0", "loss is given twice"},
                                     {"delay=9000h", "is over a year"},
                                     {"loss=5", "loss: \"5\" is not a chance from 0 to 1"},
                                     {"reorder=nan", "is not a chance"},
                                     {"delay=-1", "delay: \"-1\" is not a time"},
                                     {"partition=1s+", "partition: \"\" is not a time"},
                                     {"seed=x", "is not a whole number"}}) {
        const Failure failure =
            thrown_by([typed = text] { static_cast<void>(Faults::parse(typed)); });
        CHECK(failure.code == Errc::bad_argument);
        CHECK_THAT(failure.message, mentions(part));
    }
    asio::io_context io;
    for (const Faults& faults : {Faults{.loss = 2}, Faults{.repeat = NAN}, Faults{.delay = -1s}})
        CHECK(thrown_by([&] { set_faults(io.get_executor(), faults); }).code == Errc::bad_argument);
}

TEST_CASE("faults are never quietly left out on rdmacm", "[roce]")
{
    asio::io_context io;
    set_faults(io.get_executor(), {.loss = 0.1});
    const Failure failure = thrown_by(
        [&] { const Adapter adapter{io.get_executor(), test_address(), Fabric::rdmacm}; });
    CHECK(failure.code == Errc::not_supported);
    CHECK_THAT(failure.message, mentions("NDCM_FAULTS"));
}

/// The ids of 100 requests that get through `faults`, in the order of their arrival.
std::vector<std::uint32_t> arrivals(const Faults& faults)
{
    Bench net;
    set_faults(net.executor, faults);
    RawPeer raw_peer{net.address};
    for (std::uint32_t id = 2; id < 102; ++id) raw_peer.send(raw_peer.request(id));
    net.run_until([&] {
        const Counters counters = net.adapter.counters();
        return counters.packets_received + counters.dropped.injected == 100;
    });

    const std::uint64_t count = net.adapter.counters().packets_received;
    set_faults(net.executor, {});
    std::vector<std::uint32_t> ids;
    while (ids.size() < count) {
        net.next_request(); // Dropping the request rejects it.
        cep::wire::Packet answer = raw_peer.next_message().value();
        while (std::holds_alternative<cep::wire::Mra>(answer.body)) // A slow test gets MRAs first.
            answer = raw_peer.next_message().value();
        ids.push_back(static_cast<std::uint32_t>(answer.remote_id));
    }
    return ids;
}

TEST_CASE("a seed settles which packets are lost", "[roce]")
{
    const std::vector<std::uint32_t> first = arrivals({.loss = 0.3, .seed = 7});
    CHECK((first.size() > 55 && first.size() < 85));
    CHECK(arrivals({.loss = 0.3, .seed = 7}) == first);
    CHECK(arrivals({.loss = 0.3, .seed = 8}) != first);
}

TEST_CASE("a delay keeps the order, and reordering does not", "[roce]")
{
    CHECK(std::ranges::is_sorted(arrivals({.delay = 100ms})));
    CHECK(!std::ranges::is_sorted(arrivals({.reorder = 0.5})));
}

TEST_CASE("a delayed reject still leaves when the context runs out of work", "[roce]")
{
    Bench net;
    RawPeer raw_peer{net.address};
    raw_peer.send(raw_peer.request(2));
    net.server = net.next_request();
    set_faults(net.executor, {.delay = 1h});
    net.server.reject();
    CHECK(!raw_peer.next_message());
    net.listener.close();
    CHECK(raw_peer.next_message());
}

} // namespace
} // namespace ndcm::tests
