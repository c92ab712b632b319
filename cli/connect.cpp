// ndcm connect
#include <cli/session.hpp>
#include <cli/shortage.hpp>

namespace ndcm::cli {
namespace {

struct Tally {
    std::uint64_t left = 0;
    std::uint64_t established = 0;
    std::uint64_t failed = 0;
};

Task<> connect_in_turn(Session& session, Tally& tally, std::optional<ndi::Address> source)
{
    while (tally.left != 0 && !session.is_stopping()) {
        --tally.left;
        try {
            ndi::Connector connector{session.executor(), session.args().options};
            if (source) connector.bind(*source);

            const ndi::Peer peer{session.args().address};
            const bool established = co_await session.connect(connector, peer, session.offer());
            if (!established && session.is_stopping()) break;
            ++(established ? tally.established : tally.failed);
            bool ended_well = false;
            if (established) ended_well = co_await session.hold(connector, session.args().hold);
            if (!ended_well) session.set_status(Status::failed);
        } catch (const ndi::Error& error) {
            // Any other failure to set up would be the same each time, and ends the run.
            if (!is_shortage(error.code())) throw;
            if (tally.failed++ == 0 || !session.args().quiet)
                session.report().error(error.failure());
            session.set_status(Status::failed);
        }
    }
}

} // namespace

Status run_connect(Session& session)
{
    const Arguments& args = session.args();
    const std::uint64_t count = args.count.value_or(1);
    const std::optional<ndi::Address> source = session.source();

    Tally tally{.left = count};
    const auto start = std::chrono::steady_clock::now();
    for (std::uint64_t i = 0; i < std::min(args.parallel, count); ++i)
        session.spawn(connect_in_turn(session, tally, source));
    // An interrupted run has done its job if it made any connection.
    Status status = session.run();
    if (tally.established == 0) status = std::max(status, Status::failed);

    if ((count > 1 || args.quiet) && tally.established + tally.failed != 0)
        session.report().totals(tally.established, tally.failed,
                                std::chrono::steady_clock::now() - start);
    return status;
}

} // namespace ndcm::cli
