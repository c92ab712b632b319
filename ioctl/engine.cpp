#include <ioctl/engine.hpp>

#include <boost/scope_exit.hpp>

#include <sys/syscall.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>

namespace ndcm::ioctl {
namespace {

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

void run_until_stopped(boost::asio::io_context& context)
{
    while (!context.stopped()) {
        try {
            context.run();
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch)
            // Only that handler is lost, like a dropped packet. A library must not end the process.
        }
    }
}

/// There is more than one while an engine ends, and in a child that has opened the device anew.
struct Engines {
    IntrusiveList<Engine> all;
    std::size_t running = 0;
    std::size_t forks = 0; // That are under way.
    std::condition_variable changed;
};

Engines& engines()
{
    return no_destructor<Engines>();
}

} // namespace

Engine::Engine()
{
    engines().all.push_back(*this);
    start_thread();
}

Engine::~Engine()
{
    {
        const std::lock_guard held{device_mutex};
        unlink();
        if (is_inherited_) return;
        is_ending_ = true;
        context_.stop();
        engines().changed.notify_all();
    }
    thread_.join();
}

void Engine::start_thread()
{
    // The thread inherits this mask, and so never takes the application's signals.
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    sigset_t before;
    pthread_sigmask(SIG_BLOCK, &all, &before);
    BOOST_SCOPE_EXIT_ALL(&)
    {
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    };
    thread_ = std::thread{&Engine::run, this};
}

void Engine::run()
{
    pthread_setname_np(pthread_self(), "ndcm");
    ask_to_run_promptly();
    for (std::unique_lock lock{device_mutex};;) {
        engines().changed.wait(lock, [&] { return engines().forks == 0 || is_ending_; });
        if (is_ending_) return;
        context_.restart();
        ++engines().running;
        lock.unlock();
        run_until_stopped(context_);
        lock.lock();
        --engines().running;
        engines().changed.notify_all();
    }
}

void Engine::pause_all(std::unique_lock<std::mutex>& lock)
{
    ++engines().forks;
    for (Engine& engine : engines().all) {
        if (!engine.is_inherited_) engine.context_.stop();
    }
    engines().changed.wait(lock, [] { return engines().running == 0; });
    for (Engine& engine : engines().all) {
        if (!engine.is_inherited_ && engine.listeners_ != 0) engine.owner_lock_.hold();
    }
}

void Engine::resume_all()
{
    --engines().forks;
    engines().changed.notify_all();
}

void Engine::inherit_all()
{
    // These refer to threads that were not copied, so they are overwritten and not destroyed.
    std::construct_at(&engines().changed);
    engines().forks = 0;
    for (Engine& engine : engines().all) {
        std::construct_at(&engine.thread_);
        engine.is_inherited_ = true;
    }
}

void Engine::restart()
{
    context_.notify_fork(boost::asio::execution_context::fork_child);
    start_thread();
    is_inherited_ = false;
}

} // namespace ndcm::ioctl
