// ndcm demo
#include <cli/session.hpp>
#include <ndi/listener.hpp>

#include <fmt/format.h>

namespace ndcm::cli {
namespace {

// Unequal, and more than the other side gives, so that the negotiation shows.
constexpr cep::Depths client_wish{.init_depth = 8, .resp_res = 2};
constexpr cep::Depths server_wish{.init_depth = 16, .resp_res = 4};

/// One side, and its QP as it was once established.
struct End {
    ndi::Connector connector;
    cep::QpAttributes qp;
};

Task<> client(End& self, ndi::Address address)
{
    const ndi::Offer offer{client_wish, "hello"};
    const auto [error] = co_await self.connector.async_connect(address, offer, no_throw);
    if (error) throw ndi::Error{self.connector.failure()};
    self.qp = self.connector.queue_pair().query();
    co_await self.connector.async_wait_disconnect(no_throw);
}

Task<> server(Session& session, End& self, const End& other, ndi::Listener& listener)
{
    const Session::OnStop on_stop{session, [&] { listener.close(); }};
    ndi::error_code error;
    std::tie(error, self.connector) = co_await listener.async_get_request(no_throw);
    listener.close();
    if (error) co_return;

    const ndi::Offer offer{server_wish, "welcome"};
    std::tie(error) = co_await self.connector.async_accept(offer, no_throw);
    if (error) throw ndi::Error{self.connector.failure()};
    self.qp = self.connector.queue_pair().query();

    // Without an RTU, as on iWARP, the client may not be done yet.
    while (other.qp.state == cep::QpState::reset && !session.is_stopping())
        co_await session.sleep(std::chrono::milliseconds{1});
    co_await self.connector.async_disconnect(no_throw);
}

} // namespace

Status run_demo(Session& session)
{
    const Arguments& args = session.args();
    ndi::Listener listener{session.executor(), session.own_address(), args.options};

    session.count_on(listener);
    Report& report = session.report();
    report.listening(listener.local_address(), listener.fabric());
    report.remark(
        fmt::format("The client asks for init_depth/resp_res {}/{}, the server for {}/{}.\n",
                    client_wish.init_depth, client_wish.resp_res, server_wish.init_depth,
                    server_wish.resp_res));
    if (args.trace || !args.json) session.draw_ladder(true);

    End active{ndi::Connector{session.executor(), args.options}};
    End passive;
    session.spawn(server(session, passive, active, listener));
    session.spawn(client(active, listener.local_address()));
    const Status status = session.run();
    if (status != Status::done || session.is_stopping()) return Status::failed;

    report.remark("\nThe client:");
    report.established(active.connector, active.qp);
    report.remark("The server:");
    report.established(passive.connector, passive.qp);
    return status;
}

} // namespace ndcm::cli
