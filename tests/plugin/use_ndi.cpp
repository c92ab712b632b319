#include <ndi/listener.hpp>

#include <boost/asio/io_context.hpp>

#include <array>
#include <thread>

using namespace ndcm;

namespace {

/// Sends a message, and only polls until it has arrived.
bool pass_message(ndi::QueuePair from, ndi::QueuePair to)
{
    std::array<char, 8> inbox{};
    const std::array<char, 8> message{'p', 'o', 'l', 'l', 'e', 'd'};
    if (to.post_receive(1, inbox) || from.post_send(2, message)) return false;
    while (!to.completions().poll()) {
    }
    while (!from.completions().poll()) {
    }
    return inbox == message;
}

/// Connects to a listener of its own by name, and echoes that many messages.
bool echo(int rounds)
{
    boost::asio::io_context io;
    ndi::Listener listener{io.get_executor(), "127.0.0.1:0"};
    ndi::Connector client{io.get_executor()};
    ndi::Connector server;
    int unfinished = 2;
    const auto on_done = [&](ndi::error_code error) { unfinished = error ? -1 : unfinished - 1; };
    listener.async_get_request([&](ndi::error_code, ndi::Connector request) {
        server = std::move(request);
        server.async_accept({}, on_done);
    });
    client.async_connect("localhost:" + std::to_string(listener.local_address().port), {}, on_done);
    while (unfinished > 0) io.run_one();

    bool works = unfinished == 0;
    for (int i = 0; works && i < rounds; ++i) {
        works = pass_message(client.queue_pair(), server.queue_pair()) &&
                pass_message(server.queue_pair(), client.queue_pair());
    }
    return works;
}

} // namespace

extern "C" bool plugin_ndi()
{
    // The second ends right after its lookup.
    return echo(300) && echo(0);
}

/// Starts `count` lookups that hang, and destroys everything once they have all `begun()`.
extern "C" void plugin_abandon_lookups(int count, int (*begun)())
{
    boost::asio::io_context io;
    std::vector<ndi::Connector> clients;
    for (int i = 0; i < count; ++i) {
        clients.emplace_back(io.get_executor());
        clients.back().async_connect("slow.invalid:1", {}, [](ndi::error_code) {});
    }
    while (begun() < count) std::this_thread::yield();
}
