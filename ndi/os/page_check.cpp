#include <ndi/os/pages.hpp>

#include <ndi/os/errors.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace ndcm::ndi::os {
namespace {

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
    void check_protection(const Vma& vma, std::uintptr_t at) const
    {
        if (!vma.readable && !vma.writable) refuse(at, "may not be read or written (PROT_NONE)");
        if (is_filled_ && !vma.writable)
            refuse(at, "is read-only, and the access lets the region be filled");
    }

    /// Pages past the end of a file raise SIGBUS. If there are any, the last page is one of them.
    void check_file(const Vma& vma) const
    {
        const int advice = vma.readable ? MADV_POPULATE_READ : MADV_POPULATE_WRITE;
        const auto error_at = [&](std::uintptr_t page) { return touch(page, page, advice); };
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

        const int advice = is_filled_ ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
        const auto error_up_to = [&](std::uintptr_t page) { return touch(low, page, advice); };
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

} // namespace ndcm::ndi::os
