// The Manager's containers, beside the standard's.
#include "catch.hpp"

#include <cep/detail/containers.hpp>

#include <deque>
#include <map>
#include <random>
#include <set>

namespace ndcm::cep::detail {
namespace {

TEST_CASE("a Queue and its copy keep their order, within its bound and beyond it")
{
    std::minstd_rand random{1};
    Queue<int> queue{std::pmr::get_default_resource(), GENERATE(1U, 5U, 1000U)};
    std::deque<int> model;
    for (int step = 0; step < 2000; ++step) {
        const auto choice = random() % 16;
        if (choice < (step % 400 < 200 ? 10U : 5U)) {
            queue.push(step);
            model.push_back(step);
        } else if (choice == 15) {
            queue.erase(step - 3);
            std::erase(model, step - 3);
        } else {
            REQUIRE(queue.pop().value_or(-1) == (model.empty() ? -1 : model.front()));
            if (!model.empty()) model.pop_front();
        }
        REQUIRE(std::ranges::equal(Queue<int>{queue}.items(), model));
    }
}

template <std::size_t stride>
void check_slab()
{
    constexpr std::size_t most = 70; // Its last chunk is short.
    std::minstd_rand random{1};
    Slab<int, stride> slab{std::pmr::get_default_resource(), most};
    std::map<Slot, std::pair<int, const int*>> model;
    for (int step = 0; step < 500; ++step) {
        if (model.size() < most && random() % 3 != 0) {
            const Slot slot = slab.add(step);
            REQUIRE(model.try_emplace(slot, step, &slab[slot]).second);
        } else if (const auto slot = static_cast<Slot>(random() % most); model.erase(slot) != 0) {
            slab.remove(slot);
        }
    }
    const Slab<int, stride> copy{slab};
    REQUIRE(copy.size() == model.size());
    for (const auto& [slot, held] : model) {
        CHECK(copy[slot] == held.first);
        CHECK(&slab[slot] == held.second);
    }
}

TEST_CASE("a Slab's elements never move, and its copy has the same slots")
{
    check_slab<1>();
    check_slab<32>();
}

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
