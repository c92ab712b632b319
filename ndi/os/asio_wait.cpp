#include <ndi/os/asio_wait.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <thread>

namespace ndcm::ndi::os {

namespace asio = boost::asio;

namespace {

/// The executor of the first object serves them all, so it must neither queue behind that
/// object's strand nor keep the context running.
asio::any_io_executor plain(const asio::any_io_executor& executor)
{
    using ContextStrand = asio::strand<asio::io_context::executor_type>;
    using AnyStrand = asio::strand<asio::any_io_executor>;
    if (executor.target_type() == typeid(ContextStrand))
        return executor.target<ContextStrand>()->get_inner_executor();
    if (executor.target_type() == typeid(AnyStrand))
        return plain(executor.target<AnyStrand>()->get_inner_executor());
    return asio::prefer(executor, asio::execution::outstanding_work.untracked);
}

} // namespace

class AsioWait::Thread : Pinned {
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

AsioWait::AsioWait(const asio::any_io_executor& executor,
                   std::function<void(std::uint64_t)> on_ready)
    : executor_{plain(executor)}, on_ready_{std::move(on_ready)}
{}

AsioWait::~AsioWait()
{
    deregister();
}

asio::any_io_executor AsioWait::executor() const
{
    return thread_ ? thread_->executor() : executor_;
}

void AsioWait::wait(int fd)
{
    if (inherited_) deregister();
    if (waiting_) return;
    if (wants_thread_ && !thread_) thread_ = std::make_unique<Thread>();
    if (!registered_)
        registered_ = std::make_unique<asio::posix::stream_descriptor>(executor(), fd);

    registered_->async_wait(asio::posix::descriptor_base::wait_read,
                            [on_ready = on_ready_, number = ++waits_](
                                boost::system::error_code error) { on_ready(error ? 0 : number); });
    waiting_ = true;
}

bool AsioWait::end(std::uint64_t number)
{
    if (number == waits_) waiting_ = false;
    return number == waits_;
}

void AsioWait::cancel()
{
    if (std::exchange(waiting_, false)) registered_->cancel();
}

void AsioWait::start_thread()
{
    auto thread = std::make_unique<Thread>();
    deregister();
    thread_ = std::move(thread);
    wants_thread_ = true;
}

void AsioWait::deregister()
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

void AsioWait::on_fork(Descriptor shared)
{
    if (thread_) {
        // The thread was not copied, and may have held its context's locks. Both are left alone.
        std::ignore = thread_.release();
        std::ignore = registered_.release();
        waiting_ = false;
    }
    if (registered_ && !inherited_) inherited_ = std::move(shared);
}

void AsioWait::on_context_forked()
{
    const auto closed_afterwards = std::exchange(inherited_, std::nullopt);
    deregister();
}

} // namespace ndcm::ndi::os
