#include <ndi/os/pages.hpp>

#include <ndi/os/errors.hpp>
#include <ndi/os/system.hpp>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

namespace ndcm::ndi::os {
namespace {

// The kernel's procmap_query, pm_scan_arg and page_region, which older headers lack.
struct VmaQuery {
    static constexpr std::uint64_t readable = 0x01;
    static constexpr std::uint64_t writable = 0x02;
    static constexpr std::uint64_t covering_or_next = 0x10;

    std::uint64_t size = sizeof(VmaQuery);
    std::uint64_t query_flags = covering_or_next;
    std::uint64_t address{}, start{}, end{}, flags{}, page_size{}, offset{}, inode{};
    std::uint32_t major{}, minor{}, name_size{}, build_id_size{};
    std::uint64_t name{}, build_id{};
};

struct PageScan {
    static constexpr std::uint64_t is_guard = 1U << 8U;

    std::uint64_t size = sizeof(PageScan);
    std::uint64_t flags{}, start{}, end{}, walk_end{}, found{}, room{}, max_pages{};
    std::uint64_t inverted{}, all_of{}, any_of{}, returned{};
};

struct PageRun {
    std::uint64_t start{}, end{}, categories{};
};

/// The thread's own entry, since the process's is empty once its main thread has ended.
Descriptor open_proc(const char* path)
{
    Descriptor file{open(path, O_RDONLY | O_CLOEXEC)};
    if (file.get() < 0 && is_shortage(errno))
        fail_with_errno("check the memory's protection in /proc");
    return file;
}

/// By PROCMAP_QUERY, whose cost does not grow with the process. Empty if the kernel lacks it.
std::optional<std::vector<Vma>> query_vmas(int maps, std::uintptr_t first, std::uintptr_t last)
{
    std::vector<Vma> found;
    for (std::uintptr_t at = first; at <= last; at = found.back().end) {
        VmaQuery query{.address = at};
        if (ioctl(maps, _IOWR('f', 17, VmaQuery), &query) != 0) {
            if (errno == ENOENT) break;
            return std::nullopt;
        }
        if (query.start > last) break;
        found.push_back({.start = query.start,
                         .end = query.end,
                         .readable = (query.flags & VmaQuery::readable) != 0,
                         .writable = (query.flags & VmaQuery::writable) != 0,
                         .has_file = query.inode != 0});
    }
    return found;
}

std::string read_maps(int maps)
{
    std::string text;
    std::array<char, 4096> piece{};
    while (const ssize_t count = read(maps, piece.data(), piece.size())) {
        if (count > 0) text.append(piece.data(), static_cast<std::size_t>(count));
        if (count < 0 && errno != EINTR) fail_with_errno("read the memory's protection");
    }
    return text;
}

/// Takes what comes before `separator` off the front of `text`.
std::string_view take_until(std::string_view& text, char separator)
{
    const std::string_view field = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(field.size() + 1, text.size()));
    return field;
}

std::uintptr_t from_hex(std::string_view digits)
{
    std::uintptr_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
    return number;
}

} // namespace

std::optional<std::vector<Vma>> vmas_in(std::uintptr_t first, std::uintptr_t last)
{
    const Descriptor maps = open_proc("/proc/thread-self/maps");
    if (maps.get() < 0) return std::nullopt;
    if (auto queried = query_vmas(maps.get(), first, last)) return queried;
    return parse_vmas(read_maps(maps.get()), first, last);
}

std::vector<Vma> parse_vmas(std::string_view maps, std::uintptr_t first, std::uintptr_t last)
{
    std::vector<Vma> found;
    while (!maps.empty()) {
        // START-END RIGHTS OFFSET DEVICE INODE NAME
        std::string_view line = take_until(maps, '\n');
        Vma vma{.start = from_hex(take_until(line, '-')), .end = from_hex(take_until(line, ' '))};
        if (vma.start > last) break;
        if (vma.end <= first) continue;
        const std::string_view rights = take_until(line, ' ');
        vma.readable = rights.starts_with('r');
        vma.writable = rights.find('w') != std::string_view::npos;
        take_until(line, ' ');
        take_until(line, ' ');
        vma.has_file = take_until(line, ' ') != "0";
        found.push_back(vma);
    }
    return found;
}

std::optional<std::uintptr_t> first_guard_page(std::uintptr_t start, std::uintptr_t end)
{
    const Descriptor pagemap = open_proc("/proc/thread-self/pagemap");
    PageRun run;
    PageScan scan{.start = start,
                  .end = end,
                  .found = reinterpret_cast<std::uintptr_t>(&run),
                  .room = 1,
                  .max_pages = 1,
                  .all_of = PageScan::is_guard,
                  .returned = PageScan::is_guard};
    if (ioctl(pagemap.get(), _IOWR('f', 16, PageScan), &scan) <= 0) return std::nullopt;
    return run.start;
}

} // namespace ndcm::ndi::os
