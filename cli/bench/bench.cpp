// ndcm bench: its server, and the choice of the client.
#include <cli/bench/bench.hpp>

#include <cli/bench/own_peer.hpp>

#include <fmt/format.h>

#include <map>

namespace ndcm::cli {
namespace {

constexpr std::size_t default_bench_limit = std::size_t{64} << 20U;

using QpsByHost = std::map<std::string, SizedQps>;

Task<> serve_bench(Session& session, QpsByHost& qps, ndi::Connector& connector)
{
    if (connector.failure().code) co_return; // The client has given up already.
    const auto request = message_from<BenchRequest>(connector);
    const std::size_t size = request.size.value();
    const std::size_t limit = session.args().size.value_or(default_bench_limit);
    const auto asks_for = [&](Bench bench) {
        return request.bench.value() == static_cast<unsigned>(bench);
    };

    if (asks_for(Bench::connect)) {
        if (size != 0) {
            qps.try_emplace(connector.local_address().host(), connector.adapter())
                .first->second.attach(connector, std::min<std::size_t>(size, deepest_bench_qp));
        }
        const BenchReply reply;
        const Session::OnStop on_stop{session, [&] { connector.close(); }};
        const auto [error] =
            co_await connector.async_accept({.data = std::span{&reply, 1}}, no_throw);
        // A client that is interrupted abandons many requests, which is no error of ours.
        if (error && connector.failure().phase == ndi::Phase::setup)
            throw ndi::Error{connector.failure()};
        if (!error) co_await connector.async_wait_disconnect(no_throw);
    } else if (size == 0 || size > limit) {
        connector.reject(fmt::format("my --size is {}", limit));
    } else if (asks_for(Bench::latency)) {
        co_await serve_latency(session, connector, size);
    } else if (asks_for(Bench::bandwidth)) {
        co_await serve_bandwidth(session, connector, size);
    }
}

Status listen_for_benches(Session& session)
{
    const Arguments& args = session.args();
    ndi::Listener listener{session.executor(), args.address, args.options};
    session.report().listening(listener.local_address(), listener.fabric());
    QpsByHost qps;
    session.spawn(session.take_requests(
        listener, std::bind_front(serve_bench, std::ref(session), std::ref(qps)), [] {}));
    return session.run();
}

Task<> measure(Session& session, ndi::Address server)
{
    const Bench bench = session.args().bench;
    const auto client = bench == Bench::connect   ? bench_connect
                        : bench == Bench::latency ? bench_latency
                                                  : bench_bandwidth;
    const Measurement result = co_await client(session, server);
    session.report().measured(result);
}

} // namespace

Status run_bench(Session& session)
{
    const Arguments& args = session.args();
    if (args.listen) return listen_for_benches(session);
    if (args.bench == Bench::core) {
        session.report().measured(bench_core(session));
        return Status::done;
    }

    std::optional<OwnPeer> peer;
    if (args.address.empty()) peer.emplace(args, session.own_address());
    session.spawn(measure(session, peer ? peer->address() : ndi::resolve(args.address).front()));
    return session.run();
}

} // namespace ndcm::cli
