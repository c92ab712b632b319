#pragma once

#include "client.hpp"

#include <map>
#include <set>

namespace kv {

/// The server has given an answer that cannot be right.
struct WrongValue : std::logic_error {
    using logic_error::logic_error;
};

/// Clients that put, get and increment, and check each answer against what all of them have seen.
/// They must be on one thread, and nobody else may use their keys or the counter.
class Load {
public:
    struct Totals {
        std::uint64_t puts = 0, values = 0, increments = 0; ///< That succeeded.
        std::uint64_t unknown = 0, unavailable = 0;         ///< Calls that threw those errors.
    };

    explicit Load(std::size_t clients) : keys_(clients) {}

    /// Client `number` puts its own key, gets another client's and its own, and increments.
    /// False if the server was lost on the way. @throws WrongValue.
    asio::awaitable<bool> round(Client& client, std::size_t number);

    [[nodiscard]] const Totals& totals() const { return totals_; }

private:
    struct Key {
        std::uint64_t last_version = 0;
        std::map<std::uint64_t, std::uint64_t> stored; ///< The latest version on each server.
        std::set<std::uint64_t> unanswered;            ///< These may appear at any time.
    };

    asio::awaitable<void> put(Client& client, std::size_t number);
    asio::awaitable<void> get(Client& client, std::size_t number);
    asio::awaitable<void> increment(Client& client);

    std::vector<Key> keys_;
    std::map<std::uint64_t, std::set<std::uint64_t>> counts_; // What each server has given.
    std::uint64_t unanswered_increments_ = 0;
    Totals totals_;
};

} // namespace kv
