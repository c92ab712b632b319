// Running out of memory, descriptors or processes, and the limit behind each.
#pragma once

#include <ndi/error.hpp>

#include <exception>
#include <string_view>

namespace ndcm::cli {

/// Whether `code` says that something has run out, which may be there again later.
[[nodiscard]] bool is_shortage(const ndi::error_code& code);

/// "cannot ACTION: " and what the errno `error` means. For a shortage it names the limits that are
/// set, or says that the limit is not known.
[[nodiscard]] ndi::Failure cannot(std::string_view action, int error);

/// The failure's message. If it is for lack of memory and names no limit, as when ndi had no room
/// for a longer text, the limits that are set follow.
[[nodiscard]] std::string with_memory_limits(const ndi::Failure& failure);

/// Any exception as a Failure. A shortage reads as cannot() has it.
[[nodiscard]] ndi::Failure failure_of(const std::exception& error);

} // namespace ndcm::cli
