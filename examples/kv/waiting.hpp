// The two ways in which both sides wait.
#pragma once

#include <ndi/queue_pair.hpp>
#include <ndi/timer.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/parallel_group.hpp>

namespace kv {

namespace asio = boost::asio;
namespace ndi = ndcm::ndi;

/// Throws if a post or a completion has failed.
inline void check(ndi::error_code error)
{
    if (error) throw ndi::Error{{error, ndi::Phase::connected, error.message()}};
}

/// Waits for a posted receive, and gives its message's length. Completions of sends pass by.
inline asio::awaitable<std::size_t> next_message(ndi::CompletionQueue completions)
{
    for (;;) {
        co_await completions.async_wait();
        while (const std::optional<ndi::Completion> done = completions.poll()) {
            check(done->status);
            if (done->opcode == ndi::Opcode::receive) co_return done->length;
        }
    }
}

/// Runs `task` to its end, or cancels it and gives false once `timer` expires or is set anew. It
/// throws a failure of the task at once, where `task || timer` would still wait for the timer.
inline asio::awaitable<bool> until(ndi::Timer timer, asio::awaitable<void> task)
{
    const ndi::Executor executor = co_await asio::this_coro::executor;
    auto both = asio::experimental::make_parallel_group(
        asio::co_spawn(executor, std::move(task), asio::deferred),
        timer.async_wait(asio::deferred));
    const auto [order, failure, timer_error] = co_await std::move(both).async_wait(
        asio::experimental::wait_for_one{}, asio::use_awaitable);
    if (failure && order[0] == 0) std::rethrow_exception(failure);
    co_return !failure;
}

} // namespace kv
