// A peer that leaves, dies or stalls, at every step and on either side. tests/simulated has
// the cases tagged [rdmacm] for roce, in virtual time.
#include "data_bench.hpp"

#include <ndi/context.hpp>
#include <ndi/native.hpp>
#include <ndi/os/system.hpp>

#include <fcntl.h>
#include <infiniband/verbs.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <future>
#include <set>

namespace ndcm::tests {
namespace {

using cep::Side;

/// How far a handshake has come.
enum class Step : std::uint8_t { requested, collected, replied, established };

#define EVERY_STEP GENERATE(Step::requested, Step::collected, Step::replied, Step::established)

/// One side of a handshake, which can be taken up to a step and later further.
class Party {
public:
    /// Connects to `listener`.
    Party(Bench& net, const Address& listener) : connector{net.executor}, net_{net}
    {
        connector.async_request(listener, {}, handshake_);
    }

    /// Takes a request from `listener`.
    Party(Bench& net, Listener& listener) : net_{net}, listener_{&listener} {}

    /// Does its part up to `step`, waiting for the peer's where it must. Stops at the first error.
    error_code advance_to(Step step)
    {
        while (!error_ && step_ < step) {
            step_ = static_cast<Step>(static_cast<int>(step_) + 1);
            error_ = listener_ != nullptr ? accept() : initiate();
        }
        return error_;
    }

    /// Goes on until the first error, or else the end of the connection.
    error_code carry_on()
    {
        if (advance_to(Step::established)) return error_;
        return net_.await([&](auto done) { connector.async_wait_disconnect(done); });
    }

    /// Starts the next operation, if there is one, and cancels what is pending.
    void cancel()
    {
        const bool accepts = listener_ != nullptr;
        if (accepts && step_ == Step::collected) advance_to(Step::replied);
        if (!accepts && step_ == Step::replied) advance_to(Step::established);
        connector.async_disconnect(Outcome<>{});
        connector.cancel();
    }

    Connector connector;

private:
    error_code initiate()
    {
        if (step_ == Step::collected) return {};
        if (step_ == Step::replied) return net_.await(handshake_);
        return net_.await([&](auto done) { connector.async_complete(done); });
    }

    error_code accept()
    {
        if (step_ == Step::established) return net_.await(handshake_);
        if (step_ == Step::replied) {
            connector.async_accept({}, handshake_);
            return {};
        }
        const Outcome<Connector> request;
        listener_->async_get_request(request);
        const error_code error = net_.await(request);
        connector = std::move(request.value());
        return error;
    }

    Bench& net_;
    Listener* listener_ = nullptr;
    Step step_ = Step::requested;
    Outcome<> handshake_;
    error_code error_;
};

/// Both sides in this process, on a listener of their own.
struct LocalPair {
    LocalPair(Bench& net, Step step)
        : listener{net.executor, test_address()},
          initiator{net, listener.local_address()},
          acceptor{net, listener}
    {
        net.io.restart();
        if (step == Step::requested) net.io.run_for(100ms);
        REQUIRE(acceptor.advance_to(std::min(step, Step::replied)) == error_code{});
        REQUIRE(initiator.advance_to(step) == error_code{});
        REQUIRE(acceptor.advance_to(step) == error_code{});
    }

    Listener listener;
    Party initiator;
    Party acceptor;
};

/// The survivor gets an error that names its peer, or else an orderly disconnect.
error_code check_ending(Party& survivor)
{
    const error_code error = survivor.carry_on();
    CAPTURE(error, survivor.connector.failure().message);
    CHECK(!survivor.connector.is_connected());
    if (!error) return error;

    CHECK((error == std::errc::connection_refused || error == Errc::peer_gave_up ||
           error == Status::retry_exceeded));
    CHECK_THAT(survivor.connector.failure().message,
               mentions(survivor.connector.peer_address().to_string()));
    return error;
}

/// A new client gets in, perhaps behind a request whose sender has gone.
void check_still_serves(Bench& net, Listener& listener)
{
    std::swap(net.listener, listener);
    net.address = net.listener.local_address();
    net.send_request({.data = "next"});
    if (peer_text(net.server) != "next") net.server = net.next_request();
    net.send_reply();
    net.complete();
}

TEST_CASE("a peer cancels, closes or is destroyed, at any step", "[rdmacm][scenario-10]")
{
    const Step step = EVERY_STEP;
    const Side leaving = GENERATE(Side::active, Side::passive);
    const std::string how = GENERATE("cancel", "close", "destroy");
    CAPTURE(step, leaving, how);
    Bench net;
    LocalPair pair{net, step};
    Party& leaver = leaving == Side::active ? pair.initiator : pair.acceptor;
    Party& survivor = leaving == Side::active ? pair.acceptor : pair.initiator;

    if (step == Step::requested && leaving == Side::passive) {
        pair.listener = Listener{net.executor, test_address()}; // It has no connector yet.
    } else if (how == "cancel") {
        leaver.cancel();
    } else if (how == "close") {
        leaver.connector.close();
    } else {
        leaver.connector = {};
    }
    if (step != Step::requested || leaving == Side::passive) check_ending(survivor);
    check_still_serves(net, pair.listener);

    net.client = {};
    net.server = {};
    net.listener.close();
    pair.listener.close();
    CHECK(net.runs_out_of_work());
}

// In another process

constexpr int report_fd = 9;

/// This program again, as one Party. It reports its port, and again once it is at its step.
class PeerProcess {
public:
    /// With `port` it connects to that, and without it accepts.
    PeerProcess(Bench& net, Step step, std::uint16_t port = 0) : net_{net}
    {
        std::array<int, 2> ends{};
        REQUIRE(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) == 0);
        reports_ = os::Descriptor{ends[0]};
        const os::Descriptor theirs{ends[1]};

        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_adddup2(&actions, theirs.get(), report_fd);
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
        setenv("NDCM_TEST_STEP", std::to_string(static_cast<int>(step)).c_str(), 1);
        setenv("NDCM_TEST_PORT", std::to_string(port).c_str(), 1);
        std::string program = "/proc/self/exe";
        std::string selection = "[peer-process]";
        const std::array<char*, 3> arguments{program.data(), selection.data(), nullptr};
        const int error =
            posix_spawn(&pid_, program.c_str(), &actions, nullptr, arguments.data(), environ);
        posix_spawn_file_actions_destroy(&actions);
        REQUIRE(error == 0);
    }

    PeerProcess(const PeerProcess&) = delete;
    PeerProcess& operator=(const PeerProcess&) = delete;
    ~PeerProcess() { kill(); }

    Address next_report()
    {
        std::uint16_t port = 0;
        net_.run_until([&] { return read(reports_.get(), &port, sizeof port) == sizeof port; });
        return test_address().with_port(port);
    }

    void signal(int number) const { ::kill(pid_, number); }

    void kill()
    {
        if (pid_ == 0) return;
        signal(SIGKILL);
        waitpid(std::exchange(pid_, 0), nullptr, 0);
    }

private:
    Bench& net_;
    pid_t pid_ = 0;
    os::Descriptor reports_;
};

TEST_CASE("the other process of a PeerProcess", "[.peer-process]")
{
    const char* step = std::getenv("NDCM_TEST_STEP");
    const char* port_text = std::getenv("NDCM_TEST_PORT");
    REQUIRE((step != nullptr && port_text != nullptr));
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Bench net;
    const auto report = [&] { REQUIRE(write(report_fd, &net.address.port, 2) == 2); };

    report();
    const auto port = static_cast<std::uint16_t>(std::stoi(port_text));
    Party party = port != 0 ? Party{net, test_address().with_port(port)} : Party{net, net.listener};
    party.advance_to(static_cast<Step>(std::stoi(step)));
    report();
    net.io.restart();
    net.io.run();
}

/// A Party here, and its peer in another process, both at `step`.
struct RemotePair {
    RemotePair(Bench& net, Step step, Side theirs)
        : process{net, step, theirs == Side::active ? net.address.port : std::uint16_t{0}},
          ours{[&] {
              const Address address = process.next_report();
              return theirs == Side::active ? Party{net, net.listener} : Party{net, address};
          }()}
    {
        REQUIRE(ours.advance_to(step) == error_code{});
        process.next_report();
    }

    PeerProcess process;
    Party ours;
};

TEST_CASE("a peer is killed, at any step", "[rdmacm]")
{
    const Step step = EVERY_STEP;
    const Side killed = GENERATE(Side::active, Side::passive);
    CAPTURE(step, killed);
    Bench net;
    RemotePair pair{net, step, killed};
    pair.process.kill();

    if (step != Step::requested || killed == Side::passive) {
        const error_code error = check_ending(pair.ours);
        // The kernel sends a DREQ for a process that has died.
        if (step == Step::established) CHECK(error == error_code{});
    }
    check_still_serves(net, net.listener);
}

TEST_CASE("what was posted to a peer that is killed completes once each", "[rdmacm][scenario-13]")
{
    DataBench net;
    RemotePair pair{net, Step::established, Side::passive};
    QueuePair qp = pair.ours.connector.queue_pair();
    for (std::uint64_t i = 0; i < 16; ++i) posted(qp.post_receive(i));
    for (std::uint64_t i = 16; i < 20; ++i) posted(qp.post_send(i)); // The peer has no receives.
    pair.process.kill();
    pair.ours.carry_on();

    std::multiset<std::uint64_t> contexts;
    while (const std::optional<Completion> completion = qp.completions().poll()) {
        contexts.insert(completion->context);
        if (completion->context < 16 || net.can.acknowledged)
            CHECK(completion->status != Status::success);
    }
    CHECK(contexts.size() == 20);
    CHECK(std::set(contexts.begin(), contexts.end()).size() == 20);
}

TEST_CASE("a disconnect from a peer that was killed ends, and frees everything", "[scenario-8]")
{
    Bench net;
    const auto before = open_descriptors();
    {
        RemotePair pair{net, Step::established, Side::passive};
        pair.process.kill();
        CHECK(net.await([&](auto done) { pair.ours.connector.async_disconnect(done); }) ==
              error_code{});
    }
    net.run_until([&] { return open_descriptors() <= before; });
    net.listener.close();
    CHECK(net.runs_out_of_work());
}

TEST_CASE("for 10 s a stopped peer is left alone, and a disconnect waits to be asked for",
          "[rdmacm][scenario-7]")
{
    Bench net;
    RemotePair stopped{net, Step::established, Side::passive};
    stopped.process.signal(SIGSTOP);
    net.establish();
    CHECK(net.await([&](auto done) { net.client.async_disconnect(done); }) == error_code{});

    net.io.run_for(10s);
    CHECK(net.await([&](auto done) { net.server.async_wait_disconnect(done); }) == error_code{});
    REQUIRE(stopped.ours.connector.is_connected());
    stopped.process.signal(SIGCONT);
    QueuePair qp = stopped.ours.connector.queue_pair();
    CHECK(net.await([&](auto done) { qp.async_write({}, {}, {}, done); }) == error_code{});
}

// Silence

/// From now on the server's QP drops every packet, and the server reports nothing.
void silence_server(DataBench& net)
{
    ibv_qp_attr reset{.qp_state = IBV_QPS_RESET};
    REQUIRE(ibv_modify_qp(native::handle(net.b), &reset, IBV_QP_STATE) == 0);
}

TEST_CASE("a silent peer is noticed by a request, or by the keepalive", "[rdmacm]")
{
    const bool idle = GENERATE(false, true);
    DataBench net;
    net.client = Connector{net.executor, with([&](Options& options) {
                               options.ack_timeout = 100ms;
                               options.keepalive = idle ? 20ms : 0ms;
                           })};
    net.connect();
    posted(net.b.post_receive(1));
    net.io.run_for(200ms);
    CHECK((net.client.is_connected() && net.server.is_connected()));
    CHECK((!net.a.completions().poll() && !net.b.completions().poll()));
    if (!net.is_acknowledged()) return; // TCP decides, after many minutes.

    silence_server(net);
    if (!idle) posted(net.a.post_send(2));
    CHECK(net.await([&](auto done) { net.client.async_wait_disconnect(done); }) ==
          Status::retry_exceeded);
    CHECK_THAT(net.client.failure().message,
               mentions("lost " + net.address.to_string() + ": it stopped acknowledging"));
    CHECK(net.a.completions().poll().value_or(Completion{}).status ==
          (idle ? Status::success : Status::retry_exceeded));
    CHECK(net.adapter.counters().peers_lost == 1);
}

// The device

/// `remove` and `restore` may take effect after they return.
void check_removal(const std::function<void(Bench&)>& remove,
                   const std::function<void(Bench&)>& restore)
{
    Bench net;
    std::array pairs{LocalPair{net, Step::requested}, LocalPair{net, Step::collected},
                     LocalPair{net, Step::replied}, LocalPair{net, Step::established}};
    QueuePair qp = pairs.back().acceptor.connector.queue_pair();
    const Outcome<Completion> receive;
    qp.async_receive({}, receive);
    const Outcome<Connector> request;
    net.listener.async_get_request(request);

    remove(net);
    CHECK(net.await(request) == Errc::device_removed);
    for (LocalPair& pair : pairs) {
        CHECK(pair.initiator.carry_on() == Errc::device_removed);
        CHECK(pair.acceptor.carry_on() == Errc::device_removed);
        CHECK_THAT(pair.initiator.connector.failure().message, mentions("device removed"));
    }
    CHECK(net.await(receive) == Status::flushed);
    CHECK(net.await([&](auto done) { qp.completions().async_wait(Notify::any, done); }) ==
          Errc::device_removed);
    CHECK(net.adapter.info().port_state == "removed");

    restore(net);
    CHECK(thrown_by([&] { const QueuePair late{net.adapter}; }).code == Errc::device_removed);
    net.run_until([&] {
        return !thrown_by([&] { net.listener = Listener{net.executor, test_address()}; }).code;
    });
    check_still_serves(net, net.listener);
}

TEST_CASE("an injected removal ends connections at every step", "[roce][scenario-17]")
{
    check_removal([](Bench& net) { set_faults(net.executor, Faults::parse("removal=10ms")); },
                  [](Bench& net) {
                      const auto listen = [&] {
                          const Listener early{net.executor, test_address()};
                      };
                      CHECK(thrown_by(listen).code == Errc::no_device);
                      set_faults(net.executor, Faults::parse("removal=0+100ms"));
                  });
}

// Run only when named. The two variables hold shell commands.
TEST_CASE("a real removal ends connections at every step", "[.removal][scenario-17]")
{
    const auto run = [](const char* variable) {
        const char* command = std::getenv(variable);
        return command == nullptr ? -1 : std::system(command);
    };
    std::future<int> removal;
    check_removal(
        [&](Bench&) { removal = std::async(std::launch::async, run, "NDCM_TEST_REMOVE_DEVICE"); },
        [&](Bench& net) {
            net.run_until([&] { return removal.wait_for(0s) == std::future_status::ready; });
            REQUIRE(removal.get() == 0);
            REQUIRE(run("NDCM_TEST_RESTORE_DEVICE") == 0);
        });
}

} // namespace
} // namespace ndcm::tests
