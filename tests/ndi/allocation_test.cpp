#include "allocations.hpp"
#include "data_bench.hpp"

namespace ndcm::tests {
namespace {

TEST_CASE("posting and polling allocate nothing")
{
    DataBench net;
    net.connect();
    const Data message = pattern(5000);
    Registered remote{net.b, Data(message.size()), everything};
    Registered sink{net.a, Data(message.size())};
    std::array queues{net.a.completions(), net.b.completions()};

    // No assertion in here, as they allocate.
    const auto round = [&] {
        const bool refused = net.b.post_receive(0, remote.all()) || net.a.post_send(0, message) ||
                             net.a.post_write(0, message, remote.region.remote()) ||
                             net.a.post_read(0, sink.all(), remote.region.remote());
        int good = 0;
        for (std::size_t turn = 0, seen = 0; !refused && seen < 4; ++turn) {
            const std::optional<Completion> completion = queues[turn % 2].poll();
            seen += completion ? 1U : 0U;
            good += completion && completion->status == Status::success ? 1 : 0;
        }
        return good;
    };
    REQUIRE(round() == 4); // The bounce buffers are made on first use.

    const std::size_t before = allocations();
    int good = 0;
    for (int i = 0; i < 200; ++i) good += round();
    const std::size_t made = allocations() - before;
    CHECK(before != 0);
    CHECK(made == 0);
    CHECK(good == 800);
}

} // namespace
} // namespace ndcm::tests
