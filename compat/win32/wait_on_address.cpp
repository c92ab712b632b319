// WaitOnAddress. A futex has 32 bits, so threads sleep on a counter that their address hashes to.
#include <compat/win32/error.hpp>
#include <compat/win32/futex.hpp>

#include <windows.h>

#include <array>
#include <atomic>
#include <bit>

namespace ndcm::compat::win32 {

/// It has external linkage, so that a program and its libraries share it.
std::atomic<std::uint32_t>& wakes_for(const volatile void* address)
{
    static constinit std::array<std::atomic<std::uint32_t>, 251> counters{};
    return counters[std::bit_cast<std::uintptr_t>(address) % counters.size()];
}

} // namespace ndcm::compat::win32

using namespace ndcm::compat::win32;

namespace {

template <class Word>
bool holds_word(const volatile void* address, const void* unwanted)
{
    const Word found =
        __atomic_load_n(static_cast<const volatile Word*>(address), __ATOMIC_SEQ_CST);
    return memcmp(&found, unwanted, sizeof found) == 0;
}

} // namespace

BOOL WaitOnAddress(const volatile VOID* address, const VOID* unwanted, SIZE_T size,
                   DWORD milliseconds)
{
    if (address == nullptr || unwanted == nullptr || size > 8 || !std::has_single_bit(size))
        return fail(ERROR_INVALID_PARAMETER);
    constexpr std::array holds{holds_word<UINT8>, holds_word<UINT16>, holds_word<UINT32>,
                               holds_word<UINT64>};

    auto& wakes = wakes_for(address);
    const std::uint32_t seen = wakes;
    if (!holds[static_cast<std::size_t>(std::countr_zero(size))](address, unwanted)) return TRUE;
    return futex_wait(&wakes, seen, deadline_in(milliseconds)) ? TRUE : fail(ERROR_TIMEOUT);
}

void WakeByAddressAll(const volatile VOID* address)
{
    auto& wakes = wakes_for(address);
    ++wakes;
    futex_wake(&wakes);
}
