// Prints the core's time and memory, beside a thousand open connections and beside a million.
#include "wire_pair.hpp"

#include <cstdio>
#include <ctime>
#include <random>

namespace {

using ndcm::tests::WirePair;

constexpr long cycles = 30'000;

class Load {
public:
    explicit Load(std::size_t connections) : open_(connections)
    {
        for (auto& ids : open_) ids = pair_.connect();
        bytes_each_ = pair_.server.memory.bytes() / connections;
    }

    /// One connection lives and dies; or, with `at_random`, a new one replaces any of the old.
    void time(bool at_random)
    {
        const std::clock_t start = std::clock(); // Processor time, which other load disturbs less.
        for (long cycle = 0; cycle < cycles; ++cycle) {
            WirePair::Ids ids = pair_.connect();
            if (at_random) std::swap(ids, open_[random_() % open_.size()]);
            pair_.disconnect(ids);
        }
        times_[at_random ? 1 : 0].push_back((std::clock() - start) *
                                            (1'000'000'000 / CLOCKS_PER_SEC) / cycles);
    }

    void print()
    {
        const auto median = [](auto& times) {
            std::ranges::sort(times);
            return times[times.size() / 2];
        };
        std::printf("%zu open: %zu bytes each, %ld ns a cycle, %ld ns if a random one ends\n",
                    open_.size(), bytes_each_, median(times_[0]), median(times_[1]));
    }

private:
    WirePair pair_;
    std::vector<WirePair::Ids> open_;
    std::size_t bytes_each_ = 0;
    std::minstd_rand random_;
    std::array<std::vector<long>, 2> times_;
};

} // namespace

int main() // NOLINT(bugprone-exception-escape)
{
    std::array<Load, 2> loads{Load{1000}, Load{1'000'000}};
    for (const bool at_random : {false, true}) {
        for (int round = 0; round < 7; ++round) {
            for (Load& load : loads) load.time(at_random);
        }
    }
    for (Load& load : loads) load.print();
}
