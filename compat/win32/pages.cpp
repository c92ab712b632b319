// VirtualAlloc: a reservation is a mapping that allows no access, and committing opens part of it.
#include <compat/win32/error.hpp>
#include <compat/win32/no_destructor.hpp>

#include <windows.h>

#include <sys/mman.h>

#include <bit>
#include <fstream>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <sstream>

using namespace ndcm::compat::win32;

namespace {

using Pages = std::span<std::byte>;

struct Reservations {
    Mutex mutex;
    struct Reservation {
        std::size_t size;
        DWORD protection;
    };

    std::map<std::byte*, Reservation> all;

    /// The whole pages that hold a range, if one reservation has them. A size of 0 is all the rest.
    [[nodiscard]] Pages find(void* address, std::size_t size) const
    {
        auto* const first = static_cast<std::byte*>(address);
        const auto after = all.upper_bound(first);
        if (after == all.begin()) return {};
        std::byte* const base = std::prev(after)->first;
        const std::size_t length = std::prev(after)->second.size;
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

/// A line of the maps file, or the gap before one.
struct Mapping {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    std::string rights; ///< As "rw-p". Empty for a gap.
    std::uint64_t inode = 0;
};

/// Empty beyond the last.
std::optional<Mapping> mapping_at(std::uintptr_t address)
{
    std::ifstream maps{"/proc/thread-self/maps"}; // The main thread may have ended.
    for (std::string line; std::getline(maps, line);) {
        Mapping mapping;
        char dash = 0;
        std::string skipped;
        std::istringstream{line} >> std::hex >> mapping.start >> dash >> mapping.end >>
            mapping.rights >> skipped >> skipped >> std::dec >> mapping.inode;
        if (address < mapping.start) return Mapping{.end = mapping.start};
        if (address < mapping.end) return mapping;
    }
    return std::nullopt;
}

DWORD protection_of(std::string_view rights)
{
    if (rights[2] == 'x') return rights[1] == 'w' ? PAGE_EXECUTE_READWRITE : PAGE_EXECUTE_READ;
    if (rights[1] == 'w') return PAGE_READWRITE;
    return rights[0] == 'r' ? PAGE_READONLY : 0;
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
        reservations.all[static_cast<std::byte*>(start)] = {Reservations::round_up(size),
                                                            protection};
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
    if (reservations.all.erase(pages.data()) == 0) return fail(ERROR_INVALID_ADDRESS);
    munmap(pages.data(), pages.size());
    return TRUE;
}

SIZE_T VirtualQuery(LPCVOID address, PMEMORY_BASIC_INFORMATION info, SIZE_T size)
try {
    if (info == nullptr || size < sizeof *info) return fail<SIZE_T>(ERROR_BAD_LENGTH);
    const std::uintptr_t page = std::bit_cast<std::uintptr_t>(address) & -Reservations::page_size();
    const std::optional<Mapping> mapping = mapping_at(page);
    if (!mapping) return fail<SIZE_T>(ERROR_INVALID_PARAMETER);

    *info = {.BaseAddress = std::bit_cast<PVOID>(page),
             .RegionSize = mapping->end - page,
             .State = MEM_FREE,
             .Protect = PAGE_NOACCESS};
    if (mapping->rights.empty()) return sizeof *info;
    info->AllocationBase = std::bit_cast<PVOID>(mapping->start);
    info->AllocationProtect = info->Protect = protection_of(mapping->rights);
    info->State = info->Protect != 0 ? MEM_COMMIT : MEM_RESERVE;
    info->Type = mapping->inode == 0 ? MEM_PRIVATE : MEM_MAPPED;

    // Linux merges neighbouring mappings that are alike, and splits one whose pages differ.
    auto& reservations = no_destructor<Reservations>();
    const std::lock_guard lock{reservations.mutex};
    if (const Pages rest = reservations.find(info->BaseAddress, 0); !rest.empty()) {
        const auto& [base, reservation] = *std::prev(reservations.all.upper_bound(rest.data()));
        info->AllocationBase = base;
        info->AllocationProtect = reservation.protection;
        info->RegionSize = std::min(info->RegionSize, rest.size());
    }
    return sizeof *info;
} catch (const std::bad_alloc&) {
    return fail<SIZE_T>(ERROR_NOT_ENOUGH_MEMORY);
}
