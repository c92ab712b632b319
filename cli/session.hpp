#pragma once

#include <cli/arguments.hpp>
#include <cli/report.hpp>
#include <ndi/listener.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <list>

namespace ndcm::cli {

template <class T = void>
using Task = boost::asio::awaitable<T>;

/// The token for an operation whose error is looked at, not thrown.
inline constexpr auto no_throw = boost::asio::as_tuple(boost::asio::use_awaitable);

/// One run of a command: its tasks on one thread, Ctrl-C, the trace and the capture.
class Session {
public:
    /// Cancels something when the session stops, for as long as it lives.
    class OnStop {
    public:
        OnStop(Session& session, std::function<void()> cancel)
            : list_{session.on_stop_}, entry_{list_.insert(list_.end(), std::move(cancel))}
        {}
        OnStop(const OnStop&) = delete;
        OnStop& operator=(const OnStop&) = delete;
        ~OnStop() { list_.erase(entry_); }

    private:
        std::list<std::function<void()>>& list_;
        std::list<std::function<void()>>::iterator entry_;
    };

    explicit Session(const Arguments& args);
    ~Session();

    [[nodiscard]] const Arguments& args() const { return args_; }
    [[nodiscard]] Report& report() { return report_; }
    [[nodiscard]] ndi::Executor executor() const;
    [[nodiscard]] ndi::Offer offer() const { return {args_.depths, args_.pdata}; }

    /// The address that --source names, if any. Throws an ndi::Error if it cannot be resolved.
    [[nodiscard]] std::optional<ndi::Address> source() const;

    /// Where both ends can be on this machine: loopback, unless the fabric must be rdmacm.
    [[nodiscard]] ndi::Address own_address() const;

    /// Draws the ladder from now on. With both ends in this process each message is drawn once.
    void draw_ladder(bool both_ends);

    /// Names the adapter that --counters reports on, if none has been.
    void count_on(const ndi::Listener& listener);
    void count_on(const ndi::Connector& connector);

    /// Starts a task. If it throws an ndi::Error, that is reported and the session fails and stops.
    /// Any other exception leaves run().
    void spawn(Task<> task);

    /// Runs until every task has ended. It stops if the output cannot be written.
    Status run();

    /// Asks every task to disconnect and end, as Ctrl-C does.
    void stop();
    [[nodiscard]] bool is_stopping() const { return stopping_; }

    /// Resumes no task again, and has run() throw `cause`. For when there is no memory to stop().
    void abandon(std::exception_ptr cause);

    void set_status(Status status) { status_ = std::max(status_, status); }

    /// Waits, but not beyond a stop.
    Task<> sleep(cep::Duration duration);

    /// Connects and reports it. False if that failed or was interrupted. Throws if no request left,
    /// since what is wrong then is wrong for every connection.
    Task<bool> connect(ndi::Connector& connector, ndi::Peer peer, ndi::Offer offer);

    /// Starts `serve` as a task for each request, until the session stops, and calls `on_served`
    /// when one has ended. It reports the requests that ndcm refuses, which are not served.
    using Serve = std::function<Task<>(ndi::Connector&)>;
    Task<> take_requests(ndi::Listener& listener, Serve serve, std::function<void()> on_served);

    /// Accepts and reports it. False if that failed.
    Task<bool> accept(ndi::Connector& connector, ndi::Offer offer);

    /// Stays connected until the peer goes, the session stops or `limit` is over. Then
    /// disconnects, and reports it. False if the connection failed.
    Task<bool> hold(ndi::Connector& connector, std::optional<cep::Duration> limit);

private:
    struct Loop;

    Task<> serve_one(ndi::Connector connector, Serve serve, std::function<void()> on_served);

    const Arguments& args_;
    Report report_;
    std::list<std::function<void()>> on_stop_;
    std::size_t tasks_ = 0;
    bool stopping_ = false;
    Status status_ = Status::done;
    std::exception_ptr abandoned_;
    std::unique_ptr<Loop> loop_;
    std::optional<ndi::Adapter> counted_;
};

/// The status for an error: a malformed address is a usage error.
Status status_of(const ndi::error_code& error);

/// The text for a request on `connector` that ended with `error`. If the connector has failed too,
/// its failure gives the details.
std::string cause_of(const ndi::error_code& error, const ndi::Connector& connector);

// The commands. Each may throw an ndi::Error.
Status run_demo(Session& session);
Status run_info(Session& session);
Status run_listen(Session& session);
Status run_connect(Session& session);
Status run_ping(Session& session);
Status run_bench(Session& session);
/// This command forks, and so has no session.
Status run_check(const Arguments& args);
Status run_explain(const Arguments& args);
/// Replaces this process with the program. It returns or throws only if it cannot.
Status run_program(const Arguments& args);

/// The failure for a machine whose ndi::local_addresses() is empty.
ndi::Failure no_address();

/// The first of this machine's addresses that has an adapter on `fabric`. Throws why none has.
ndi::Adapter any_adapter(const ndi::Executor& executor, ndi::Fabric fabric);

/// A QP of the sizes in `options`. A domain of its own keeps one client's keys useless to the
/// others.
ndi::QueuePair qp_in_own_domain(const ndi::Adapter& adapter, const ndi::Options& options);

/// Throws unless the QP in `options` is deep enough for a command that posts so many requests.
void need_depths(const ndi::Options& options, std::size_t sends, std::size_t receives);

/// The adapter of `listener`, or for a wildcard one of them.
ndi::Adapter adapter_of(const ndi::Listener& listener);

} // namespace ndcm::cli
