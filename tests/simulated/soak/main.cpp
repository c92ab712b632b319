// Runs the soak, in rounds with consecutive seeds. docs/assurance.md says what it checks.
#include "arguments.hpp"
#include "round.hpp"

namespace {

constexpr std::uint64_t connections_in_a_round = 200;

} // namespace

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    using namespace ndcm::soak;
    std::uint64_t seed = 1;
    std::uint64_t rounds = 100;
    std::uint64_t loss = 10;
    std::uint64_t replay = 0;
    std::uint64_t lines = ndcm::ndi::testing::Network::ladder_lines;
    const ndcm::check::Numbers numbers{{"seed", &seed},
                                       {"rounds", &rounds},
                                       {"loss", &loss},
                                       {"replay", &replay},
                                       {"lines", &lines}};
    if (!ndcm::check::read_numbers({argv, static_cast<std::size_t>(argc)}, numbers)) return 2;
    if (loss > 100) {
        std::cerr << "loss is in per cent, from 0 to 100\n";
        return 2;
    }

    std::cout << "seed=" << seed << " rounds=" << rounds << " loss=" << loss << '\n' << std::flush;
    const double chance = static_cast<double>(loss) / 100;
    Counts counts;
    for (; rounds != 0; --rounds, ++seed) {
        Round round{seed, chance, counts};
        try {
            round.run(connections_in_a_round);
            if (replay == 0) continue;
            Counts ignored;
            Round again{seed, chance, ignored};
            again.run(connections_in_a_round);
            require(again.network().transcript() == round.network().transcript(),
                    "a seed replays its run");
        } catch (const std::exception& violation) {
            std::cout << round.network().ladder(lines) << "Violated: " << violation.what()
                      << "\nTo replay it: seed=" << seed << " rounds=1 loss=" << loss << '\n';
            return 1;
        }
    }
    for (const auto& [name, count] : counts) std::cout << "  " << name << ' ' << count << '\n';
    std::cout << "no invariant is broken\n";
}
