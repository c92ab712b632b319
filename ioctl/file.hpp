#pragma once

#include <ioctl/call.hpp>

#include <condition_variable>

namespace ndcm::ioctl {

class Session;

/// What ndcm_open() makes: the calls that were sent on it, their results, and its Session.
class File : boost::noncopyable {
public:
    /// Pending calls and uncollected results, together.
    static constexpr std::size_t max_calls = std::size_t{1} << 20U;

    explicit File(std::shared_ptr<Engine> engine) : engine_{std::move(engine)} {}
    ~File();

    /// Null once it is closed.
    [[nodiscard]] const std::shared_ptr<Engine>& engine() const { return engine_; }

    /// Null until it has joined one, and once that has ended.
    [[nodiscard]] std::shared_ptr<Session> session() const { return session_.lock(); }

    /// A session ends when the last file that `holds` it is closed.
    void join(const std::shared_ptr<Session>& session, bool holds)
    {
        session_ = session;
        if (holds) held_session_ = session;
    }

    /// Moves to `other`'s Engine, as the files of one session must have the same. They differ only
    /// after a fork().
    void use_engine_of(const File& other, DeviceLock& lock)
    {
        lock.engine = std::exchange(engine_, other.engine_);
    }

    /// In the child of a fork(): lets go of what it shares with the parent and its threads.
    void inherit() noexcept;

    /// Ends every call, and wakes every thread that waits.
    void close(DeviceLock& lock);

    /// A new pending call. With NDCM_BLOCK as its tag, collect it by await().
    Call& add_call(std::uint64_t tag, Output output, StatusMap status_map);

    /// Forgets a call that was refused after all.
    void withdraw(Call& call) { erase(pending_, call); }

    /// Waits for a call whose tag is NDCM_BLOCK, and collects it.
    ndcm_result await(DeviceLock& lock, Call& call);

    /// As ndcm_wait().
    ndcm_status wait(DeviceLock& lock, std::uint64_t tag, std::int32_t timeout_ms,
                     ndcm_result& result);

    /// As ndcm_cancel(). Whether there was any.
    bool cancel(std::uint64_t tag);

    [[nodiscard]] int descriptor();
    void set_callback(ndcm_callback* callback, void* context);

private:
    friend Call;
    using Calls = std::list<Call>;

    /// The oldest with that tag in `calls`, which is `pending_` or `finished_`; or null.
    Call* find(Calls& calls, std::uint64_t tag);
    void on_finished(Call& call) noexcept;
    ndcm_result collect(Calls& calls, Call& call);
    void erase(Calls& calls, Call& call) noexcept;
    void update_descriptor() noexcept;

    std::shared_ptr<Engine> engine_;
    std::weak_ptr<Session> session_;
    std::shared_ptr<Session> held_session_;

    // A call moves from the first list to one of the others, so ending one needs no memory.
    Calls pending_;
    Calls finished_;
    Calls unblocked_;
    std::multimap<std::uint64_t, Call*> by_tag_;
    std::uint64_t calls_made_ = 0;
    std::uint64_t inherited_calls_ = 0; // Calls with a lower serial were made by a parent process.

    std::condition_variable changed_;
    std::function<void(const Call&)> callback_;
    int descriptor_ = -1;
    bool readable_ = false;
};

} // namespace ndcm::ioctl
