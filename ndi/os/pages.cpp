#include <ndi/os/pages.hpp>

#include <ndi/base/text.hpp>
#include <ndi/os/errors.hpp>
#include <ndi/os/system.hpp>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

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

/// The first page from `start` to `end` that MADV_GUARD_INSTALL has made a guard, if Linux tells.
/// Such a page faults whatever its mapping allows.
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

constexpr std::size_t most_faulted_in = std::size_t{256} * 1024;

class PageCheck {
public:
    PageCheck(std::span<const std::byte> memory, Access access)
        : first_{reinterpret_cast<std::uintptr_t>(memory.data())},
          last_{first_ + (memory.size() - 1)},
          is_filled_{has(access, Access::local_write)}
    {}

    void run() const
    {
        if (last_ < first_) refuse(first_, "begins a range that wraps around");
        if (is_small_and_usable()) return;
        const auto vmas = vmas_in(first_, last_);
        if (!vmas) return check_by_touching();

        std::uintptr_t at = first_;
        for (const Vma& vma : *vmas) {
            if (vma.start > at) break;
            check_protection(vma, at);
            at = vma.end;
        }
        if (at <= last_) refuse(at, "is not mapped");

        if (const auto guard = first_guard_page(page_of(first_), page_of(last_) + page_))
            refuse(*guard, "is a guard page");
        for (const Vma& vma : *vmas) {
            if (vma.has_file) check_file(vma);
        }
    }

private:
    /// Faulting in a few pages proves them usable in one call. Asking /proc takes six, and before
    /// Linux 6.11 a read of all the mappings, of which each thread has two.
    [[nodiscard]] bool is_small_and_usable() const
    {
        return last_ - first_ < most_faulted_in &&
               madvise(pointer_to(page_of(first_)), page_of(last_) - page_of(first_) + page_,
                       populate()) == 0;
    }

    [[nodiscard]] int populate() const
    {
        return is_filled_ ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    }

    void check_protection(const Vma& vma, std::uintptr_t at) const
    {
        if (!vma.readable && !vma.writable) refuse(at, "may not be read or written (PROT_NONE)");
        if (is_filled_ && !vma.writable)
            refuse(at, "is read-only, and the access lets the region be filled");
    }

    /// Pages past the end of a file raise SIGBUS. If there are any, the last page is one of them.
    void check_file(const Vma& vma) const
    {
        const int least = vma.readable ? MADV_POPULATE_READ : MADV_POPULATE_WRITE;
        const auto error_at = [&](std::uintptr_t page) { return touch(page, page, least); };
        const std::uintptr_t low = page_of(std::max(first_, vma.start));
        const std::uintptr_t high = page_of(std::min(last_, vma.end - 1));
        const int error = error_at(high);
        if (error == 0) return;
        if (error == EINVAL) refuse(low, "is a device's memory, or otherwise cannot be pinned");
        if (error != EFAULT) refuse_with(error);
        refuse(first_failing(low, high, error_at),
               "lies past the end of the file that is mapped there, or the file cannot supply it");
    }

    void check_by_touching() const
    {
        const std::uintptr_t low = page_of(first_);
        const std::uintptr_t high = page_of(last_);
        const auto hole_up_to = [&](std::uintptr_t page) {
            return msync(pointer_to(low), page - low + page_, MS_ASYNC);
        };
        if (hole_up_to(high) != 0) refuse(first_failing(low, high, hole_up_to), "is not mapped");

        const auto error_up_to = [&](std::uintptr_t page) { return touch(low, page, populate()); };
        const int error = error_up_to(high);
        if (error == 0) return;
        if (error != EINVAL && error != EFAULT) refuse_with(error);
        refuse(first_failing(low, high, error_up_to),
               is_filled_ ? "cannot be written; without /proc, why is not known"
                          : "cannot be read; without /proc, why is not known");
    }

    /// The errno of faulting in the pages from `low` to `high`. Linux before 5.14 cannot say.
    [[nodiscard]] int touch(std::uintptr_t low, std::uintptr_t high, int advice) const
    {
        if (madvise(pointer_to(low), high - low + page_, advice) == 0) return 0;
        const int error = errno;
        return madvise(nullptr, 0, advice) == 0 ? error : 0;
    }

    /// The first page that `fails`, given that `high` does, as does every page after one that does.
    [[nodiscard]] std::uintptr_t first_failing(std::uintptr_t low, std::uintptr_t high,
                                               const auto& fails) const
    {
        while (low < high) {
            const std::uintptr_t middle = page_of(low + (high - low) / 2);
            if (fails(middle) != 0) {
                high = middle;
            } else {
                low = middle + page_;
            }
        }
        return high;
    }

    [[noreturn]] void refuse(std::uintptr_t at, std::string_view cause) const
    {
        at = std::max(at, first_);
        fail(from_errno(EFAULT),
             "cannot register {} bytes at {:#x}: the memory at {:#x} (offset {}) {}",
             last_ - first_ + 1, first_, at, at - first_, cause);
    }

    [[noreturn]] void refuse_with(int error) const
    {
        throw Error{system_failure(Phase::setup,
                                   fmt::format("fault in the memory at {:#x}", first_), error)};
    }

    [[nodiscard]] std::uintptr_t page_of(std::uintptr_t at) const { return at - at % page_; }

    static void* pointer_to(std::uintptr_t at)
    {
        return reinterpret_cast<void*>(at); // NOLINT(performance-no-int-to-ptr)
    }

    std::uintptr_t page_ = page_size();
    std::uintptr_t first_;
    std::uintptr_t last_;
    bool is_filled_;
};

} // namespace

std::size_t page_size()
{
    return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

void check_pages(std::span<const std::byte> memory, Access access)
{
    PageCheck{memory, access}.run();
}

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
        Vma vma{.start = to_number<std::uintptr_t>(take_until(line, '-'), 16).value_or(0),
                .end = to_number<std::uintptr_t>(take_until(line, ' '), 16).value_or(0)};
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

} // namespace ndcm::ndi::os
