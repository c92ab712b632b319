// What a Manager takes from its memory resource.
#include "allocations.hpp"
#include "catch.hpp"
#include "wire_pair.hpp"

namespace ndcm::tests {
namespace {

using cli::WirePair;

TEST_CASE("an established endpoint costs at most 512 bytes")
{
    // A 64th of a million fills the tables, which double, just as a million does.
    constexpr std::size_t count = 1'000'000 / 64;
    WirePair pair;
    pair.connect();
    const std::size_t client_before = pair.client.memory.bytes();
    const std::size_t server_before = pair.server.memory.bytes();
    for (std::size_t i = 0; i < count; ++i) pair.connect();

    REQUIRE(pair.established == 2 * (count + 1));
    CHECK(pair.client.memory.bytes() - client_before <= 512 * count);
    CHECK(pair.server.memory.bytes() - server_before <= 512 * count);
}

TEST_CASE("a warm Manager does not allocate")
{
    constexpr std::size_t timewait = 100;
    WirePair pair{timewait};
    const auto allocations_after = [&](std::size_t cycles) {
        for (std::size_t i = 0; i < cycles; ++i) pair.disconnect(pair.connect());
        return pair.client.memory.allocations() + pair.server.memory.allocations();
    };
    // Nor may it go round its resource.
    auto* const usual = std::pmr::set_default_resource(std::pmr::null_memory_resource());
    const std::size_t warm = allocations_after(3 * timewait);
    const std::size_t later = allocations_after(3000);
    std::pmr::set_default_resource(usual);

    CHECK(later == warm);
    CHECK(pair.closed == 2 * (3 * timewait + 3000));
}

} // namespace
} // namespace ndcm::tests
