// Running out of memory, locked memory or descriptors fails one operation.
#include "data_bench.hpp"
#include "heap.hpp"

#include <ndi/context.hpp>
#include <ndi/os/system.hpp>

#include <fcntl.h>
#include <sys/resource.h>

#include <fstream>
#include <thread>

namespace ndcm::tests {
namespace {

/// While it lives, the process can open only so many more descriptors.
class DescriptorLimit {
public:
    explicit DescriptorLimit(std::size_t spare)
    {
        getrlimit(RLIMIT_NOFILE, &old_);
        const rlimit low{256, old_.rlim_max};
        setrlimit(RLIMIT_NOFILE, &low);
        for (int fd = 0; (fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;)
            taken_.emplace_back(fd);
        taken_.resize(taken_.size() - spare);
    }

    DescriptorLimit(const DescriptorLimit&) = delete;
    DescriptorLimit& operator=(const DescriptorLimit&) = delete;
    ~DescriptorLimit() { setrlimit(RLIMIT_NOFILE, &old_); }

private:
    rlimit old_{};
    std::vector<os::Descriptor> taken_;
};

TEST_CASE("with any number of descriptors left, a call works or names the limit")
{
    Bench net;
    net.establish();
    const auto attempt = [&](asio::io_context& io) {
        const Listener listener{io.get_executor(), test_address()};
        const Adapter adapter = Adapter::reaching(io.get_executor(), net.address);
        static_cast<void>(adapter.info());
        const QueuePair qp{adapter};
        start_progress_thread(io.get_executor());
    };

    bool worked = false;
    for (std::size_t spare = 0; !worked; ++spare) {
        REQUIRE(spare < 40);
        asio::io_context io;
        const Failure failure = [&] {
            const DescriptorLimit limit{spare};
            return thrown_by([&] { attempt(io); });
        }();
        CAPTURE(spare);
        worked = !failure.code;
        if (!worked) CHECK_THAT(failure.message, mentions("RLIMIT_NOFILE is 256"));
    }
}

TEST_CASE("with no descriptor left a connect fails, and the rest goes on")
{
    DataBench net;
    net.connect();
    Connector late{net.executor};
    const Outcome<> written;
    const Outcome<> connected;
    {
        const DescriptorLimit limit{0};
        late.async_connect(net.address, {}, connected);
        net.a.async_write({}, {}, {}, written);
        net.await(written);
    }
    CHECK(written.error() == error_code{});
    CHECK(net.await(connected) == std::errc::too_many_files_open);
    CHECK_THAT(late.failure().message, mentions("ulimit -n"));
    net.client = std::move(late);
    net.establish();
}

TEST_CASE("a name is looked up even if no thread can be started")
{
    Bench net;
    const std::string name = "localhost:" + std::to_string(net.address.port);
    net.listener.close();

    // No address space holds a stack of this size. RLIMIT_NPROC would not stop root.
    pthread_attr_t usual;
    pthread_attr_t impossible;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, std::size_t{1} << 60U);
    pthread_setattr_default_np(&impossible);
    CHECK_THROWS_AS(std::jthread{[] {}}, std::system_error);

    Connector connector{net.executor,
                        with([](Options& options) { options.fabric = Fabric::roce; })};
    const Outcome<> connect;
    connector.async_connect(name, {}, connect);
    pthread_setattr_default_np(&usual);
    CHECK(net.await(connect) == Errc::no_listener);
}

TEST_CASE("a queue that memory cannot hold is an error")
{
    DataBench net;
    const std::size_t depth = std::min<std::size_t>(net.can.max_queue_depth, 10'000);
    CompletionQueue queue{net.adapter, 8};
    std::vector<std::function<void()>> attempts{
        [&] { const CompletionQueue made{net.adapter, depth}; },
        [&] { const SharedReceiveQueue made{net.a.domain(), depth}; },
        [&] { const QueuePair made{net.adapter, {.send_depth = depth}}; },
    };
    if (net.can.resizable_completions) attempts.emplace_back([&] { queue.resize(depth); });
    for (const auto& attempt : attempts) {
        const HeapLimit limit{100'000};
        CHECK(thrown_by(attempt).code == std::errc::not_enough_memory);
    }
    CHECK(queue.capacity() == 8);
    net.connect();
}

/// The context has no memory to spare for such a QP.
Options with_new_qp_size()
{
    return with([](Options& options) { options.send_depth = 100; });
}

TEST_CASE("an accept that has no memory for its QP fails, and the peer is rejected",
          "[scenario-18]")
{
    Bench net{with_new_qp_size()};
    net.send_request();
    {
        const HeapLimit limit{10'000};
        CHECK(net.await([&](auto done) { net.server.async_accept({}, done); }) ==
              std::errc::not_enough_memory);
    }
    CHECK_THAT(net.server.failure().message, mentions("cannot create a QP"));
    CHECK(net.await(net.requested) == std::errc::connection_refused);
}

TEST_CASE("a request that is dropped for lack of a QP is not called the application's refusal",
          "[roce]")
{
    Bench net{with_new_qp_size()};
    net.send_request();
    {
        const HeapLimit limit{10'000};
        CHECK(thrown_by([&] { std::ignore = net.server.queue_pair(); }).code ==
              std::errc::not_enough_memory);
    }
    net.server = {};
    CHECK(net.await(net.requested) == Errc::rejected);
    CHECK(net.client.failure().reason == cep::RejectReason::no_resources);
}

TEST_CASE("a connection makes no trial allocation", "[roce]")
{
    Bench net;
    take_largest_allocation();
    net.establish();
    CHECK(take_largest_allocation() < 100'000);
}

/// A connection's whole life, on handlers that allocate nothing themselves.
struct WholeLife {
    void begin()
    {
        start([&] {
            net.listener.async_get_request([&](error_code error, Connector request) {
                --pending;
                if (!error) accept(std::move(request));
            });
        });
        start([&] {
            client.async_connect(peer, {}, [&](error_code error) {
                error ? end() : start([&] { client.async_disconnect([&](error_code) { end(); }); });
                if (!error) --pending;
            });
        });
    }

    void accept(Connector request)
    {
        server = std::move(request);
        start([&] {
            server.async_accept({}, [&](error_code) {
                --pending;
                start([&] { server.async_wait_disconnect([&](error_code) { --pending; }); });
            });
        });
    }

    /// A call that starts an operation may throw, as Asio's do, and has then started none.
    void start(const std::function<void()>& operation)
    try {
        operation();
        ++pending;
    } catch (const std::bad_alloc&) {
        pending += 1;
        end();
    }

    void end()
    {
        --pending;
        client.close();
        net.listener.close();
    }

    Bench& net;
    std::string peer;
    Connector client{net.executor};
    Connector server{};
    int pending = 0;
};

TEST_CASE("whichever allocation fails, every operation completes and other connections go on",
          "[roce]")
{
    const bool by_name = GENERATE(false, true); // Then another thread allocates too.
    bool has_failed = true;
    for (std::ptrdiff_t skipped = 0; has_failed; ++skipped) {
        CAPTURE(by_name, skipped);
        DataBench net;
        net.connect();
        WholeLife life{net, by_name ? "localhost:" + std::to_string(net.address.port)
                                    : net.address.to_string()};
        {
            const FailedAllocation failure{skipped};
            life.begin();
            while (life.pending != 0 && net.io.run_one_for(20s) != 0) {
            }
            has_failed = failure.has_happened();
        }
        REQUIRE(life.pending == 0);
        CHECK(net.await([&](auto done) { net.a.async_write({}, {}, {}, done); }) == error_code{});
        net.client.close();
        net.server.close();
        life.server.close();
        REQUIRE(net.runs_out_of_work());
    }
}

TEST_CASE("connections fill any amount of memory, until one fails and the others go on")
{
    const std::size_t budget = GENERATE(range<std::size_t>(8'000, 700'000, 61'000));
    CAPTURE(budget);
    DataBench net;
    net.connect();
    std::vector<Connector> kept;
    kept.reserve(100);
    std::function<void(error_code, Connector)> accept = [&](error_code error, Connector request) {
        if (error) return;
        kept.emplace_back(std::move(request)).async_accept({}, Outcome<>{});
        net.listener.async_get_request(accept);
    };
    net.listener.async_get_request(accept);
    const auto connect_another = [&] {
        Connector connector{net.executor, with([](Options& options) { options.timeout = 2s; })};
        if (net.await([&](auto done) { connector.async_connect(net.address, {}, done); }))
            throw Error{connector.failure()};
        kept.push_back(std::move(connector));
    };

    const HeapLimit limit{budget};
    Failure failure;
    while (!failure.code && kept.size() < 90) failure = thrown_by(connect_another);
    CAPTURE(failure.message);
    CHECK((failure.code == std::errc::not_enough_memory ||
           failure.code == std::errc::connection_refused || failure.code == Errc::timed_out));
    CHECK(net.await([&](auto done) { net.a.async_write({}, {}, {}, done); }) == error_code{});
    CHECK(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});
}

TEST_CASE("a backlog beyond its limit is refused")
{
    asio::io_context io;
    for (const std::size_t backlog : {std::size_t{0}, Options::max_backlog + 1}) {
        const auto listen = [&] {
            const Listener listener{io.get_executor(), test_address(), {.backlog = backlog}};
        };
        CHECK_THAT(thrown_by(listen).message, mentions("the backlog must be from 1 to 1000000"));
    }
}

std::string pinned_memory()
{
    std::ifstream status{"/proc/self/status"};
    std::string line;
    while (std::getline(status, line) && !line.starts_with("VmPin")) {
    }
    return line;
}

void send_unregistered(DataBench& net, std::size_t size)
{
    const Data message = pattern(size);
    Data inbox(size);
    posted(net.b.post_receive(1, inbox));
    posted(net.a.post_send(2, message));
    net.succeeds(net.a, 2, Opcode::send);
    net.succeeds(net.b, 1, Opcode::receive);
    CHECK(same(inbox, message));
}

TEST_CASE("bounce buffers that have been idle are unlocked, and come back", "[rdmacm]")
{
    DataBench net;
    net.connect();
    const std::string before = pinned_memory();
    send_unregistered(net, 20'000);
    CHECK(pinned_memory() != before);
    net.run_until([&] { return pinned_memory() == before; });
    send_unregistered(net, 20'000);
}

TEST_CASE("idle bounce buffers make way at once for a region", "[.memlock]")
{
    DataBench net;
    net.connect();
    send_unregistered(net, 16'000); // This locks two slabs of 20 KiB.
    Data memory(40'000);
    CHECK(!thrown_by([&] { const MemoryRegion region{net.a.domain(), memory, everything}; }).code);
}

// Run only when named: the process must have been started with that limit, and no privilege.
TEST_CASE("with 64 KiB of locked memory, what fails names it and nothing leaks",
          "[.memlock][scenario-18]")
{
    Bench net;
    const std::string before = pinned_memory();
    net.send_request();
    const auto check = [](const Failure& failure) {
        CHECK(failure.code == Errc::locked_memory_limit);
        CHECK_THAT(failure.message, mentions("RLIMIT_MEMLOCK allows 64 KiB"));
    };

    // The software drivers lock nothing for a queue, where adapters do.
    const Failure queue = thrown_by([&] { const CompletionQueue made{net.adapter, 10'000}; });
    if (queue.code) check(queue);
    Data memory(1U << 20U);
    QueuePair qp = net.server.queue_pair();
    check(thrown_by([&] { const MemoryRegion region{qp.domain(), memory, everything}; }));
    CHECK(qp.post_receive(1, memory) == Errc::locked_memory_limit);
    CHECK(pinned_memory() == before);

    net.server = {};
    CHECK(net.await(net.requested) == Errc::rejected);
    net.client = Connector{net.executor};
    net.establish();
}

} // namespace
} // namespace ndcm::tests
