// The test bench of the ndi suite. NDCM_FABRIC and NDCM_TEST_ADDRESS choose its adapter.
#pragma once

#include "catch.hpp"

#include <cep/describe.hpp>
#include <ndi/listener.hpp>

#include <boost/asio/io_context.hpp>

namespace ndcm::tests {

namespace asio = boost::asio;
using namespace ndi;
using namespace std::chrono_literals;
using cep::QpState;

/// The local address under test, with port 0.
Address test_address();

/// What asio::error::operation_aborted is.
inline const error_code aborted = asio::error::operation_aborted;

/// A completion handler that remembers its result, and fails the test if it is called twice.
template <class Value = std::monostate>
class Outcome {
public:
    void operator()(error_code error, Value value = {}) const
    {
        if (state_->done) FAIL_CHECK("an operation completed twice");
        *state_ = {true, error, std::move(value)};
    }

    [[nodiscard]] bool done() const { return state_->done; }
    [[nodiscard]] error_code error() const { return state_->error; }
    [[nodiscard]] Value& value() const { return state_->value; }

private:
    struct State {
        bool done = false;
        error_code error;
        Value value;
    };
    std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// An event loop that runs only when the test says, with a listener and the two ends of a
/// connection.
class Bench {
public:
    explicit Bench(const Options& listener_options = Options::from_environment());

    /// Runs until `condition` holds. A test that would hang fails instead.
    void run_until(const std::function<bool()>& condition);

    template <class Value>
    error_code await(const Outcome<Value>& outcome)
    {
        run_until([&] { return outcome.done(); });
        return outcome.error();
    }

    /// Starts an operation by `start(handler)`, and runs until it ends.
    error_code await(const std::function<void(Outcome<>)>& start);

    /// Whether io_context::run() returns, as it should when nothing is pending or open.
    bool runs_out_of_work();

    /// Whether the kernel lists the device as an RNIC. This does not rest on what ndcm says.
    [[nodiscard]] bool is_iwarp() const;

    /// For a test that does less without an RTU. It checks that only iWARP lacks one.
    [[nodiscard]] bool has_rtu() const;

    /// Likewise for Capabilities::acknowledged.
    [[nodiscard]] bool is_acknowledged() const;

    /// The listener's next request.
    Connector next_request();

    // The steps of a handshake between `client` and `server`. Each runs until its effect is there.
    void send_request(const Offer& offer = {});
    void send_reply(const Offer& offer = {});
    void complete();
    void establish(const Offer& request = {}, const Offer& reply = {});

    asio::io_context io;
    Executor executor = io.get_executor();
    Adapter adapter{executor, test_address()};
    AdapterInfo info = adapter.info();
    Listener listener;
    Address address = listener.local_address();
    Connector client{executor};
    Connector server;
    Outcome<> requested;
    Outcome<> accepted;
};

/// The default options, with a change.
Options with(const std::function<void(Options&)>& change);

/// The Error that `action` throws.
Failure thrown_by(const std::function<void()>& action);

/// How many descriptors the process has open.
std::ptrdiff_t open_descriptors();

inline Depths depths_of(const Connector& connector)
{
    return connector.peer_data_and_depths().depths;
}

inline std::string peer_text(const Connector& connector)
{
    return std::string{connector.peer_data_and_depths().data.text()};
}

} // namespace ndcm::tests

template <>
struct Catch::StringMaker<ndcm::ndi::error_code> {
    static std::string convert(const ndcm::ndi::error_code& error) { return error.message(); }
};
