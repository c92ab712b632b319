// ndcm connect
#include <cli/session.hpp>

namespace ndcm::cli {
namespace {

struct Tally {
    std::uint64_t left = 0;
    std::uint64_t established = 0;
    std::uint64_t failed = 0;
};

Task<bool> connect(Session& session, ndi::Connector& connector)
{
    const Session::OnStop on_stop{session, [&] { connector.cancel(); }};
    const ndi::Peer peer{session.args().address};
    const auto [error] = co_await connector.async_connect(peer, session.offer(), no_throw);
    if (!error) {
        session.report().established(connector, connector.queue_pair().query());
        co_return true;
    }

    // What is wrong before a request leaves is wrong for every connection, and is said once.
    const ndi::Failure failure = connector.failure();
    const bool unsent = failure.phase == ndi::Phase::setup || failure.phase == ndi::Phase::address;
    if (unsent && !session.is_stopping()) throw ndi::Error{failure};
    session.report().failed(connector);
    co_return false;
}

Task<> connect_in_turn(Session& session, Tally& tally, std::optional<ndi::Address> source)
{
    while (tally.left != 0 && !session.is_stopping()) {
        --tally.left;
        ndi::Connector connector{session.executor(), session.args().options};
        if (source) connector.bind(*source);

        const bool established = co_await connect(session, connector);
        ++(established ? tally.established : tally.failed);
        bool ended_well = false;
        if (established) ended_well = co_await session.hold(connector, session.args().hold);
        if (!ended_well) session.set_status(Status::failed);
    }
}

} // namespace

Status run_connect(Session& session)
{
    const Arguments& args = session.args();
    const std::uint64_t count = args.count.value_or(1);
    std::optional<ndi::Address> source;
    if (!args.source.empty()) source = ndi::resolve(args.source).front();

    Tally tally{.left = count};
    const auto start = std::chrono::steady_clock::now();
    for (std::uint64_t i = 0; i < std::min(args.parallel, count); ++i)
        session.spawn(connect_in_turn(session, tally, source));
    const Status status = session.run();

    if ((count > 1 || args.quiet) && tally.established + tally.failed != 0)
        session.report().totals(tally.established, tally.failed,
                                std::chrono::steady_clock::now() - start);
    return status;
}

} // namespace ndcm::cli
