// The suite's operator new and mmap(), which count and can be given a limit. Unlike RLIMIT_AS,
// that works under a sanitizer.
#pragma once

#include <cstddef>

namespace ndcm::tests {

/// The bytes that are allocated now.
std::size_t heap_in_use();

/// And those that are mapped.
std::size_t mapped_in_use();

/// While it lives, the two give at most `more` bytes beyond those in use now.
class HeapLimit {
public:
    explicit HeapLimit(std::size_t more);
    HeapLimit(const HeapLimit&) = delete;
    HeapLimit& operator=(const HeapLimit&) = delete;
    ~HeapLimit();
};

/// While it lives, one allocation fails: the one after `skipped` others.
class FailedAllocation {
public:
    explicit FailedAllocation(std::ptrdiff_t skipped);
    FailedAllocation(const FailedAllocation&) = delete;
    FailedAllocation& operator=(const FailedAllocation&) = delete;
    ~FailedAllocation();

    [[nodiscard]] bool has_happened() const;
};

/// The largest allocation since the last call.
std::size_t take_largest_allocation();

} // namespace ndcm::tests
