#include "bench.hpp"

#include <ndi/units.hpp>

namespace ndcm::tests {
namespace {

/// Sets an environment variable while it lives.
class Variable {
public:
    Variable(std::string name, const char* value) : name_{std::move(name)}
    {
        if (const char* old = std::getenv(name_.c_str())) old_ = old;
        setenv(name_.c_str(), value, 1);
    }
    Variable(const Variable&) = delete;
    Variable& operator=(const Variable&) = delete;
    ~Variable() { setenv(name_.c_str(), old_.c_str(), 1); }

private:
    std::string name_;
    std::string old_;
};

TEST_CASE("sizes, times and numbers are read as people type them")
{
    for (const char* text : {"4096", "4KiB", "4kib", "4 K", " 4kB ", "4096 b"})
        CHECK(parse_size(text) == 4096);
    CHECK(parse_size("1.5MiB") == 1'572'864);
    CHECK(parse_size("5GiB") == 5'368'709'120);
    for (const char* text : {"0.2", ".2s", "200ms", "200 MS", "200000us"})
        CHECK(parse_duration(text) == 200ms);
    CHECK(parse_duration("3min") == 180s);
    CHECK(parse_number("0xB8", 0, 255) == 184);

    for (const char* text : {"", "-1", "abc", "1,5", "nan", "inf", "1e300", "4 parsecs"}) {
        CAPTURE(text);
        CHECK(thrown_by([&] { static_cast<void>(parse_size(text)); }).code == Errc::bad_argument);
        CHECK(thrown_by([&] { static_cast<void>(parse_duration(text)); }).code ==
              Errc::bad_argument);
        CHECK(thrown_by([&] { static_cast<void>(parse_number(text, 0, 9)); }).code ==
              Errc::bad_argument);
    }
}

TEST_CASE("every tunable is a variable")
{
    const std::array<Variable, 21> variables{{
        {"NDCM_FABRIC", "RoCE"},    {"NDCM_TIMEOUT", "1"},        {"NDCM_DISCONNECT_TIMEOUT", "2"},
        {"NDCM_BACKLOG", "3"},      {"NDCM_MAX_INIT_DEPTH", "4"}, {"NDCM_MAX_RESP_RES", "5"},
        {"NDCM_CM_TIMEOUT", "6ms"}, {"NDCM_CM_RETRIES", "7"},     {"NDCM_ACK_TIMEOUT", "8ms"},
        {"NDCM_RETRY_COUNT", "1"},  {"NDCM_RNR_RETRY", "2"},      {"NDCM_RNR_TIMER", "3ms"},
        {"NDCM_MTU", "2KiB"},       {"NDCM_TOS", "0x60"},         {"NDCM_PEER_TO_PEER", "On"},
        {"NDCM_KEEPALIVE", "1min"}, {"NDCM_SEND_DEPTH", "9"},     {"NDCM_RECEIVE_DEPTH", "10"},
        {"NDCM_MAX_BUFFERS", "2"},  {"NDCM_MAX_INLINE", "1KiB"},  {"NDCM_BUSY_POLL", "50us"},
    }};
    REQUIRE(variables.size() == tunables().size());

    const Options options = Options::from_environment();
    CHECK(options.fabric == Fabric::roce);
    CHECK(options.timeout == 1s);
    CHECK(options.disconnect_timeout == 2s);
    CHECK(options.backlog == 3);
    CHECK(options.max_depths == Depths{4, 5});
    CHECK(options.cm_timeout == 6ms);
    CHECK(options.cm_retries == 7);
    CHECK(options.ack_timeout == 8ms);
    CHECK(options.retry_count == 1);
    CHECK(options.rnr_retry == 2);
    CHECK(options.rnr_timer == 3ms);
    CHECK(options.mtu == cep::Mtu::b2048);
    CHECK(options.tos == 96);
    CHECK(options.peer_to_peer);
    CHECK(options.keepalive == 60s);
    CHECK(options.send_depth == 9);
    CHECK(options.receive_depth == 10);
    CHECK(options.max_buffers == 2);
    CHECK(options.max_inline == 1024);
    CHECK(options.busy_poll == 50us);
}

TEST_CASE("a context reads the variables once, and not while one of them is wrong")
{
    asio::io_context io;
    {
        const Variable wrong{"NDCM_SEND_DEPTH", "many"};
        CHECK_THAT(thrown_by([&] { Connector{io.get_executor()}; }).message,
                   mentions("NDCM_SEND_DEPTH"));
    }
    {
        const Variable shallow{"NDCM_RECEIVE_DEPTH", "1"};
        const Connector first{io.get_executor()};
    }
    Connector later{io.get_executor()};
    CHECK(later.post_receive(1) == error_code{});
    CHECK(later.post_receive(2) == Errc::queue_full);
}

TEST_CASE("busy_poll keeps the context from sleeping for its time, and no longer")
{
    const cep::Duration time = GENERATE(cep::Duration{}, Options::max_busy_poll);
    Bench net{with([&](Options& options) { options.busy_poll = time; })};
    net.establish();
    // A context that spins always has a handler ready, and one that sleeps soon has none.
    net.io.restart();
    int handlers = 0;
    while (handlers < 8 && net.io.poll_one() != 0) ++handlers;
    CHECK((handlers == 8) == (time != cep::Duration{}));
    net.run_until([&] { return net.io.run_for(20ms) == 0; });

    net.client.close();
    net.server.close();
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

TEST_CASE("busy_poll has a limit")
{
    asio::io_context io;
    for (const cep::Duration time : {-1ms, 1001ms}) {
        CHECK_THAT(thrown_by([&] { Connector{io.get_executor(), {.busy_poll = time}}; }).message,
                   mentions("busy_poll must be from 0 to 1 s"));
    }
    const Variable unitless{"NDCM_BUSY_POLL", "50"};
    CHECK_THAT(thrown_by([] { static_cast<void>(Options::from_environment()); }).message,
               mentions("give a unit, as in 50us"));
}

TEST_CASE("a bad variable is named, with what would be right")
{
    const Variable variable{"NDCM_RETRY_COUNT", "8"};
    CHECK(thrown_by([] { static_cast<void>(Options::from_environment()); }).message ==
          "NDCM_RETRY_COUNT: \"8\" is not a whole number from 0 to 7");
}

TEST_CASE("the environment overrides the caller's defaults, and leaves the rest of them")
{
    const Variable backlog{"NDCM_BACKLOG", "3"};
    const Options options = Options::from_environment({.timeout = 7s, .backlog = 9});
    CHECK(options.timeout == 7s);
    CHECK(options.backlog == 3);
}

} // namespace
} // namespace ndcm::tests
