// VirtualAlloc: a reservation is a mapping that allows no access, and committing opens part of it.
#include <compat/win32/error.hpp>
#include <compat/win32/no_destructor.hpp>

#include <windows.h>

#include <sys/mman.h>

#include <map>
#include <mutex>
#include <optional>
#include <span>

using namespace ndcm::compat::win32;

namespace {

using Pages = std::span<std::byte>;

struct Reservations {
    Mutex mutex;
    std::map<std::byte*, std::size_t> sizes;

    /// The whole pages that hold a range, if one reservation has them. A size of 0 is all the rest.
    [[nodiscard]] Pages find(void* address, std::size_t size) const
    {
        auto* const first = static_cast<std::byte*>(address);
        const auto after = sizes.upper_bound(first);
        if (after == sizes.begin()) return {};
        const auto [base, length] = *std::prev(after);
        const auto offset = static_cast<std::size_t>(first - base);
        if (offset >= length || size > length - offset) return {};

        const std::size_t start = offset - offset % page_size();
        return {base + start, (size == 0 ? length : round_up(offset + size)) - start};
    }

    static std::size_t page_size() { return static_cast<std::size_t>(getpagesize()); }
    static std::size_t round_up(std::size_t size)
    {
        return (size + page_size() - 1) / page_size() * page_size();
    }
};

std::optional<int> to_access(DWORD protection)
{
    switch (protection) {
    case PAGE_NOACCESS: return PROT_NONE;
    case PAGE_READONLY: return PROT_READ;
    case PAGE_READWRITE: return PROT_READ | PROT_WRITE;
    default: return std::nullopt;
    }
}

} // namespace

LPVOID VirtualAlloc(LPVOID address, SIZE_T size, DWORD type, DWORD protection)
{
    const auto access = to_access(protection);
    if (size == 0 || !access || type == 0 || (type & ~DWORD{MEM_COMMIT | MEM_RESERVE}) != 0)
        return fail<LPVOID>(ERROR_INVALID_PARAMETER);

    auto& reservations = no_destructor<Reservations>();
    const std::lock_guard lock{reservations.mutex};
    if (address == nullptr) {
        void* start = mmap(nullptr, size, (type & MEM_COMMIT) != 0 ? *access : PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED) return fail<LPVOID>(ERROR_NOT_ENOUGH_MEMORY);
        reservations.sizes[static_cast<std::byte*>(start)] = Reservations::round_up(size);
        return start;
    }

    const Pages pages = reservations.find(address, size);
    if (pages.empty() || type != MEM_COMMIT) return fail<LPVOID>(ERROR_INVALID_ADDRESS);
    if (mprotect(pages.data(), pages.size(), *access) != 0)
        return fail<LPVOID>(ERROR_NOT_ENOUGH_MEMORY);
    return pages.data();
}

BOOL VirtualFree(LPVOID address, SIZE_T size, DWORD type)
{
    if (type != MEM_DECOMMIT && (type != MEM_RELEASE || size != 0))
        return fail(ERROR_INVALID_PARAMETER);

    auto& reservations = no_destructor<Reservations>();
    const std::lock_guard lock{reservations.mutex};
    const Pages pages = reservations.find(address, size);
    if (pages.empty()) return fail(ERROR_INVALID_ADDRESS);

    if (type == MEM_DECOMMIT) {
        const void* fresh = mmap(pages.data(), pages.size(), PROT_NONE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
        return fresh == MAP_FAILED ? fail(ERROR_NOT_ENOUGH_MEMORY) : TRUE;
    }
    if (reservations.sizes.erase(pages.data()) == 0) return fail(ERROR_INVALID_ADDRESS);
    munmap(pages.data(), pages.size());
    return TRUE;
}
