// What the kernel says about this process's address space.
#pragma once

#include <ndi/access.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace ndcm::ndi::os {

[[nodiscard]] std::size_t page_size();

/// Refuses memory that an adapter could not pin for `access`, since a peer could otherwise make the
/// process fault. Up to 256 KiB, or without /proc, it faults every page in, as an adapter does.
/// Otherwise it reads only the last page of each file mapping, so untouched memory stays untouched.
/// @throws Error with EFAULT, which names the first bad address and what is wrong there.
void check_pages(std::span<const std::byte> memory, Access access);

/// Pages with one protection, from `start` to just before `end`.
struct Vma {
    std::uintptr_t start = 0;
    std::uintptr_t end = 0;
    bool readable = false;
    bool writable = false;
    bool has_file = false;

    friend bool operator==(const Vma&, const Vma&) = default;
};

/// The mappings that overlap the addresses from `first` to `last`, in order. Empty if the process
/// has no /proc that it may read. @throws Error if descriptors or memory have run out.
[[nodiscard]] std::optional<std::vector<Vma>> vmas_in(std::uintptr_t first, std::uintptr_t last);

/// The same from the text of /proc/self/maps, which is all that Linux offers before 6.11.
[[nodiscard]] std::vector<Vma> parse_vmas(std::string_view maps, std::uintptr_t first,
                                          std::uintptr_t last);

} // namespace ndcm::ndi::os
