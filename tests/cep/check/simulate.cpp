// Runs the simulation. docs/assurance.md says what it checks.
#include "arguments.hpp"
#include "simulation.hpp"

int main(int argc, char** argv) // NOLINT(bugprone-exception-escape)
{
    using namespace ndcm::check;
    Simulation::Config config;
    std::uint64_t replay = 0;
    const Numbers numbers{{"seed", &config.seed},
                          {"connections", &config.connections},
                          {"loss", &config.loss},
                          {"trace", &config.trace},
                          {"replay", &replay}};
    if (!read_numbers({argv, static_cast<std::size_t>(argc)}, numbers)) return 2;

    std::cout << "seed=" << config.seed << " connections=" << config.connections
              << " loss=" << config.loss << '\n';
    Simulation simulation{config};
    try {
        const Simulation::Totals totals = simulation.run();
        require(replay == 0 || Simulation{config}.run() == totals, "a seed replays its run");
        for (const auto& [name, count] : totals.counts)
            std::cout << "  " << name << ' ' << count << '\n';
        std::cout << "digest " << totals.digest << "; no invariant is broken\n";
    } catch (const Violation& violation) {
        std::cout << "Violated: " << violation.what() << "\nAdd trace=" << simulation.latest()
                  << " to see the life of the end that acted last.\n";
        return 1;
    }
}
