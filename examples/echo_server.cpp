// Sends every message back, from memory that was never registered.
#include "run.hpp"

#include <ndi/listener.hpp>

#include <boost/asio/detached.hpp>

using namespace ndcm;

asio::awaitable<void> echo(ndi::Connector request)
{
    std::vector<std::array<char, 4096>> slots(16);
    ndi::Connector connector = std::move(request); // After the slots, so that it flushes first.
    ndi::QueuePair qp = connector.queue_pair();
    ndi::CompletionQueue completions = qp.completions();
    const auto check = [](ndi::error_code error) {
        if (error) throw boost::system::system_error{error};
    };

    // Before the accept, so that no message can arrive without one.
    for (std::size_t slot = 0; slot < slots.size(); ++slot)
        check(qp.post_receive(slot, slots[slot]));
    co_await connector.async_accept({.depths = {.init_depth = 16, .resp_res = 4}, .data = "echo"});

    // Each slot goes round: receive, send, receive. Its number is the context of both.
    for (;;) {
        co_await completions.async_wait();
        while (const std::optional<ndi::Completion> done = completions.poll()) {
            if (done->status != ndi::Status::success) co_return;
            const std::span slot{slots[done->context]};
            check(done->opcode == ndi::Opcode::send
                      ? qp.post_receive(done->context, slot)
                      : qp.post_send(done->context, slot.first(done->length)));
        }
    }
}

asio::awaitable<void> server(std::string address)
{
    ndi::Listener listener{co_await asio::this_coro::executor, address};
    std::cout << "listening on " << listener.local_address() << '\n';
    for (;;) {
        ndi::Connector request = co_await listener.async_get_request();
        asio::co_spawn(listener.get_executor(), echo(std::move(request)), asio::detached);
    }
}

int main(int argc, char** argv)
{
    return run(server, {argv, argv + argc});
}
