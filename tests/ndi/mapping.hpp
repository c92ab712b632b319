#pragma once

#include "catch.hpp"

#include <sys/mman.h>

#include <span>

namespace ndcm::tests {

inline constexpr std::size_t page = 4096;

/// Pages of our own.
class Mapping {
public:
    explicit Mapping(std::size_t size, int protection = PROT_READ | PROT_WRITE, int fd = -1)
        : Mapping{nullptr, size, protection, fd}
    {
        REQUIRE(!bytes.empty());
    }

    /// At `address` exactly. `bytes` is empty if that is taken or out of range.
    Mapping(std::byte* address, std::size_t size, int protection = PROT_READ | PROT_WRITE,
            int fd = -1)
    {
        const int flags = MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0) |
                          (address != nullptr ? MAP_FIXED_NOREPLACE : 0);
        void* start = mmap(address, size, protection, flags, fd, 0);
        if (start != MAP_FAILED) bytes = {static_cast<std::byte*>(start), size};
    }

    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;

    ~Mapping()
    {
        if (!bytes.empty()) munmap(bytes.data(), bytes.size());
    }

    std::span<std::byte> bytes;
};

} // namespace ndcm::tests
