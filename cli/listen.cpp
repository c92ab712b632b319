// ndcm listen
#include <cli/session.hpp>
#include <ndi/listener.hpp>

#include <fmt/format.h>

namespace ndcm::cli {
namespace {

/// Checks at the start for errors that would otherwise fail each request.
void check_private_data(Session& session, const ndi::Listener& listener)
{
    const Arguments& args = session.args();
    const cep::DataLimits limits = adapter_of(listener).info().max_private_data;
    const std::size_t limit = args.reject ? limits.reject : limits.reply;
    if (args.pdata.size() <= limit) return;

    throw ndi::Error{
        {.code = ndi::Errc::private_data_too_long,
         .message = fmt::format("{} bytes of private data are too many: a {} carries at most {}",
                                args.pdata.size(), args.reject ? "reject" : "reply", limit)}};
}

Task<> answer(Session& session, ndi::Connector& connector)
{
    const Arguments& args = session.args();
    co_await session.sleep(args.accept_delay);
    if (session.is_stopping()) co_return;

    if (args.reject) {
        if (connector.reject(args.pdata)) {
            session.report().we_rejected(connector.peer_address(), args.pdata);
        } else if (!args.quiet) {
            session.report().error(connector.failure());
        }
        co_return;
    }
    const bool accepted = co_await session.accept(connector, session.offer());
    if (accepted) co_await session.hold(connector, std::nullopt);
}

} // namespace

Status run_listen(Session& session)
{
    const Arguments& args = session.args();
    ndi::Listener listener{session.executor(), args.address, args.options};
    if (!args.pdata.empty()) check_private_data(session, listener);
    session.report().listening(listener.local_address(), listener.fabric());

    std::uint64_t ended = 0;
    session.spawn(session.take_requests(listener, std::bind_front(answer, std::ref(session)), [&] {
        if (++ended == args.count) session.stop();
    }));
    return session.run();
}

} // namespace ndcm::cli
