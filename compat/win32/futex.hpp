// The futex calls, on which every wait and lock of this layer is built.
#pragma once

#include <basetsd.h>

#include <chrono>
#include <climits>
#include <cstdint>

namespace ndcm::compat::win32 {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

/// That many milliseconds from now. Neither 0 nor INFINITE reads the clock.
Deadline deadline_in(DWORD milliseconds);

/// The deadline of a wait that only polls.
inline constexpr Deadline at_once{};

/// Sleeps if the 32 bits at `word` hold `expected`. May wake for no reason. False: time is up.
bool futex_wait(const void* word, std::uint32_t expected, Deadline deadline = Deadline::max());

/// Wakes threads that sleep on `word`. It does not touch the word, which may be gone already.
void futex_wake(const void* word, int threads = INT_MAX);

} // namespace ndcm::compat::win32
