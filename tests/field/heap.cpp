#include "heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::size_t> in_use = 0;
std::atomic<std::size_t> limit = SIZE_MAX;
std::atomic<std::size_t> largest = 0;
std::atomic<std::ptrdiff_t> until_failure = -1;

void* try_take(std::size_t size, std::align_val_t alignment = {}) noexcept
{
    largest = std::max<std::size_t>(largest, size);
    if (until_failure-- == 0) return nullptr;
    void* memory = nullptr;
    const auto boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
    if (in_use + size > limit || posix_memalign(&memory, boundary, size) != 0) return nullptr;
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

namespace ndcm::tests {

std::size_t heap_in_use()
{
    return in_use;
}

HeapLimit::HeapLimit(std::size_t more)
{
    limit = in_use + more;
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
