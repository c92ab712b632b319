#pragma once

#include <ndi/base/pinned.hpp>
#include <ndi/os/system.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include <optional>

namespace ndcm::ndi::os {

/// Has Asio wait for a Reactor's one descriptor, on the application's executor or on a thread of
/// its own. One thread at a time may use it.
class AsioWait : Pinned {
public:
    /// `on_ready` gets the number of each wait() that has ended, or 0 if that was cancelled.
    AsioWait(const boost::asio::any_io_executor& executor,
             std::function<void(std::uint64_t)> on_ready);

    /// Joins its thread, which may want the context lock: do not hold that.
    ~AsioWait();

    /// Where it waits.
    [[nodiscard]] boost::asio::any_io_executor executor() const;

    /// Harmless if it is waiting already. `fd` may change only by a fork().
    void wait(int fd);
    void cancel();

    /// Takes note that the wait with this `number` has ended. False if it was not the latest.
    bool end(std::uint64_t number);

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

    boost::asio::any_io_executor executor_;
    std::function<void(std::uint64_t)> on_ready_;
    bool wants_thread_ = false;
    std::unique_ptr<Thread> thread_;
    std::unique_ptr<boost::asio::posix::stream_descriptor> registered_;
    std::optional<Descriptor> inherited_; // The registered one, while the parent shares it.
    std::uint64_t waits_ = 0;
    bool waiting_ = false;
};

} // namespace ndcm::ndi::os
