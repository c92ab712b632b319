#include <ioctl/engine.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace ndcm::ioctl {

namespace asio = boost::asio;

namespace {

/// A thread that starts meanwhile inherits the mask, and so never takes the application's signals.
class SignalsBlocked {
public:
    SignalsBlocked()
    {
        sigset_t all;
        sigfillset(&all);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
        pthread_sigmask(SIG_BLOCK, &all, &before_);
    }

    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

/// This thread does an adapter's work, and a client that spins on memory never gives up its core.
/// From Linux 6.12 on, anyone may ask for short time slices, which mostly take the core at once. A
/// higher priority does so more surely, where the process is allowed one.
void ask_to_run_promptly()
{
    // The kernel's sched_attr, whose header cannot be included beside the C library's.
    struct {
        std::uint32_t size, policy;
        std::uint64_t flags;
        std::int32_t nice;
        std::uint32_t priority;
        std::uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes{};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = 100'000;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
    attributes.nice -= 15;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void run(asio::io_context& context)
{
    pthread_setname_np(pthread_self(), "ndcm");
    ask_to_run_promptly();
    while (!context.stopped()) {
        try {
            context.run();
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
            // One step is lost, as a packet may be. The process is not ours to end.
        }
    }
}

} // namespace

struct Engine::Loop {
    asio::io_context context{1};
    asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
    std::thread thread;
};

Engine::Engine() : loop_{std::make_unique<Loop>()}
{
    const SignalsBlocked blocked;
    loop_->thread = std::thread{run, std::ref(loop_->context)};
}

Engine::~Engine()
{
    loop_->context.stop();
    loop_->thread.join();
}

asio::any_io_executor Engine::executor() const
{
    return loop_->context.get_executor();
}

} // namespace ndcm::ioctl
