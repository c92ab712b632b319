// How the device reports a failure: an NTSTATUS, and a line of text.
#pragma once

#include <uapi/status.h>

#include <boost/core/noncopyable.hpp>
#include <pthread.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace boost::system {
class error_code;
} // namespace boost::system

namespace ndcm::ioctl {

/// Thrown by a call that fails at once, before it has changed anything.
class StatusError : public std::runtime_error {
public:
    StatusError(ndcm_status status, const std::string& cause)
        : runtime_error{cause}, status_{status}
    {}

    [[nodiscard]] ndcm_status status() const { return status_; }

private:
    ndcm_status status_;
};

[[noreturn]] inline void fail(ndcm_status status, const std::string& cause)
{
    throw StatusError{status, cause};
}

/// Throws a StatusError unless `holds`.
inline void require(bool holds, ndcm_status status, const char* cause)
{
    if (!holds) fail(status, cause);
}

/// Throws INVALID_PARAMETER unless `least` <= `size` <= `most`.
void require_size(const char* what, std::uint64_t size, std::uint64_t least, std::uint64_t most);

/// The status for an error of ndi's, or for a completion's.
[[nodiscard]] ndcm_status status_of(const boost::system::error_code& error);

/// The status of the exception that is being handled. Its text becomes ndcm_last_error().
[[nodiscard]] ndcm_status status_of_exception() noexcept;

void set_last_error(std::string_view cause) noexcept;

/// Puts off pthread_cancel(), whose unwinding must not pass through the device.
class Uncancellable : boost::noncopyable {
public:
    Uncancellable() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
    ~Uncancellable() { pthread_setcancelstate(before_, nullptr); }

private:
    int before_ = 0;
};

/// The body of a C function: calls `action()`, and turns what it throws into a status. An action
/// that returns nothing has succeeded.
ndcm_status guarded(const auto& action) noexcept
{
    const Uncancellable uncancellable;
    try {
        if constexpr (std::is_void_v<decltype(action())>) {
            action();
            return NDCM_STATUS_SUCCESS;
        } else {
            return action();
        }
    } catch (...) {
        return status_of_exception();
    }
}

inline void require_pointer(bool is_there)
{
    require(is_there, NDCM_STATUS_INVALID_PARAMETER, "a pointer is null");
}

} // namespace ndcm::ioctl
