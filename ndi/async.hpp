// What the asynchronous operations have in common.
//
// Each takes any Asio completion token. Given none, it can be awaited with `co_await`. Its handler
// runs exactly once, on the handler's own executor or else the object's, never inside the call
// that started it and never under a lock. An operation that is cancelled, or whose object is
// closed, ends with boost::asio::error::operation_aborted.
#pragma once

#include <ndi/error.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/deferred.hpp>

namespace ndcm::ndi {

/// What every object is made with: any Asio executor, a strand included.
using Executor = boost::asio::any_io_executor;

/// The token of an operation that is given none.
using DefaultToken = boost::asio::deferred_t;

/// A token for an operation that ends with an error_code and `Results`.
template <class Token, class... Results>
concept TokenFor = boost::asio::completion_token_for<Token, void(error_code, Results...)>;

namespace detail {

template <class... Results>
using Handler = boost::asio::any_completion_handler<void(error_code, Results...)>;

/// Joins a token to a compiled function, `start(args..., handler)`. A deferred token starts the
/// operation later, so the arguments must own what they need.
template <class... Results, class Token, class Start, class... Args>
auto initiate(Token&& token, Start* start, Args... args)
{
    return boost::asio::async_initiate<Token, void(error_code, Results...)>(
        [start](Handler<Results...> handler, auto&&... arguments) {
            start(std::forward<decltype(arguments)>(arguments)..., std::move(handler));
        },
        token, std::move(args)...);
}

} // namespace detail
} // namespace ndcm::ndi
