// usage: bench_nd SECONDS
//
// `ndcm bench latency` with a NetworkDirect program at each end, on loopback. Prints the median
// time of a 64-byte send, one way, in us.
#include "nd_side.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

using ndcm::bench::must;

class Side : public ndcm::bench::NdSide {
public:
    void receive(std::size_t which)
    {
        const ND2_SGE sink = piece(which);
        must(qp().Receive(nullptr, &sink, 1));
    }

    void send(std::size_t which)
    {
        const ND2_SGE source = piece(which);
        must(qp().Send(nullptr, &source, 1, ND_OP_FLAG_INLINE | ND_OP_FLAG_SILENT_SUCCESS));
    }

    void await_message()
    {
        ND2_RESULT result{};
        while (cq().GetResults(&result, 1) == 0) continue;
        must(result.Status);
    }
};

[[noreturn]] void serve(int pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Side side;
    side.receive(0);
    side.receive(1);
    side.accept([&](in_port_t port) {
        must(write(pipe, &port, sizeof port) == sizeof port ? ND_SUCCESS : ND_UNSUCCESSFUL);
    });
    for (std::size_t round = 0;; ++round) {
        side.await_message();
        side.send(round);
        side.receive(round);
    }
}

} // namespace

int main(int argc, char** argv)
{
    using Clock = std::chrono::steady_clock;
    std::array<int, 2> port{};
    if (argc != 2 || pipe(port.data()) != 0) {
        std::fputs("usage: bench_nd SECONDS\n", stderr);
        return 2;
    }
    if (fork() == 0) serve(port[1]);
    close(port[1]);

    Side side;
    side.receive(1);
    in_port_t peer = 0;
    must(read(port[0], &peer, sizeof peer) == sizeof peer ? ND_SUCCESS : ND_UNSUCCESSFUL);
    side.connect(peer);
    std::vector<std::chrono::duration<float, std::micro>> times;
    const auto end = Clock::now() + std::chrono::duration<double>{std::atof(argv[1])};
    for (auto start = Clock::now(); times.empty() || start < end; start = Clock::now()) {
        ++side.half(0).back();
        side.send(0);
        side.receive(1);
        side.await_message();
        times.emplace_back(Clock::now() - start);
        must(side.half(0) == side.half(1) ? ND_SUCCESS : ND_UNSUCCESSFUL);
    }
    std::ranges::sort(times);
    std::printf("%f\n", times[times.size() / 2].count() / 2);
    std::fflush(stdout);
    std::_Exit(EXIT_SUCCESS);
}
