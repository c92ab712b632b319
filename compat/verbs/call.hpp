// The edge between a C call and our code.
#pragma once

#include <ndi/base/failure.hpp>
#include <ndi/base/pinned.hpp>

namespace ndcm::compat::verbs {

/// As a default argument, it takes the name of the function that makes the call.
struct CallName {
    CallName(const char* name = __builtin_FUNCTION()) : text{name} {} // NOLINT(*-explicit-*)

    const char* text;
};

/// Marks a thread as being inside the library. It defers pthread_cancel(), as the system calls that
/// we make under our locks are cancellation points and a driver's calls are not. It may be nested.
class InCall : ndi::Pinned {
public:
    explicit InCall(CallName name) noexcept;
    ~InCall();

    /// If so, this thread may hold any lock. A signal handler that calls exit() finds that.
    [[nodiscard]] static bool is_active();

private:
    const char* outer_name_;
    int cancel_state_ = 0;
};

/// Prints a line on the standard error, for what the user must know and no call can report.
void tell_user(std::string_view text) noexcept;

/// Throws an Error that ends the call with the errno `error`.
template <class... Args>
[[noreturn]] void refuse(int error, fmt::format_string<Args...> why, Args&&... args)
{
    ndi::fail(ndi::from_errno(error), why, std::forward<Args>(args)...);
}

/// What a pointer argument points to. Throws if it is null.
template <class T>
T& required(T* pointer)
{
    if (pointer == nullptr) refuse(EINVAL, "an argument is null");
    return *pointer;
}

/// Sets errno, and returns it.
inline int failed(int error)
{
    return errno = error;
}

/// The same within an InCall. An errno cannot give the reason, so NDCM_TRACE prints it.
int failed(int error, std::string_view why) noexcept;

/// The same for what was thrown.
int failed(const std::exception& error) noexcept;

/// Runs `body`, and returns 0 or an errno. `body` returns nothing, or such a result itself.
int to_errno(const auto& body, CallName call = {}) noexcept
{
    const InCall in_call{call};
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return 0;
        } else {
            const int error = body();
            return error == 0 ? 0 : failed(error);
        }
    } catch (const std::exception& error) {
        return failed(error);
    }
}

/// The same for a call that returns 0 or -1.
int to_minus_one(const auto& body, CallName call = {}) noexcept
{
    return to_errno(body, call) == 0 ? 0 : -1;
}

/// The same for a call that returns the pointer which `body` gives, or null.
auto to_pointer(const auto& body, CallName call = {}) noexcept
{
    decltype(body()) made = nullptr;
    to_errno([&] { made = body(); }, call);
    return made;
}

/// The whole of a call that the device does not have. Sets errno, and returns it.
inline int not_supported(CallName call = {}) noexcept
{
    return to_errno([] { return failed(EOPNOTSUPP, "the device does not support it"); }, call);
}

} // namespace ndcm::compat::verbs
