#include "round.hpp"

#include "end.hpp"

#include <ndi/timer.hpp>

namespace ndcm::soak {
namespace {

constexpr std::uint64_t calm_connections = 20;

/// Longer than any chain of waits that the faults can cause.
constexpr cep::Duration longest_life = 30min;

} // namespace

void require(bool holds, std::string_view invariant, std::uint32_t serial)
{
    if (holds) return;
    const std::string end = serial == 0 ? "" : ", at end " + std::to_string(serial);
    throw std::runtime_error{std::string{invariant} + end};
}

Round::Round(std::uint64_t seed, double loss, Counts& counts)
    : random_{seed}, loss_{loss}, counts_{counts}, net_{{.seed = seed}}
{
    const cep::Mtu mtu = one_in(2) ? cep::Mtu::b1024 : cep::Mtu::b4096;
    for (const char* name : {"a", "b", "c", "d", "e"}) {
        Node& node = nodes_.emplace_back(Node{net_.add_host(name, {.mtu = mtu})});
        node.host.start([this, &node] { return serve(node); });
    }
    net_.set_filter([this](const testing::Packet&) -> std::optional<testing::Fate> {
        ++packets_;
        // Now and then a packet outlives its connection, and timewait.
        if (!misbehaves(500)) return std::nullopt;
        return testing::Fate{.delay = std::chrono::milliseconds{below(30'000)}};
    });
}

boost::asio::awaitable<void> Round::serve(Node& node)
{
    count("processes");
    node.options = {
        .backlog = one_in(3) ? 2U : 1024U, .max_depths = {below(17), below(17)}, .keepalive = 20s};
    Listener listener{node.host.executor(), node.host.address(port), node.options};
    for (;;) {
        const Executor taker = node.host.executor(one_in(4) ? below(threads) : 0);
        Connector request = co_await listener.async_get_request(taker);
        End::accept(*this, node, std::move(request));
        if (!misbehaves(20)) continue;
        Timer pause{node.host.executor(), up_to(5s)};
        co_await pause.async_wait();
    }
}

void Round::run(std::uint64_t connections)
{
    net_.set_link({.loss = loss_, .repeat = 0.05, .reorder = 0.1});
    net_.start_chaos({.mean_interval = 5s, .longest = 10s});
    launch(connections);
    net_.run_for(1min);
    net_.stop_chaos();
    net_.set_link({});
    come_to_rest();

    net_.note("the faults have stopped");
    is_calm_ = true;
    launch(calm_connections);
    come_to_rest();
    check_records();
    counts_["packets"] += packets_;
}

void Round::launch(std::uint64_t connections)
{
    while (connections != 0) {
        net_.run_for(up_to(10s));
        Node& from = nodes_[below(nodes_.size())];
        const Node& to = nodes_[below(nodes_.size())];
        for (auto burst = 1 + below(10); burst != 0 && connections != 0 && from.host.is_up();
             --burst, --connections)
            End::connect(*this, from, to.host);
    }
}

void Round::come_to_rest()
{
    // A packet that was held back may still bring a request.
    net_.run_for(longest_life);
    require(open_ends_ == 0, "every connection ends, and every operation completes");
    require(!has_dropped_handler_, "no handler is destroyed without being called");

    const std::uint64_t before = packets_;
    net_.run_for(longest_life);
    require(packets_ == before, "at rest, nothing is sent");
    for (const Node& node : nodes_) {
        for (std::size_t thread = 0; thread < threads; ++thread) {
            const Adapter adapter{node.host.executor(thread), node.host.address()};
            require(adapter.counters().open_connections == 0, "at rest, no connection is open");
        }
    }
}

void Round::check_records()
{
    for (const Record& own : records_) {
        if (own.peer == 0) continue;
        const Record& peer = record(own.peer);
        require(own.is_initiator || peer.peer == own.serial || (peer.peer == 0 && peer.has_crashed),
                "an acceptor is connected only to an initiator that completed with it", own.serial);
        require(peer.qpn.value_or(own.dest_qpn) == own.dest_qpn, "a QP leads to its peer's",
                own.serial);
        require(own.received <= peer.sends_posted, "only what was sent arrives", own.serial);
        require(peer.has_crashed || own.sends_succeeded <= peer.received,
                "a send that succeeds has arrived", own.serial);
    }
}

Record& Round::add_record()
{
    return records_.emplace_back(Record{static_cast<std::uint32_t>(records_.size() + 1)});
}

Record& Round::record(std::uint32_t serial)
{
    require(serial != 0 && serial <= records_.size(), "private data arrives unchanged");
    return records_[serial - 1];
}

void Round::on_end_destroyed(bool had_pending_operations)
{
    --open_ends_;
    has_dropped_handler_ |= had_pending_operations;
}

cep::Duration Round::up_to(cep::Duration longest)
{
    const auto range = static_cast<std::uint64_t>(longest.count()) >> below(16);
    return cep::Duration{static_cast<cep::Duration::rep>(random_() % (range + 1))};
}

} // namespace ndcm::soak
