#pragma once

#include <ndi/connector.hpp>
#include <ndi/refusal.hpp>

#include <functional>

namespace ndcm::ndi {

namespace cm {
class Listener;
} // namespace cm

/// Takes requests for connections on one port. Any thread may use it; moving and destroying are
/// the owner's alone. One that was moved from can only be closed, assigned and destroyed.
class Listener {
public:
    /// Listens on `address`. Port 0 picks a free port. `0.0.0.0` takes requests for every IPv4
    /// address, and `::` for every address; each request then brings its own adapter. Where
    /// the automatic choice puts such a wildcard on rdmacm, it also hears loopback, on roce.
    /// @throws Error with Errc::address_in_use, or as Adapter's constructor does, or for QP sizes
    /// in `options` that the address's device lacks. On a wildcard, those fail each accept instead.
    Listener(const Executor& executor, const Address& address, const Options& options);

    /// Listens on the first address that resolve() gives for `address`, which blocks for a name.
    Listener(const Executor& executor, std::string_view address, const Options& options);

    /// @name The same, with the context's default Options
    /// @{
    Listener(const Executor& executor, const Address& address);
    Listener(const Executor& executor, std::string_view address);
    /// @}

    /// Takes over `other`'s port and pending operations.
    Listener(Listener&& other) noexcept = default;

    /// Closes this listener first.
    Listener& operator=(Listener&& other) noexcept;

    /// Closes.
    ~Listener() { close(); }

    /// Waits for the next request, and ends with a Connector to accept or reject it with. That has
    /// the listener's executor and options, and outlives the listener. Dropping it rejects.
    ///
    /// Several calls may pend, and are served in order. Cancelling one loses no request. Any other
    /// failure ends the listener: a removal, a fork, or an address that moved and cannot be bound.
    template <class Token = DefaultToken>
        requires(!std::convertible_to<Token, Executor>) && TokenFor<Token, Connector>
    auto async_get_request(Token&& token = {})
    {
        return async_get_request(get_executor(), std::forward<Token>(token));
    }

    /// The same, but the Connector is on `executor`, as after Connector::move_to(). The operation
    /// itself still completes on the listener's.
    template <TokenFor<Connector> Token = DefaultToken>
    auto async_get_request(const Executor& executor, Token&& token = {})
    {
        return detail::initiate<Connector>(std::forward<Token>(token), &start_get_request, core_,
                                           executor);
    }

    /// Has `handler` called, on the executor, for each request that ndcm refuses without asking the
    /// application: for its path MTU or its addresses, or for lack of memory. It replaces any
    /// earlier one, and no call begins after that or after close(). While 1,024 calls wait for the
    /// executor, further refusals are only counted.
    void on_refusal(std::function<void(const Refusal&)> handler);

    /// Cancels every pending operation, and goes on listening.
    void cancel();

    /// Stops listening, rejects the requests that nobody collected, and aborts pending operations.
    /// It never waits, and works any number of times.
    void close() noexcept;

    /// The address, with the port that was picked.
    [[nodiscard]] Address local_address() const;

    /// The fabric that it listens on. Never Fabric::automatic.
    [[nodiscard]] Fabric fabric() const;

    /// The executor that its operations complete on.
    [[nodiscard]] const Executor& get_executor() const;

private:
    static void start_get_request(const std::shared_ptr<cm::Listener>& core,
                                  const Executor& executor, detail::Handler<Connector> done);

    std::shared_ptr<cm::Listener> core_;
};

} // namespace ndcm::ndi
