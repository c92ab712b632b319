// ndcm bench latency, and ndcm bench bandwidth. Both poll, as their peers from other projects do.
#include <cli/bench/bench.hpp>

#include <cep/describe.hpp>

#include <boost/asio/post.hpp>

namespace ndcm::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t transfers_in_flight = 4;

void check_post(ndi::error_code error)
{
    if (error) fail_bench("the benchmark failed: " + error.message(), error);
}

/// Bytes in which no two packets are alike.
std::vector<std::byte> pattern(std::size_t size, unsigned seed)
{
    std::vector<std::byte> bytes(size);
    for (std::byte& byte : bytes) {
        seed = seed * 1'664'525 + 1'013'904'223;
        byte = static_cast<std::byte>(seed >> 24U);
    }
    return bytes;
}

/// One side's QP and registered memory, which is in two halves.
class DataPath {
public:
    DataPath(Session& session, ndi::Connector& connector, const ndi::Adapter& adapter,
             std::size_t size, ndi::Access access)
        : session_{session},
          connector_{connector},
          memory_{pattern(2 * size, 1)},
          qp_{qp_in_own_domain(adapter, session.args().options)},
          region_{qp_.domain(), memory_, access}
    {
        need_depths(session.args().options, transfers_in_flight, 2);
        connector.attach(qp_);
    }

    DataPath(const DataPath&) = delete;
    DataPath& operator=(const DataPath&) = delete;
    ~DataPath() { qp_.flush(); }

    [[nodiscard]] ndi::QueuePair& qp() { return qp_; }
    [[nodiscard]] ndi::RemoteAddress remote() const { return region_.remote(); }

    [[nodiscard]] ndi::MutableBuffer half(std::uint64_t which)
    {
        const std::size_t size = memory_.size() / 2;
        return {std::span{memory_}.subspan(which % 2 * size, size), region_.key()};
    }

    [[nodiscard]] bool halves_agree() { return std::ranges::equal(half(0).bytes, half(1).bytes); }

    void send(std::uint64_t which)
    {
        const ndi::ConstBuffer message = half(which);
        const bool fits_inline = message.bytes.size() <= session_.args().options.max_inline;
        check_post(qp_.post_send(0, message, {.silent = true, .inline_data = fits_inline}));
    }

    Task<BenchReply> connect(ndi::Address server, Bench bench)
    {
        BenchRequest request;
        request.bench = static_cast<unsigned>(bench);
        request.size = static_cast<std::uint32_t>(memory_.size() / 2);
        const ndi::Offer offer{.data = std::span{&request, 1}};
        const auto [error] = co_await connector_.async_connect(server, offer, no_throw);
        if (!error) co_return message_from<BenchReply>(connector_);

        ndi::Failure failure = connector_.failure();
        if (failure.code == ndi::Errc::rejected)
            failure.message +=
                "; it says " + cep::quote(connector_.peer_data_and_depths().data.bytes());
        throw ndi::Error{failure};
    }

    Task<bool> accept(BenchReply reply)
    {
        const ndi::Offer offer{.data = std::span{&reply, 1}};
        const auto [error] = co_await connector_.async_accept(offer, no_throw);
        co_return !error;
    }

    /// Waits until a request of that kind has completed. False if the connection has ended.
    Task<bool> await(ndi::Opcode opcode)
    {
        for (const cep::Time start = Clock::now();;) {
            for (int polls = 0; polls < 64; ++polls) {
                const std::optional<ndi::Completion> done = queue_.poll();
                if (!done) continue;
                if (done->status == ndi::Status::flushed) co_return false;
                if (const ndi::error_code error = done->status)
                    fail_bench("the benchmark failed: " + cause_of(error, connector_), error);
                if (done->opcode != opcode) continue;
                if (start < next_yield_) co_return true;
                next_yield_ = start + 50ms; // For Ctrl-C, and a server's other clients.
                co_await boost::asio::post(session_.executor(), no_throw);
                co_return true;
            }
            if (Clock::now() - start > 50ms) co_await queue_.async_wait(ndi::Notify::any, no_throw);
        }
    }

    /// For a client, whose connection should not have ended.
    Task<> check_interrupted() const
    {
        if (session_.is_stopping()) co_return;
        const auto [error] = co_await connector_.async_wait_disconnect(no_throw);
        if (error) fail_bench("the benchmark failed: " + cause_of(error, connector_), error);
        fail_bench("the server disconnected", ndi::Status::flushed);
    }

private:
    Session& session_;
    ndi::Connector& connector_;
    Session::OnStop on_stop_{session_, [this] { connector_.close(); }};
    std::vector<std::byte> memory_;
    ndi::QueuePair qp_;
    ndi::MemoryRegion region_;
    ndi::CompletionQueue queue_ = qp_.completions();
    cep::Time next_yield_;
};

ndi::Adapter adapter_to(Session& session, const ndi::Address& server)
{
    return ndi::Adapter::reaching(session.executor(), server, session.args().options.fabric);
}

} // namespace

Task<Measurement> bench_latency(Session& session, ndi::Address server)
{
    const std::size_t size = session.args().size.value_or(64);
    ndi::Connector connector{session.executor(), session.args().options};
    DataPath path{session, connector, adapter_to(session, server), size, ndi::Access::local_write};
    check_post(path.qp().post_receive(0, path.half(1)));
    co_await path.connect(server, Bench::latency);

    Stopwatch stopwatch{session.args(), session.report()};
    for (std::uint8_t round = 0; !session.is_stopping() && stopwatch.may_begin(); ++round) {
        path.half(0).bytes.back() = std::byte{round};
        const cep::Time start = Clock::now();
        path.send(0);
        check_post(path.qp().post_receive(0, path.half(1)));
        const bool answered = co_await path.await(ndi::Opcode::receive);
        if (!answered) {
            co_await path.check_interrupted();
            break;
        }
        stopwatch.record(start);
        if (!path.halves_agree()) fail_bench("a message came back wrong");
    }
    co_await connector.async_disconnect(no_throw);

    Measurement result = stopwatch.result("latency", 2);
    result.size = size;
    result.value = result.percentiles_us.front();
    result.unit = "us";
    co_return result;
}

Task<> serve_latency(Session& session, ndi::Connector& connector, std::size_t size)
{
    DataPath path{session, connector, connector.adapter(), size, ndi::Access::local_write};
    for (const unsigned which : {0U, 1U}) check_post(path.qp().post_receive(0, path.half(which)));
    bool connected = co_await path.accept({});
    for (std::uint64_t round = 0; connected; ++round) {
        connected = co_await path.await(ndi::Opcode::receive);
        // The client has this answer before it sends the message after next.
        path.send(round);
        check_post(path.qp().post_receive(0, path.half(round)));
    }
}

Task<Measurement> bench_bandwidth(Session& session, ndi::Address server)
{
    const Arguments& args = session.args();
    const std::size_t size = args.size.value_or(std::size_t{1} << 20U);
    ndi::Connector connector{session.executor(), args.options};
    DataPath path{session, connector, adapter_to(session, server), size, ndi::Access::read_sink};
    const BenchReply reply = co_await path.connect(server, Bench::bandwidth);
    const ndi::RemoteAddress remote{reply.address.value(), ndi::RemoteKey{reply.key.value()}};

    // The bytes go from our first half to the server's second, and from there to our second.
    const auto transfer = [&](bool read) {
        check_post(read ? path.qp().post_read(0, path.half(1), remote + size)
                        : path.qp().post_write(0, path.half(0), remote + size));
    };
    const auto done = [&](bool read) {
        return path.await(read ? ndi::Opcode::read : ndi::Opcode::write);
    };

    bool connected = true;
    if (args.read) transfer(false);
    if (args.read) connected = co_await done(false);
    std::ranges::fill(path.half(1).bytes, std::byte{});

    Stopwatch stopwatch{args, session.report()};
    std::size_t in_flight = 0;
    for (cep::Time start = Clock::now(); connected; start = Clock::now()) {
        for (; in_flight < transfers_in_flight && stopwatch.may_begin(); ++in_flight)
            transfer(args.read);
        if (in_flight-- == 0) break;
        connected = co_await done(args.read);
        if (connected) stopwatch.record(start);
    }

    if (!args.read) transfer(true);
    if (!args.read && connected) connected = co_await done(true);
    if (!connected) co_await path.check_interrupted();
    if (connected && !path.halves_agree()) fail_bench("the data came back wrong");
    co_await connector.async_disconnect(no_throw);

    Measurement result = stopwatch.result("bandwidth");
    result.size = size;
    result.value = static_cast<double>(result.count * size) / result.seconds / 1e9;
    result.unit = "GB/s";
    co_return result;
}

Task<> serve_bandwidth(Session& session, ndi::Connector& connector, std::size_t size)
{
    DataPath path{session, connector, connector.adapter(), size,
                  ndi::Access::remote_read | ndi::Access::remote_write};
    BenchReply reply;
    reply.address = path.remote().address;
    reply.key = static_cast<std::uint32_t>(path.remote().key);
    const bool accepted = co_await path.accept(reply);
    if (!accepted) co_return;

    // Nothing completes here. But on roce a poll moves the data, sooner than a wake-up would.
    const ndi::Adapter adapter = connector.adapter();
    ndi::CompletionQueue queue = path.qp().completions();
    for (std::uint64_t seen = 0; connector.is_connected();) {
        const std::uint64_t before = std::exchange(seen, adapter.counters().packets_received);
        const bool idle = seen == before;
        for (const cep::Time end = Clock::now() + 1ms; !idle && Clock::now() < end;)
            static_cast<void>(queue.poll());
        co_await session.sleep(idle ? 20ms : 0ms);
        co_await boost::asio::post(session.executor(), no_throw);
    }
}

} // namespace ndcm::cli
