#pragma once

#include <ndi/base/pinned.hpp>
#include <ndi/os/system.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <atomic>
#include <optional>
#include <thread>

namespace ndcm::ndi::os {

namespace asio = boost::asio;

/// Has Asio wait for a Reactor's one descriptor, on the application's executor or on a thread of
/// its own. One thread at a time may use it.
class AsioWait : Pinned {
public:
    /// `on_ready` gets the number of each wait() that has ended, or 0 if that was cancelled.
    AsioWait(const asio::any_io_executor& executor, std::function<void(std::uint64_t)> on_ready)
        : executor_{plain(executor)}, on_ready_{std::move(on_ready)}
    {}

    /// Joins its thread, which may want the context lock: do not hold that.
    ~AsioWait() { deregister(); }

    /// Where it waits.
    [[nodiscard]] asio::any_io_executor executor() const
    {
        return thread_ ? thread_->get_executor() : executor_;
    }

    /// Harmless if it is waiting already. `fd` may change only by a fork().
    void wait(int fd)
    {
        if (inherited_) deregister();
        if (waiting_) return;
        if (wants_thread_ && !thread_) thread_ = std::make_unique<asio::thread_pool>(1);
        if (!registered_)
            registered_ = std::make_unique<asio::posix::stream_descriptor>(executor(), fd);

        registered_->async_wait(
            asio::posix::descriptor_base::wait_read,
            [on_ready = on_ready_, number = ++waits_](boost::system::error_code error) {
                on_ready(error ? 0 : number);
            });
        waiting_ = true;
    }

    [[nodiscard]] bool is_waiting() const { return waiting_ && !inherited_; }

    /// Keeps Asio from sleeping for `time`, or until cancel(), by a handler that posts itself.
    /// Asio polls its descriptors between handlers.
    void keep_awake(cep::Duration time)
    {
        if (!awake_until_) awake_until_ = std::make_shared<std::atomic<cep::Time>>();
        if (awake_until_->exchange(now() + time) == cep::Time{})
            asio::post(executor(), Spin{executor(), awake_until_});
    }

    void cancel()
    {
        stop_spinning();
        if (std::exchange(waiting_, false)) registered_->cancel();
    }

    /// Takes note that the wait with this `number` has ended. False if it was not the latest.
    bool end(std::uint64_t number)
    {
        if (number == waits_) waiting_ = false;
        return number == waits_;
    }

    /// Moves to a thread of its own. Call wait() again.
    void start_thread()
    {
        auto thread = std::make_unique<asio::thread_pool>(1);
        deregister();
        thread_ = std::move(thread);
        wants_thread_ = true;
    }

    [[nodiscard]] bool has_thread() const { return wants_thread_; }

    /// This is the child of a fork(), and `shared` is the descriptor that it was waiting for. That
    /// wait goes on until the next wait(), so a request still wakes a child that only runs.
    void on_fork(Descriptor shared)
    {
        if (thread_) {
            // The thread was not copied, and may have held its context's locks. Leave both alone.
            std::ignore = thread_.release();
            std::ignore = registered_.release();
            waiting_ = false;
        }
        if (registered_ && !inherited_) inherited_ = std::move(shared);
    }

    /// The context has an epoll instance of its own again.
    void on_context_forked()
    {
        const auto closed_afterwards = std::exchange(inherited_, std::nullopt);
        deregister();
    }

private:
    /// Posts itself again until its time is over, and then sets that to zero.
    struct Spin {
        void operator()()
        {
            cep::Time end = *until;
            if (now() >= end && until->compare_exchange_strong(end, cep::Time{})) return;
            std::this_thread::yield(); // The peer may be waiting for this processor.
            const asio::any_io_executor next = executor;
            asio::post(next, std::move(*this));
        }

        asio::any_io_executor executor;
        std::shared_ptr<std::atomic<cep::Time>> until;
    };

    void stop_spinning()
    {
        if (const auto until = std::exchange(awake_until_, nullptr)) *until = cep::Time{};
    }

    /// The executor of the first object serves them all, so it must neither queue behind that
    /// object's strand nor keep the context running.
    static asio::any_io_executor plain(const asio::any_io_executor& executor)
    {
        using ContextStrand = asio::strand<asio::io_context::executor_type>;
        using AnyStrand = asio::strand<asio::any_io_executor>;
        if (executor.target_type() == typeid(ContextStrand))
            return executor.target<ContextStrand>()->get_inner_executor();
        if (executor.target_type() == typeid(AnyStrand))
            return plain(executor.target<AnyStrand>()->get_inner_executor());
        return asio::prefer(executor, asio::execution::outstanding_work.untracked);
    }

    void deregister()
    {
        stop_spinning();
        // Unless Asio was told of the fork, the parent shares its epoll instance, and would
        // lose its own entry. So another file takes over the descriptor's number, and
        // EPOLL_CTL_DEL misses that entry.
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

    asio::any_io_executor executor_;
    std::function<void(std::uint64_t)> on_ready_;
    bool wants_thread_ = false;
    std::unique_ptr<asio::thread_pool> thread_;
    std::unique_ptr<asio::posix::stream_descriptor> registered_;
    std::optional<Descriptor> inherited_; // The registered one, while the parent shares it.
    std::shared_ptr<std::atomic<cep::Time>> awake_until_; // Shared with the Spin.
    std::uint64_t waits_ = 0;
    bool waiting_ = false;
};

} // namespace ndcm::ndi::os
