// ndcm bench connect
#include <cli/bench/bench.hpp>

#include <cli/shortage.hpp>

#include <boost/asio/steady_timer.hpp>

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace ndcm::cli {
namespace {

std::size_t resident_bytes()
{
    std::size_t pages = 0;
    if (!(std::ifstream{"/proc/self/statm"} >> pages >> pages))
        throw ndi::Error{cannot("read /proc/self/statm", errno)};
    return pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t entries_in(const char* folder)
{
    return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator{folder}, {}));
}

/// Makes and ends connections, from as many tasks as --parallel says.
class ConnectBench {
public:
    ConnectBench(Session& session, const ndi::Address& server) : session_{session}, server_{server}
    {
        request_.bench = static_cast<unsigned>(Bench::connect);
        request_.size = session.args().depth;
        offer_.data = std::span{&request_, 1};
    }

    Task<Measurement> cycle()
    {
        co_await in_parallel(&ConnectBench::cycle_in_turn);
        co_return result();
    }

    /// All are open before the first ends. The percentiles are then those of a connect alone.
    Task<Measurement> open_all()
    {
        const std::size_t before = resident_bytes();
        const cep::Time start = Clock::now();
        co_await in_parallel(&ConnectBench::open_in_turn);
        Measurement at_peak = result();
        at_peak.bytes_each = (std::max(resident_bytes(), before) - before) / at_peak.count;
        at_peak.descriptors = entries_in("/proc/self/fd") - 1;
        at_peak.threads = entries_in("/proc/self/task");

        co_await in_parallel(&ConnectBench::close_in_turn);
        open_.clear();
        at_peak.seconds = std::chrono::duration<double>{Clock::now() - start}.count();
        at_peak.value = static_cast<double>(at_peak.count) / at_peak.seconds;
        co_return at_peak;
    }

private:
    [[nodiscard]] Measurement result() const
    {
        Measurement result = stopwatch_.result("connect");
        result.value = static_cast<double>(result.count) / result.seconds;
        result.unit = "cycles/s";
        return result;
    }

    Task<> in_parallel(Task<> (ConnectBench::*job)())
    {
        all_done_.expires_at(cep::Time::max());
        running_ = session_.args().parallel;
        // A task with nothing to do ends inside spawn().
        try {
            for (auto left = running_; left != 0; --left) session_.spawn(counted((this->*job)()));
        } catch (const std::bad_alloc&) {
            session_.abandon(std::current_exception()); // Those that have begun use this object.
            throw;
        }
        if (running_ != 0) co_await all_done_.async_wait(no_throw);
        if (failure_) std::rethrow_exception(failure_);
    }

    Task<> counted(Task<> job)
    {
        try {
            co_await std::move(job);
        } catch (const ndi::Error&) {
            if (!failure_) failure_ = std::current_exception();
        } catch (const std::bad_alloc&) {
            session_.abandon(std::current_exception());
        }
        if (--running_ == 0) all_done_.cancel();
    }

    ndi::Connector new_connector()
    {
        const Arguments& args = session_.args();
        ndi::Connector connector{session_.executor(), args.options};
        if (args.depth == 0) return connector;
        if (!qps_)
            qps_.emplace(ndi::Adapter::reaching(session_.executor(), server_, args.options.fabric));
        qps_->attach(connector, args.depth);
        return connector;
    }

    [[nodiscard]] bool may_go_on() const { return !failure_ && !session_.is_stopping(); }

    /// False if it was interrupted.
    bool succeeded(const ndi::Connector& connector, ndi::error_code error)
    {
        if (error && !session_.is_stopping()) throw ndi::Error{connector.failure()};
        return !error;
    }

    Task<> cycle_in_turn()
    {
        ndi::Connector connector;
        const Session::OnStop on_stop{session_, [&] { connector.close(); }};
        while (may_go_on() && stopwatch_.may_begin()) {
            const cep::Time start = Clock::now();
            connector = new_connector();
            auto [error] = co_await connector.async_connect(server_, offer_, no_throw);
            if (!error) std::tie(error) = co_await connector.async_disconnect(no_throw);
            if (succeeded(connector, error)) stopwatch_.record(start);
        }
    }

    Task<> open_in_turn()
    {
        ndi::Connector connector;
        const Session::OnStop on_stop{session_, [&] { connector.close(); }};
        while (may_go_on() && begun_++ < session_.args().open) {
            const cep::Time start = Clock::now();
            connector = new_connector();
            const auto [error] = co_await connector.async_connect(server_, offer_, no_throw);
            if (succeeded(connector, error)) stopwatch_.record(start);
            open_.push_back(std::move(connector));
        }
    }

    Task<> close_in_turn()
    {
        while (may_go_on() && closed_ < open_.size()) {
            ndi::Connector& connector = open_[closed_++];
            const auto [error] = co_await connector.async_disconnect(no_throw);
            succeeded(connector, error);
        }
    }

    Session& session_;
    ndi::Address server_;
    BenchRequest request_;
    ndi::Offer offer_;
    Stopwatch stopwatch_{session_.args(), session_.report()};
    std::optional<SizedQps> qps_;
    std::vector<ndi::Connector> open_;
    std::uint64_t begun_ = 0;
    std::size_t closed_ = 0;
    std::uint64_t running_ = 0;
    boost::asio::steady_timer all_done_{session_.executor()};
    std::exception_ptr failure_;
};

} // namespace

Task<Measurement> bench_connect(Session& session, ndi::Address server)
{
    ConnectBench bench{session, server};
    const auto run = session.args().open != 0 ? &ConnectBench::open_all : &ConnectBench::cycle;
    co_return co_await (bench.*run)();
}

} // namespace ndcm::cli
