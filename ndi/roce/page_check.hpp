#pragma once

#include <ndi/access.hpp>

#include <cstddef>
#include <span>

namespace ndcm::ndi::roce {

/// Refuses memory that an adapter could not pin for `access`, since a peer could otherwise make the
/// process fault. It reads only the last page of each file mapping, so untouched memory stays
/// untouched. Without /proc it faults every page in instead, as an adapter does.
/// @throws Error with EFAULT, which names the first bad address and what is wrong there.
void check_pages(std::span<const std::byte> memory, Access access);

} // namespace ndcm::ndi::roce
