#include "server.hpp"

#include "messages.hpp"

#include <ndi/timeout.hpp>

#include <boost/asio/detached.hpp>

namespace kv {
namespace {

/// One client's connection. All of it runs on its connector's executor.
class Session {
public:
    Session(std::shared_ptr<Store> store, ndi::Connector request)
        : store_{std::move(store)}, connector_{std::move(request)}
    {}

    asio::awaitable<void> run(ndi::Timer stop)
    {
        co_await ndi::until(std::move(stop), serve());
        if (!connector_.is_connected()) co_return;
        // A disconnect would flush the last reply. A client that never takes it cannot hold us up.
        co_await ndi::with_timeout(std::chrono::seconds{5}, connector_.queue_pair().async_drain());
        co_await connector_.async_disconnect();
    }

private:
    asio::awaitable<void> serve()
    {
        // A receive is always posted before the client may send, as iWARP demands.
        check(connector_.post_receive(0, inbox_));
        co_await connector_.async_accept({.data = store_->welcome()});
        ndi::QueuePair qp = connector_.queue_pair();
        for (;;) {
            const std::size_t length = co_await next_message(connector_);
            const Reply reply = answer({inbox_.data(), length});
            check(qp.post_receive(0, inbox_));
            check(qp.post_send(0, std::span{&reply, 1}, {.inline_data = true}));
        }
    }

    Reply answer(std::string_view message)
    {
        lent_.reset(); // A new request shows that the client's read has ended.
        const std::optional<Request> request = Request::decode(message);
        if (!request)
            throw std::runtime_error{"a bad request from " + connector_.peer_address().to_string()};
        if (request->op == Op::put)
            return {store_->put(request->key, request->value) ? Result::stored : Result::full};
        lent_ = store_->find(request->key);
        return lent_ ? Reply{Result::found, lent_->size, lent_->address} : Reply{Result::missing};
    }

    std::shared_ptr<Store> store_;
    std::shared_ptr<const Store::Record> lent_; // The value that the client may be reading.
    std::array<char, max_request> inbox_{};
    ndi::Connector connector_; // Last, so that the QP has stopped before the rest goes.
};

asio::awaitable<void> run_session(std::shared_ptr<Store> store, ndi::Connector request,
                                  ndi::Timer stop, ServerConfig config)
{
    try {
        Session session{std::move(store), std::move(request)};
        co_await session.run(std::move(stop));
    } catch (const boost::system::system_error& error) {
        if (error.code() != ndi::Status::flushed) config.on_error(error); // Else it has just ended.
    } catch (const std::exception& error) {
        config.on_error(error);
    }
}

ndi::Options session_options()
{
    ndi::Options options = ndi::Options::from_environment();
    options.receive_depth = 1;
    options.send_depth = 16; // The next request can overtake the ACK of a reply.
    options.max_buffers = 1;
    options.keepalive = std::chrono::seconds{10}; // Frees what a dead client has held.
    return options;
}

} // namespace

Server::Server(std::vector<ndi::Executor> executors, const ndi::Address& address,
               const ServerConfig& config)
    : executors_{std::move(executors)},
      config_{config},
      store_{std::make_shared<Store>(ndi::Adapter{executors_.at(0), address}, config.capacity,
                                     config.id)},
      listener_{executors_[0], address, session_options()},
      stop_{executors_[0]}
{
    stop_.expires_at(ndcm::cep::Time::max());
}

asio::awaitable<void> Server::run()
{
    co_await ndi::until(stop_, hand_out_requests());
    listener_.close();
}

asio::awaitable<void> Server::hand_out_requests()
{
    for (;;) {
        for (const ndi::Executor& executor : executors_) {
            ndi::Connector request = co_await listener_.async_get_request(executor);
            asio::co_spawn(executor, run_session(store_, std::move(request), stop_, config_),
                           asio::detached);
        }
    }
}

} // namespace kv
