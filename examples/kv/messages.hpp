// How both sides wait for a message.
#pragma once

#include <ndi/connector.hpp>

namespace kv {

namespace asio = boost::asio;
namespace ndi = ndcm::ndi;

/// Throws if a post or a completion has failed.
inline void check(ndi::error_code error)
{
    if (error) throw boost::system::system_error{error};
}

/// Waits for a posted receive, and gives its message's length. Completions of sends pass by.
inline asio::awaitable<std::size_t> next_message(ndi::Connector& connector)
{
    ndi::CompletionQueue completions = connector.queue_pair().completions();
    for (;;) {
        co_await completions.async_wait();
        while (const std::optional<ndi::Completion> done = completions.poll()) {
            if (done->status != ndi::Status::success && connector.failure().code)
                throw ndi::Error{connector.failure()};
            check(done->status);
            if (done->opcode == ndi::Opcode::receive) co_return done->length;
        }
    }
}

} // namespace kv
