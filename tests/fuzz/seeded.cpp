// Stands in for libFuzzer: runs a target on the files that are named, or else on seeded inputs.
#include "fuzz.hpp"

#include <fstream>
#include <iterator>
#include <random>
#include <vector>

int main(int argc, char** argv)
{
    for (const char* path : std::span{argv, static_cast<std::size_t>(argc)}.subspan(1)) {
        std::ifstream file{path, std::ios::binary};
        if (!file) {
            std::perror(path);
            return 2;
        }
        const std::vector<std::uint8_t> input(std::istreambuf_iterator<char>{file}, {});
        LLVMFuzzerTestOneInput(input.data(), input.size());
    }
    if (argc > 1) return 0;

    std::mt19937 random{7471};
    for (unsigned run = 0; run < 2000; ++run) {
        std::vector<std::uint8_t> input(random() % (2U << run % 11));
        for (std::uint8_t& byte : input) byte = static_cast<std::uint8_t>(random());
        LLVMFuzzerTestOneInput(input.data(), input.size());
    }
}
