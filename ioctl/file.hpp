#pragma once

#include <ioctl/call.hpp>

#include <chrono>
#include <condition_variable>
#include <memory>
#include <optional>
#include <vector>

namespace ndcm::ioctl {

class Engine;
class Session;

/// What ndcm_open() makes: the calls that were sent on it, their results, and its Session.
class File {
public:
    using Lock = std::unique_lock<std::mutex>;
    using Engines = std::vector<std::shared_ptr<Engine>>;

    /// Pending calls and uncollected results, together.
    static constexpr std::size_t max_calls = std::size_t{1} << 20U;

    explicit File(std::shared_ptr<Engine> engine) : engines_{std::move(engine)} {}
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    [[nodiscard]] Engine& engine() const { return *shared_engine(); }
    [[nodiscard]] const std::shared_ptr<Engine>& shared_engine() const { return engines_.back(); }

    /// Null until it has joined one, and once that has ended.
    [[nodiscard]] std::shared_ptr<Session> session() const { return session_.lock(); }

    /// A session ends when the last file that `holds` it is closed.
    void join(const std::shared_ptr<Session>& session, bool holds);

    /// Moves to `other`'s Engine, as the files of one session must have the same. They differ only
    /// after a fork().
    void use_engine_of(const File& other);

    /// In the child of a fork(): lets go of what it shares with the parent and its threads.
    void inherit() noexcept;

    /// Whether the call with that serial number was made by a parent process.
    [[nodiscard]] bool is_inherited(std::uint64_t serial) const
    {
        return serial < inherited_calls_;
    }

    /// Ends every call, and wakes every thread that waits. Gives up its shares of Engines, which
    /// must be dropped without the lock.
    [[nodiscard]] Engines close();

    /// A new pending call. With NDCM_BLOCK as its tag, collect it by await().
    Call& add_call(std::uint64_t tag, Output output, std::span<const StatusMapping> status_map);

    /// Forgets a call that was refused after all.
    void withdraw(Call& call) { erase(pending_, call); }

    void on_finished(Call& call) noexcept;

    ndcm_result await(Lock& lock, Call& call);

    /// As ndcm_wait(). Empty if the time has passed.
    std::optional<ndcm_result> wait(Lock& lock, std::uint64_t tag,
                                    std::optional<std::chrono::milliseconds> timeout);

    /// As ndcm_cancel(). Whether there was any.
    bool cancel(std::uint64_t tag);

    [[nodiscard]] int descriptor();
    void set_callback(ndcm_callback* callback, void* context);

    /// Whether this thread is inside a callback, and so holds the lock.
    [[nodiscard]] static bool in_callback();

private:
    using Calls = std::list<Call>;

    /// The oldest with that tag in `calls`, which is `pending_` or `finished_`; or null.
    Call* find(Calls& calls, std::uint64_t tag);
    ndcm_result collect(Calls& calls, Call& call);
    void erase(Calls& calls, Call& call) noexcept;
    void update_descriptor() noexcept;

    Engines engines_; // It uses the last. Empty once closed.
    std::weak_ptr<Session> session_;
    std::shared_ptr<Session> held_session_;

    // A call moves from the first list to one of the others, so ending one needs no memory.
    Calls pending_;
    Calls finished_;
    Calls unblocked_;
    std::multimap<std::uint64_t, Call*> by_tag_;
    std::uint64_t calls_made_ = 0;
    std::uint64_t inherited_calls_ = 0;

    std::condition_variable changed_;
    std::function<void(const Call&)> callback_;
    int descriptor_ = -1;
    bool readable_ = false;
};

} // namespace ndcm::ioctl
