#include <ndi/detail/reactor.hpp>

#include <ndi/error.hpp>

#include <fcntl.h>
#include <sys/eventfd.h>

#include <thread>

namespace ndcm::ndi::detail {

namespace asio = boost::asio;

class Reactor::Thread : Pinned {
public:
    Thread() = default;

    ~Thread()
    {
        context_.stop();
        thread_.join();
    }

    asio::any_io_executor executor() { return context_.get_executor(); }

private:
    asio::io_context context_;
    asio::executor_work_guard<asio::io_context::executor_type> work_{context_.get_executor()};
    std::thread thread_{[this] { context_.run(); }};
};

Reactor::Reactor(Runtime& runtime, asio::any_io_executor executor, std::function<void()> on_ready)
    : runtime_{runtime}, executor_{std::move(executor)}, on_ready_{std::move(on_ready)}
{}

Reactor::~Reactor()
{
    deregister();
}

asio::any_io_executor Reactor::executor() const
{
    return thread_ ? thread_->executor() : executor_;
}

void Reactor::wait(int fd)
{
    if (inherited_) deregister();
    if (waiting_) return;
    if (wants_thread_ && !thread_) thread_ = std::make_unique<Thread>();
    if (!registered_)
        registered_ = std::make_unique<asio::posix::stream_descriptor>(executor(), fd);

    registered_->async_wait(asio::posix::descriptor_base::wait_read,
                            [this, &runtime = runtime_, number = ++waits_](error_code error) {
                                const auto held = runtime.lock();
                                if (error || runtime.is_shut_down() || number != waits_) return;
                                waiting_ = false;
                                on_ready_();
                            });
    waiting_ = true;
}

void Reactor::cancel()
{
    if (std::exchange(waiting_, false)) registered_->cancel();
}

void Reactor::start_thread()
{
    auto thread = std::make_unique<Thread>();
    deregister();
    thread_ = std::move(thread);
    wants_thread_ = true;
}

void Reactor::deregister()
{
    // Unless Asio was told of the fork, the parent shares its epoll instance, and would lose its
    // own entry. An entry names an open file, so with another under that number, none is removed.
    if (inherited_) {
        const int number = inherited_->get();
        const Descriptor other{eventfd(0, EFD_CLOEXEC)};
        dup3(other.get(), number, O_CLOEXEC);
    }
    if (registered_) registered_->release();
    registered_.reset();
    inherited_.reset();
    waiting_ = false;
}

void Reactor::on_fork(Descriptor shared)
{
    if (thread_) {
        // The thread was not copied, and may have held its context's locks. Both are left alone.
        std::ignore = thread_.release();
        std::ignore = registered_.release();
        waiting_ = false;
    }
    if (registered_ && !inherited_) inherited_ = std::move(shared);
}

void Reactor::on_context_forked()
{
    const auto closed_afterwards = std::exchange(inherited_, std::nullopt);
    deregister();
}

} // namespace ndcm::ndi::detail
