// What a fuzz target is written with.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

/// Each target defines this, and aborts if the input breaks something.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace ndcm::fuzz {

inline void expect(bool holds, const char* invariant)
{
    if (holds) return;
    std::fprintf(stderr, "Violated: %s\n", invariant);
    std::abort();
}

/// Reads an input as a series of choices. Once it is used up, every choice is 0.
class Choices {
public:
    Choices(const std::uint8_t* data, std::size_t size)
        : rest_{std::as_bytes(std::span{data, size})}
    {}

    [[nodiscard]] bool empty() const { return rest_.empty(); }

    /// Up to `most` bytes, as they are.
    std::span<const std::byte> bytes(std::size_t most)
    {
        const auto taken = rest_.first(std::min(most, rest_.size()));
        rest_ = rest_.subspan(taken.size());
        return taken;
    }

    /// Any value of an integer or an enumeration.
    template <class T>
    T any()
    {
        std::uint64_t value = 0;
        for (const std::byte byte : bytes(sizeof(T)))
            value = value << 8U | std::to_integer<unsigned>(byte);
        return static_cast<T>(value);
    }

    /// A number below `limit`, which is from 1 to 65,536.
    template <class T = std::size_t>
    T below(std::size_t limit)
    {
        const std::size_t value = limit <= 256 ? any<std::uint8_t>() : any<std::uint16_t>();
        return static_cast<T>(value % limit);
    }

    /// True about once in `times`, and never for a used-up input.
    bool one_in(std::size_t times) { return below(times) == times - 1; }

    /// One element of a range that has some.
    auto& among(auto& range) { return range[below(std::size(range))]; }

    /// Mostly leaves `target` as it is, and else overwrites a few of its bytes.
    void damage(std::span<std::byte> target)
    {
        while (one_in(4)) {
            const std::size_t at = below(target.size());
            target[at] = any<std::byte>();
        }
    }

private:
    std::span<const std::byte> rest_;
};

} // namespace ndcm::fuzz
