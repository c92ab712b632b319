#include <cli/session.hpp>

#include <cli/output.hpp>
#include <cli/shortage.hpp>
#include <ndi/context.hpp>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

namespace ndcm::cli {

namespace asio = boost::asio;

namespace {

/// Awaits the operation that `start(handler)` begins, so that `start` can look at its first
/// effects.
Task<ndi::error_code> started_by(auto start)
{
    auto token = no_throw;
    const auto [error] =
        co_await asio::async_initiate<decltype(token), void(ndi::error_code)>(start, token);
    co_return error;
}

} // namespace

struct Session::Loop {
    asio::io_context context{1};
    asio::signal_set signals{context, SIGINT, SIGTERM};
};

Session::Session(const Arguments& args)
    : args_{args}, report_{args.json, args.quiet}, loop_{std::make_unique<Loop>()}
{
    if (args.pcap) ndi::start_capture(executor(), *args.pcap);
    if (args.trace) draw_ladder(false);
    ndi::set_faults(executor(), args.faults);
}

Session::~Session()
{
    on_output_error({});
}

ndi::Executor Session::executor() const
{
    return loop_->context.get_executor();
}

std::optional<ndi::Address> Session::source() const
{
    if (args_.source.empty()) return std::nullopt;
    return ndi::resolve(args_.source).front();
}

ndi::Address Session::own_address() const
{
    if (args_.options.fabric != ndi::Fabric::rdmacm) return ndi::Address::parse("127.0.0.1");
    return any_adapter(executor(), ndi::Fabric::rdmacm).info().address;
}

void Session::draw_ladder(bool both_ends)
{
    ndi::set_tracer(executor(), [this, both_ends, start = std::optional<cep::Time>{}](
                                    const ndi::TraceEvent& event) mutable {
        if (both_ends && event.received) return;
        if (!start) report_.trace(cep::draw_ladder_head());
        start = start.value_or(event.time);
        // The initiator's port tells connections apart.
        const bool several = args_.count.value_or(args_.command == Command::listen ? 2 : 1) > 1;
        const bool we_are_active = (event.rung.side == cep::Side::active) != event.received;
        const std::string port =
            " " + std::to_string((we_are_active ? event.local : event.peer).port);
        report_.trace(cep::draw(event.rung, event.time - *start) + (several ? port : ""));
    });
}

void Session::count_on(const ndi::Listener& listener)
{
    if (args_.counters && !counted_) counted_ = adapter_of(listener);
}

void Session::count_on(const ndi::Connector& connector)
{
    const bool has_adapter = connector.peer_address().port != 0;
    if (args_.counters && !counted_ && has_adapter) counted_ = connector.adapter();
}

void Session::spawn(Task<> task)
{
    const auto on_end = [this](const std::exception_ptr& thrown) {
        if (--tasks_ == 0) loop_->signals.cancel();
        try {
            if (thrown) std::rethrow_exception(thrown);
        } catch (const ndi::Error& error) {
            if (!stopping_) report_.error(error.failure());
            set_status(status_of(error.code()));
            stop();
        }
    };
    ++tasks_;
    try {
        asio::co_spawn(executor(), std::move(task), on_end);
    } catch (const std::bad_alloc&) {
        --tasks_;
        throw;
    }
}

Status Session::run()
{
    if (output_error()) return Status::failed;
    // The write may be the tracer's, inside a call on an object that stop() would close.
    on_output_error([this] { asio::post(executor(), [this] { stop(); }); });
    loop_->signals.async_wait([this](ndi::error_code error, int) {
        if (error) return;
        loop_->signals.clear(); // A second Ctrl-C ends the process at once.
        stop();
    });
    try {
        loop_->context.run();
    } catch (const asio::multiple_exceptions& errors) {
        std::rethrow_exception(errors.first_exception());
    }
    if (abandoned_) std::rethrow_exception(abandoned_);
    if (counted_) report_.counters(counted_->counters());
    ndi::stop_capture(executor());
    return status_;
}

void Session::stop()
{
    stopping_ = true;
    for (const auto& cancel : on_stop_) cancel();
}

void Session::abandon(std::exception_ptr cause)
{
    abandoned_ = std::move(cause);
    loop_->context.stop();
}

Task<> Session::sleep(cep::Duration duration)
{
    if (stopping_ || duration == cep::Duration{}) co_return;
    asio::steady_timer timer{executor(), duration};
    const OnStop on_stop{*this, [&] { timer.cancel(); }};
    co_await timer.async_wait(no_throw);
}

Task<bool> Session::connect(ndi::Connector& connector, ndi::Peer peer, ndi::Offer offer)
{
    const OnStop on_stop{*this, [&] { connector.cancel(); }};
    auto [error] = co_await connector.async_request(peer, offer, no_throw);
    count_on(connector);

    // The QP is read as the RTU leaves: when the call ends, a quick peer may have gone again.
    cep::QpAttributes attributes;
    const auto start = [&](auto handler) {
        connector.async_complete(std::move(handler));
        attributes = connector.queue_pair().query();
    };
    if (!error) error = co_await started_by(start);
    if (!error) report_.established(connector, attributes);
    if (!error || stopping_) co_return !error;

    const ndi::Failure failure = connector.failure();
    if (failure.phase == ndi::Phase::setup || failure.phase == ndi::Phase::address)
        throw ndi::Error{failure};
    report_.failed(connector);
    co_return false;
}

Task<> Session::take_requests(ndi::Listener& listener, Serve serve, std::function<void()> on_served)
{
    const OnStop on_stop{*this, [&] { listener.close(); }};
    count_on(listener);
    listener.on_refusal([this](const ndi::Refusal& refusal) { report_.refused(refusal); });
    for (;;) {
        auto [error, connector] = co_await listener.async_get_request(no_throw);
        if (stopping_) co_return;
        if (error)
            throw ndi::Error{
                {.code = error, .message = "cannot listen any more: " + error.message()}};
        const ndi::Address peer = connector.peer_address();
        try {
            spawn(serve_one(std::move(connector), serve, on_served));
        } catch (const std::bad_alloc&) {
            report_.error(cannot("serve " + peer.to_string(), ENOMEM));
            on_served();
        }
    }
}

Task<> Session::serve_one(ndi::Connector connector, Serve serve, std::function<void()> on_served)
{
    // A failure of one connection, such as no memory for its QP, does not stop the listener.
    try {
        report_.request(connector);
        co_await serve(connector);
    } catch (const ndi::Error& error) {
        report_.error(error.failure());
    } catch (const std::bad_alloc&) {
        report_.error(cannot("serve " + connector.peer_address().to_string(), ENOMEM));
    }
    on_served();
}

Task<bool> Session::accept(ndi::Connector& connector, ndi::Offer offer)
{
    const ndi::QueuePair qp = connector.queue_pair();
    const OnStop on_stop{*this, [&] { connector.cancel(); }};

    // The QP is read as the reply leaves: when the accept ends, a quick peer may have gone again.
    cep::QpAttributes attributes;
    const auto start = [&](auto handler) {
        connector.async_accept(offer, std::move(handler));
        attributes = qp.query();
    };
    const ndi::error_code error = co_await started_by(start);

    if (!error) report_.established(connector, attributes);
    if (error && !stopping_) report_.failed(connector);
    co_return !error;
}

Task<bool> Session::hold(ndi::Connector& connector, std::optional<cep::Duration> limit)
{
    ndi::error_code error;
    if (!stopping_ && limit != cep::Duration{}) {
        // Shared with the timer's handler, which may be under way when the wait ends.
        const auto give_up = std::make_shared<asio::cancellation_signal>();
        const auto emit = [give_up] { give_up->emit(asio::cancellation_type::terminal); };
        const OnStop on_stop{*this, emit};
        asio::steady_timer timer{executor(), limit.value_or(cep::Duration::max())};
        timer.async_wait([emit](ndi::error_code) { emit(); });

        std::tie(error) = co_await connector.async_wait_disconnect(
            asio::bind_cancellation_slot(give_up->slot(), no_throw));
        if (error == asio::error::operation_aborted) error = {};
    }
    if (!error) std::tie(error) = co_await connector.async_disconnect(no_throw);

    if (error) report_.failed(connector);
    report_.disconnected(connector.peer_address());
    co_return !error;
}

Status status_of(const ndi::error_code& error)
{
    return error == ndi::Errc::bad_address ? Status::wrong_usage : Status::failed;
}

std::string cause_of(const ndi::error_code& error, const ndi::Connector& connector)
{
    const ndi::Failure failure = connector.failure();
    return failure.code ? failure.message : error.message();
}

ndi::Failure no_address()
{
    return {.code = ndi::Errc::no_device,
            .message = "no network interface is up and has an address"};
}

ndi::Adapter any_adapter(const ndi::Executor& executor, ndi::Fabric fabric)
{
    ndi::Failure why_not = no_address();
    const std::vector<ndi::Address> addresses = ndi::local_addresses();
    for (const ndi::Address& address : addresses) {
        try {
            return {executor, address, fabric};
        } catch (const ndi::Error& error) {
            // A port that is down, or a shortage, is reported in preference to loopback's lack of a
            // device.
            const bool says_more =
                why_not.code == ndi::Errc::no_device && error.code() != ndi::Errc::no_device;
            if (address == addresses.front() || says_more) why_not = error.failure();
        }
    }
    throw ndi::Error{why_not};
}

ndi::QueuePair qp_in_own_domain(const ndi::Adapter& adapter, const ndi::Options& options)
{
    return ndi::QueuePair{adapter,
                          {.domain = ndi::ProtectionDomain{adapter},
                           .send_depth = options.send_depth,
                           .receive_depth = options.receive_depth,
                           .max_buffers = options.max_buffers,
                           .max_inline = options.max_inline}};
}

void need_depths(const ndi::Options& options, std::size_t sends, std::size_t receives)
{
    if (options.send_depth >= sends && options.receive_depth >= receives) return;
    throw ndi::Error{{ndi::Errc::bad_argument, ndi::Phase::setup,
                      fmt::format("this needs at least --send-depth {} and --receive-depth {}",
                                  sends, receives)}};
}

ndi::Adapter adapter_of(const ndi::Listener& listener)
{
    const ndi::Address address = listener.local_address();
    if (address.ip.is_wildcard()) return any_adapter(listener.get_executor(), listener.fabric());
    return {listener.get_executor(), address, listener.fabric()};
}

} // namespace ndcm::cli
