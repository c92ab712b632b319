#include <ioctl/engine.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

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

void run(asio::io_context& context)
{
    pthread_setname_np(pthread_self(), "ndcm");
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
