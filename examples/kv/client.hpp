#pragma once

#include "protocol.hpp"

#include <ndi/connector.hpp>
#include <ndi/timer.hpp>

#include <functional>
#include <random>

namespace kv {

namespace asio = boost::asio;

/// The call has had no effect: the server could not be reached in time.
struct Unavailable : std::runtime_error {
    using runtime_error::runtime_error;
};

/// A put or an increment was sent, and not answered. It may have taken effect, or may yet do so.
struct OutcomeUnknown : std::runtime_error {
    using runtime_error::runtime_error;
};

/// The call has had no effect, and repeating it will not help.
struct Refused : std::runtime_error {
    using runtime_error::runtime_error;
};

struct ClientConfig {
    using Duration = ndcm::cep::Duration;
    Duration timeout = std::chrono::seconds{5};   ///< For one connect, and for one request.
    Duration patience = std::chrono::seconds{30}; ///< A call begins no attempt later than this.
    /// The pause between attempts doubles up to the longest, and up to half is taken off by chance.
    Duration first_pause = std::chrono::milliseconds{100};
    Duration longest_pause = std::chrono::seconds{2};
};

/// Connects when a call needs it, and again when the connection is lost. Await one call at a time,
/// on its executor, which must run its handlers one at a time.
///
/// A call throws one of the three errors above. Only a get is ever sent twice.
class Client {
public:
    /// `server` is "host:port".
    Client(const ndi::Executor& executor, std::string server, const ClientConfig& config = {});

    /// The value of `key`, if it has one.
    asio::awaitable<std::optional<std::string>> get(std::string key);

    /// Sets it.
    asio::awaitable<void> put(std::string key, std::string value);

    /// Adds 1 to the counter, and gives its new value. Refused unless has_counter().
    asio::awaitable<std::uint64_t> increment();

    /// Of the server that it last connected to, or 0. When this changes, the server has restarted,
    /// and has lost its values and its counter.
    [[nodiscard]] std::uint64_t server_id() const { return welcome_.server_id; }

    /// Whether both ends of the last connection had atomics.
    [[nodiscard]] bool has_counter() const { return has_counter_; }

private:
    enum class Repeat : bool { never, allowed };

    asio::awaitable<void> call(Repeat repeat, std::function<asio::awaitable<void>()> request);
    asio::awaitable<void> in_time(asio::awaitable<void> step);
    asio::awaitable<void> connect();
    asio::awaitable<void> ask(Request request);

    std::string server_;
    ClientConfig config_;
    ndi::Timer timer_;
    std::minstd_rand random_;

    Welcome welcome_;
    bool has_counter_ = false;
    Reply reply_;
    std::vector<char> value_ = std::vector<char>(max_value);
    ndi::MemoryRegion value_region_;
    ndi::Connector connector_; // Last, so that the QP has stopped before its buffers go.
};

} // namespace kv
