#include "heap.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::size_t> in_use = 0;
std::atomic<std::size_t> mapped = 0;
std::atomic<std::size_t> limit = SIZE_MAX;
std::atomic<std::size_t> largest = 0;
std::atomic<std::ptrdiff_t> until_failure = -1;

bool may_take(std::size_t size)
{
    return until_failure-- != 0 && in_use + mapped + size <= limit;
}

void* try_take(std::size_t size, std::align_val_t alignment = {}) noexcept
{
    largest = std::max<std::size_t>(largest, size);
    void* memory = nullptr;
    const auto boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
    if (!may_take(size) || posix_memalign(&memory, boundary, size) != 0) return nullptr;
    in_use += malloc_usable_size(memory);
    return memory;
}

void* take(std::size_t size, std::align_val_t alignment = {})
{
    if (void* memory = try_take(size, alignment)) return memory;
    throw std::bad_alloc{};
}

void give_back(void* memory) noexcept
{
    in_use -= malloc_usable_size(memory);
    std::free(memory);
}

} // namespace

// clang-format off
void* operator new(std::size_t size) { return take(size); }
void* operator new[](std::size_t size) { return take(size); }
void* operator new(std::size_t size, std::align_val_t alignment) { return take(size, alignment); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return try_take(size); }
void* operator new[](std::size_t size, const std::nothrow_t&) noexcept { return try_take(size); }
void operator delete(void* memory) noexcept { give_back(memory); }
void operator delete[](void* memory) noexcept { give_back(memory); }
void operator delete(void* memory, std::size_t) noexcept { give_back(memory); }
void operator delete[](void* memory, std::size_t) noexcept { give_back(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { give_back(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { give_back(memory); }
// clang-format on

// The linker's --wrap sends ndcm's own calls here.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" {

decltype(mmap) __real_mmap;
decltype(munmap) __real_munmap;

void* __wrap_mmap(void* at, std::size_t size, int protection, int flags, int fd, off_t offset)
{
    if (!may_take(size)) return MAP_FAILED;
    mapped += size;
    return __real_mmap(at, size, protection, flags, fd, offset);
}

int __wrap_munmap(void* at, std::size_t size)
{
    mapped -= size;
    return __real_munmap(at, size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace ndcm::tests {

std::size_t heap_in_use()
{
    return in_use;
}

std::size_t mapped_in_use()
{
    return mapped;
}

HeapLimit::HeapLimit(std::size_t more)
{
    limit = in_use + mapped + more;
}

HeapLimit::~HeapLimit()
{
    limit = SIZE_MAX;
}

FailedAllocation::FailedAllocation(std::ptrdiff_t skipped)
{
    until_failure = skipped;
}

FailedAllocation::~FailedAllocation()
{
    until_failure = -1;
}

bool FailedAllocation::has_happened() const
{
    return until_failure < 0;
}

std::size_t take_largest_allocation()
{
    return largest.exchange(0);
}

} // namespace ndcm::tests
