#include <compat/verbs/stack.hpp>

#include <compat/verbs/origin.hpp>
#include <compat/verbs/settings.hpp>
#include <ndi/roce/agent.hpp>
#include <ndi/roce/fabric.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/scope_exit.hpp>
#include <pthread.h>
#include <unistd.h>

#include <csignal>

namespace ndcm::compat::verbs {
namespace {

constexpr std::array only_roce{ndi::cm::FabricEntry{
    ndi::Fabric::roce, true, [](const ndi::Address&) { return true; }, ndi::roce::start}};

/// A Stack that has started is never destroyed: the program may use its objects until it is gone,
/// and the child of a fork() may destroy those that it has inherited.
struct Started {
    Stack stack;
    Origin origin;
    const Started* parents = nullptr; // So that a leak checker finds it.
};

constinit std::atomic<Started*> newest = nullptr;

Stack* running_stack()
{
    Started* const started = newest;
    const bool is_ours = started != nullptr && !started->origin.is_inherited();
    return is_ours ? &started->stack : nullptr;
}

/// Held while a Stack starts, and by fork() before it takes ndi's locks.
struct StartMutex : std::mutex {
    StartMutex()
    {
        ndi::os::watch_forks();
        const auto release = [] { ndi::no_destructor<StartMutex>().unlock(); };
        pthread_atfork([] { ndi::no_destructor<StartMutex>().lock(); }, release, release);
    }
};

/// It runs after the program's own exit handlers and destructors, which may still wait for events.
[[gnu::destructor]] void stop_at_exit()
{
    Stack* const stack = running_stack();
    if (stack == nullptr || InCall::is_active()) return;
    to_errno([&] {
        const std::lock_guard held{stack->runtime()};
        if (stack->on_exit) stack->on_exit();
    });
    to_errno([&] { stack->runtime().shut_down(); });
}

} // namespace

Stack& Stack::get()
{
    if (Stack* const stack = running_stack()) return *stack;
    const std::lock_guard held{ndi::no_destructor<StartMutex>()};
    if (Stack* const stack = running_stack()) return *stack;
    try {
        auto started = std::make_unique<Started>();
        started->parents = newest;
        newest = started.release();
        return newest.load()->stack;
    } catch (const ndi::Error& error) {
        tell_user(error.what()); // The program can only say that it found no usable device.
        throw;
    }
}

Stack::Stack()
    : unused_context_{std::make_unique<boost::asio::io_context>()},
      runtime_{std::make_shared<ndi::cm::Runtime>(unused_context_->get_executor(),
                                                  ndi::os::Machine::real(), only_roce)}
{
    const Settings& settings = Settings::get();
    {
        const std::lock_guard held{*runtime_};
        source_ = runtime_->open(settings.address, ndi::Fabric::roce);
        qp_numbers_.emplace(ndi::roce::agent_of(*runtime_).sockets(), runtime_->machine(),
                            settings.address);
        busy_poll_.emplace(*runtime_, settings.options);
        start_capture();
    }
    start_thread();
}

Stack::~Stack() = default;

void Stack::start_capture()
try {
    std::string path = Settings::get().capture;
    const std::size_t mark = path.find("%p");
    if (mark != std::string::npos) path.replace(mark, 2, std::to_string(getpid()));
    if (!path.empty()) runtime_->start_capture(path);
} catch (const ndi::Error& error) {
    // The processes under one `ndcm run` all have the variable, and each must still work.
    if (error.code() != ndi::from_errno(EBUSY)) throw;
    tell_user(fmt::format("{}, so this one writes none; put %p in its name", error.what()));
}

/// A signal must interrupt a call of the program's, so the thread inherits a mask of them all.
void Stack::start_thread()
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    BOOST_SCOPE_EXIT_ALL(&before)
    {
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    };
    runtime_->start_thread();
}

ndi::cm::Runtime& Stack::runtime() const
{
    return *runtime_;
}

const ndi::Options& Stack::options() const
{
    return Settings::get().options;
}

std::shared_ptr<ndi::verbs::SourceAddress> Stack::source()
{
    const std::lock_guard held{*runtime_};
    // After an injected removal, what is made from now on is on the device that has come back.
    if (source_->context().removal() != nullptr)
        source_ = runtime_->open(source_->address(), ndi::Fabric::roce);
    return source_;
}

} // namespace ndcm::compat::verbs
