// Sequences of ioctls, posts, cancels and closes, in each ABI. The connections stay on loopback.
#include "fuzz.hpp"
#include "spinner.hpp"

using namespace ndcm;

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size)
{
    static const tests::File keeps_the_thread;
    fuzz::Choices choices{data, size};
    tests::Spinner spinner{choices.among(tests::versions)};
    while (!choices.empty()) spinner.step([&](std::size_t limit) { return choices.below(limit); });
    fuzz::expect(spinner.finish().miscounted == 0, "every pending call ends exactly once");
    return 0;
}
