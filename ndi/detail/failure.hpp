// Making Failures.
#pragma once

#include <ndi/address.hpp>
#include <ndi/detail/reserve.hpp>
#include <ndi/error.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <exception>
#include <new>
#include <utility>

namespace ndcm::ndi::detail {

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

/// The same value as boost::asio::error::operation_aborted.
inline error_code aborted()
{
    return {ECANCELED, boost::system::system_category()};
}

/// "cannot ACTION: " and what the errno `error` means, with the limit behind it where we know one.
Failure system_failure(Phase phase, std::string_view action, int error);

/// Whether the errno `error` says that descriptors or memory have run out. Such an error must never
/// be taken to mean that what was asked for does not exist.
inline bool is_shortage(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOMEM || error == ENOBUFS;
}

/// Throws the system_failure() for errno.
[[noreturn]] void fail_with_errno(std::string_view action);

/// Frees the reserve, and gives the system_failure() for ENOMEM.
Failure out_of_memory(Phase phase, std::string_view action) noexcept;

/// A copy of `failure`, without its particulars if there is no memory for them.
Failure copy_of(const Failure& failure) noexcept;

/// An Error, with the code's own text if `failure` has none. Null if it has no code.
std::exception_ptr exception_for(Failure failure) noexcept;

/// What `make` gives. Running out of memory in it is an Error.
template <class Make>
auto within_memory(std::string_view action, const Make& make)
{
    try {
        hold_reserve();
        return make();
    } catch (const std::bad_alloc&) {
        throw Error{out_of_memory(Phase::setup, action)};
    }
}

/// The same on either fabric.
Failure forked();
Failure not_local(const Address& address);
Failure port_in_use(const Address& address);
Failure unusable_memory();
Failure unreachable(Phase phase, const Address& peer, int error);

/// What a user typed, quoted so that it stays one line of text. It is an object, because a call of
/// a function would find std::quoted too.
inline constexpr struct Quoted {
    std::string operator()(std::string_view text) const;
} quoted;

} // namespace ndcm::ndi::detail

template <>
struct fmt::formatter<ndcm::ndi::Address> : fmt::formatter<fmt::string_view> {
    auto format(const ndcm::ndi::Address& address, fmt::format_context& context) const
    {
        return fmt::format_to(context.out(), "{}", address.to_string());
    }
};
