#include "load.hpp"

namespace kv {
namespace {

std::string key_of(std::size_t number)
{
    return "load/" + std::to_string(number);
}

/// It begins with its version. A mix of two such values is none.
std::string value_of(std::size_t number, std::uint64_t version)
{
    std::string value = std::to_string(version) + " of " + key_of(number) + ' ';
    const std::size_t size = value.size() + (version * 7919 + number) % (max_value - value.size());
    while (value.size() < size) value += value;
    return value.substr(0, size);
}

} // namespace

asio::awaitable<bool> Load::round(Client& client, std::size_t number)
{
    try {
        co_await put(client, number);
        co_await get(client, (number + keys_[number].last_version) % keys_.size());
        co_await get(client, number);
        if (client.has_counter()) co_await increment(client);
        co_return true;
    } catch (const OutcomeUnknown&) {
        ++totals_.unknown;
    } catch (const Unavailable&) {
        ++totals_.unavailable;
    }
    co_return false;
}

asio::awaitable<void> Load::put(Client& client, std::size_t number)
{
    Key& key = keys_[number];
    const std::uint64_t version = ++key.last_version;
    key.unanswered.insert(version);
    co_await client.put(key_of(number), value_of(number, version));
    key.unanswered.erase(version);
    key.stored[client.server_id()] = version;
    ++totals_.puts;
}

asio::awaitable<void> Load::get(Client& client, std::size_t number)
{
    auto stored_before = keys_[number].stored;
    const std::optional<std::string> value = co_await client.get(key_of(number));
    const std::uint64_t least = stored_before[client.server_id()];
    if (!value && least != 0) throw WrongValue{key_of(number) + " is lost"};
    if (!value) co_return;

    const std::uint64_t version = std::strtoull(value->c_str(), nullptr, 10);
    if (*value != value_of(number, version)) throw WrongValue{key_of(number) + " is damaged"};
    if (version < least && !keys_[number].unanswered.contains(version))
        throw WrongValue{key_of(number) + " is stale"};
    ++totals_.values;
}

asio::awaitable<void> Load::increment(Client& client)
{
    ++unanswered_increments_;
    const std::uint64_t count = co_await client.increment();
    --unanswered_increments_;

    std::set<std::uint64_t>& seen = counts_[client.server_id()];
    if (!seen.insert(count).second) throw WrongValue{"the counter gave a number twice"};
    const std::uint64_t skipped = *seen.rbegin() - *seen.begin() + 1 - seen.size();
    if (skipped > unanswered_increments_) throw WrongValue{"the counter skipped a number"};
    ++totals_.increments;
}

} // namespace kv
