// Making Failures. os/errors.hpp has those that come from the system.
#pragma once

#include <ndi/error.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <utility>

namespace ndcm::ndi::inline base {

template <class... Args>
Failure failure(error_code code, Phase phase, fmt::format_string<Args...> format, Args&&... args)
{
    return {code, phase, fmt::format(format, std::forward<Args>(args)...)};
}

/// Throws an Error of Phase::setup.
template <class... Args>
[[noreturn]] void fail(error_code code, fmt::format_string<Args...> format, Args&&... args)
{
    throw Error{failure(code, Phase::setup, format, std::forward<Args>(args)...)};
}

inline error_code from_errno(int error)
{
    return {error, boost::system::system_category()};
}

/// The same value as boost::asio::error::operation_aborted.
inline error_code aborted()
{
    return from_errno(ECANCELED);
}

/// Throws unless `size` is from `least` to `most`.
inline void check_size(std::string_view what, std::size_t size, std::size_t least, std::size_t most)
{
    if (size >= least && size <= most) return;
    if (least == most) fail(Errc::bad_argument, "{} must be {} here, not {}", what, least, size);
    fail(Errc::bad_argument, "{} must be from {} to {} here, not {}", what, least, most, size);
}

/// A copy of `failure`, without its message if there is no memory for that.
inline Failure copy_of(const Failure& failure) noexcept
try {
    return failure;
} catch (const std::bad_alloc&) {
    return {failure.code, failure.phase, "(no memory)", failure.reason, failure.has_no_route};
}

} // namespace ndcm::ndi::inline base
