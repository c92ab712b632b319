#pragma once

#include <cep/qp.hpp>
#include <ndi/completion.hpp>
#include <ndi/completion_queue.hpp>
#include <ndi/shared_receive_queue.hpp>
#include <ndi/work_request.hpp>

namespace ndcm::ndi {

namespace verbs {
class Qp;
} // namespace verbs

/// What a QueuePair is made of. The domain must be from its device, and the queues from its
/// execution context too. A size that is at most its default is lowered to what the device has. A
/// larger one that the device lacks is an error.
struct QueuePairOptions {
    /// By default that of `shared_receives`, or else ProtectionDomain::default_of() the adapter.
    std::optional<ProtectionDomain> domain{};
    /// Where its requests complete. By default in a queue of its own, which posting cannot
    /// overflow.
    std::optional<CompletionQueue> completions{};
    /// Where its receives complete, if not there too.
    std::optional<CompletionQueue> receive_completions{};
    /// Takes its receives from here, and has none of its own.
    std::optional<SharedReceiveQueue> shared_receives{};

    std::size_t send_depth = default_queue_depth;    ///< Requests other than receives.
    std::size_t receive_depth = default_queue_depth; ///< Receives that may be posted.
    std::size_t max_buffers = default_max_buffers;   ///< In one request, empty ones aside.
    std::optional<std::size_t> max_inline{};         ///< Bytes. By default 64.
    std::uint64_t context = 0;                       ///< Comes back in each completion.

    /// Leaves it as it was, receives and all, when a handshake ends before it has left INIT, so
    /// that another connector can try with it. By default, and always on iWARP, it is flushed.
    bool outlives_refusal = false;
};

/// A reliable-connected queue pair. It starts in INIT, serves one connection, and is moved by the
/// Connector that it is attached to.
///
/// Receives may be posted at any time, and the other requests once it is connected. Each of the two
/// queues completes in the order of posting. When the connection ends, what is left is flushed, and
/// so is whatever is posted later.
///
/// Copies share the QP, which lives while a copy or its Connector does. Any thread may use them. It
/// shares one lock with its queues, and so with the other QPs on those, and with nothing else.
class QueuePair {
public:
    /// A new QP on `adapter`.
    /// @throws Error if a size is above its limit, the parts do not match, or the device refuses.
    explicit QueuePair(const Adapter& adapter, const QueuePairOptions& options = {});

    /// @name Posting
    /// These never wait for the peer, and allocate only to make bounce buffers or to bind a window.
    /// An error means that nothing was posted and the QP is as it was: Errc::queue_full,
    /// not_connected, too_many_buffers, message_too_long, needs_registration, locked_memory_limit,
    /// not_supported or bad_argument. Otherwise `context` comes back in one Completion.
    /// @{

    /// Awaits one message.
    [[nodiscard]] error_code post_receive(std::uint64_t context, const Sinks& buffers = {});

    /// Sends one message, into the peer's oldest receive.
    [[nodiscard]] error_code post_send(std::uint64_t context, const Sources& buffers = {},
                                       const PostOptions& options = {});

    /// Writes to the peer's memory. With no bytes, `to` is ignored.
    [[nodiscard]] error_code post_write(std::uint64_t context, const Sources& buffers,
                                        RemoteAddress to, const PostOptions& options = {});

    /// Reads from the peer's memory. With no bytes, `from` is ignored. Reads beyond init_depth wait
    /// their turn; if that is 0, this gives Errc::no_read_depth.
    [[nodiscard]] error_code post_read(std::uint64_t context, const Sinks& buffers,
                                       RemoteAddress from, const PostOptions& options = {});

    /// Adds to the 64-bit integer `at` the peer, and gives its earlier value in
    /// Completion::original. The memory needs Access::remote_atomic, and an address that is no
    /// multiple of 8 gives Errc::misaligned. It counts against init_depth as a read does.
    [[nodiscard]] error_code post_fetch_add(std::uint64_t context, RemoteAddress at,
                                            std::uint64_t add, const PostOptions& options = {});

    /// The same, but sets the integer to `desired` if it is `expected`.
    [[nodiscard]] error_code post_compare_swap(std::uint64_t context, RemoteAddress at,
                                               std::uint64_t expected, std::uint64_t desired,
                                               const PostOptions& options = {});

    /// Posts `requests` in order, and stops at the first that gives an error. That takes the lock
    /// once, and on roce sends their packets together.
    [[nodiscard]] Posted post(std::span<const WorkRequest> requests);

    /// The same for a list in braces.
    [[nodiscard]] Posted post(std::initializer_list<WorkRequest> requests)
    {
        return post(std::span{requests});
    }

    /// Opens `window` to this QP's peer, on `part` of `region`, for any of Access::remote_read,
    /// remote_write and remote_atomic. Gives Status::window_bind if the domains, the range or the
    /// region's rights are wrong, or if the window is still open: its invalidate must have
    /// completed.
    [[nodiscard]] error_code post_bind(std::uint64_t context, MemoryWindow& window,
                                       const MemoryRegion& region, MutableBuffer part,
                                       Access access, const PostOptions& options = {});

    /// The same for memory that may be constant, which the peer may only read.
    [[nodiscard]] error_code post_bind(std::uint64_t context, MemoryWindow& window,
                                       const MemoryRegion& region, ConstBuffer part,
                                       ReadOnlyAccess access, const PostOptions& options = {});

    /// Closes `window`. Gives Status::window_bind unless it is bound through this QP.
    [[nodiscard]] error_code post_invalidate(std::uint64_t context, MemoryWindow& window,
                                             const PostOptions& options = {});
    /// @}

    /// @name Asynchronous requests
    /// These post as above, and end with that error or with the request's Status. They leave
    /// nothing in the completion queue, and may be mixed with posting. Only a receive can be
    /// given up: terminal cancellation of any other request flushes the QP.
    /// @{

    /// Ends with the Completion, which has the message's length.
    ///
    /// Terminal cancellation, as by with_timeout(), keeps the connection and loses no message. The
    /// receive stays posted, and its size still limits the message. Your next one, awaited or
    /// posted, resumes it and gets that message, or Errc::receive_too_small if it may not fit.
    /// - Unregistered buffers are yours again at once. With Unregistered::on_demand the QP is
    ///   flushed for that.
    /// - Registered buffers stay the QP's until that next receive completes, or the QP is flushed.
    template <TokenFor<Completion> Token = DefaultToken>
    auto async_receive(const Sinks& buffers = {}, Token&& token = {})
    {
        return detail::initiate<Completion>(std::forward<Token>(token), &start_receive, *this,
                                            copy(buffers));
    }

    /// As post_send().
    template <TokenFor Token = DefaultToken>
    auto async_send(const Sources& buffers = {}, const PostOptions& options = {},
                    Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_request, *this, Opcode::send,
                                copy(buffers), RemoteAddress{}, options);
    }

    /// As post_write().
    template <TokenFor Token = DefaultToken>
    auto async_write(const Sources& buffers, RemoteAddress to, const PostOptions& options = {},
                     Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_request, *this, Opcode::write,
                                copy(buffers), to, options);
    }

    /// As post_read().
    template <TokenFor Token = DefaultToken>
    auto async_read(const Sinks& buffers, RemoteAddress from, const PostOptions& options = {},
                    Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_request, *this, Opcode::read,
                                copy(buffers), from, options);
    }

    /// As post_fetch_add(). Ends with the earlier value.
    template <TokenFor<std::uint64_t> Token = DefaultToken>
    auto async_fetch_add(RemoteAddress at, std::uint64_t add, const PostOptions& options = {},
                         Token&& token = {})
    {
        return detail::initiate<std::uint64_t>(std::forward<Token>(token), &start_atomic, *this,
                                               WorkRequest::fetch_add(0, at, add, options));
    }

    /// As post_compare_swap(). Ends with the earlier value, which is `expected` if it swapped.
    template <TokenFor<std::uint64_t> Token = DefaultToken>
    auto async_compare_swap(RemoteAddress at, std::uint64_t expected, std::uint64_t desired,
                            const PostOptions& options = {}, Token&& token = {})
    {
        return detail::initiate<std::uint64_t>(
            std::forward<Token>(token), &start_atomic, *this,
            WorkRequest::compare_swap(0, at, expected, desired, options));
    }
    /// @}

    /// Waits until all that has been posted to the send queue has completed, silent requests too.
    /// Await it before a disconnect, which would flush them. It fails with the Status of the first
    /// such request on this QP that failed. Cancelling it ends only the wait. Give it a timeout: by
    /// default a send waits for as long as a live peer posts no receive.
    template <TokenFor Token = DefaultToken>
    auto async_drain(Token&& token = {})
    {
        return detail::initiate(std::forward<Token>(token), &start_drain, *this);
    }

    /// Moves it to the error state for good, which ends its connection. When this returns, every
    /// request has completed, and its buffers are free.
    void flush();

    /// While this is on, the end of the connection leaves nothing in the completion queues: posted
    /// requests that are flushed keep their places, and complete when it is turned off. Use it to
    /// learn of a disconnect from async_wait_disconnect() first. A request or a QP that fails, and
    /// flush(), turn it off, and it cannot be turned on after the end. Awaited requests are not
    /// held.
    void hold_flushed(bool hold);

    /// Changes QueuePairOptions::context, for the requests that complete from now on.
    void set_context(std::uint64_t context);

    /// What its requests have done.
    [[nodiscard]] QpCounters counters() const;

    /// The QP's number.
    [[nodiscard]] cep::Qpn number() const;

    /// Its state and attributes, as the device reports them. A device may round depths up.
    [[nodiscard]] cep::QpAttributes query() const;

    /// The domain in which to register its memory.
    /// @throws Error with Errc::not_supported for a caller's own ibv_qp, as do the next two.
    [[nodiscard]] ProtectionDomain domain() const;

    /// Where its requests complete.
    [[nodiscard]] CompletionQueue completions() const;

    /// Where its receives do.
    [[nodiscard]] CompletionQueue receive_completions() const;

    /// The executor that its operations complete on.
    [[nodiscard]] const Executor& get_executor() const { return executor_; }

private:
    friend detail::Handles;
    using Buffers = std::vector<ConstBuffer>;

    QueuePair(Executor executor, std::shared_ptr<verbs::Qp> core)
        : executor_{std::move(executor)}, core_{std::move(core)}
    {}

    template <class Buffer>
    static Buffers copy(const BufferList<Buffer>& buffers)
    {
        return {buffers.list().begin(), buffers.list().end()};
    }

    static void start_receive(const QueuePair& self, const Buffers& buffers,
                              detail::Handler<Completion> done);
    static void start_request(const QueuePair& self, Opcode opcode, const Buffers& buffers,
                              RemoteAddress remote, const PostOptions& options,
                              detail::Handler<> done);
    static void start_atomic(const QueuePair& self, const WorkRequest& request,
                             detail::Handler<std::uint64_t> done);
    static void start_drain(const QueuePair& self, detail::Handler<> done);
    [[nodiscard]] error_code enqueue(const WorkRequest& request);

    Executor executor_;
    std::shared_ptr<verbs::Qp> core_;
};

} // namespace ndcm::ndi
