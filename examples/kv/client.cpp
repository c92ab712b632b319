#include "client.hpp"

#include "messages.hpp"

#include <ndi/timeout.hpp>

namespace kv {
namespace {

void check_size(const std::string& what, std::size_t size, std::size_t limit)
{
    if (size > limit) throw Refused{what + " has at most " + std::to_string(limit) + " bytes"};
}

} // namespace

Client::Client(const ndi::Executor& executor, std::string server, const ClientConfig& config)
    : server_{std::move(server)},
      config_{config},
      timer_{executor},
      // Clients differ by this, and yet a simulation repeats.
      random_{static_cast<std::uint32_t>(ndi::now(executor).time_since_epoch().count())},
      connector_{executor}
{}

asio::awaitable<std::optional<std::string>> Client::get(std::string key)
{
    check_size("a key", key.size(), max_key);
    // Both steps are repeated together, since an address holds only for its connection.
    co_await call(Repeat::allowed, [&]() -> asio::awaitable<void> {
        co_await ask({Op::find, key});
        if (reply_.result != Result::found) co_return;
        check_size("the server's value", reply_.size, max_value);
        const ndi::MutableBuffer into{std::span{value_}.first(reply_.size), value_region_.key()};
        co_await connector_.queue_pair().async_read(into, {reply_.address, welcome_.values_key});
    });
    if (reply_.result != Result::found) co_return std::nullopt;
    co_return std::string{value_.data(), reply_.size};
}

asio::awaitable<void> Client::put(std::string key, std::string value)
{
    check_size("a key", key.size(), max_key);
    check_size("a value", value.size(), max_value);
    // A second copy could undo what another client has put since the first.
    co_await call(Repeat::never, [&] { return ask({Op::put, key, value}); });
    if (reply_.result != Result::stored) throw Refused{"the server is full"};
}

asio::awaitable<std::uint64_t> Client::increment()
{
    std::uint64_t before = 0;
    co_await call(Repeat::never, [&]() -> asio::awaitable<void> {
        if (!has_counter_) {
            const std::string whose = welcome_.counter != 0 ? "this host's" : "the server's";
            throw Refused{"there is no counter: " + whose + " RDMA device has no atomics"};
        }
        const ndi::RemoteAddress counter{welcome_.counter, welcome_.counter_key};
        before = co_await connector_.queue_pair().async_fetch_add(counter, 1);
    });
    co_return before + 1;
}

asio::awaitable<void> Client::call(Repeat repeat, std::function<asio::awaitable<void>()> request)
{
    const auto give_up_at = ndi::now(timer_.get_executor()) + config_.patience;
    for (auto pause = config_.first_pause;; pause = std::min(2 * pause, config_.longest_pause)) {
        bool was_sent = false;
        try {
            if (!connector_.is_connected()) co_await in_time(connect());
            was_sent = connector_.is_connected(); // It may have ended again already.
            co_await in_time(request());
            co_return;
        } catch (const boost::system::system_error& error) {
            connector_.close(); // So that a late reply cannot pass for the next one.
            const std::string cause = error.what();
            if (was_sent && repeat == Repeat::never)
                throw OutcomeUnknown{"it may or may not have been done: " + cause};
            if (error.code() == std::errc::invalid_argument || error.code() == ndi::Errc::no_device)
                throw Refused{cause};

            // By chance, so that the clients of a restarted server do not all come at once.
            timer_.expires_after(pause - pause / 2 * static_cast<int>(random_() % 100) / 100);
            if (timer_.expiry() > give_up_at) throw Unavailable{"giving up: " + cause};
        }
        co_await timer_.async_wait();
    }
}

asio::awaitable<void> Client::in_time(asio::awaitable<void> step)
{
    const bool has_ended = co_await ndi::with_timeout(config_.timeout, std::move(step));
    if (!has_ended)
        throw ndi::Error{{.code = ndi::Errc::timed_out, .message = "no answer from " + server_}};
}

asio::awaitable<void> Client::connect()
{
    ndi::Options options = ndi::Options::from_environment();
    options.send_depth = options.receive_depth = options.max_buffers = 1;
    ndi::Connector connector{timer_.get_executor(), options};

    // We have one read or atomic in flight, and serve none.
    co_await connector.async_connect(server_, {.depths = {.init_depth = 1, .resp_res = 0}});
    const std::optional<Welcome> welcome = connector.peer_data_and_depths().data.as<Welcome>();
    if (!welcome || welcome->magic != protocol) throw Refused{server_ + " is no kv server"};

    value_region_ = {connector.queue_pair().domain(), value_, ndi::Access::read_sink};
    welcome_ = *welcome;
    has_counter_ = welcome_.counter != 0 && connector.adapter().info().can.atomics;
    connector_ = std::move(connector);
}

asio::awaitable<void> Client::ask(Request request)
{
    ndi::QueuePair qp = connector_.queue_pair();
    const std::string message = request.encode();
    reply_ = {};
    check(qp.post_receive(0, std::span{&reply_, 1}));
    co_await qp.async_send(message);
    co_await next_message(connector_);
}

} // namespace kv
