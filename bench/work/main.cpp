// usage: bench_work WORK COUNT
//
// What bench/counts.py counts and bench/compare.py times. work.hpp has the kinds of work.
#include "work.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

namespace ndcm::bench {

/// bench/counts.py names this function to callgrind.
extern "C" [[gnu::noinline]] void run_counted(const std::function<void()>& repeat)
{
    repeat();
}

void warm_and_count(const std::function<void()>& repeat)
{
    repeat();
    run_counted(repeat);
}

void fail_at(std::source_location where)
{
    std::fprintf(stderr, "bench_work: the work went wrong at %s:%u\n", where.file_name(),
                 where.line());
    std::_Exit(EXIT_FAILURE);
}

} // namespace ndcm::bench

int main(int argc, char** argv)
try {
    using namespace ndcm::bench;
    const std::map<std::string_view, void (*)(std::size_t)> kinds{
        {"write", write_by_ndi},
        {"write-c", write_by_c},
        {"write-nd", write_by_nd},
        {"lists", write_lists},
        {"one-thread", write_on_one_thread},
        {"two-threads", write_on_two_threads},
        {"connect", connect_and_disconnect},
        {"bursts", open_in_bursts},
        {"cep", cycle_cep}};
    const auto kind = argc == 3 ? kinds.find(argv[1]) : kinds.end();
    if (kind == kinds.end()) {
        std::fputs("usage: bench_work WORK COUNT\n", stderr);
        return 2;
    }
    kind->second(std::strtoull(argv[2], nullptr, 10));
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench_work: %s\n", error.what());
    return 1;
}
