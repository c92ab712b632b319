// Giving up on a wait, in a coroutine.
#pragma once

#include <ndi/timer.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/multiple_exceptions.hpp>

#include <optional>

namespace ndcm::ndi {

namespace detail {

/// Whether `thrown` says only that a wait was cancelled.
inline bool is_cancellation(const std::exception_ptr& thrown)
try {
    std::rethrow_exception(thrown);
} catch (const boost::asio::multiple_exceptions& several) {
    return is_cancellation(several.first_exception());
} catch (const boost::system::system_error& error) {
    return error.code() == std::errc::operation_canceled;
} catch (...) {
    return false;
}

/// What until() gives for an operation with that signature.
template <class Signature>
struct UnlessCancelled;
template <>
struct UnlessCancelled<void(std::exception_ptr)> {
    using type = bool;
};
template <class Result>
struct UnlessCancelled<void(std::exception_ptr, Result)> {
    using type = std::optional<Result>;
};

template <class Task>
struct UntilResult : UnlessCancelled<boost::asio::completion_signature_of_t<Task>> {};
template <class Result>
struct UntilResult<boost::asio::awaitable<Result>> {
    using type = std::conditional_t<std::is_void_v<Result>, bool, std::optional<Result>>;
};

template <class Result>
auto as_operation(const Executor& executor, boost::asio::awaitable<Result> task)
{
    return boost::asio::co_spawn(executor, std::move(task), boost::asio::deferred);
}

auto as_operation(const Executor& /*executor*/, auto operation)
{
    return operation;
}

} // namespace detail

/// Awaits `task`, and cancels it once `timer` expires, is set anew or is cancelled. `task` is an
/// asio::awaitable, or one of ndi's operations that was given no token.
///
/// Gives the task's result in a std::optional, or true if it has none. Gives nothing, or false, if
/// the timer cancelled it. A result that comes as the timer expires is kept. A failure is thrown at
/// once, whereas Asio's `task || timer` goes on waiting for the timer, and then hides the failure.
///
/// If several threads run the context, await it on a strand.
template <class Task, class Result = typename detail::UntilResult<Task>::type>
boost::asio::awaitable<Result> until(Timer timer, Task task)
{
    namespace asio = boost::asio;
    const Executor executor = co_await asio::this_coro::executor;
    const asio::cancellation_state caller = co_await asio::this_coro::cancellation_state;
    auto both = asio::experimental::make_parallel_group(
        detail::as_operation(executor, std::move(task)), timer.async_wait(asio::deferred));
    auto ended = co_await std::move(both).async_wait(asio::experimental::wait_for_one{},
                                                     asio::use_awaitable);

    if (const std::exception_ptr failure = std::get<1>(ended)) {
        const bool timer_won =
            std::get<0>(ended)[0] == 1 && caller.cancelled() == asio::cancellation_type::none;
        if (!timer_won || !detail::is_cancellation(failure)) std::rethrow_exception(failure);
        co_return Result{};
    }
    if constexpr (std::same_as<Result, bool>) {
        co_return true;
    } else {
        co_return Result{std::move(std::get<2>(ended))};
    }
}

/// As until(), with a timer that expires after `time`.
template <class Task, class Result = typename detail::UntilResult<Task>::type>
boost::asio::awaitable<Result> with_timeout(cep::Duration time, Task task)
{
    const Timer timer{co_await boost::asio::this_coro::executor, time};
    co_return co_await until(timer, std::move(task));
}

} // namespace ndcm::ndi
