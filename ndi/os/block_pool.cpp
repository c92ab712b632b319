#include <ndi/os/block_pool.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <bit>

// AddressSanitizer is told which bytes are in use. clang has the header only with its runtimes.
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

namespace ndcm::ndi::os {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t most_blocks = 64;
/// Only a slab of one block is larger.
constexpr std::size_t largest_slab = std::size_t{1} << 20U;
/// Each may keep one empty slab, so that a QP which replaces another makes no system call.
constexpr std::size_t most_kept_sizes = 16;

std::size_t in_cache_lines(std::size_t size)
{
    return (std::max<std::size_t>(size, 1) + cache_line - 1) / cache_line * cache_line;
}

} // namespace

BlockPool::Mapping::Mapping(std::size_t size)
{
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc{};
    madvise(start, size, MADV_NOHUGEPAGE); // Or one touch might make 2 MiB resident.
    bytes_ = {static_cast<std::byte*>(start), size};
    ASAN_POISON_MEMORY_REGION(start, size);
}

BlockPool::Mapping::~Mapping()
{
    if (bytes_.empty()) return;
    ASAN_UNPOISON_MEMORY_REGION(bytes_.data(), bytes_.size());
    munmap(bytes_.data(), bytes_.size());
}

void* BlockPool::do_allocate(std::size_t wanted, std::size_t /*alignment*/)
{
    const std::size_t size = in_cache_lines(wanted);
    const std::lock_guard held{mutex_};
    const auto known = sizes_.find(size);
    const bool has_room = known != sizes_.end() && !known->second.with_room.empty();
    Slab& slab = has_room ? known->second.with_room.front() : add_slab(size);

    const auto index = static_cast<std::size_t>(std::countr_zero(slab.free));
    slab.free &= slab.free - 1;
    if (slab.free == 0) slab.unlink();
    std::byte* const block = slab.mapping.start() + index * size;
    ASAN_UNPOISON_MEMORY_REGION(block, wanted);
    return block;
}

BlockPool::Slab& BlockPool::add_slab(std::size_t block_size)
{
    const std::size_t blocks = std::clamp<std::size_t>(largest_slab / block_size, 1, most_blocks);
    Mapping mapping{blocks * block_size};
    Size& size = sizes_[block_size];
    const std::uint64_t all = ~std::uint64_t{} >> (most_blocks - blocks);
    std::byte* const start = mapping.start();
    Slab& slab = slabs_.emplace(start, Slab{{}, std::move(mapping), &size, all, all}).first->second;
    size.with_room.push_front(slab);
    ++size.slabs;
    return slab;
}

void BlockPool::do_deallocate(void* block, std::size_t size, std::size_t /*alignment*/)
{
    size = in_cache_lines(size);
    ASAN_POISON_MEMORY_REGION(block, size);
    const std::lock_guard held{mutex_};
    const auto found = slabs_.lower_bound(static_cast<std::byte*>(block));
    auto& [start, slab] = *found;
    List<Slab>& with_room = slab.size->with_room;

    const auto index = static_cast<std::size_t>(static_cast<std::byte*>(block) - start) / size;
    if (slab.free == 0) with_room.push_front(slab);
    slab.free |= std::uint64_t{1} << index;
    if (!slab.is_empty()) return;

    slab.unlink();
    const bool has_empty = !with_room.empty() && with_room.back().is_empty();
    if (!has_empty && size <= largest_slab && sizes_.size() <= most_kept_sizes)
        return with_room.push_back(slab);
    if (--slab.size->slabs == 0) sizes_.erase(size);
    slabs_.erase(found);
}

} // namespace ndcm::ndi::os
