#include "allocations.hpp"

#include <cstdlib>
#include <new>

namespace {

thread_local std::size_t count = 0;

} // namespace

std::size_t ndcm::tests::allocations()
{
    return count;
}

#ifndef __has_feature
#define __has_feature(feature)                                                                     \
    0 // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
#endif

// A sanitizer has an operator new of its own, and calls this hook.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) ||                               \
    __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)

extern "C" void __sanitizer_malloc_hook(const volatile void*, std::size_t)
{
    ++count;
}

#else

void* operator new(std::size_t size, const std::nothrow_t&) noexcept
{
    ++count;
    return std::malloc(size == 0 ? 1 : size);
}

void* operator new(std::size_t size)
{
    if (void* memory = operator new(size, std::nothrow)) return memory;
    throw std::bad_alloc{};
}

void operator delete(void* memory) noexcept
{
    std::free(memory);
}

void operator delete(void* memory, std::size_t) noexcept
{
    std::free(memory);
}

#endif
