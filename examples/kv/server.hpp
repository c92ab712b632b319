#pragma once

#include "store.hpp"

#include <ndi/listener.hpp>
#include <ndi/timer.hpp>

namespace kv {

namespace asio = boost::asio;

struct ServerConfig {
    std::uint64_t id = 1;        ///< Must differ each time that a server starts.
    std::size_t capacity = 1024; ///< Values, with the replaced ones that a client may be reading.
    /// Gets the error that ended a session, on that session's thread.
    std::function<void(const std::exception&)> on_error = [](const std::exception&) {};
};

/// Listens on one port, and gives its connections to the executors in turn. It starts no thread.
class Server {
public:
    /// `address` must be one adapter's, and no wildcard. Each executor must run its handlers one at
    /// a time. The first also has the listener. @throws ndi::Error if it cannot listen or register.
    Server(std::vector<ndi::Executor> executors, const ndi::Address& address,
           const ServerConfig& config = {});

    /// Takes connections until stop(). Await it on the first executor.
    asio::awaitable<void> run();

    /// Has each session deliver the replies that it has posted, for up to 5 s, and then disconnect.
    /// They may outlive the Server. Any thread may call this.
    void stop() { stop_.expires_after({}); }

    [[nodiscard]] ndi::Address address() const { return listener_.local_address(); }
    [[nodiscard]] bool has_counter() const { return store_->welcome().counter != 0; }

private:
    asio::awaitable<void> hand_out_requests();

    std::vector<ndi::Executor> executors_;
    ServerConfig config_;
    std::shared_ptr<Store> store_;
    ndi::Listener listener_;
    ndi::Timer stop_; // Expires at stop().
};

} // namespace kv
