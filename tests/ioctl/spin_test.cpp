#include "catch.hpp"
#include "spinner.hpp"

#include <random>
#include <thread>

namespace ndcm::tests {
namespace {

TEST_CASE("under random calls from four threads, every pending call ends exactly once")
{
    const std::uint32_t version = GENERATE(from_range(versions));
    const std::uint32_t seed = Catch::rngSeed(); // --rng-seed N
    CAPTURE(version, seed);

    Spinner spinner{version};
    const int steps = test_adapter().fabric == NDCM_FABRIC_ROCE ? 10'000 : 500;
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::uint32_t i = 0; i < 4; ++i) {
        threads.emplace_back([&, i] {
            std::mt19937 random{seed * 4 + i};
            for (int step = 0; step < steps; ++step)
                spinner.step([&](std::size_t limit) { return random() % limit; });
        });
    }
    threads.clear();

    const Spinner::Tally tally = spinner.finish();
    CHECK(tally.miscounted == 0);
    CHECK(tally.succeeded > 0);
    CHECK(tally.pended > tally.succeeded);
}

} // namespace
} // namespace ndcm::tests
