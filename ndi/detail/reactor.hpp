#pragma once

#include <ndi/detail/runtime.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace ndcm::ndi::detail {

/// Waits for a Runtime's one descriptor, on the application's executor or on a thread of its own.
class Reactor : Pinned {
public:
    /// `on_ready` is called under the Runtime's lock, once for each wait().
    Reactor(Runtime& runtime, boost::asio::any_io_executor executor,
            std::function<void()> on_ready);

    /// Waits for its thread, which may want the lock: do not hold that.
    ~Reactor();

    /// Where it waits.
    [[nodiscard]] boost::asio::any_io_executor executor() const;

    /// Harmless if it is waiting already. `fd` may change only by a fork().
    void wait(int fd);
    void cancel();

    /// Moves to a thread of its own. Call wait() again.
    void start_thread();
    [[nodiscard]] bool has_thread() const { return wants_thread_; }

    /// This is the child of a fork(), and `shared` is the descriptor that it was waiting for. That
    /// wait goes on until the next wait(), so a request still wakes a child that only runs.
    void on_fork(Descriptor shared);

    /// The context has an epoll instance of its own again.
    void on_context_forked();

private:
    class Thread;

    void deregister();

    Runtime& runtime_;
    boost::asio::any_io_executor executor_;
    std::function<void()> on_ready_;
    bool wants_thread_ = false;
    std::unique_ptr<Thread> thread_;
    std::unique_ptr<boost::asio::posix::stream_descriptor> registered_;
    std::optional<Descriptor> inherited_; // The registered one, while the parent shares it.
    std::uint64_t waits_ = 0;
    bool waiting_ = false;
};

} // namespace ndcm::ndi::detail
