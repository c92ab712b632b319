#include <ioctl/engine.hpp>

#include <ioctl/call.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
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

void run_until_stopped(asio::io_context& context)
{
    while (!context.stopped()) {
        try {
            context.run();
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
            // Only that handler is lost, like a dropped packet. A library must not end the process.
        }
    }
}

} // namespace

struct Engine::Loop : AutoUnlink {
    explicit Loop(Engine& its_engine) : engine{its_engine} {}

    Engine& engine;
    asio::io_context context{1};
    asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
    std::thread thread;
    bool is_ending = false;
};

/// There is more than one while an engine ends, and in a child that has opened the device anew.
struct Engine::Loops {
    IntrusiveList<Loop> all;
    std::size_t running = 0;
    std::size_t forks = 0; // That are under way.
    std::condition_variable changed;
};

/// Never destroyed, since a program may exit while the thread runs.
Engine::Loops& Engine::loops()
{
    alignas(Loops) static std::array<std::byte, sizeof(Loops)> storage;
    static Loops& made = *new (storage.data()) Loops;
    return made;
}

Engine::Engine() : loop_{std::make_unique<Loop>(*this)}
{
    loops().all.push_back(*loop_);
    start_thread();
}

Engine::~Engine()
{
    {
        const std::lock_guard held{device_mutex};
        loop_->unlink();
        if (is_inherited_) return;
        loop_->is_ending = true;
        loop_->context.stop();
        loops().changed.notify_all();
    }
    loop_->thread.join();
}

void Engine::start_thread()
{
    const SignalsBlocked blocked;
    loop_->thread = std::thread{&Engine::run, this};
}

void Engine::run()
{
    pthread_setname_np(pthread_self(), "ndcm");
    ask_to_run_promptly();
    for (std::unique_lock lock{device_mutex};;) {
        loops().changed.wait(lock, [&] { return loops().forks == 0 || loop_->is_ending; });
        if (loop_->is_ending) return;
        loop_->context.restart();
        ++loops().running;
        lock.unlock();
        run_until_stopped(loop_->context);
        lock.lock();
        --loops().running;
        loops().changed.notify_all();
    }
}

void Engine::pause_all(std::unique_lock<std::mutex>& lock)
{
    ++loops().forks;
    for (Loop& loop : loops().all) {
        if (!loop.engine.is_inherited_) loop.context.stop();
    }
    loops().changed.wait(lock, [] { return loops().running == 0; });
    for (const Loop& loop : loops().all) {
        if (!loop.engine.is_inherited_ && loop.engine.listeners_ != 0)
            loop.engine.owner_lock_.hold();
    }
}

void Engine::resume_all()
{
    --loops().forks;
    loops().changed.notify_all();
}

void Engine::inherit_all()
{
    // These refer to threads that were not copied, so they are overwritten and not destroyed.
    std::construct_at(&loops().changed);
    loops().forks = 0;
    for (Loop& loop : loops().all) {
        std::construct_at(&loop.thread);
        loop.engine.is_inherited_ = true;
    }
}

bool Engine::may_restart()
{
    return listeners_ != 0 && owner_lock_.take_over();
}

void Engine::restart()
{
    loop_->context.notify_fork(asio::execution_context::fork_child);
    start_thread();
    is_inherited_ = false;
}

asio::any_io_executor Engine::executor() const
{
    return loop_->context.get_executor();
}

} // namespace ndcm::ioctl
