// What the asynchronous operations have in common.
//
// Each takes any Asio completion token. Given none, it can be awaited with `co_await`. Its handler
// runs exactly once, on the handler's own executor or else the object's, never inside the call
// that started it and never under a lock. An operation that is cancelled, or whose object is
// closed, ends with boost::asio::error::operation_aborted.
//
// With no token, use_awaitable or use_future, a failure is thrown as an Error, whose text has the
// particulars. Every other token gets an error_code.
#pragma once

#include <cep/version.hpp>
#include <ndi/error.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>

#include <optional>
#include <variant>

#if BOOST_VERSION < 108300
namespace boost::asio::detail {

/// Boost 1.81 cannot await an operation that ends with an exception_ptr and a value: it writes
/// `*result` where it means `*result.ex_`.
template <class Result>
    requires requires(Result result) { *result.value_, std::rethrow_exception(*result.ex_); }
const std::exception_ptr& operator*(const Result& result)
{
    return *result.ex_;
}

} // namespace boost::asio::detail
#endif

namespace ndcm::ndi {

/// What every object is made with: any Asio executor, a strand included.
using Executor = boost::asio::any_io_executor;

/// The token of an operation that is given none. It is a deferred one that ends with an
/// exception_ptr, for `co_await`. For one that ends with an error_code, pass boost::asio::deferred.
struct DefaultToken {};

/// A token for an operation that ends with an error_code and `Results`.
template <class Token, class... Results>
concept TokenFor = std::same_as<std::decay_t<Token>, DefaultToken> ||
                   boost::asio::completion_token_for<Token, void(error_code, Results...)>;

namespace detail {

/// Whether `Token` turns an error_code into an exception, which would have only the code's text.
template <class Token>
inline constexpr bool throws = std::same_as<Token, DefaultToken>;
template <class Executor>
inline constexpr bool throws<boost::asio::use_awaitable_t<Executor>> = true;
template <class Allocator>
inline constexpr bool throws<boost::asio::use_future_t<Allocator>> = true;
template <class Binder> // Such as that of bind_executor() or bind_cancellation_slot().
    requires requires { typename Binder::target_type; }
inline constexpr bool throws<Binder> = throws<typename Binder::target_type>;

/// An operation's handler, without its type.
template <class... Results>
struct Handler {
    std::variant<boost::asio::any_completion_handler<void(error_code, Results...)>,
                 boost::asio::any_completion_handler<void(std::exception_ptr, Results...)>>
        function;
    /// The handler's own, which is null if it has none. Asking `function` for it would allocate,
    /// and is left for an executor that is no Executor.
    std::optional<Executor> executor{};
};

template <class Signature, class... Results>
Handler<Results...> erase_type(auto&& handler)
{
    using Any = boost::asio::any_completion_handler<Signature>;
    using Own = boost::asio::associated_executor_t<std::decay_t<decltype(handler)>, Executor>;
    std::optional<Executor> executor;
    if constexpr (std::same_as<Own, Executor>)
        executor = boost::asio::get_associated_executor(handler, Executor{});
    return {decltype(Handler<Results...>::function){std::in_place_type<Any>,
                                                    std::forward<decltype(handler)>(handler)},
            std::move(executor)};
}

/// Joins a token to a compiled function, `start(args..., handler)`. A deferred token starts the
/// operation later, so the arguments must own what they need.
template <class... Results, class Token, class Start, class... Args>
auto initiate(Token&& token, Start* start, Args... args)
{
    using Outcome = std::conditional_t<throws<std::decay_t<Token>>, std::exception_ptr, error_code>;
    using Signature = void(Outcome, Results...);
    const auto initiation = [start](auto&& handler, auto&&... arguments) {
        start(std::forward<decltype(arguments)>(arguments)...,
              erase_type<Signature, Results...>(std::forward<decltype(handler)>(handler)));
    };

    if constexpr (std::same_as<std::decay_t<Token>, DefaultToken>) {
        return boost::asio::async_initiate<const boost::asio::deferred_t&, Signature>(
            initiation, boost::asio::deferred, std::move(args)...);
    } else {
        return boost::asio::async_initiate<Token, Signature>(initiation, token, std::move(args)...);
    }
}

} // namespace detail
} // namespace ndcm::ndi
