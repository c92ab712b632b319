// The Manager's containers, beside the standard's.
#include "catch.hpp"

#include <cep/detail/containers.hpp>

#include <random>
#include <set>

namespace ndcm::cep::detail {
namespace {

TEST_CASE("an Index finds just what it holds, however the hashes collide")
{
    std::minstd_rand random{1};
    Index index{std::pmr::get_default_resource()};
    std::set<Slot> held;
    const auto hash_of = [](Slot slot) { return slot % 7 - 3; }; // They wrap round the table's end.
    for (int step = 0; step < 2000; ++step) {
        const auto slot = static_cast<Slot>(random() % 40);
        const bool found =
            index.find(hash_of(slot), [&](Slot other) { return other == slot; }) == slot;
        REQUIRE(found == held.contains(slot));
        if (found || step % 3 == 0) {
            index.erase(hash_of(slot), slot);
            held.erase(slot);
        } else {
            index.insert(hash_of(slot), slot);
            held.insert(slot);
        }
        REQUIRE(index.size() == held.size());
    }
}

TEST_CASE("Timers give the earliest, however they are set and cancelled")
{
    std::minstd_rand random{1};
    Timers timers{std::pmr::get_default_resource(), 40};
    std::vector<Time> due(40, Time::max());
    for (int step = 0; step < 2000; ++step) {
        const auto slot = step % 4 == 1 && timers.size() != 0
                              ? timers.next().slot
                              : static_cast<Slot>(random() % due.size());
        due[slot] = step % 3 == 0 ? Time::max() : Time{Duration{random() % 100}};
        due[slot] == Time::max() ? timers.cancel(slot) : timers.set(slot, due[slot]);
        REQUIRE((timers.next().due == std::ranges::min(due)));
        REQUIRE((timers.due(slot).value_or(Time::max()) == due[slot]));
    }
}

} // namespace
} // namespace ndcm::cep::detail
