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

template <class Value>
boost::asio::awaitable<Value> as_awaitable(boost::asio::awaitable<Value> task)
{
    return task;
}

auto as_awaitable(auto operation)
{
    return std::move(operation)(boost::asio::use_awaitable);
}

template <class Task,
          class Value = typename decltype(as_awaitable(std::declval<Task>()))::value_type>
using UntilResult = std::conditional_t<std::is_void_v<Value>, bool, std::optional<Value>>;

} // namespace detail

/// Awaits `task`, and cancels it once `timer` expires, is set anew or is cancelled. `task` is an
/// asio::awaitable, or one of ndi's operations that was given no token.
///
/// Gives the task's result in a std::optional, or true if it has none. Gives nothing, or false, if
/// the timer cancelled it. A result that comes as the timer expires is kept. A failure is thrown at
/// once, whereas Asio's `task || timer` goes on waiting for the timer, and then hides the failure.
///
/// `timer` may belong to another context, so one can stop the tasks of many threads. If several
/// threads run the caller's own context, await this on a strand.
template <class Task, class Result = detail::UntilResult<Task>>
boost::asio::awaitable<Result> until(Timer timer, Task task)
{
    namespace asio = boost::asio;
    const Executor executor = co_await asio::this_coro::executor;
    const asio::cancellation_state caller = co_await asio::this_coro::cancellation_state;
    // Each cancels the other when it ends, so both must end here, whatever their own executors.
    auto both = asio::experimental::make_parallel_group(
        asio::co_spawn(executor, detail::as_awaitable(std::move(task)), asio::deferred),
        asio::co_spawn(executor, timer.async_wait(asio::use_awaitable), asio::deferred));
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
template <class Task, class Result = detail::UntilResult<Task>>
boost::asio::awaitable<Result> with_timeout(cep::Duration time, Task task)
{
    const Timer timer{co_await boost::asio::this_coro::executor, time};
    co_return co_await until(timer, std::move(task));
}

} // namespace ndcm::ndi
