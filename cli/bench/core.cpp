// ndcm bench core
#include <cli/bench/bench.hpp>
#include <cli/bench/wire_pair.hpp>

#include <csignal>
#include <random>

namespace ndcm::cli {

Measurement bench_core(Session& session)
{
    std::signal(SIGINT, SIG_DFL); // There is nothing to disconnect, and no loop to hear of it.
    std::signal(SIGTERM, SIG_DFL);

    WirePair pair;
    std::vector<WirePair::Ids> open(session.args().open);
    const std::size_t empty = pair.server.memory.bytes();
    for (WirePair::Ids& ids : open) ids = pair.connect();
    const std::size_t bytes = pair.server.memory.bytes() - empty;

    // A new connection replaces any of the open ones, so that the caches do not help.
    std::minstd_rand random;
    const auto cycles = [&](std::size_t count) {
        while (count-- != 0) {
            WirePair::Ids ids = pair.connect();
            if (!open.empty()) std::swap(ids, open[random() % open.size()]);
            pair.disconnect(ids);
        }
    };
    const auto allocations = [&] {
        return pair.client.memory.allocations() + pair.server.memory.allocations();
    };
    cycles(3 * cep::Manager::Config{}.max_timewait);
    const std::size_t warm = allocations();

    const std::uint64_t batch = session.args().count ? 1 : 16; // The clock takes time too.
    Stopwatch stopwatch{session.args(), session.report()};
    while (stopwatch.may_begin(batch)) {
        const cep::Time start = Clock::now();
        cycles(batch);
        stopwatch.record(start, batch);
    }
    if (pair.established != pair.closed + 2 * open.size()) fail_bench("a cycle went wrong");

    Measurement result = stopwatch.result("core");
    result.value = 1e9 * result.seconds / static_cast<double>(result.count);
    result.unit = "ns";
    result.allocations = allocations() - warm;
    if (!open.empty()) result.bytes_each = bytes / open.size();
    return result;
}

} // namespace ndcm::cli
