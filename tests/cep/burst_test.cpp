// Bursts and floods, at sockets whose buffers overflow.
#include "catch.hpp"
#include "meter.hpp"

#include <cep/manager.hpp>

#include <deque>
#include <random>

namespace ndcm::cep {
namespace {

using namespace std::chrono_literals;

/// What Linux's default receive buffer holds.
constexpr std::size_t buffer_size = 166;
/// A process takes in one datagram a tick.
constexpr Duration tick = 20us;

Address address_of(std::size_t process)
{
    return {IpAddress::v4(127, 0, 0, 1), static_cast<std::uint16_t>(1000 + process)};
}

struct Process {
    Process(std::size_t number, std::size_t max_half_open)
        : manager{{.ca_guid = Guid{number},
                   .random = std::mt19937_64{number},
                   .memory = &memory,
                   .max_timewait = max_half_open,
                   .max_half_open = max_half_open}}
    {}

    cli::Meter memory;
    Manager manager;
    std::deque<Datagram> buffer;
    std::vector<CommId> endpoints;
    std::size_t established = 0;
    std::size_t closed = 0;
    std::uint32_t next_qpn = 2;
    bool deaf = false;
    bool collects = true;
    bool answers = true;
};

/// Process 0 listens.
class Machine {
public:
    explicit Machine(std::size_t clients, std::size_t limits = 16'384, std::size_t backlog = 1024)
    {
        for (std::size_t number = 0; number <= clients; ++number)
            processes_.emplace_back(number, limits);
        server().manager.listen(address_of(0), backlog);
    }

    Process& server() { return processes_[0]; }
    Process& client(std::size_t number = 1) { return processes_[number]; }
    [[nodiscard]] Duration elapsed() const { return now_.time_since_epoch(); }
    [[nodiscard]] std::size_t overflows() const { return overflows_; }

    void connect(std::size_t number, std::size_t count)
    {
        Process& process = client(number);
        const Path path{address_of(number), address_of(0)};
        for (std::size_t i = 0; i < count; ++i) {
            const CommId id = process.manager.open(path, path).value_or(CommId{});
            process.endpoints.push_back(id);
            process.manager.handle(now_, id, Connect{.qp = {Qpn{process.next_qpn++}}});
        }
        drain(process);
    }

    void tell_all(Process& process, const Input& input)
    {
        for (const CommId id : process.endpoints) process.manager.handle(now_, id, input);
        drain(process);
    }

    void accept_all()
    {
        for (const CommId id : server().endpoints) accept(server(), id);
        drain(server());
    }

    bool run_until(Duration limit, const auto& done)
    {
        const Time end = now_ + limit;
        while (!done() && now_ < end) step(end);
        return done();
    }

    void run_for(Duration duration)
    {
        run_until(duration, [] { return false; });
    }

private:
    void step(Time end)
    {
        Time next = end;
        for (const Process& process : processes_)
            next = std::min(next, process.buffer.empty()
                                      ? process.manager.next_deadline().value_or(end)
                                      : now_);
        now_ = std::max(now_ + tick, next);

        for (Process& process : processes_) {
            process.manager.advance(now_);
            if (!process.buffer.empty()) {
                const Datagram& in = process.buffer.front();
                process.manager.receive(now_, {in.path.remote, in.path.local}, in.mad);
                process.buffer.pop_front();
            }
            drain(process);
        }
    }

    void accept(Process& process, CommId id) const
    {
        process.manager.handle(now_, id, Accept{.qp = {Qpn{process.next_qpn++}}});
    }

    void drain(Process& process)
    {
        while (const auto event = process.manager.poll_event())
            std::visit([&](const auto& which) { on_event(process, which); }, *event);
        while (const auto datagram = process.manager.poll_datagram()) {
            Process& to = processes_[datagram->path.remote.port - address_of(0).port];
            if (to.buffer.size() == buffer_size) {
                ++overflows_;
            } else if (!to.deaf) {
                to.buffer.push_back(*datagram);
            }
        }
    }

    void on_event(Process& process, const RequestWaiting& event) const
    {
        const auto id =
            process.collects ? process.manager.take_request(event.listener) : std::nullopt;
        if (!id) return;
        process.endpoints.push_back(*id);
        if (process.answers) accept(process, *id);
    }

    void on_event(Process& process, const MoveQp& event) const
    {
        process.manager.handle(now_, event.endpoint, QpMoved{});
    }

    void on_event(Process& process, const Told& event) const
    {
        if (event.notice == Notice::reply && process.answers)
            process.manager.handle(now_, event.endpoint, Complete{});
        if (event.notice == Notice::established) ++process.established;
        if (event.notice != Notice::closed) return;
        ++process.closed;
        process.manager.release(now_, event.endpoint);
    }

    std::deque<Process> processes_;
    Time now_;
    std::size_t overflows_ = 0;
};

TEST_CASE("10,000 connects at once, and as many disconnects, lose nothing and send nothing twice")
{
    Machine net{1};
    net.connect(1, 10'000);
    CHECK(net.server().buffer.size() == 64);
    CHECK(net.run_until(2s, [&] { return net.server().established == 10'000; }));

    net.tell_all(net.client(), Disconnect{});
    CHECK(net.server().buffer.size() == 64);
    CHECK(net.run_until(2s, [&] { return net.client().closed == 10'000; }));
    CHECK(net.server().closed == 10'000);
    CHECK(net.overflows() == 0);
    CHECK(net.client().manager.counters().retries + net.server().manager.counters().retries == 0);
    CHECK(net.client().manager.counters().paced == 2 * std::uint64_t{10'000 - 64});
}

TEST_CASE("100 connects each from 50 processes are established within 2 s")
{
    Machine net{50};
    for (std::size_t number = 1; number <= 50; ++number) net.connect(number, 100);
    CHECK(net.run_until(2s, [&] { return net.server().established == 5000; }));
    CHECK(net.overflows() > 0);
}

TEST_CASE("users that answer nothing until they have everything do not hold up a burst")
{
    Machine net{1};
    net.server().answers = net.client().answers = false;
    net.connect(1, 2000);
    CHECK(net.run_until(500ms, [&] { return net.server().endpoints.size() == 2000; }));

    net.accept_all();
    net.run_for(500ms);
    CHECK(net.overflows() == 0);
    net.tell_all(net.client(), Complete{});
    CHECK(net.client().established == 2000);
    CHECK(net.run_until(2s, [&] { return net.server().established == 2000; }));
}

TEST_CASE("a burst at a silent peer fails in the time that one connect would")
{
    Machine net{1};
    net.server().deaf = true;
    net.connect(1, 1000);
    CHECK(net.run_until(18s, [&] { return net.client().closed == 1000; }));
    CHECK(net.elapsed() > 17s);
    CHECK(net.client().manager.counters().timeouts == 1000);
    CHECK(net.client().manager.counters().rejects_sent[RejectReason::timeout] == 64);
}

TEST_CASE("connects that wait their turn at a full backlog outlast their own patience")
{
    Machine net{1, 16'384, 4};
    net.server().collects = false;
    net.connect(1, 200);
    net.run_for(60s);
    CHECK(net.client().closed == 0);
    CHECK(net.client().manager.counters().paced >= 200 - 64);
}

TEST_CASE("destroyed endpoints send their DREQs at once, and repeat them in turn")
{
    Machine net{1};
    net.connect(1, 2000);
    REQUIRE(net.run_until(1s, [&] { return net.server().established == 2000; }));
    if (GENERATE(false, true)) net.tell_all(net.client(), Disconnect{});
    net.tell_all(net.client(), Destroy{});
    CHECK(net.overflows() == 2000 - buffer_size);
    CHECK(net.run_until(1s, [&] { return net.server().closed == 2000; }));
    CHECK(net.overflows() == 2000 - buffer_size);
}

TEST_CASE("a flood that is never completed takes a fixed memory, and a real client gets in")
{
    Machine net{2, 256};
    net.client(1).answers = false; // It never completes, and keeps sending MRAs.
    const auto flood = [&] {
        net.connect(1, 3000);
        net.connect(2, 1);
        net.run_for(1s);
        return net.server().memory.peak();
    };
    const std::size_t first = flood();
    flood();
    CHECK(flood() == first);
    CHECK(net.server().established == 3);
    CHECK(net.server().manager.size() <= 2 * 256 + 3);
    CHECK(net.server().manager.counters().half_open_evicted >= 9000 - 256);
    CHECK(net.client(1).manager.counters().rejects_received[RejectReason::timeout] > 0);
}

TEST_CASE("a peer that fills the backlog gives way to another")
{
    Machine net{2, 16'384, 8};
    net.server().collects = false;
    net.connect(1, 100);
    net.run_for(10ms);
    net.connect(2, 1);
    net.run_for(10ms);

    Manager& manager = net.server().manager;
    CHECK(manager.size() == 8);
    std::vector<Address> peers;
    while (const auto view = manager.find(manager.take_request(address_of(0)).value_or(CommId{})))
        peers.push_back(view->ends.remote);
    CHECK(std::ranges::count(peers, address_of(2)) == 1);
    CHECK(net.client(1).closed == 0);
}

} // namespace
} // namespace ndcm::cep
