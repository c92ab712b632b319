// An echo server for a program that has a main loop of its own, and never blocks in Asio.
// Run example_echo_client against it. It ends when its first client has gone.
#include <ndi/listener.hpp>

#include <boost/asio/io_context.hpp>

#include <array>
#include <iostream>
#include <thread>

namespace asio = boost::asio;
using namespace ndcm;

namespace {

class Echo {
public:
    explicit Echo(ndi::Connector connector) : connector_{std::move(connector)}
    {
        receive(); // Before the accept, as the client may send at once.
        connector_.async_accept({.data = "echo"}, [](ndi::error_code) {}); // A failure flushes.
    }

    /// Answers what has come. False once the connection has ended.
    bool poll()
    {
        while (const std::optional<ndi::Completion> done = completions_.poll()) {
            if (done->status != ndi::Status::success) return false;
            if (done->opcode == ndi::Opcode::send) {
                receive();
            } else if (qp_.post_send(0, std::span{message_}.first(done->length))) {
                return false;
            }
        }
        return true;
    }

private:
    void receive()
    {
        if (const ndi::error_code error = qp_.post_receive(0, message_)) throw ndi::Error{{error}};
    }

    std::array<char, 4096> message_{}; // Before the QP, and so outliving it.
    ndi::Connector connector_;
    ndi::QueuePair qp_ = connector_.queue_pair();
    ndi::CompletionQueue completions_ = qp_.completions();
};

} // namespace

int main(int argc, char** argv)
try {
    asio::io_context io;
    ndi::Listener listener{io.get_executor(), argc > 1 ? argv[1] : "127.0.0.1:7471"};
    std::cout << "listening on " << listener.local_address() << '\n' << std::flush;

    std::optional<Echo> echo;
    listener.async_get_request([&](ndi::error_code error, ndi::Connector request) {
        if (error) throw ndi::Error{{error}};
        echo.emplace(std::move(request));
    });

    while (!echo || echo->poll()) {
        io.poll(); // Handshakes, retries and disconnects.
        std::this_thread::sleep_for(std::chrono::microseconds{100}); // The program's own work.
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
