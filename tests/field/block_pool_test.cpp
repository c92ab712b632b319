// The memory of queues.
#include "data_bench.hpp"
#include "heap.hpp"

#include <ndi/os/block_pool.hpp>

#include <sys/mman.h>

#include <random>

namespace ndcm::tests {
namespace {

constexpr std::size_t one_mib = std::size_t{1} << 20U;

std::size_t resident_pages(void* start, std::size_t size)
{
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(start) % page;
    std::vector<unsigned char> pages((offset + size + page - 1) / page);
    REQUIRE(mincore(static_cast<std::byte*>(start) - offset, offset + size, pages.data()) == 0);
    return static_cast<std::size_t>(
        std::ranges::count_if(pages, [](int bits) { return bits & 1; }));
}

TEST_CASE("a pool's blocks never overlap, and it keeps little once they are all back", "[roce]")
{
    const std::size_t sizes = GENERATE(3U, 40U);
    const std::size_t before = mapped_in_use();
    {
        os::BlockPool pool;
        std::mt19937 random{7};
        std::vector<std::span<std::byte>> blocks;
        const auto mark_of = [](std::span<std::byte> block) {
            return static_cast<std::byte>(reinterpret_cast<std::uintptr_t>(block.data()) / 64 %
                                          251);
        };
        const auto free_one = [&] {
            std::swap(blocks[random() % blocks.size()], blocks.back());
            const std::span block = blocks.back();
            REQUIRE((block.front() == mark_of(block) && block.back() == mark_of(block)));
            pool.deallocate(block.data(), block.size());
            blocks.pop_back();
        };
        for (int step = 0; step < 3000; ++step) {
            const std::size_t size = 1 + random() % sizes * 1000;
            blocks.emplace_back(static_cast<std::byte*>(pool.allocate(size)), size);
            std::memset(blocks.back().data(), static_cast<int>(mark_of(blocks.back())), size);
            if (step % 3 == 0) free_one();
        }
        while (!blocks.empty()) free_one();
        CHECK(mapped_in_use() <= before + std::min<std::size_t>(sizes, 16) * one_mib);
    }
    CHECK(mapped_in_use() == before);
}

TEST_CASE("a block is not resident until it is used, also the second time round", "[roce]")
{
    constexpr std::size_t size = 40'000;
    os::BlockPool pool;
    std::vector<void*> blocks(100);
    for (int burst = 0; burst < 2; ++burst) {
        for (void*& block : blocks) block = pool.allocate(size);
        for (void* block : blocks) CHECK(resident_pages(block, size) == 0);
        for (void* block : blocks) pool.deallocate(block, size);
    }
}

TEST_CASE("a QP that replaces another maps nothing, and a huge one keeps nothing", "[roce]")
{
    const Bench net;
    std::ignore = QueuePair{net.adapter};
    const std::size_t warm = mapped_in_use();
    {
        const QueuePair next{net.adapter};
        CHECK(mapped_in_use() == warm);
    }
    std::ignore = QueuePair{net.adapter, {.send_depth = 60'000, .receive_depth = 60'000}};
    CHECK(mapped_in_use() == warm);
}

} // namespace
} // namespace ndcm::tests
